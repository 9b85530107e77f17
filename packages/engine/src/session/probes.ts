// Finds out whether a peer is still there. Its transport answers a ping, so this says nothing of its application.

import type { Clock } from "../contract/clock.js";
import type { Limits } from "../contract/options.js";
import type { Connection } from "../contract/transport.js";
import type { Side } from "../hook/hook.js";
import type { Budget } from "../lifetime/budget.js";
import type { Lifetime } from "../lifetime/lifetime.js";
import type { Reporter } from "../report/reporter.js";

const LONGEST_PAUSE_MS = 50;

export interface ProbeParts {
  readonly clock: Clock;
  readonly limits: Limits;
  readonly lifetime: Lifetime;
  readonly budget: Budget;
  readonly reporter: Reporter;
  readonly legs: Readonly<Record<Side, Connection>>;
}

/** Emits PeerAnswered once `from` has been heard at `since` or later, or else PeerSilent. A peer's close waits for it. */
export function probe(
  { clock, limits, lifetime, budget, reporter, legs }: ProbeParts,
  from: Side,
  since: number,
): void {
  const askedAt = clock.now();
  const heardAt = (): number => clock.now() - (legs[from].liveness?.().silentMs ?? 0);
  const look = (): void => {
    const waited = clock.now() - askedAt;
    const heard = heardAt();
    if (lifetime.isConnected(from)) {
      if (heard < since && waited < limits.maxAnswerMs) {
        lifetime.after(Math.min(waited + 1, LONGEST_PAUSE_MS, limits.maxAnswerMs - waited), look);
        return;
      }
      reporter.emit({ type: heard < since ? "PeerSilent" : "PeerAnswered", from, heardAt: heard });
    }
    budget.queueEmptied(look);
  };
  if (!lifetime.reaches(from)) return;
  if (heardAt() < since) legs[from].ping?.();
  budget.queueStarted(look);
  lifetime.after(0, look);
}
