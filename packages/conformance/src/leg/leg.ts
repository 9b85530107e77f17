// One peer's view of a session: what it sent, and what it was told. The same rules run on both directions. A breach by
// the peer is reported. A breach in what it was told ends its duty to behave, so what follows is not held against it.

import type { ConnectionKind, Side } from "@moqtap/engine";
import type { Codec, RuleName } from "@moqtap/wire";
import type { SessionFindings } from "../findings/findings.js";
import { RULES, ruleIn } from "../findings/rules.js";
import { FORGOTTEN } from "./limits.js";
import type { Question, Surroundings } from "./surroundings.js";

export const PROVOKED = "what a peer did after a fault that no conforming peer could have caused";
export const MISLED = "what a peer did after the other broke the protocol, or after a message that does not decode";

/** Who did something, and in which event. */
export interface Deed {
  readonly by: Side;
  readonly seq: number;
}

export interface Grounds {
  /** The `seq` of an earlier event that this one contradicts. */
  readonly against?: number;
  readonly proven?: boolean;
}

/** What a peer did wrong, as the rest of a sentence that starts with its name. Anything falsy is nothing. */
export type Problem = string | false | undefined;

export const otherSide = (side: Side): Side => (side === "client" ? "relay" : "client");

export function perSide<Value>(make: (side: Side) => Value): Record<Side, Value> {
  return { client: make("client"), relay: make("relay") };
}

export class Leg {
  readonly codec: Codec;
  /** The proxy changed, added or removed a message on the way to this peer. */
  altered = false;
  /** How many messages the proxy is writing to this peer that no event has shown yet. */
  unseen = 0;
  /** The peer may have sent a request that no event shows, on a stream that ended before it was read. */
  mayHaveLostRequest: boolean;
  #excuse: string | undefined;

  constructor(
    readonly peer: Side,
    readonly transport: ConnectionKind,
    readonly surroundings: Surroundings,
    private readonly findings: SessionFindings,
  ) {
    this.codec = findings.codec;
    // A WebTransport stream that is reset before its own header belongs to no session.
    this.mayHaveLostRequest = transport !== "quic";
  }

  has(rule: RuleName): boolean {
    return this.findings.has(rule);
  }

  /** Notes that the peer could have broken these rules. */
  exercise(...rules: RuleName[]): void {
    for (const rule of rules) if (!this.#isExcused(rule)) this.findings.check(rule);
  }

  judge(rule: RuleName, { by, seq }: Deed, problem: Problem, { against, proven = true }: Grounds = {}): void {
    if (by !== this.peer) {
      const misleads = problem && proven && !RULES[rule].standsAlone && ruleIn(this.codec, rule)?.level === "must";
      if (misleads) this.excuse(this.altered ? PROVOKED : MISLED);
    } else if (!problem) {
      this.exercise(rule);
    } else if (!this.#isExcused(rule)) {
      const evidence = against === undefined ? [seq] : [seq, against];
      this.findings.report(rule, by, `The ${by} ${problem}.`, evidence, { proven: proven && this.unseen === 0 });
    }
  }

  /** From here on, the peer is judged by single units alone or, where we provoked it, not at all. */
  excuse(reason: string): void {
    if (this.#excuse === PROVOKED || (this.#excuse !== undefined && reason !== PROVOKED)) return;
    this.#excuse = reason;
    this.findings.notJudged(reason);
  }

  after(ms: number, ask: Question): void {
    if (!this.surroundings.after(ms, ask)) this.forgot();
  }

  /** Whether `ms` have passed since `time`, with nothing to blame for it but the peer. */
  isLate(time: number, ms: number): boolean {
    const { now, disturbed } = this.surroundings;
    return now - time > ms && !disturbed;
  }

  notJudged(reason: string): void {
    this.findings.notJudged(reason);
  }

  forgot(): void {
    this.findings.notJudged(FORGOTTEN);
  }

  #isExcused(rule: RuleName): boolean {
    return this.#excuse !== undefined && (this.#excuse === PROVOKED || !RULES[rule].standsAlone);
  }
}
