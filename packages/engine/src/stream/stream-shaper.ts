import type { QueueConfig } from "../contract/shaping.js";
import type { ObjectInfo } from "../hook/hook.js";
import type { Reporter } from "../report/reporter.js";
import type { Pacer } from "../sending/steps.js";
import { ShapedUnit, type ShapingParts } from "../shaping/shaped-unit.js";
import type { Assignment, SessionShaper } from "../shaping/shaper.js";
import type { Pipe } from "./pipe.js";
import type { StreamRecord } from "./stream-record.js";

export interface StreamShaperParts extends ShapingParts {
  readonly shaper: SessionShaper;
  readonly reporter: Reporter;
}

/** One stream's shaped queue: what it admits, and what happens when it overflows. */
export class StreamShaper {
  readonly #parts: StreamShaperParts;
  readonly #record: StreamRecord;
  readonly #pipe: Pipe;
  #objects = 0;
  #queue: Required<QueueConfig> | undefined;
  #reportedPacing = false;

  constructor(parts: StreamShaperParts, record: StreamRecord, pipe: Pipe) {
    this.#parts = parts;
    this.#record = record;
    this.#pipe = pipe;
  }

  /** The queue's size, which may be more than an unshaped stream's. */
  get maxBytes(): number {
    return this.#queue?.maxBytes ?? 0;
  }

  /** Whether the source must be paused. */
  get blocks(): boolean {
    const [queue, objects] = [this.#queue, this.#objects];
    if (queue?.overflow !== "block" || objects === 0) return false;
    return objects >= queue.maxObjects || this.#pipe.egress.queuedBytes >= queue.maxBytes;
  }

  /** The object's pacer, or undefined if no class claims it, or what overflow did with it. */
  admit(
    object: ObjectInfo,
    unit: number,
    size: number,
    mayDrop: () => boolean,
  ): Pacer | "dropped" | "reset" | undefined {
    const [pipe, objects] = [this.#pipe, this.#objects];
    const assignment = this.#parts.shaper.assign(this.#record.from, object, this.#record.request?.track);
    if (!assignment) return undefined;
    const { queue, counters } = assignment;
    const overflows = objects > 0 && (objects >= queue.maxObjects || pipe.egress.queuedBytes + size > queue.maxBytes);
    if (!overflows || queue.overflow === "block" || (queue.overflow === "drop-tail" && !mayDrop())) {
      return this.#pacerFor(assignment, unit);
    }

    counters.seenBytes += size;
    counters.droppedBytes += size;
    if (queue.overflow === "drop-tail") {
      this.#report(assignment, "Dropped", unit);
      this.#record.fates.discarded(unit, "shaping");
      return "dropped";
    }
    this.#reset(assignment, unit);
    return "reset";
  }

  /** Unparsed bytes have no boundary to drop at, so they only ever wait. */
  admitUnparsed(): Pacer | undefined {
    const assignment = this.#parts.shaper.assign(this.#record.from, undefined, undefined);
    return assignment && this.#pacerFor(assignment, undefined);
  }

  #pacerFor(assignment: Assignment, unit: number | undefined): Pacer {
    const pipe = this.#pipe;
    this.#queue = assignment.queue;
    return new ShapedUnit(this.#parts, assignment, {
      wake: (): void => pipe.wake(),
      releasedAt: (): number => pipe.egress.releasedAt,
      counted: (change): void => {
        this.#objects += change;
      },
      paced: (): void => {
        if (!this.#reportedPacing) this.#report(assignment, "Paced", unit);
        this.#reportedPacing = true;
      },
      expired: (): boolean => {
        const delivers = assignment.queue.expiry === "deliver";
        if (delivers) this.#report(assignment, "Expired", unit);
        else this.#reset(assignment, unit);
        return delivers;
      },
    });
  }

  #reset(assignment: Assignment, unit: number | undefined): void {
    const code = BigInt(assignment.queue.resetCode);
    this.#report(assignment, "Reset", unit);
    this.#pipe.resetNow({ code }, "shaping");
    this.#pipe.stopSource({ code });
  }

  #report(assignment: Assignment, outcome: "Paced" | "Dropped" | "Reset" | "Expired", unit: number | undefined): void {
    this.#parts.reporter.emit({ type: "Shaped", ...this.#record.place, class: assignment.class.name, outcome, unit });
  }
}
