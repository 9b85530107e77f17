// Lets the user's client run until the run is over, and then stops it.

import type { Scenario } from "@moqtap/scenario";
import type { ScenarioRun } from "@moqtap/scenario/internal";
import type { RunningProxy } from "../start-proxy.js";

const POLL_MS = 20;
/** Time for what is on its way: the last packets of a client that has exited, or a fault that has just fired. */
const IN_FLIGHT_MS = 250;

export interface Limits {
  readonly until: "exit" | "decided";
  readonly timeoutMs: number | undefined;
  /** What is asked of the client's ending: the code 0, an exit with any code, or nothing. */
  readonly wantedExit: "success" | "any" | "optional";
}

/** Undefined leaves it to the scenario. */
export interface GivenLimits {
  readonly until: Limits["until"] | undefined;
  readonly timeoutMs: number | undefined;
}

export function limitsOf({ until, timeoutMs }: GivenLimits, { spec }: Scenario, defaultTimeoutMs?: number): Limits {
  return {
    until: until ?? spec.until ?? "exit",
    timeoutMs: timeoutMs ?? spec.timeout ?? defaultTimeoutMs,
    wantedExit: spec.exit ?? "success",
  };
}

/** How a client ended: one of the two is null. */
export interface Exit {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
}

/** A process, or what stands for one. */
export interface Supervised {
  readonly exited: Promise<Exit>;
  stop(): Promise<Exit>;
}

/** Real time, or a simulation's. */
export interface Time {
  now(): number;
  sleep(ms: number): Promise<unknown>;
}

export interface Supervision extends Limits {
  readonly proxy: RunningProxy;
  readonly run: ScenarioRun;
  readonly client: Supervised;
  readonly time: Time;
  readonly interruption: AbortSignal;
}

export interface Ending {
  readonly endedBy: "exit" | "decided" | "timeout" | "interrupt";
  /** The client's own under "exit", and else how it took being stopped. */
  readonly exit: Exit;
  /** From the first session's start until the verdict was fixed. */
  readonly watchedMs: number;
}

export async function supervise(supervision: Supervision): Promise<Ending> {
  const { proxy, run, client, time, until, timeoutMs, interruption } = supervision;
  async function waitUntil(condition: () => boolean, deadline = Number.POSITIVE_INFINITY): Promise<boolean> {
    while (!condition()) {
      if (time.now() >= deadline) return false;
      await time.sleep(POLL_MS);
    }
    return true;
  }

  let hasExited = false;
  void client.exited.then(() => {
    hasExited = true;
  });
  const isOver = (): boolean => hasExited || interruption.aborted || (until === "decided" && run.verdict().decided);
  const deadline = time.now() + (timeoutMs ?? Number.POSITIVE_INFINITY);
  const isQuiet = (): boolean => interruption.aborted || (hasExited && proxy.sessions().length === 0);
  if (await waitUntil(isOver, deadline)) await waitUntil(isQuiet, time.now() + IN_FLIGHT_MS);
  // A new window may have opened meanwhile.
  const inTime = await waitUntil(isOver, deadline);
  let endedBy: Ending["endedBy"] = hasExited ? "exit" : inTime ? "decided" : "timeout";

  // A client that failed or hung may have been starved by a relay that is dead.
  let isSettled = endedBy === "decided";
  if (!isSettled && !interruption.aborted) {
    void run.settle().then(() => {
      isSettled = true;
    });
    await waitUntil(() => isSettled || interruption.aborted);
  }
  if (interruption.aborted && !(endedBy === "exit" && isSettled)) endedBy = "interrupt";

  // Stopping the client ends its sessions, and that must not count against it.
  run.stop();
  return { endedBy, watchedMs: run.elapsed(), exit: await client.stop() };
}
