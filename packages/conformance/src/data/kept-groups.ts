// The groups that the checker remembers. A track may begin one for every object, so nothing here hashes a bigint or
// searches for the oldest.

interface Identified {
  readonly id: bigint;
}

/** One track's groups. They leave in the order in which they came. */
export class TrackGroups<Group extends Identified> {
  readonly #byAge: Group[] = [];
  readonly #byId: Group[] = [];

  /** Oldest first. */
  get all(): readonly Group[] {
    return this.#byAge;
  }

  get(id: bigint): Group | undefined {
    const group = this.#byId.at(this.#indexFrom(id));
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
    if (group === this.#byId[0]) this.#byId.shift();
    else if (group) this.#byId.splice(this.#indexFrom(group.id), 1);
  }

  /** Where in `#byId` the first whose ID is at least `id` is, or would be. */
  #indexFrom(id: bigint): number {
    return indexFrom(this.#byId, id, idOf);
  }
}

const idOf = ({ id }: Identified): bigint => id;

/** Where in `sorted` the first whose key is at least `key` is, or would be. That is nearly always the end. */
export function indexFrom<Item>(sorted: readonly Item[], key: bigint, keyOf: (item: Item) => bigint): number {
  let low = 0;
  let high = sorted.length;
  if (high === 0 || keyOf(sorted[high - 1] as Item) < key) return high;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (keyOf(sorted[middle] as Item) < key) low = middle + 1;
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
