// Groups and tracks as they grow. A watcher is first told what it has missed.

export interface Frame {
  readonly id: number;
  readonly payload: Uint8Array;
}

/** FIN, or the code of a reset. */
export type Ending = "fin" | number;
/** "lost" is any end of a subscription but the track's own. */
export type TrackEnding = "ended" | "lost";

interface Watcher<Item, End> {
  item?(item: Item): void;
  end?(ending: End): void;
}

abstract class Growing<Item, End> {
  ending: End | undefined;
  protected kept: Item[] = [];
  readonly #watchers = new Set<Watcher<Item, End>>();

  protected abstract keep(item: Item): void;

  add(item: Item): void {
    if (this.ending !== undefined) return;
    this.keep(item);
    for (const watcher of this.#watchers) watcher.item?.(item);
  }

  end(ending: End): void {
    if (this.ending !== undefined) return;
    this.ending = ending;
    for (const watcher of this.#watchers) watcher.end?.(ending);
  }

  /** Returns the function that ends the watch. */
  watch(watcher: Watcher<Item, End>): () => void {
    for (const item of this.kept) watcher.item?.(item);
    if (this.ending === undefined) this.#watchers.add(watcher);
    else watcher.end?.(this.ending);
    return () => void this.#watchers.delete(watcher);
  }
}

export class Group extends Growing<Frame, Ending> {
  /** How many of its receivers have sent STOP_SENDING. */
  stops = 0;

  constructor(readonly id: number) {
    super();
  }

  get wasReset(): boolean {
    return typeof this.ending === "number";
  }

  protected override keep(frame: Frame): void {
    this.kept.push(frame);
  }
}

/** Keeps its newest group for those who join. */
export class Track extends Growing<Group, TrackEnding> {
  protected override keep(group: Group): void {
    if (group.id >= (this.kept[0]?.id ?? 0)) this.kept = [group];
  }
}
