// Lets the user's command run until the run is over, and then stops it.

import { setTimeout as sleep } from "node:timers/promises";
import type { RunningProxy } from "@moqtap/proxy";
import type { ScenarioRun } from "@moqtap/scenario/internal";
import type { ClientCommand, Exit } from "./client-command.js";

const POLL_MS = 20;
/** Time for what is on its way: the last packets of a command that has exited, or a fault that has just fired. */
const IN_FLIGHT_MS = 250;

export interface Limits {
  readonly until: "exit" | "decided";
  readonly timeoutMs: number | undefined;
}

export interface Supervision extends Limits {
  readonly proxy: RunningProxy;
  readonly run: ScenarioRun;
  readonly command: ClientCommand;
  readonly interruption: AbortSignal;
}

export interface Ending {
  readonly endedBy: "exit" | "decided" | "timeout" | "interrupt";
  /** The command's own under "exit", and else how it took being stopped. */
  readonly exit: Exit;
}

async function waitUntil(condition: () => boolean, deadline = Number.POSITIVE_INFINITY): Promise<boolean> {
  while (!condition()) {
    if (performance.now() >= deadline) return false;
    await sleep(POLL_MS);
  }
  return true;
}

export async function supervise({ proxy, run, command, until, timeoutMs, interruption }: Supervision): Promise<Ending> {
  let hasExited = false;
  void command.exited.then(() => {
    hasExited = true;
  });
  const isOver = (): boolean => hasExited || interruption.aborted || (until === "decided" && run.verdict().decided);
  const deadline = performance.now() + (timeoutMs ?? Number.POSITIVE_INFINITY);
  const isQuiet = (): boolean => interruption.aborted || (hasExited && proxy.sessions().length === 0);
  if (await waitUntil(isOver, deadline)) await waitUntil(isQuiet, performance.now() + IN_FLIGHT_MS);
  // A new window may have opened meanwhile.
  const inTime = await waitUntil(isOver, deadline);
  let endedBy: Ending["endedBy"] = hasExited ? "exit" : inTime ? "decided" : "timeout";

  // A command that failed or hung may have been starved by a relay that is dead.
  let isSettled = endedBy === "decided";
  if (!isSettled && !interruption.aborted) {
    void run.settle().then(() => {
      isSettled = true;
    });
    await waitUntil(() => isSettled || interruption.aborted);
  }
  if (interruption.aborted && !(endedBy === "exit" && isSettled)) endedBy = "interrupt";

  // Stopping the command ends its sessions, and that must not count against it.
  run.stop();
  return { endedBy, exit: await command.stop() };
}
