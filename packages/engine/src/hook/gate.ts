const GATE = Symbol.for("@moqtap/engine/Gate");

/** A one-way latch. It releases once, for all who hold it, and stays released. */
export class Gate {
  #listeners: Set<() => void> | undefined = new Set();

  /** A hook may come from another copy of this package, where `instanceof` would fail. */
  static [Symbol.hasInstance](value: unknown): value is Gate {
    return typeof value === "object" && value !== null && GATE in value;
  }

  get [GATE](): true {
    return true;
  }

  get released(): boolean {
    return this.#listeners === undefined;
  }

  release(): void {
    const listeners = this.#listeners ?? [];
    this.#listeners = undefined;
    // Deferred, so that a hook that releases a gate never has other hook calls run inside it.
    for (const listener of listeners) queueMicrotask(listener);
  }

  /** Calls `listener` just after the release, or soon if that is past. Returns a function that unsubscribes. */
  onRelease(listener: () => void): () => void {
    let subscribed = true;
    const notify = (): void => {
      if (subscribed) listener();
    };
    if (this.#listeners) this.#listeners.add(notify);
    else queueMicrotask(notify);
    return () => {
      subscribed = false;
      this.#listeners?.delete(notify);
    };
  }
}
