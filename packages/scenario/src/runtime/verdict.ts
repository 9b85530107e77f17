// Pass, fail or inconclusive, and why.

import type { ProxyEvent, Track } from "@moqtap/engine";
import { isAmongDrafts, needsDecoding } from "../matching/matching.js";
import type { SessionFacts } from "../matching/observation.js";
import type { ScenarioSpec } from "../syntax/scenario.js";
import type { Judgement, Outcome } from "./expectation.js";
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

/** A fault that a pass needs: a rule's, or one that is not a rule, such as a shaping class. */
export interface Fault {
  readonly happened: boolean;
  readonly whyNot: string;
}

const MAX_TRACKS_NAMED = 8;
const MAX_NAME_LENGTH = 100;
const UNPARSED = "no session spoke an installed draft (--require-draft keeps peers off moq-lite)";

/** Refusals of a client that are the relay's doing. */
const RELAY_FAILURES: ReadonlySet<string> = new Set(["unreachable", "bad-address", "certificate"]);

/** Whether the run was a test at all: a client came, the relay was there, and the draft was right. */
export class Setting {
  sessions = 0;
  private lastRefusal: string | undefined;
  private relayDown: string | undefined;
  private wrongDraft: string | undefined;

  private anyDecoded = false;
  private anyUnparsed = false;
  private readonly tracks = new Set<string>();

  constructor(private readonly spec: Pick<ScenarioSpec, "drafts" | "expect">) {}

  sawTrack({ namespace, name }: Track): void {
    if (name === undefined || this.tracks.size > MAX_TRACKS_NAMED) return;
    this.tracks.add(`"${name.slice(0, MAX_NAME_LENGTH)}" in ${namespace.join("/").slice(0, MAX_NAME_LENGTH)}`);
  }

  refused({ cause, reason }: Extract<ProxyEvent, { type: "SessionRefused" }>): void {
    this.lastRefusal = reason;
    if (RELAY_FAILURES.has(cause)) this.relayDown = `the relay was not available: ${reason}`;
  }

  ended(session: SessionFacts): void {
    this.wrongDraft ??= this.draftProblem(session);
    this.anyDecoded ||= session.codec !== undefined;
    this.anyUnparsed ||= isUnparsed(session);
  }

  problems(open: readonly SessionFacts[]): string[] {
    const refusal = this.lastRefusal === undefined ? "" : `; one was refused: ${this.lastRefusal}`;
    const absence = this.sessions === 0 ? `no client came through the proxy${refusal}` : undefined;
    const wrongDraft = this.wrongDraft ?? open.map((session) => this.draftProblem(session)).find(Boolean);
    // What was never decoded would meet any "never".
    const isBlind = this.nothingDecoded(open) && this.spec.expect.some(({ steps }) => steps.some(needsDecoding));
    const blindness = isBlind ? `the expectations cannot be judged: ${UNPARSED}` : undefined;
    return [this.relayDown ?? absence, wrongDraft ?? blindness].filter((problem) => problem !== undefined);
  }

  /** Whether the run can only be inconclusive, whatever comes. */
  isSpoilt(open: readonly SessionFacts[]): boolean {
    return Boolean(this.relayDown ?? this.wrongDraft) || open.some((each) => each.agreed && this.draftProblem(each));
  }

  /** Why a rule took nothing, with what there was instead. */
  whyUnmatched(open: readonly SessionFacts[], namesTrack: boolean): string {
    if (this.nothingDecoded(open)) return `nothing matched it; ${UNPARSED}`;
    if (!namesTrack || this.tracks.size === 0) return "nothing matched it";
    const named = [...this.tracks].slice(0, MAX_TRACKS_NAMED).join(", ");
    return `nothing matched it; the tracks were ${named}${this.tracks.size > MAX_TRACKS_NAMED ? " and more" : ""}`;
  }

  private nothingDecoded(open: readonly SessionFacts[]): boolean {
    return !this.anyDecoded && !open.some(({ codec }) => codec) && (this.anyUnparsed || open.some(isUnparsed));
  }

  private draftProblem({ id, draft, detected }: SessionFacts): string | undefined {
    if (!detected || isAmongDrafts(this.spec.drafts, draft)) return undefined;
    return `session ${id} spoke ${draft === undefined ? "another protocol" : `draft ${draft}`}, which "drafts" leaves out`;
  }
}

function isUnparsed({ detected, codec }: SessionFacts): boolean {
  return detected && codec === undefined;
}

export function faultOf({ name, enabled, hits, fired, notes }: RuleReport, whyUnmatched: string): Fault {
  const idle = enabled ? whyUnmatched : "it is not enabled";
  const why = notes.join("; ") || (hits > 0 ? "it was still waiting" : idle);
  return { happened: fired > 0, whyNot: `rule "${name}" did not reproduce its fault: ${why}` };
}

/** `failures` are those that only the caller knows of, such as its command's. */
export function verdictOf(
  found: Pick<Verdict, "sessions" | "rules" | "expectations">,
  required: readonly Fault[],
  settingProblems: readonly string[],
  failures: readonly string[],
): Verdict {
  const { expectations } = found;
  const reasonsFor = (outcome: Outcome): string[] =>
    expectations.filter((each) => each.outcome === outcome).map(({ name, detail }) => `expected ${name}: ${detail}`);
  const unfired = required.filter(({ happened }) => !happened);
  const failed = [...failures, ...reasonsFor("fail")];
  const doubts = [...unfired.map(({ whyNot }) => whyNot), ...reasonsFor("inconclusive")];

  // A failure counts once some fault has happened, since it may be why the later ones did not.
  const tested = settingProblems.length === 0 && (required.length === 0 || unfired.length < required.length);
  const isFail = tested && failed.length > 0;
  const reasons = isFail ? [...failed, ...doubts] : [...settingProblems, ...doubts, ...failed];
  const lost = isFail && expectations.some(({ outcome, decided }) => decided && outcome === "fail");
  const complete = found.sessions > 0 && unfired.length === 0 && expectations.every(({ decided }) => decided);
  const outcome = isFail ? "fail" : reasons.length > 0 ? "inconclusive" : "pass";
  return { outcome, reasons, decided: lost || complete, ...found };
}
