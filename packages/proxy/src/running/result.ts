// A run's result: the scenario's verdict, with what only the client's ending can add.

import type { Verdict } from "@moqtap/scenario";
import type { Ending, Exit, Limits } from "./supervise.js";

export const INTERRUPTED = "the run was interrupted";

export interface Result extends Verdict, Pick<Ending, "watchedMs"> {
  readonly endedBy: Ending["endedBy"] | "upstream" | "refused";
  /** Undefined unless the client ended by itself. */
  readonly exit: Exit | undefined;
  /** The client's last lines, unless the run passed. */
  readonly output: readonly string[];
  /** The client may have failed without our knowing: a report could not be read, or it ended oddly when stopped. */
  readonly mayHideFailure: boolean;
  /** How a relay that was started for this run ended, if it did so by itself. */
  readonly upstreamDeath?: string;
}

/** What `--report` writes, and the last line under `--json`. */
export interface RunReport extends Result {
  readonly type: "Verdict";
  readonly scenario: string;
  readonly durationMs: number;
}

export interface Evidence extends Ending, Limits {
  readonly output: readonly string[];
  /** The reasons that the client's ending may give, in words that fit a command or a function. */
  readonly words: {
    readonly failed: string;
    readonly overran: string;
    /** Undefined if its being stopped explains how it ended. */
    readonly endedOddly: string | undefined;
  };
  readonly unreadReports: number;
  verdict(failures?: readonly string[]): Verdict;
}

/** A verdict that is no pass, because the run did not get to its end. */
export function cutShort(verdict: Verdict, reason: string): Verdict {
  const failed = verdict.outcome === "fail" && verdict.decided;
  return { ...verdict, outcome: failed ? "fail" : "inconclusive", reasons: [reason, ...verdict.reasons] };
}

function verdictOf({ endedBy, exit, until, timeoutMs, wantedExit, words, verdict }: Evidence): Verdict {
  if (endedBy === "exit")
    return verdict(exit.code === 0 || (exit.signal === null && wantedExit !== "success") ? [] : [words.failed]);
  if (endedBy === "interrupt") return cutShort(verdict(), INTERRUPTED);
  if (endedBy === "decided") return verdict();
  return until === "exit"
    ? verdict(wantedExit === "optional" ? [] : [words.overran])
    : cutShort(verdict(), `the run was still undecided after ${timeoutMs} ms`);
}

/** Some programs fail whenever they are stopped, and others only to say what went wrong. Nothing tells them apart. */
function withDoubt(reason: string, verdict: Verdict): Verdict {
  if (verdict.outcome === "fail") return verdict;
  return { ...verdict, outcome: "inconclusive", reasons: [...verdict.reasons, reason] };
}

export function resultOf(evidence: Evidence): Result {
  const { endedBy, exit, watchedMs, output, words, unreadReports } = evidence;
  const doubt = endedBy === "decided" || endedBy === "timeout" ? words.endedOddly : undefined;
  const verdict = doubt === undefined ? verdictOf(evidence) : withDoubt(doubt, verdictOf(evidence));
  return {
    ...verdict,
    endedBy,
    watchedMs,
    exit: endedBy === "exit" ? exit : undefined,
    output: verdict.outcome === "pass" ? [] : output,
    mayHideFailure: verdict.outcome === "inconclusive" && (doubt !== undefined || unreadReports > 0),
  };
}
