import type { Clock, Timer } from "../contract/clock.js";
import type { ReleaseCause } from "../contract/events.js";
import type { Gate } from "../hook/gate.js";
import type { Guard, Lifetime } from "./lifetime.js";

/** A time to wait for or, with a gate, the latest time to wait for that gate. */
export interface Wait {
  readonly until: number;
  readonly gate?: Gate;
}

export interface WaitParts {
  readonly clock: Clock;
  readonly guard: Guard;
  readonly lifetime: Lifetime;
}

/** Why the wait is over, or undefined if it is not. A closing session ends a hold, and never shortens a delay. */
export function releaseCause({ clock, lifetime }: WaitParts, { until, gate }: Wait): ReleaseCause | undefined {
  if (gate?.released) return "gate";
  if (clock.now() >= until) return gate ? "limit" : "time";
  return gate && lifetime.closing ? "teardown" : undefined;
}

/** Calls back once, on a later tick, when the wait is over. */
export function whenOver(parts: WaitParts, wait: Wait, callback: (cause: ReleaseCause) => void): Timer {
  const { until, gate } = wait;
  if (!gate) return parts.clock.at(until, () => callback("time"));

  const fire = parts.guard(() => {
    cancel();
    callback(releaseCause(parts, wait) ?? "limit");
  });
  const timer = parts.clock.deadline(until, fire);
  const subscriptions = [gate.onRelease(fire), parts.lifetime.teardown.onRelease(fire)];
  const cancel = (): void => {
    timer.cancel();
    for (const unsubscribe of subscriptions) unsubscribe();
  };
  return { cancel };
}
