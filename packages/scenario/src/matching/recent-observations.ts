import { HeldBytes } from "@moqtap/engine/internal";
import type { Observation } from "./observation.js";
import { RecentMap } from "./recent-map.js";

/** Observations by a rising number. Past `capacity` of them, or `maxBytes`, the oldest are forgotten. */
export class RecentObservations {
  readonly #held = new HeldBytes();
  readonly #entries: RecentMap<number, Observation>;

  constructor(
    capacity: number,
    private readonly maxBytes: number,
  ) {
    this.#entries = new RecentMap(capacity, ({ event }) => this.#held.remove(event));
  }

  get(key: number): Observation | undefined {
    return this.#entries.get(key);
  }

  add(key: number, seen: Observation): void {
    this.#held.add(seen.event);
    this.#entries.set(key, seen);
    while (this.#held.total > this.maxBytes && this.#entries.size > 1) this.#entries.forgetOldest();
  }

  delete(key: number): void {
    const seen = this.#entries.get(key);
    if (!seen) return;
    this.#held.remove(seen.event);
    this.#entries.delete(key);
  }
}
