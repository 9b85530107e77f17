const STEPS = 8;

/** Bounds what is kept of a growing sequence, by saying when its oldest eighth must go. */
export class Budget {
  readonly #limit: number;
  /** The `seq` at which each full step ended. */
  readonly #steps: number[] = [];
  #spent = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** Counts an entry. Returns the `seq` below which entries must go, when the limit is reached. */
  spend(seq: number, weight: number): number | undefined {
    this.#spent += weight;
    if (this.#spent < this.#limit / STEPS) return undefined;
    this.#spent = 0;
    this.#steps.push(seq + 1);
    return this.#steps.length < STEPS ? undefined : this.#steps.shift();
  }
}
