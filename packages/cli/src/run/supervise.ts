// Runs the user's command until the run is over, and gives the verdict of that moment.

import { setTimeout as sleep } from "node:timers/promises";
import type { RunningProxy, Verdict } from "@moqtap/proxy";
import type { ScenarioRun } from "@moqtap/scenario/internal";
import type { ClientCommand, Exit } from "./client-command.js";
import type { RunReport } from "./reports.js";

const POLL_MS = 20;
/** Time for what is on its way: the last packets of a command that has exited, or a fault that has just fired. */
const SETTLE_MS = 250;

export interface Supervision {
  readonly proxy: RunningProxy;
  readonly run: ScenarioRun;
  readonly command: ClientCommand;
  readonly until: "exit" | "decided";
  readonly timeoutMs: number | undefined;
  readonly interruption: AbortSignal;
}

export type Result = Verdict & Pick<RunReport, "endedBy" | "exit">;

/** A verdict that is no pass, because the run did not get to its end. */
export function cutShort(verdict: Verdict, reason: string): Verdict {
  const failed = verdict.outcome === "fail" && verdict.decided;
  return { ...verdict, outcome: failed ? "fail" : "inconclusive", reasons: [reason, ...verdict.reasons] };
}

function failuresOf({ code, signal }: Exit): string[] {
  if (code === 0) return [];
  return [signal ? `the command was killed by ${signal}` : `the command exited with ${code}`];
}

async function waitUntil(condition: () => boolean, deadline: number): Promise<boolean> {
  while (!condition()) {
    if (performance.now() >= deadline) return false;
    await sleep(POLL_MS);
  }
  return true;
}

export async function supervise({ proxy, run, command, until, timeoutMs, interruption }: Supervision): Promise<Result> {
  let exit: Exit | undefined;
  void command.exited.then((how) => {
    exit = how;
  });
  const isOver = (): boolean => Boolean(exit) || interruption.aborted || (until === "decided" && run.verdict().decided);
  const deadline = performance.now() + (timeoutMs ?? Number.POSITIVE_INFINITY);
  const isQuiet = (): boolean => interruption.aborted || (Boolean(exit) && proxy.sessions().length === 0);
  if (await waitUntil(isOver, deadline)) await waitUntil(isQuiet, performance.now() + SETTLE_MS);
  // A new window may have opened meanwhile.
  const inTime = await waitUntil(isOver, deadline);

  // Stopping the command ends its sessions, and that must not count against it.
  run.stop();
  const ownExit = exit;
  await command.stop();
  if (ownExit) return { ...run.verdict(failuresOf(ownExit)), endedBy: "exit", exit: ownExit };
  if (interruption.aborted)
    return { ...cutShort(run.verdict(), "the run was interrupted"), endedBy: "interrupt", exit: undefined };
  if (inTime) return { ...run.verdict(), endedBy: "decided", exit: undefined };

  const verdict =
    until === "exit"
      ? run.verdict([`the command was still running after ${timeoutMs} ms`])
      : cutShort(run.verdict(), `the run was still undecided after ${timeoutMs} ms`);
  return { ...verdict, endedBy: "timeout", exit: undefined };
}
