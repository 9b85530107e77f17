/** A copy is made after this many deletions more than there are entries, so its cost is constant for each. */
const SLACK = 32;

/**
 * A map for entries that come and go quickly, such as streams. Once a `Map` is in V8's old generation, so is each table
 * that it rehashes into, and the tables that it leaves keep their entries alive until a full collection. This one
 * moves to a fresh `Map` now and then, so that what has left it dies young.
 */
export class ChurnMap<Key, Value> {
  #map = new Map<Key, Value>();
  #deletions = 0;

  get size(): number {
    return this.#map.size;
  }

  has(key: Key): boolean {
    return this.#map.has(key);
  }

  get(key: Key): Value | undefined {
    return this.#map.get(key);
  }

  set(key: Key, value: Value): void {
    this.#map.set(key, value);
  }

  delete(key: Key): boolean {
    if (!this.#map.delete(key)) return false;
    if (++this.#deletions > this.#map.size + SLACK) {
      this.#map = new Map(this.#map);
      this.#deletions = 0;
    }
    return true;
  }

  clear(): void {
    this.#map = new Map();
  }

  /** A snapshot, oldest first. */
  values(): Value[] {
    return [...this.#map.values()];
  }
}
