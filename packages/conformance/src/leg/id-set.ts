import { LIMITS } from "./limits.js";

/** The request IDs that one side has used. Those that came in sequence take no room. */
export class IdSet {
  highest: bigint | undefined;
  /** Every ID of the sequence below this is in the set. */
  #next: bigint;
  readonly #others = new Set<bigint>();
  #overflowed = false;

  constructor(
    readonly first: bigint,
    readonly step: bigint,
  ) {
    this.#next = first;
  }

  /** Returns false if there is no room for it. */
  add(id: bigint): boolean {
    if (this.highest === undefined || id > this.highest) this.highest = id;
    if (id === this.#next) {
      do this.#next += this.step;
      while (this.#others.delete(this.#next));
      return true;
    }
    if (this.has(id)) return true;
    const fits = this.#others.size < LIMITS.entries;
    if (fits) this.#others.add(id);
    else this.#overflowed = true;
    return fits;
  }

  has(id: bigint): boolean {
    return (id < this.#next && (id - this.first) % this.step === 0n) || this.#others.has(id);
  }

  /** Whether `id` has surely never been used. */
  lacks(id: bigint): boolean {
    return !this.#overflowed && !this.has(id);
  }
}
