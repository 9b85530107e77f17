import type { Timer } from "../clock.js";
import type { ReleaseCause } from "../events.js";
import type { Gate } from "../hook/gate.js";
import type { Session } from "./session.js";

/** A time to wait for or, with a gate, the latest time to wait for that gate. */
export interface Wait {
  readonly until: number;
  readonly gate?: Gate;
}

/** Why the wait is over, or undefined if it is not. A closing session ends a hold, and never shortens a delay. */
export function releaseCause(session: Session, { until, gate }: Wait): ReleaseCause | undefined {
  if (gate?.released) return "gate";
  if (session.clock.now() >= until) return gate ? "limit" : "time";
  return gate && session.lifetime.closing ? "teardown" : undefined;
}

/** Calls back once, on a later tick, when the wait is over. */
export function whenOver(session: Session, wait: Wait, callback: (cause: ReleaseCause) => void): Timer {
  const { until, gate } = wait;
  if (!gate) return session.clock.at(until, () => callback("time"));

  const fire = session.guard(() => {
    cancel();
    callback(releaseCause(session, wait) ?? "limit");
  });
  const timer = session.clock.deadline(until, fire);
  const subscriptions = [gate.onRelease(fire), session.lifetime.teardown.onRelease(fire)];
  const cancel = (): void => {
    timer.cancel();
    for (const unsubscribe of subscriptions) unsubscribe();
  };
  return { cancel };
}
