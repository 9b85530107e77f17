/** A map that forgets its oldest entry once it is full, so that a run of any length needs bounded memory. */
export class RecentMap<Key, Value> extends Map<Key, Value> {
  /** A map's iterator sees later entries, and keeping one avoids a scan over the deleted ones. */
  private oldest: Iterator<Key> | undefined;

  constructor(
    private readonly capacity: number,
    private readonly onForget?: (value: Value) => void,
  ) {
    super();
  }

  override set(key: Key, value: Value): this {
    super.set(key, value);
    if (this.size > this.capacity) this.forgetOldest();
    return this;
  }

  /** The map must not be empty. */
  forgetOldest(): void {
    this.oldest ??= this.keys();
    const key: Key = this.oldest.next().value;
    this.onForget?.(this.get(key) as Value);
    super.delete(key);
  }

  override delete(key: Key): boolean {
    // An idle iterator would keep every table that the map has outgrown.
    this.oldest = undefined;
    return super.delete(key);
  }

  /** The value for `key`, made now if there is none. */
  obtain(key: Key, make: () => Value): Value {
    const known = this.get(key);
    if (known !== undefined) return known;
    const made = make();
    this.set(key, made);
    return made;
  }
}
