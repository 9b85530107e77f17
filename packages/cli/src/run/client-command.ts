// The user's command, and everything that it starts.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { OptionError } from "@moqtap/proxy/internal";

const GRACE_MS = 2000;
const POLL_MS = 20;
const HAS_PROCESS_GROUPS = process.platform !== "win32";
/** A terminal sends these to moqtap's group, which the command has left. */
const FATAL_SIGNALS: readonly NodeJS.Signals[] = HAS_PROCESS_GROUPS ? ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] : [];

/** How a command ended: one of the two is null. */
export interface Exit {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
}

export class ClientCommand {
  readonly exited: Promise<Exit>;

  private constructor(private readonly child: ChildProcess) {
    this.exited = new Promise((resolve) => child.once("exit", (code, signal) => resolve({ code, signal })));
    process.on("exit", this.kill);
    // First, so that it sees whether another listener will take the signal.
    for (const signal of FATAL_SIGNALS) process.prependListener(signal, this.onSignal);
  }

  /** `keepsOffStdout` sends its standard output to standard error. */
  static async start(
    [file = "", ...args]: readonly string[],
    variables: NodeJS.ProcessEnv,
    keepsOffStdout: boolean,
  ): Promise<ClientCommand> {
    if (file === "") throw new OptionError("Cannot run an empty command. Put the one that runs your client after --.");
    const child = spawn(file, args, {
      env: { ...process.env, ...variables },
      stdio: ["inherit", keepsOffStdout ? process.stderr.fd : "inherit", "inherit"],
      // A group of its own, so that stopping a shell or a test runner stops its children too.
      detached: HAS_PROCESS_GROUPS,
    });
    const command = new ClientCommand(child);
    await once(child, "spawn").catch((cause: NodeJS.ErrnoException) => {
      command.unguard();
      const why = cause.code === "ENOENT" ? "there is no such command" : cause.message;
      throw new OptionError(`Cannot run ${JSON.stringify(file)}: ${why}.`, { cause });
    });
    return command;
  }

  /** Asks its whole group to end, even if the command itself has, and kills what is left after two seconds. */
  async stop(): Promise<void> {
    const deadline = performance.now() + GRACE_MS;
    let alive = this.signal("SIGTERM");
    while (alive && performance.now() < deadline) {
      await sleep(POLL_MS);
      alive = this.signal(0);
    }
    if (alive) this.kill();
    await this.exited;
    this.unguard();
  }

  private readonly kill = (): void => void this.signal("SIGKILL");

  /** A signal that nothing else handles ends moqtap, and the command must not outlive it. */
  private readonly onSignal = (signal: NodeJS.Signals): void => {
    if (process.listenerCount(signal) > 1) return;
    this.kill();
    this.unguard();
    process.kill(process.pid, signal);
  };

  private unguard(): void {
    process.off("exit", this.kill);
    for (const signal of FATAL_SIGNALS) process.off(signal, this.onSignal);
  }

  /** False if no process was left to take it. */
  private signal(signal: NodeJS.Signals | 0): boolean {
    const { pid } = this.child;
    if (pid === undefined) return false;
    if (!HAS_PROCESS_GROUPS) return this.child.kill(signal);
    try {
      return process.kill(-pid, signal);
    } catch {
      return false;
    }
  }
}
