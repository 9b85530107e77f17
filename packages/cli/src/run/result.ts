// A run's result: the scenario's verdict, with what only the command's ending can add.

import type { Verdict } from "@moqtap/proxy";
import { type Exit, isDueToStopping } from "./client-command.js";
import type { Ending, Limits } from "./supervise.js";

export const LINES_IN_REASON = 5;

export const INTERRUPTED = "the run was interrupted";

export interface Result extends Verdict {
  readonly endedBy: Ending["endedBy"] | "upstream";
  /** Undefined unless the command ended by itself. */
  readonly exit: Exit | undefined;
  /** The command's last lines, unless the run passed. */
  readonly output: readonly string[];
  /** The command may have failed without our knowing: a report could not be read, or it ended oddly when stopped. */
  readonly mayHideFailure: boolean;
}

/** What `--report` writes, and the last line under `--json`. */
export interface RunReport extends Result {
  readonly type: "Verdict";
  readonly scenario: string;
  readonly durationMs: number;
}

export interface Evidence extends Ending, Limits {
  readonly output: readonly string[];
  readonly unreadReports: number;
  verdict(failures?: readonly string[]): Verdict;
}

/** A verdict that is no pass, because the run did not get to its end. */
export function cutShort(verdict: Verdict, reason: string): Verdict {
  const failed = verdict.outcome === "fail" && verdict.decided;
  return { ...verdict, outcome: failed ? "fail" : "inconclusive", reasons: [reason, ...verdict.reasons] };
}

function describe({ code, signal }: Exit): string {
  return signal ? `the command was killed by ${signal}` : `the command exited with ${code}`;
}

/** How a reason quotes the command. */
export function quote(output: readonly string[]): string {
  const lines = output.slice(-LINES_IN_REASON).map((line) => line.trim());
  return lines.length === 0 ? "" : `; its last output: ${lines.join(" | ")}`;
}

function verdictOf({ endedBy, exit, until, timeoutMs, output, verdict }: Evidence): Verdict {
  if (endedBy === "exit") return verdict(exit.code === 0 ? [] : [describe(exit) + quote(output)]);
  if (endedBy === "interrupt") return cutShort(verdict(), INTERRUPTED);
  if (endedBy === "decided") return verdict();
  return until === "exit"
    ? verdict([`the command was still running after ${timeoutMs} ms${quote(output)}`])
    : cutShort(verdict(), `the run was still undecided after ${timeoutMs} ms`);
}

/** Some programs fail whenever they are stopped, and others only to say what went wrong. Nothing tells them apart. */
function withDoubtAbout({ exit, output }: Evidence, verdict: Verdict): Verdict {
  const advice = 'If that is a failure, report {"fail":"why"}; if not, exit with 0 on SIGTERM';
  const reason = `${describe(exit)} while it was being stopped. ${advice}${quote(output)}`;
  if (verdict.outcome === "fail") return verdict;
  return { ...verdict, outcome: "inconclusive", reasons: [...verdict.reasons, reason] };
}

export function resultOf(evidence: Evidence): Result {
  const { endedBy, exit, output, unreadReports } = evidence;
  const endedOddly = (endedBy === "decided" || endedBy === "timeout") && !isDueToStopping(exit);
  const verdict = endedOddly ? withDoubtAbout(evidence, verdictOf(evidence)) : verdictOf(evidence);
  return {
    ...verdict,
    endedBy,
    exit: endedBy === "exit" ? exit : undefined,
    output: verdict.outcome === "pass" ? [] : output,
    mayHideFailure: verdict.outcome === "inconclusive" && (endedOddly || unreadReports > 0),
  };
}
