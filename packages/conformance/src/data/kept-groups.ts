// The groups that the checker remembers. A track may begin one for every object, so nothing here hashes a bigint or
// searches for the oldest.

import Denque from "denque";

interface Identified {
  readonly id: bigint;
}

/** One track's groups. They leave in the order in which they came. */
export class TrackGroups<Group extends Identified> {
  readonly #byAge = new Denque<Group>();
  readonly #byId = new Denque<Group>();
  readonly #idAt = (index: number): bigint => (this.#byId.get(index) as Group).id;

  get size(): number {
    return this.#byAge.length;
  }

  get oldest(): Group | undefined {
    return this.#byAge.peekFront();
  }

  /** Oldest first. */
  all(): Group[] {
    return this.#byAge.toArray();
  }

  get(id: bigint): Group | undefined {
    const group = this.#byId.get(this.#indexFrom(id));
    return group?.id === id ? group : undefined;
  }

  add(group: Group): void {
    const at = this.#indexFrom(group.id);
    if (at === this.#byId.length) this.#byId.push(group);
    else this.#byId.splice(at, 0, group);
    this.#byAge.push(group);
  }

  removeOldest(): void {
    const group = this.#byAge.shift();
    if (group === this.#byId.peekFront()) this.#byId.shift();
    else if (group) this.#byId.removeOne(this.#indexFrom(group.id));
  }

  #indexFrom(id: bigint): number {
    return indexFrom(this.#byId.length, id, this.#idAt);
  }
}

/** Where among `length` sorted keys the first that is at least `key` is, or would be. That is nearly always the end. */
export function indexFrom(length: number, key: bigint, keyAt: (index: number) => bigint): number {
  let low = 0;
  let high = length;
  if (high === 0 || keyAt(high - 1) < key) return high;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (keyAt(middle) < key) low = middle + 1;
    else high = middle;
  }
  return low;
}

interface Linked<Item> {
  older: Item | undefined;
  newer: Item | undefined;
}

/** The groups of all tracks, in the order in which they came. Any of them may leave. */
export class AgeList<Item extends Linked<Item>> {
  #oldest: Item | undefined;
  #newest: Item | undefined;

  get oldest(): Item | undefined {
    return this.#oldest;
  }

  add(item: Item): void {
    item.older = this.#newest;
    if (this.#newest) this.#newest.newer = item;
    else this.#oldest = item;
    this.#newest = item;
  }

  remove(item: Item): void {
    const { older, newer } = item;
    if (older) older.newer = newer;
    else this.#oldest = newer;
    if (newer) newer.older = older;
    else this.#newest = older;
    item.older = undefined;
    item.newer = undefined;
  }
}
