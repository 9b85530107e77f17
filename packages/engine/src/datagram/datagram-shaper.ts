import Denque from "denque";
import type { ClassConfig } from "../contract/shaping.js";
import type { DatagramInfo, HookContext, Side } from "../hook/hook.js";
import type { Reporter } from "../report/reporter.js";
import { ShapedUnit, type ShapingParts } from "../shaping/shaped-unit.js";
import type { SessionShaper } from "../shaping/shaper.js";

export interface DatagramShaperParts extends ShapingParts {
  readonly shaper: SessionShaper;
  readonly reporter: Reporter;
}

interface Queued {
  readonly unit: ShapedUnit;
  readonly size: number;
  /** Tokens still needed. A datagram goes whole, once it has them all. */
  owed: number;
  readonly proceed: () => void;
}

interface Backlog {
  readonly datagrams: Denque<Queued>;
  bytes: number;
  reportedPacing: boolean;
}

/** One direction's queues of shaped datagrams, one per class. Their sender cannot be stalled, so overflow drops. */
export class DatagramShaper {
  readonly #parts: DatagramShaperParts;
  readonly #from: Side;
  readonly #backlogs = new Map<ClassConfig, Backlog>();

  constructor(parts: DatagramShaperParts, from: Side) {
    this.#parts = parts;
    this.#from = from;
  }

  /** Calls `hold` now and its result when the datagram may go, or returns false and drops it. */
  pace(info: DatagramInfo, { seq, track }: HookContext, size: number, hold: () => () => void): boolean {
    const from = this.#from;
    const assignment = this.#parts.shaper.assign(from, info.decoded ? info : undefined, track);
    if (!assignment) {
      hold()();
      return true;
    }
    const { class: config, queue, counters } = assignment;
    const backlog = this.#backlogs.get(config) ?? { datagrams: new Denque<Queued>(), bytes: 0, reportedPacing: false };
    this.#backlogs.set(config, backlog);
    const report = (outcome: "Paced" | "Dropped" | "Expired"): void =>
      void this.#parts.reporter.emit({ type: "Shaped", from, class: config.name, outcome, unit: seq });

    const { length } = backlog.datagrams;
    if (length > 0 && (length >= queue.maxObjects || backlog.bytes + size > queue.maxBytes)) {
      counters.seenBytes += size;
      counters.droppedBytes += size;
      report("Dropped");
      return false;
    }
    const unit = new ShapedUnit(this.#parts, assignment, {
      wake: (): void => this.#drain(backlog),
      releasedAt: (): number => 0,
      counted(): void {},
      paced(): void {
        if (!backlog.reportedPacing) report("Paced");
        backlog.reportedPacing = true;
      },
      expired(): boolean {
        report("Expired");
        return true;
      },
    });
    unit.queued(size);
    backlog.bytes += size;
    backlog.datagrams.push({ unit, size, owed: size, proceed: hold() });
    this.#drain(backlog);
    return true;
  }

  abandon(): void {
    for (const { datagrams } of this.#backlogs.values()) {
      for (const { unit, owed } of datagrams.toArray()) unit.discarded(owed);
      datagrams.clear();
    }
  }

  #drain(backlog: Backlog): void {
    for (let front = backlog.datagrams.peekFront(); front; front = backlog.datagrams.peekFront()) {
      if (front.owed > 0) {
        const taken = front.unit.take(front.owed);
        if (taken === 0) return;
        front.owed -= taken;
      } else {
        backlog.datagrams.shift();
        backlog.bytes -= front.size;
        front.proceed();
      }
    }
  }
}
