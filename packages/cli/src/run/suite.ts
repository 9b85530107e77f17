// Several scenarios, one run each, and what they come to together.

import type { DraftId } from "@moqtap/capability";
import type { ProxyEvent, RecordOptions, Verdict } from "@moqtap/proxy";
import { messageOf } from "@moqtap/proxy/internal";
import { lostOutput } from "../exit-codes.js";
import { type Member, whySkipped } from "./members.js";
import { type Plan, runOne } from "./one-run.js";
import type { RunReport } from "./result.js";

const MEMBER_TIMEOUT_MS = 60_000;

export interface SuiteEntry {
  readonly scenario: string;
  readonly outcome: Verdict["outcome"] | "skipped";
  readonly reasons: readonly string[];
  readonly recording?: string | undefined;
  /** Undefined if it was not run. */
  readonly run?: RunReport;
}

/** What `--report` writes for a suite, and the last line under `--json`. */
export interface SuiteReport extends Pick<Verdict, "outcome" | "reasons"> {
  readonly type: "Suite";
  readonly name: string;
  readonly durationMs: number;
  readonly scenarios: readonly SuiteEntry[];
}

export interface SuitePlan extends Omit<Plan, "until"> {
  /** Undefined leaves it to each scenario. */
  readonly until: Plan["until"] | undefined;
  onStart(name: string, position: number, count: number): void;
  onResult(report: RunReport, outcome: SuiteEntry["outcome"]): void;
}

function planOf({ name, source, vars, isNamed, recording }: Member, suite: SuitePlan): Plan {
  const until = suite.until ?? (isNamed ? "exit" : "decided");
  const timeoutMs = suite.timeoutMs ?? (!isNamed && until === "decided" ? MEMBER_TIMEOUT_MS : undefined);
  const record = recording === undefined ? undefined : { ...(suite.options.record as RecordOptions), path: recording };
  return { ...suite, name, until, timeoutMs, options: { ...suite.options, scenario: source, vars, record } };
}

function entryOf({ name: scenario, isNamed, recording }: Member, run: RunReport): SuiteEntry {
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

export async function runSuite(members: readonly Member[], suite: SuitePlan): Promise<SuiteReport> {
  const startedAt = performance.now();
  const entries: SuiteEntry[] = [];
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
    let run: RunReport | undefined;
    if (stoppedBecause === undefined) {
      suite.onStart(scenario, index + 1, members.length);
      run = await runOne(planOf(member, suite), observe).catch((error) => {
        if (runs.length === 0) throw error;
        // What the earlier runs found is still written.
        stoppedBecause = `${scenario} could not be run: ${messageOf(error)}`;
        return void lostOutput(stoppedBecause);
      });
    }
    if (!run) {
      entries.push({ scenario, outcome: "inconclusive", reasons: ["it was not run"] });
      continue;
    }
    const entry = entryOf(member, run);
    runs.push(run);
    entries.push(entry);
    suite.onResult(run, entry.outcome);
    stoppedBecause = suite.interruption.aborted ? "the suite was interrupted" : whyHopeless(member, runs);
  }
  const durationMs = performance.now() - startedAt;
  return {
    type: "Suite",
    name: suite.name,
    durationMs,
    ...judge(members, entries, stoppedBecause),
    scenarios: entries,
  };
}
