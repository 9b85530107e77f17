// What is wrong with an answer on its own, whatever the site and the draft.

import type { Refusal } from "@moqtap/capability";
import type { ActionVariant } from "../hook/action.js";
import type { StreamActionVariant } from "../hook/stream-action.js";

const TERMINAL = "Delay and Hold cannot wrap an action that ends the stream, which the queue already orders";
const SESSION_WIDE = "Delay and Hold cannot wrap an action on the whole session";
const MODIFIER = "Delay and Hold cannot wrap another Delay or Hold";

const CANNOT_BE_DEFERRED: Partial<Record<ActionVariant["kind"], string>> = {
  Truncate: TERMINAL,
  ResetStream: TERMINAL,
  FinishStream: TERMINAL,
  StopSending: TERMINAL,
  CloseSession: SESSION_WIDE,
  Blackhole: SESSION_WIDE,
  Delay: MODIFIER,
  Hold: MODIFIER,
};

export function compositionRefusal(inner: ActionVariant): Refusal | undefined {
  const detail = CANNOT_BE_DEFERRED[inner.kind];
  return detail === undefined ? undefined : { kind: "WrongComposition", detail };
}

/** A count or duration that means nothing. No refusal covers these, so they are reported as failures. */
export function argumentProblem(variant: ActionVariant | StreamActionVariant): string | undefined {
  switch (variant.kind) {
    case "Delay":
      return durationProblem(variant.by);
    case "OpenAfter":
      return durationProblem(variant.after);
    case "Blackhole":
      return durationProblem(variant.ms);
    case "Slice":
    case "SliceHeader":
      return countProblem(variant.bytes, 1) ?? durationProblem(variant.gap);
    case "Edit":
    case "EditHeader":
      return Object.keys(variant.fields).length > 0 ? undefined : "an edit must name at least one field";
    case "Truncate":
    case "FinishStream":
    case "FinishAfter":
      return countProblem(variant.bytes, 0);
    default:
      return undefined;
  }
}

export function durationProblem(ms: number): string | undefined {
  return ms >= 0 ? undefined : `a duration must be zero or more milliseconds, not ${ms}`;
}

function countProblem(bytes: number, least: number): string | undefined {
  const whole = Number.isInteger(bytes) || bytes === Number.POSITIVE_INFINITY;
  return whole && bytes >= least ? undefined : `bytes must be a whole number of at least ${least}, not ${bytes}`;
}
