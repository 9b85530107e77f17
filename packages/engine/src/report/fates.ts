// Under `departures`, each unit that was announced gets exactly one of two events: Forwarded or Discarded.

import type { DiscardCause, Place, Waited } from "../contract/events.js";
import type { Gate } from "../hook/gate.js";
import type { Reporter } from "./reporter.js";
import { type Handover, type Reading, WaitLedger } from "./waits.js";

type Departure = (toStreamId?: bigint, handover?: Handover) => void;

/** The units of one stream, or one side's datagrams, that have arrived and have no fate yet. */
export class Fates {
  /** Only under `departures`. */
  readonly waits: WaitLedger | undefined;
  readonly #reporter: Reporter;
  readonly #place: Place;
  readonly #unsettled: Set<Fates>;
  #units: Map<number, Reading> | undefined;

  /** It is in `unsettled` while it has units, so that the session's end can settle them. */
  constructor(reporter: Reporter, place: Place, unsettled: Set<Fates>) {
    this.waits = reporter.departures ? new WaitLedger(reporter) : undefined;
    this.#reporter = reporter;
    this.#place = place;
    this.#unsettled = unsettled;
  }

  arrived(unit: number): void {
    if (!this.waits) return;
    this.#units ??= new Map();
    if (this.#units.set(unit, this.waits.read()).size === 1) this.#unsettled.add(this);
  }

  /** What to call when `unit` has left the socket, or undefined if nobody needs to know. */
  departure(unit: number, releases: readonly Gate[] = []): Departure | undefined {
    if (!this.#units?.has(unit) && releases.length === 0) return undefined;
    return (toStreamId, handover) => {
      const arrival = this.#units?.get(unit);
      const waits = arrival && handover && this.waits?.waitsOf(unit, arrival, handover);
      if (this.#settle(unit)) this.#reportForwarded(unit, toStreamId, waits);
      for (const gate of releases) gate.release();
    };
  }

  /** Follows what an action sends of its own, given its ActionApplied event. */
  departureOfAction(applied: number | undefined): Departure | undefined {
    if (applied === undefined) return undefined;
    this.arrived(applied);
    return this.departure(applied);
  }

  discarded(unit: number, cause: DiscardCause): void {
    if (this.#settle(unit)) this.#reporter.emit({ type: "Discarded", ...this.#place, unit, cause });
  }

  discardRest(cause: DiscardCause): void {
    for (const unit of this.#units?.keys() ?? []) this.discarded(unit, cause);
  }

  #reportForwarded(unit: number, toStreamId: bigint | undefined, waits: Waited[] | undefined): void {
    const { sessionId } = this.#reporter;
    const { from, streamId, key } = this.#place;
    const type = "Forwarded";
    this.#reporter.emitWhole(
      key === undefined
        ? { type, seq: 0, time: 0, sessionId, from, unit, toStreamId, waits }
        : { type, seq: 0, time: 0, sessionId, from, streamId, key, unit, toStreamId, waits },
    );
  }

  #settle(unit: number): boolean {
    if (!this.#units?.delete(unit)) return false;
    if (this.#units.size === 0) this.#unsettled.delete(this);
    return true;
  }
}
