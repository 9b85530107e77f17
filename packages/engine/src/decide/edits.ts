// Only the unit itself can say whether an edit is possible, so its site tries it.

import type { FieldEdits } from "@moqtap/wire";
import type { Effect } from "../contract/events.js";
import type { Decision, Kinded } from "./decision.js";

export function editedEffect(fields: FieldEdits): Effect {
  return { kind: "Edited", fields: Object.keys(fields) };
}

/** The result of `edit`, or undefined once `decision` has been reported as refused. */
export function tryEdit<Result>(decision: Decision<Kinded>, variant: Kinded, edit: () => Result): Result | undefined {
  try {
    return edit();
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    decision.refused({ kind: "EditNotPossible", detail: error.message }, variant);
    return undefined;
  }
}
