import type { Clock, Timer } from "../contract/clock.js";
import type { Guard } from "../lifetime/lifetime.js";
import type { Pacer } from "../sending/steps.js";
import type { Claim } from "./bucket.js";
import type { Assignment } from "./shaper.js";

export interface ShapedUnitListener {
  /** When a Delay or Hold last let the unit's stream go on. Time before that is not spent waiting for tokens. */
  releasedAt(): number;
  /** The unit has tokens. */
  wake(): void;
  /** The unit has begun to wait for tokens. */
  paced(): void;
  /** The unit has waited too long. Returns whether it goes on regardless. */
  expired(): boolean;
  /** The unit has begun (1) or ceased (-1) to have bytes in the queue. */
  counted(change: 1 | -1): void;
}

export interface ShapingParts {
  readonly clock: Clock;
  readonly guard: Guard;
}

/** One object's dealings with its bucket. */
export class ShapedUnit implements Pacer {
  readonly #parts: ShapingParts;
  readonly #assignment: Assignment;
  readonly #listener: ShapedUnitListener;
  readonly #since: number;
  #queuedBytes = 0;
  #credit = 0;
  #claim: Claim | undefined;
  #expiry: Timer | undefined;
  #overdue = false;

  constructor(parts: ShapingParts, assignment: Assignment, listener: ShapedUnitListener) {
    this.#parts = parts;
    this.#assignment = assignment;
    this.#listener = listener;
    this.#since = parts.clock.now();
  }

  queued(bytes: number): void {
    this.#assignment.counters.seenBytes += bytes;
    if (this.#queuedBytes === 0) this.#listener.counted(1);
    this.#queuedBytes += bytes;
  }

  take(wanted: number): number {
    const { bucket, counters } = this.#assignment;
    if (this.#claim) return 0;
    if (this.#credit === 0 && bucket && !this.#overdue && !bucket.tryTake(wanted)) {
      this.#awaitTokens(wanted);
      return 0;
    }
    const bytes = this.#credit > 0 ? Math.min(this.#credit, wanted) : wanted;
    this.#credit = Math.max(0, this.#credit - bytes);
    counters.deliveredBytes += bytes;
    this.#dequeue(bytes);
    return bytes;
  }

  discarded(bytes: number): void {
    this.#assignment.counters.droppedBytes += bytes;
    this.#withdraw();
    this.#dequeue(bytes);
  }

  #dequeue(bytes: number): void {
    this.#queuedBytes -= bytes;
    if (this.#queuedBytes > 0) return;
    this.#expiry?.cancel();
    this.#expiry = undefined;
    this.#listener.counted(-1);
  }

  #awaitTokens(wanted: number): void {
    const { clock, guard } = this.#parts;
    const [assignment, since, listener] = [this.#assignment, this.#since, this.#listener];
    const grant = guard((bytes: number) => {
      this.#claim = undefined;
      this.#credit = bytes;
      listener.wake();
    });
    this.#claim = { class: assignment.class, since, wanted, grant };
    assignment.bucket?.enqueue(this.#claim);
    listener.paced();

    const { maxAgeMs } = assignment.queue;
    if (this.#expiry || !Number.isFinite(maxAgeMs)) return;
    this.#expiry = clock.deadline(Math.max(since, listener.releasedAt()) + maxAgeMs, () => {
      this.#withdraw();
      this.#overdue = listener.expired();
      listener.wake();
    });
  }

  #withdraw(): void {
    if (this.#claim) this.#claim.grant = undefined;
    this.#claim = undefined;
  }
}
