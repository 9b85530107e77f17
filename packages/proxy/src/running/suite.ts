// Several scenarios, one run each, and what they come to together.

import type { DraftId } from "@moqtap/capability";
import type { ProxyEvent } from "@moqtap/engine";
import type { Verdict } from "@moqtap/scenario";
import { messageOf } from "../options/errors.js";
import type { ProxyOptions } from "../options/options.js";
import { type Member, whySkipped } from "./members.js";
import type { RunReport } from "./result.js";
import type { GivenLimits } from "./supervise.js";

const MEMBER_TIMEOUT_MS = 60_000;

export interface SuiteEntry<Run extends RunReport = RunReport> {
  readonly scenario: string;
  readonly outcome: Verdict["outcome"] | "skipped";
  readonly reasons: readonly string[];
  readonly recording?: string | undefined;
  /** Undefined if it was not run. */
  readonly run?: Run;
}

/** What `--report` writes for a suite, and the last line under `--json`. */
export interface SuiteReport<Run extends RunReport = RunReport> extends Pick<Verdict, "outcome" | "reasons"> {
  readonly type: "Suite";
  readonly name: string;
  readonly durationMs: number;
  readonly scenarios: readonly SuiteEntry<Run>[];
}

/** What one member's run differs in. */
export interface MemberPlan extends GivenLimits {
  readonly name: string;
  readonly options: Pick<ProxyOptions, "scenario" | "vars" | "record">;
}

export interface SuitePlan<Run extends RunReport = RunReport> extends GivenLimits {
  readonly name: string;
  readonly interruption: AbortSignal;
  now(): number;
  /** Makes one run, and shows its events to `observe`. */
  run(plan: MemberPlan, observe: (event: ProxyEvent) => void): Promise<Run>;
  onStart?(name: string, position: number, count: number): void;
  onResult?(report: Run, outcome: SuiteEntry["outcome"]): void;
  /** A run after the first could not be made, which ends the suite. */
  onBroken?(why: string): void;
}

function planOf(
  { name, source, vars, isNamed, record }: Member,
  suite: Pick<SuitePlan, "until" | "timeoutMs">,
): MemberPlan {
  const until = suite.until ?? (isNamed ? undefined : "decided");
  const timeoutMs = suite.timeoutMs ?? (!isNamed && until === "decided" ? MEMBER_TIMEOUT_MS : undefined);
  return { name, until, timeoutMs, options: { scenario: source, vars, record } };
}

function entryOf<Run extends RunReport>({ name: scenario, isNamed, record }: Member, run: Run): SuiteEntry<Run> {
  const recording = record?.path;
  const { outcome, reasons, inapplicable, mayHideFailure, endedBy } = run;
  const isSkipped = outcome === "inconclusive" && !isNamed && !mayHideFailure && endedBy !== "interrupt";
  if (isSkipped && inapplicable !== undefined)
    return { scenario, outcome: "skipped", reasons: [inapplicable], recording, run };
  return { scenario, outcome, reasons, recording, run };
}

/** Why the rest would only run into their timeouts. One run with no session may be chance, or its scenario's doing. */
function whyHopeless(member: Member, runs: readonly RunReport[]): string | undefined {
  const [last, before] = [runs.at(-1), runs.at(-2)];
  if (last?.sessions !== 0) return undefined;
  const { network, transport } = member.scenario.spec;
  const isSure = last.endedBy === "upstream" || (before ? before.sessions === 0 : !network && !transport);
  return isSure ? `${last.scenario} got no session: ${last.reasons[0]}` : undefined;
}

function judge(
  members: readonly Member[],
  entries: readonly SuiteEntry[],
  stoppedBecause: string | undefined,
): Pick<Verdict, "outcome" | "reasons"> {
  const failed = entries.filter(({ outcome }) => outcome === "fail").map(({ scenario }) => `${scenario} failed`);
  const open = entries
    .filter(
      ({ outcome, run }, index) => outcome === "inconclusive" && run && (members[index]?.isNamed || run.mayHideFailure),
    )
    .map(({ scenario }) => `${scenario} was inconclusive`);
  const reasons = [...failed, ...open, ...(stoppedBecause === undefined ? [] : [stoppedBecause])];
  if (reasons.length === 0 && !entries.some(({ outcome }) => outcome === "pass"))
    reasons.push("no scenario was decided");
  return { outcome: failed.length > 0 ? "fail" : reasons.length > 0 ? "inconclusive" : "pass", reasons };
}

export async function runSuite<Run extends RunReport>(
  members: readonly Member[],
  suite: SuitePlan<Run>,
): Promise<SuiteReport<Run>> {
  const startedAt = suite.now();
  const entries: SuiteEntry<Run>[] = [];
  const runs: RunReport[] = [];
  const agreed = new Set<DraftId | undefined>();
  const observe = (event: ProxyEvent): void => void (event.type === "DraftAgreed" && agreed.add(event.draft));
  let stoppedBecause: string | undefined;

  for (const [index, member] of members.entries()) {
    const { name: scenario } = member;
    const skipped = whySkipped(member, agreed);
    if (skipped !== undefined) {
      entries.push({ scenario, outcome: "skipped", reasons: [skipped] });
      continue;
    }
    let run: Run | undefined;
    if (stoppedBecause === undefined) {
      suite.onStart?.(scenario, index + 1, members.length);
      run = await suite.run(planOf(member, suite), observe).catch((error) => {
        if (runs.length === 0) throw error;
        // What the earlier runs found is still written.
        stoppedBecause = `${scenario} could not be run: ${messageOf(error)}`;
        return void suite.onBroken?.(stoppedBecause);
      });
    }
    if (!run) {
      entries.push({ scenario, outcome: "inconclusive", reasons: ["it was not run"] });
      continue;
    }
    const entry = entryOf(member, run);
    runs.push(run);
    entries.push(entry);
    suite.onResult?.(run, entry.outcome);
    stoppedBecause = suite.interruption.aborted ? "the suite was interrupted" : whyHopeless(member, runs);
  }
  const durationMs = suite.now() - startedAt;
  return {
    type: "Suite",
    name: suite.name,
    durationMs,
    ...judge(members, entries, stoppedBecause),
    scenarios: entries,
  };
}
