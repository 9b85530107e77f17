// Aliases, variables and files let a short scenario stand for a huge one. This bounds what it may stand for.

import { ScenarioError } from "./problems.js";

export const DEFAULT_MAX_BYTES = 1024 * 1024;
/** What a value costs besides its text, since a list of digits takes far more memory than it does ink. */
export const VALUE_BYTES = 64;
const MAX_GROWTH = 32;
const MAX_DEPTH = 100;

/** Counts a scenario's size as it is written out in full. Throws a ScenarioError as soon as that is too large. */
export class Expansion {
  bytes = 0;
  readonly #limit: number;

  /** `maxBytes` is the limit on a file. */
  constructor(maxBytes = DEFAULT_MAX_BYTES) {
    this.#limit = MAX_GROWTH * Math.max(maxBytes, DEFAULT_MAX_BYTES);
  }

  add(bytes: number): void {
    this.bytes += bytes;
    if (this.bytes <= this.#limit) return;
    throw new ScenarioError(
      `With its aliases, variables and files written out, the scenario is larger than ${this.#limit} bytes, ` +
        `counting ${VALUE_BYTES} for each value. Repeat less, or raise the limit maxScenarioBytes.`,
    );
  }

  /** Counts a part as often as it occurs. */
  addData(data: unknown, depth = 0): void {
    if (depth > MAX_DEPTH) throw new ScenarioError(`A scenario may be nested ${MAX_DEPTH} deep.`);
    const hasLength = typeof data === "string" || data instanceof Uint8Array;
    this.add(VALUE_BYTES + (hasLength ? data.length : 0));
    if (hasLength || typeof data !== "object" || data === null) return;
    if (!Array.isArray(data)) for (const key of Object.keys(data)) this.add(key.length);
    for (const item of Object.values(data)) this.addData(item, depth + 1);
  }
}
