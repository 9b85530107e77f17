import Denque from "denque";
import type { DatagramInfo, HookContext, Side } from "../hook/hook.js";
import type { Session } from "../session/session.js";
import type { ClassConfig } from "./profile.js";
import { ShapedUnit } from "./shaped-unit.js";

interface Queued {
  readonly unit: ShapedUnit;
  readonly size: number;
  /** Tokens still needed. A datagram goes whole, once it has them all. */
  owed: number;
  readonly proceed: () => void;
}

interface Lane {
  readonly datagrams: Denque<Queued>;
  bytes: number;
  reportedPacing: boolean;
}

/** One direction's queues of shaped datagrams, one per class. Their sender cannot be stalled, so overflow drops. */
export class DatagramShaper {
  private readonly lanes = new Map<ClassConfig, Lane>();

  constructor(
    private readonly session: Session,
    private readonly from: Side,
  ) {}

  /** Unless it drops the datagram, calls `hold` now and its result when the datagram may go. */
  pace(info: DatagramInfo, { seq, track }: HookContext, size: number, hold: () => () => void): void {
    const { session, from } = this;
    const assignment = session.shaper.assign(from, info.decoded ? info : undefined, track);
    if (!assignment) {
      hold()();
      return;
    }
    const { class: config, queue, counters } = assignment;
    const lane = this.lanes.get(config) ?? { datagrams: new Denque<Queued>(), bytes: 0, reportedPacing: false };
    this.lanes.set(config, lane);
    const report = (outcome: "Paced" | "Dropped" | "Expired"): void =>
      void session.reporter.emit({ type: "Shaped", from, class: config.name, outcome, unit: seq });

    const { length } = lane.datagrams;
    if (length > 0 && (length >= queue.maxObjects || lane.bytes + size > queue.maxBytes)) {
      counters.seenBytes += size;
      counters.droppedBytes += size;
      report("Dropped");
      return;
    }
    const unit = new ShapedUnit(session, assignment, {
      wake: (): void => this.drain(lane),
      releasedAt: (): number => 0,
      counted(): void {},
      paced(): void {
        if (!lane.reportedPacing) report("Paced");
        lane.reportedPacing = true;
      },
      expired(): boolean {
        report("Expired");
        return true;
      },
    });
    unit.queued(size);
    lane.bytes += size;
    lane.datagrams.push({ unit, size, owed: size, proceed: hold() });
    this.drain(lane);
  }

  abandon(): void {
    for (const { datagrams } of this.lanes.values()) {
      for (const { unit, owed } of datagrams.toArray()) unit.discarded(owed);
      datagrams.clear();
    }
  }

  private drain(lane: Lane): void {
    for (let front = lane.datagrams.peekFront(); front; front = lane.datagrams.peekFront()) {
      if (front.owed > 0) {
        const taken = front.unit.take(front.owed);
        if (taken === 0) return;
        front.owed -= taken;
      } else {
        lane.datagrams.shift();
        lane.bytes -= front.size;
        front.proceed();
      }
    }
  }
}
