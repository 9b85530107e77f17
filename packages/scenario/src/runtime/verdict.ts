// Pass, fail or inconclusive, and why.

import type { ProxyEvent } from "@moqtap/engine";
import type { Range } from "../syntax/values.js";
import type { Judgement, Outcome } from "./expectation.js";
import { within } from "./matching.js";
import type { SessionFacts } from "./observation.js";
import type { RuleReport } from "./rule.js";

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
  readonly sessions: number;
  readonly rules: readonly RuleReport[];
  readonly expectations: readonly ExpectationReport[];
}

/** Refusals of a client that are the relay's doing. */
const RELAY_FAILURES: ReadonlySet<string> = new Set(["unreachable", "bad-address", "certificate"]);

/** Whether the run was a test at all: a client came, the relay was there, and the draft was right. */
export class Setting {
  sessions = 0;
  private lastRefusal: string | undefined;
  private relayDown: string | undefined;
  private wrongDraft: string | undefined;

  constructor(private readonly drafts: readonly Range[] | undefined) {}

  refused({ cause, reason }: Extract<ProxyEvent, { type: "SessionRefused" }>): void {
    this.lastRefusal = reason;
    if (RELAY_FAILURES.has(cause)) this.relayDown = `the relay was not available: ${reason}`;
  }

  ended(session: SessionFacts): void {
    this.wrongDraft ??= this.draftProblem(session);
  }

  problems(open: readonly SessionFacts[]): string[] {
    const refusal = this.lastRefusal === undefined ? "" : `; one was refused: ${this.lastRefusal}`;
    const absence = this.sessions === 0 ? `no client came through the proxy${refusal}` : undefined;
    const wrongDraft = this.wrongDraft ?? open.map((session) => this.draftProblem(session)).find(Boolean);
    return [this.relayDown ?? absence, wrongDraft].filter((problem) => problem !== undefined);
  }

  private draftProblem({ id, draft, detected }: SessionFacts): string | undefined {
    if (!detected || within(this.drafts, draft)) return undefined;
    return `session ${id} spoke ${draft === undefined ? "another protocol" : `draft ${draft}`}, which "drafts" leaves out`;
  }
}

function whyNotFired({ name, enabled, hits, notes }: RuleReport): string {
  const idle = enabled ? "nothing matched it" : "it is not enabled";
  return `rule "${name}" did not reproduce its fault: ${notes.join("; ") || (hits > 0 ? "it was still waiting" : idle)}`;
}

/** `failures` are those that only the caller knows of, such as its command's. */
export function verdictOf(
  found: Pick<Verdict, "sessions" | "rules" | "expectations">,
  settingProblems: readonly string[],
  failures: readonly string[],
): Verdict {
  const { rules, expectations } = found;
  const reasonsFor = (outcome: Outcome): string[] =>
    expectations.filter((each) => each.outcome === outcome).map(({ name, detail }) => `expected ${name}: ${detail}`);
  const required = rules.filter((rule) => rule.required);
  const unfired = required.filter(({ fired }) => fired === 0);
  const failed = [...failures, ...reasonsFor("fail")];
  const doubts = [...unfired.map(whyNotFired), ...reasonsFor("inconclusive")];

  // A failure counts once some fault has happened, since it may be why the later ones did not.
  const tested = settingProblems.length === 0 && (required.length === 0 || unfired.length < required.length);
  const isFail = tested && failed.length > 0;
  const reasons = isFail ? [...failed, ...doubts] : [...settingProblems, ...doubts, ...failed];
  const lost = isFail && expectations.some(({ outcome, decided }) => decided && outcome === "fail");
  const complete = found.sessions > 0 && unfired.length === 0 && expectations.every(({ decided }) => decided);
  const outcome = isFail ? "fail" : reasons.length > 0 ? "inconclusive" : "pass";
  return { outcome, reasons, decided: lost || complete, ...found };
}
