// Under `departures`, each unit that was announced gets exactly one of two events: Forwarded or Discarded.

import type { DiscardCause, Place } from "../contract/events.js";
import type { Gate } from "../hook/gate.js";
import type { Reporter } from "./reporter.js";

/** The units of one stream, or one side's datagrams, that have arrived and have no fate yet. */
export class Fates {
  readonly #reporter: Reporter;
  readonly #place: Place;
  readonly #unsettled: Set<Fates>;
  #units: Set<number> | undefined;

  /** It is in `unsettled` while it has units, so that the session's end can settle them. */
  constructor(reporter: Reporter, place: Place, unsettled: Set<Fates>) {
    this.#reporter = reporter;
    this.#place = place;
    this.#unsettled = unsettled;
  }

  arrived(unit: number): void {
    if (!this.#reporter.departures) return;
    this.#units ??= new Set();
    if (this.#units.add(unit).size === 1) this.#unsettled.add(this);
  }

  /** What to call when `unit` has left the socket, or undefined if nobody needs to know. */
  departure(unit: number, releases: readonly Gate[] = []): ((toStreamId?: bigint) => void) | undefined {
    if (!this.#units?.has(unit) && releases.length === 0) return undefined;
    return (toStreamId) => {
      if (this.#settle(unit)) this.#reporter.emit({ type: "Forwarded", ...this.#place, unit, toStreamId });
      for (const gate of releases) gate.release();
    };
  }

  /** Follows what an action sends of its own, given its ActionApplied event. */
  departureOfAction(applied: number | undefined): ((toStreamId?: bigint) => void) | undefined {
    if (applied === undefined) return undefined;
    this.arrived(applied);
    return this.departure(applied);
  }

  discarded(unit: number, cause: DiscardCause): void {
    if (this.#settle(unit)) this.#reporter.emit({ type: "Discarded", ...this.#place, unit, cause });
  }

  discardRest(cause: DiscardCause): void {
    for (const unit of this.#units ?? []) this.discarded(unit, cause);
  }

  #settle(unit: number): boolean {
    if (!this.#units?.delete(unit)) return false;
    if (this.#units.size === 0) this.#unsettled.delete(this);
    return true;
  }
}
