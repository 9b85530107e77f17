// The user's command, and everything that it starts.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { OptionError } from "@moqtap/proxy/internal";

const GRACE_MS = 2000;
const HAS_PROCESS_GROUPS = process.platform !== "win32";

/** How a command ended: one of the two is null. */
export interface Exit {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
}

export class ClientCommand {
  readonly exited: Promise<Exit>;

  private constructor(private readonly child: ChildProcess) {
    this.exited = new Promise((resolve) => child.once("exit", (code, signal) => resolve({ code, signal })));
  }

  /** `keepsOffStdout` sends its standard output to standard error. */
  static async start(
    [file = "", ...args]: readonly string[],
    variables: NodeJS.ProcessEnv,
    keepsOffStdout: boolean,
  ): Promise<ClientCommand> {
    const child = spawn(file, args, {
      env: { ...process.env, ...variables },
      stdio: ["inherit", keepsOffStdout ? process.stderr.fd : "inherit", "inherit"],
      // A group of its own, so that stopping a shell or a test runner stops its children too.
      detached: HAS_PROCESS_GROUPS,
    });
    const command = new ClientCommand(child);
    await once(child, "spawn").catch((cause: NodeJS.ErrnoException) => {
      const why = cause.code === "ENOENT" ? "there is no such command" : cause.message;
      throw new OptionError(`Cannot run ${JSON.stringify(file)}: ${why}.`, { cause });
    });
    return command;
  }

  /** Asks it to end, and kills it if it has not after two seconds. */
  async stop(): Promise<void> {
    const kill = (): void => this.signal("SIGKILL");
    const timer = setTimeout(kill, GRACE_MS);
    this.signal("SIGTERM");
    await this.exited;
    clearTimeout(timer);
  }

  private signal(signal: NodeJS.Signals): void {
    const { pid, exitCode, signalCode } = this.child;
    if (pid === undefined || exitCode !== null || signalCode !== null) return;
    if (HAS_PROCESS_GROUPS) process.kill(-pid, signal);
    else this.child.kill(signal);
  }
}
