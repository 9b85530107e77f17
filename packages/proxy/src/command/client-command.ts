// The user's command, and everything that it starts.

import { type ChildProcess, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import spawn from "cross-spawn";
import which from "which";
import { OptionError } from "../options/errors.js";
import type { Exit } from "../running/supervise.js";
import type { CommandOutput } from "./command-output.js";

const GRACE_MS = 2000;
const POLL_MS = 20;
const IS_WINDOWS = process.platform === "win32";
/** A terminal sends these to moqtap's group, which the command has left. */
const FATAL_SIGNALS: readonly NodeJS.Signals[] = IS_WINDOWS ? [] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];

interface Surroundings {
  readonly variables: NodeJS.ProcessEnv;
  readonly output: CommandOutput;
  /** Called before a signal ends moqtap. */
  cleanUp(): void;
}

/** What a shell or a runtime exits with in place of dying by SIGINT, SIGKILL or SIGTERM. */
const CODES_OF_STOPPING = [130, 137, 143];

/** Whether a command that was being stopped ended as that alone explains. On Windows it is given no say. */
export function isDueToStopping({ code, signal }: Exit): boolean {
  if (IS_WINDOWS) return true;
  return code === null ? signal === "SIGTERM" || signal === "SIGKILL" : code === 0 || CODES_OF_STOPPING.includes(code);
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
  /** Each of these has one listener for every fatal signal. */
  private static readonly guarded = new Set<ClientCommand>();
  readonly exited: Promise<Exit>;

  private constructor(
    private readonly child: ChildProcess,
    private readonly cleanUp: () => void,
  ) {
    this.exited = new Promise((resolve) => child.once("exit", (code, signal) => resolve({ code, signal })));
    ClientCommand.guarded.add(this);
    process.on("exit", this.kill);
    // First, so that it sees whether another listener will take the signal.
    for (const signal of FATAL_SIGNALS) process.prependListener(signal, this.onSignal);
  }

  static async start(
    [file = "", ...args]: readonly string[],
    { variables, output, cleanUp }: Surroundings,
  ): Promise<ClientCommand> {
    if (file === "") throw new OptionError("Cannot run an empty command. Put the one that runs your client after --.");
    // Windows starts a script through its shell, whose failure to find one would pass for the command's own.
    if (IS_WINDOWS && !existsSync(file) && !which.sync(file, { nothrow: true })) throw cannotRun(file);
    const child = output.follow((stdio) =>
      spawn(file, args, {
        env: { ...process.env, ...variables },
        stdio: ["inherit", ...stdio],
        // A group of its own, so that stopping a shell or a test runner stops its children too.
        detached: !IS_WINDOWS,
      }),
    );
    const command = new ClientCommand(child, cleanUp);
    await once(child, "spawn").catch((cause) => {
      command.unguard();
      throw cannotRun(file, cause);
    });
    return command;
  }

  /** Asks its whole group to end, even if the command itself has, and kills what is left after two seconds. */
  async stop(): Promise<Exit> {
    const deadline = performance.now() + GRACE_MS;
    let alive = this.signal("SIGTERM");
    while (alive && performance.now() < deadline) {
      await sleep(POLL_MS);
      alive = this.signal(0);
    }
    if (alive) this.kill();
    const exit = await this.exited;
    this.unguard();
    return exit;
  }

  private readonly kill = (): void => void this.signal("SIGKILL");

  /** A signal that nothing else handles ends moqtap, and the command must not outlive it. */
  private readonly onSignal = (signal: NodeJS.Signals): void => {
    if (process.listenerCount(signal) > ClientCommand.guarded.size) return;
    this.kill();
    this.unguard();
    this.cleanUp();
    if (ClientCommand.guarded.size === 0) process.kill(process.pid, signal);
  };

  private unguard(): void {
    ClientCommand.guarded.delete(this);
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
