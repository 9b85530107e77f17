// Gives what a codec could not read, or read under protest, its rule.

import type { RuleName } from "@moqtap/wire";
import type { SetupRules } from "../control/setup.js";
import { type Leg, otherSide } from "../leg/leg.js";

export type UnitKind = "message" | "object" | "datagram";

const NOUNS: Readonly<Record<UnitKind, string>> = {
  message: "a message",
  object: "a data stream",
  datagram: "a datagram",
};

const STATUS_RULES: readonly (readonly [RegExp, RuleName])[] = [
  [/^status .* which this draft does not define$/, "object-status"],
  [/^status .* which bars extensions$/, "status-properties"],
];

/** By a codec's own words, which recordings of every version have. */
const RULES_BY_ERROR: Readonly<Record<UnitKind, readonly (readonly [RegExp, RuleName])[]>> = {
  message: [
    [/which is not a message of this draft$/, "message-type"],
    [/which this draft does not define here$/, "parameter-unknown"],
  ],
  object: [
    ...STATUS_RULES,
    [/ is cut short/, "fin-inside-object"],
    [/refers to an earlier object, and there is none$/, "fetch-first-object"],
  ],
  datagram: STATUS_RULES,
};

const TOO_LARGE = /passes the limit of \d+ bytes$|above 2\^53 - 1$/;

/** Whether an extension that the checker does not know may have made something legal. */
export function mayBeExtended(leg: Leg, setup: SetupRules, rule: RuleName): boolean {
  const [own, other] = [leg.peer, otherSide(leg.peer)].map((side) => setup.declared[side]?.extended);
  // A receiver can allow a parameter or a type by itself. Another layout takes both.
  const takesOne = rule === "parameter-unknown" || rule === "message-type" || rule === "stream-type";
  return takesOne ? own === true || other === true : own === true && other !== false;
}

export function judgeMalformed(
  leg: Leg,
  setup: SetupRules,
  kind: UnitKind,
  seq: number,
  error: string,
  what = NOUNS[kind],
): void {
  if (TOO_LARGE.test(error)) {
    leg.notJudged("a unit that is larger than the proxy reads");
    return;
  }
  const specific = RULES_BY_ERROR[kind].find(([pattern, rule]) => pattern.test(error) && leg.has(rule));
  const rule = specific?.[1] ?? `malformed-${kind}`;
  const proven = !mayBeExtended(leg, setup, rule) && !leg.codec.unclear?.test(error);
  leg.judge(rule, { by: leg.peer, seq }, `sent ${what} in which ${error}`, { proven });
}
