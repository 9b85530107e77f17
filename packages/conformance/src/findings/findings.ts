// Where every finding goes: it gets its draft's section and level, and is counted.

import type { Conformance, ProxyEvent, Side } from "@moqtap/engine";
import type { Codec, RuleName } from "@moqtap/wire";
import { RULES, ruleIn } from "./rules.js";

/** How often a rule is reported at one level against one peer of a session. */
const MAX_REPORTS = 10;

/** A peer broke a rule, or seems to have. `seq` and `time` are those of the event that settled it. */
export type Violation = Extract<ProxyEvent, { type: "Violation" }>;

/** What the traffic showed. A rule that was not exercised has not been passed. */
export type Coverage = Omit<Conformance, "violations">;

export class Findings {
  /** The event that is being judged. */
  now: { readonly seq: number; readonly time: number } = { seq: 0, time: 0 };
  readonly exercised = new Set<RuleName>();
  repeats = 0;
  readonly #notJudged = new Map<string, number>();
  readonly #sessions = new Map<number, SessionFindings>();

  constructor(readonly onViolation: (violation: Violation) => void) {}

  /** Undefined until the session's draft is agreed, and after its end. */
  of(sessionId: number): SessionFindings | undefined {
    return this.#sessions.get(sessionId);
  }

  open(sessionId: number, codec: Codec): SessionFindings {
    const findings = new SessionFindings(this, sessionId, codec);
    this.#sessions.set(sessionId, findings);
    return findings;
  }

  close(sessionId: number): void {
    this.#sessions.delete(sessionId);
  }

  /** `reason` is a fixed text, which follows "Not judged:". */
  notJudged(reason: string): void {
    this.#notJudged.set(reason, (this.#notJudged.get(reason) ?? 0) + 1);
  }

  coverage(): Coverage {
    return {
      exercised: (Object.keys(RULES) as RuleName[]).filter((rule) => this.exercised.has(rule)),
      notJudged: [...this.#notJudged].map(([reason, count]) => ({ reason, count })),
      repeats: this.repeats,
    };
  }
}

export class SessionFindings {
  readonly #all: Findings;
  readonly #reports = new Map<string, number>();

  constructor(
    all: Findings,
    readonly sessionId: number,
    readonly codec: Codec,
  ) {
    this.#all = all;
  }

  has(rule: RuleName): boolean {
    return this.codec.rules[rule] !== undefined;
  }

  /** Notes that the traffic could have broken `rule`. */
  check(rule: RuleName): void {
    const { exercised } = this.#all;
    if (!exercised.has(rule) && this.has(rule)) exercised.add(rule);
  }

  /** Does nothing if the draft lacks the rule. Without proof, the level is "suspect". */
  report(rule: RuleName, by: Side, text: string, evidence: readonly number[], { proven = true } = {}): void {
    const stated = ruleIn(this.codec, rule);
    if (!stated) return;
    const all = this.#all;
    all.exercised.add(rule);
    const level = proven ? stated.level : "suspect";
    const kind = `${by} ${rule} ${level}`;
    const reports = (this.#reports.get(kind) ?? 0) + 1;
    this.#reports.set(kind, reports);
    if (reports > MAX_REPORTS) {
      all.repeats++;
      return;
    }
    const { sessionId, codec } = this;
    const { seq, time } = all.now;
    const { section } = stated;
    all.onViolation({
      type: "Violation",
      seq,
      time,
      sessionId,
      by,
      rule,
      level,
      draft: codec.draft,
      section,
      text,
      evidence,
    });
  }

  notJudged(reason: string): void {
    this.#all.notJudged(reason);
  }
}
