// Pass, fail or inconclusive, and why. A pass needs evidence, and so does blaming the peer under test.

import type { Conformance } from "@moqtap/engine";
import type { MetricSummary } from "./client-reports.js";
import type { DeliveryReport } from "./delivery.js";
import type { Judgement, Outcome } from "./judge.js";
import type { Spoiler } from "./peers.js";

/** What became of a rule. */
export interface RuleReport {
  readonly name: string;
  readonly enabled: boolean;
  /** Whether the run is inconclusive unless the rule fires. */
  readonly required: boolean;
  /** How often the rule took a unit, or its moment came. */
  readonly hits: number;
  /** How often its effect reached the peer. */
  readonly fired: number;
  readonly refused: number;
  /** Hits that did not reproduce the fault for another reason, such as a hold that timed out. */
  readonly missed: number;
  /** The reasons for refusals and misses. */
  readonly notes: readonly string[];
  /** The first units on which it fired, as in "video 12/0". */
  readonly units: readonly string[];
}

/** How one expectation stands. */
export interface ExpectationReport extends Judgement {
  /** Its name, or else the expectation as it was written. */
  readonly name: string;
}

/** How a run stands if it ends now. */
export interface Verdict {
  readonly outcome: Outcome;
  /** Why it is not a pass. */
  readonly reasons: readonly string[];
  /** True once there is nothing left to wait for. */
  readonly decided: boolean;
  /** When the first failure came, in ms since the first session started, if it has a time. */
  readonly failedAt?: number;
  /** Set where the run is inconclusive only because the scenario does not apply to this protocol or traffic. */
  readonly inapplicable?: string;
  readonly sessions: number;
  readonly rules: readonly RuleReport[];
  readonly expectations: readonly ExpectationReport[];
  /** What the client reported, by name. */
  readonly metrics: Readonly<Record<string, MetricSummary>>;
  /** What the wire allowed on each track, which is not what a player painted. */
  readonly delivery: readonly DeliveryReport[];
  /** The rules of their drafts that the peers broke. They change the outcome only under `strict`. */
  readonly violations: Conformance["violations"];
  readonly conformance: Omit<Conformance, "violations"> & { readonly strict: boolean };
}

/** A fault that a pass needs: a rule's, or one that is not a rule, such as a shaping class. */
export interface Fault {
  readonly happened: boolean;
  readonly whyNot: string;
}

export function faultOf({ name, enabled, hits, fired, notes }: RuleReport, whyUnmatched: string): Fault {
  const idle = enabled ? whyUnmatched : "it is not enabled";
  const why = notes.join("; ") || (hits > 0 ? "it was still waiting" : idle);
  return { happened: fired > 0, whyNot: `rule "${name}" did not reproduce its fault: ${why}` };
}

/** What a verdict is made from. */
export interface Findings {
  readonly sessions: number;
  readonly expectations: readonly ExpectationReport[];
  readonly required: readonly Fault[];
  /** Why the run was no test at all. */
  readonly settingProblems: readonly string[];
  /** What only the client or the caller knows. One with no time came at the end. */
  readonly failures: readonly { readonly at?: number; readonly reason: string }[];
  readonly spoilers: readonly Spoiler[];
}

/** `failedAt` is the time of the first failure that is final, if the run has failed. */
export function decide(findings: Findings): Pick<Verdict, "outcome" | "reasons" | "decided"> & { failedAt?: number } {
  const { expectations, required, settingProblems, spoilers } = findings;
  const reasonOf = ({ name, detail }: ExpectationReport): string => `expected ${name}: ${detail}`;
  const ofExpectations = expectations
    .filter(({ outcome }) => outcome === "fail")
    .map((each) => ({ at: each.failedAt, reason: reasonOf(each) }));
  const failures = [...findings.failures, ...ofExpectations];
  const unfired = required.filter(({ happened }) => !happened);
  const doubts = [
    ...spoilers.map(({ reason }) => reason),
    ...unfired.map(({ whyNot }) => whyNot),
    ...expectations.filter(({ outcome }) => outcome === "inconclusive").map(reasonOf),
  ];
  const failed = failures.map(({ reason }) => reason);
  const failedAt = Math.min(...failures.map(({ at = Number.POSITIVE_INFINITY }) => at));

  // A failure counts once some fault has happened, since it may be why the later ones did not. It does not count if
  // something else had already gone wrong, since that may be its cause.
  const tested = settingProblems.length === 0 && (required.length === 0 || unfired.length < required.length);
  const isFail = tested && failed.length > 0 && spoilers.every(({ at }) => failedAt < at);
  const reasons = isFail ? [...failed, ...doubts] : [...settingProblems, ...doubts, ...failed];
  const complete = findings.sessions > 0 && unfired.length === 0 && expectations.every(({ decided }) => decided);
  const isFinal = isFail && Number.isFinite(failedAt);
  const outcome = isFail ? "fail" : reasons.length > 0 ? "inconclusive" : "pass";
  return {
    outcome,
    reasons,
    decided: isFinal || complete || spoilers.length > 0,
    failedAt: isFinal ? failedAt : undefined,
  };
}
