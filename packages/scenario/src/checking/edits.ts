// Why a draft could not make a rule's edit.

import type { Codec, DataUnit, FieldEdits } from "@moqtap/wire";
import type { RuleSpec } from "../syntax/scenario.js";
import { messagesOf } from "./never-matches.js";

function problemOf(check: () => void): string | undefined {
  try {
    check();
    return undefined;
  } catch (error) {
    if (error instanceof RangeError) return error.message;
    throw error;
  }
}

function dataUnitsOf({ on, match = {} }: RuleSpec): DataUnit[] {
  if (on === "datagram") return ["datagram"];
  const streams = (["subgroup", "fetch"] as const).filter((stream) => match.stream?.includes(stream) ?? true);
  return streams.map((stream) => `${stream}-${on === "object" ? "object" : "header"}` as const);
}

/** Undefined if some unit that the rule could take has the fields. */
export function whyNotEditable(rule: RuleSpec, edits: FieldEdits, codec: Codec): string | undefined {
  const { editor } = codec;
  const problems =
    rule.on === "control"
      ? messagesOf(rule.match ?? {}, codec).map((type) => [type, problemOf(() => editor.checkMessage(type, edits))])
      : dataUnitsOf(rule).map((unit) => [
          `a ${unit.replace("-", " ")}`,
          problemOf(() => editor.checkData(unit, edits)),
        ]);
  if (!problems.every(([, problem]) => problem)) return undefined;
  // A message that has the field says more about the mistake than one that lacks it.
  const [unit, problem] = problems.find(([, each]) => !each?.includes(" is not a field")) ?? problems[0] ?? [];
  const others = rule.on === "control" && problems.length > 1 ? ", as in every message that it matches" : "";
  return unit && `in ${unit}${others}, ${problem} (EditNotPossible).`;
}
