// The user's command, and everything that it starts.

import { type ChildProcess, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { OptionError } from "@moqtap/proxy/internal";
import spawn from "cross-spawn";
import which from "which";

const GRACE_MS = 2000;
const POLL_MS = 20;
const IS_WINDOWS = process.platform === "win32";
/** A terminal sends these to moqtap's group, which the command has left. */
const FATAL_SIGNALS: readonly NodeJS.Signals[] = IS_WINDOWS ? [] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];

/** How a command ended: one of the two is null. */
export interface Exit {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
}

function cannotRun(file: string, cause?: NodeJS.ErrnoException): OptionError {
  const why = !cause || cause.code === "ENOENT" ? "there is no such command" : cause.message;
  return new OptionError(`Cannot run ${JSON.stringify(file)}: ${why}.`, { cause });
}

/** Windows has no signals or groups, and ending a script such as npm.cmd would leave the programs that it started. */
function killTree(child: ChildProcess): void {
  // The ID of a process that has ended may be another's by now.
  if (child.exitCode !== null || child.signalCode !== null) return;
  const taskkill = join(process.env.SystemRoot ?? "C:\\Windows", "System32", "taskkill.exe");
  const { status } = spawnSync(taskkill, ["/pid", String(child.pid), "/t", "/f"], {
    stdio: "ignore",
    windowsHide: true,
  });
  if (status !== 0) child.kill();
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
    // Windows starts a script through its shell, whose failure to find one would pass for the command's own.
    if (IS_WINDOWS && !existsSync(file) && !which.sync(file, { nothrow: true })) throw cannotRun(file);
    const child = spawn(file, args, {
      env: { ...process.env, ...variables },
      stdio: ["inherit", keepsOffStdout ? process.stderr.fd : "inherit", "inherit"],
      // A group of its own, so that stopping a shell or a test runner stops its children too.
      detached: !IS_WINDOWS,
    });
    const command = new ClientCommand(child);
    await once(child, "spawn").catch((cause) => {
      command.unguard();
      throw cannotRun(file, cause);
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

  /** False if there is no process left to wait for. */
  private signal(signal: NodeJS.Signals | 0): boolean {
    const { pid } = this.child;
    if (pid === undefined) return false;
    if (IS_WINDOWS) {
      killTree(this.child);
      return false;
    }
    try {
      return process.kill(-pid, signal);
    } catch {
      return false;
    }
  }
}
