import type { ObjectInfo } from "../hook/hook.js";
import type { Pacer } from "../stream/egress.js";
import type { Pipe } from "../stream/pipe.js";
import type { QueueConfig } from "./profile.js";
import { ShapedUnit } from "./shaped-unit.js";
import type { Assignment } from "./shaper.js";

/** One stream's shaped queue: what it admits, and what happens when it overflows. */
export class StreamShaper {
  private objects = 0;
  private queue: Required<QueueConfig> | undefined;
  private reportedPacing = false;

  constructor(private readonly pipe: Pipe) {}

  /** The queue's size, which may be more than an unshaped stream's. */
  get maxBytes(): number {
    return this.queue?.maxBytes ?? 0;
  }

  /** Whether the source must be paused. */
  get blocks(): boolean {
    const { queue, objects } = this;
    if (queue?.overflow !== "block" || objects === 0) return false;
    return objects >= queue.maxObjects || this.pipe.egress.queuedBytes >= queue.maxBytes;
  }

  /** The object's pacer, or undefined if no class claims it, or what overflow did with it. */
  admit(
    object: ObjectInfo,
    unit: number,
    size: number,
    mayDrop: () => boolean,
  ): Pacer | "dropped" | "reset" | undefined {
    const { pipe, objects } = this;
    const assignment = pipe.session.shaper.assign(pipe.from, object, pipe.track);
    if (!assignment) return undefined;
    const { queue, counters } = assignment;
    const overflows = objects > 0 && (objects >= queue.maxObjects || pipe.egress.queuedBytes + size > queue.maxBytes);
    if (!overflows || queue.overflow === "block" || (queue.overflow === "drop-tail" && !mayDrop())) {
      return this.pacerFor(assignment, unit);
    }

    counters.seenBytes += size;
    counters.droppedBytes += size;
    if (queue.overflow === "drop-tail") {
      this.report(assignment, "Dropped", unit);
      return "dropped";
    }
    this.reset(assignment, unit);
    return "reset";
  }

  /** Unparsed bytes have no boundary to drop at, so they only ever wait. */
  admitUnparsed(): Pacer | undefined {
    const assignment = this.pipe.session.shaper.assign(this.pipe.from, undefined, undefined);
    return assignment && this.pacerFor(assignment, undefined);
  }

  private pacerFor(assignment: Assignment, unit: number | undefined): Pacer {
    const { pipe } = this;
    this.queue = assignment.queue;
    return new ShapedUnit(pipe.session, assignment, {
      wake: pipe.wake,
      releasedAt: (): number => pipe.egress.releasedAt,
      counted: (change): void => {
        this.objects += change;
      },
      paced: (): void => {
        if (!this.reportedPacing) this.report(assignment, "Paced", unit);
        this.reportedPacing = true;
      },
      expired: (): boolean => {
        const delivers = assignment.queue.expiry === "deliver";
        if (delivers) this.report(assignment, "Expired", unit);
        else this.reset(assignment, unit);
        return delivers;
      },
    });
  }

  private reset(assignment: Assignment, unit: number | undefined): void {
    const code = BigInt(assignment.queue.resetCode);
    this.report(assignment, "Reset", unit);
    this.pipe.resetNow(code);
    this.pipe.stopSource(code);
  }

  private report(
    assignment: Assignment,
    outcome: "Paced" | "Dropped" | "Reset" | "Expired",
    unit: number | undefined,
  ): void {
    const { session, place } = this.pipe;
    session.reporter.emit({ type: "Shaped", ...place, class: assignment.class.name, outcome, unit });
  }
}
