// Listeners that report an action when its turn in a stream's queue comes, or that it never did.

import type { Effect } from "../contract/events.js";
import type { Decision, Kinded } from "../decide/decision.js";
import type { ActionVariant } from "../hook/action.js";
import type { Wait } from "../lifetime/wait.js";
import type { Egress } from "../sending/egress.js";
import type { OnLeft } from "../sending/outlet.js";
import type { EndListener, WaitListener } from "../sending/steps.js";

export const ENDED_FIRST = "something else ended the stream first";

/** For an action that ends a stream. */
export function reportingEnd(decision: Decision<Kinded>, effect: Effect, left?: OnLeft): EndListener {
  return { written: () => decision.applied(effect), discarded: () => decision.failed(ENDED_FIRST), left };
}

/** Reports a Delay or Hold as queued. Returns its wait, and a listener that reports how that ends. */
export function deferUnit(
  decision: Decision<ActionVariant>,
  arrivedAt: number,
  egress: Egress,
  effect: Effect,
  inLine = true,
): { wait: Wait; shift: number | undefined; listener: WaitListener } {
  const { variant } = decision;
  if (variant.kind !== "Delay" && variant.kind !== "Hold") throw new Error(`${variant.kind} defers nothing`);
  const own = decision.waitFor(variant.kind === "Delay" ? variant.by : variant.gate, arrivedAt, egress);
  const wait = inLine ? egress.clampToTail(own) : own;
  decision.applied({ kind: "Queued", releaseAt: wait.until, ...(!inLine && { letPass: true }) });
  const listener: WaitListener = {
    unit: decision.subject.unit,
    released(cause): void {
      if (cause === "limit") decision.clamped(undefined, egress);
      decision.applied(effect, variant.inner, cause);
    },
    discarded: (): void => void decision.failed("the stream ended before the unit's release", variant.inner),
  };
  return { wait, shift: own.gate ? undefined : own.until - arrivedAt, listener };
}
