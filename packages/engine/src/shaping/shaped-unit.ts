import type { Timer } from "../clock.js";
import type { Session } from "../session/session.js";
import type { Pacer } from "../stream/egress.js";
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

/** One object's dealings with its bucket. */
export class ShapedUnit implements Pacer {
  private readonly since: number;
  private queuedBytes = 0;
  private credit = 0;
  private claim: Claim | undefined;
  private expiry: Timer | undefined;
  private overdue = false;

  constructor(
    private readonly session: Session,
    private readonly assignment: Assignment,
    private readonly listener: ShapedUnitListener,
  ) {
    this.since = session.clock.now();
  }

  queued(bytes: number): void {
    this.assignment.counters.seenBytes += bytes;
    if (this.queuedBytes === 0) this.listener.counted(1);
    this.queuedBytes += bytes;
  }

  take(wanted: number): number {
    const { bucket, counters } = this.assignment;
    if (this.claim) return 0;
    if (this.credit === 0 && bucket && !this.overdue && !bucket.tryTake(wanted)) {
      this.await(wanted);
      return 0;
    }
    const bytes = this.credit > 0 ? Math.min(this.credit, wanted) : wanted;
    this.credit = Math.max(0, this.credit - bytes);
    counters.deliveredBytes += bytes;
    this.dequeue(bytes);
    return bytes;
  }

  discarded(bytes: number): void {
    this.assignment.counters.droppedBytes += bytes;
    this.withdraw();
    this.dequeue(bytes);
  }

  private dequeue(bytes: number): void {
    this.queuedBytes -= bytes;
    if (this.queuedBytes > 0) return;
    this.expiry?.cancel();
    this.expiry = undefined;
    this.listener.counted(-1);
  }

  private await(wanted: number): void {
    const { session, assignment, since, listener } = this;
    const grant = session.guard((bytes: number) => {
      this.claim = undefined;
      this.credit = bytes;
      listener.wake();
    });
    this.claim = { class: assignment.class, since, wanted, grant };
    assignment.bucket?.enqueue(this.claim);
    listener.paced();

    const { maxAgeMs } = assignment.queue;
    if (this.expiry || !Number.isFinite(maxAgeMs)) return;
    this.expiry = session.clock.deadline(Math.max(since, listener.releasedAt()) + maxAgeMs, () => {
      this.withdraw();
      this.overdue = listener.expired();
      listener.wake();
    });
  }

  private withdraw(): void {
    if (this.claim) this.claim.grant = undefined;
    this.claim = undefined;
  }
}
