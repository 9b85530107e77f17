// Puts one subscription's groups in order. It waits a little for a late one, and then goes on without it.

import { type Build, missing } from "./bug.js";
import type { Frame, Group } from "./media.js";

const PATIENCE_MS = 300;

interface Slot {
  readonly frames: Frame[];
  ended: boolean;
}

export class Playout {
  readonly #build: Build;
  readonly #show: (group: number, frame: Frame) => void;
  readonly #queue = new Map<number, Slot>();
  /** The group that is playing. */
  #current: number | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #closed = false;
  #stuck = false;

  constructor(build: Build, show: (group: number, frame: Frame) => void) {
    this.#build = build;
    this.#show = show;
  }

  add(group: Group): void {
    const { id } = group;
    const slot: Slot = { frames: [], ended: false };
    let empty = true;
    this.#current ??= id;
    if (id >= this.#current) this.#queue.set(id, slot);
    group.watch({
      item: (frame) => {
        empty = false;
        if (slot.ended) return;
        if (this.#closed || id < (this.#current ?? 0)) return this.#showLate(id, frame);
        slot.frames.push(frame);
        this.#advance();
      },
      end: (ending) => {
        if (empty && this.#build.has("group-without-objects")) missing("payload");
        const skipped = !this.#closed && !this.#queue.has(id);
        if (ending !== "fin" && skipped && this.#build.has("reset-after-skip")) missing("frames");
        const newest = this.#queue.get(Math.max(...this.#queue.keys()));
        if (ending === "fin" && newest && this.#build.has("fin-ends-newest-group")) newest.ended = true;
        if (ending !== "fin" && id === this.#current && this.#build.has("reset-clears-queue")) this.#discardAfter(id);
        slot.ended = true;
        this.#advance();
      },
    });
  }

  /** Shows whatever still waits. */
  close(): void {
    this.#closed = true;
    if (!this.#build.has("skip-timer-outlives-session")) clearTimeout(this.#timer);
    if (this.#stuck) return;
    for (const id of [...this.#queue.keys()].sort((a, b) => a - b)) this.#flush(id);
  }

  /** Too late for the live picture, but the viewer can rewind to it. */
  #showLate(id: number, frame: Frame): void {
    if (!this.#closed && this.#build.has("skipped-group-returns")) missing("push");
    this.#show(id, frame);
  }

  #discardAfter(id: number): void {
    for (const [later, slot] of this.#queue) {
      if (later <= id) continue;
      slot.frames.length = 0;
      slot.ended = true;
    }
  }

  #flush(id: number): void {
    for (const frame of this.#queue.get(id)?.frames.splice(0) ?? []) this.#show(id, frame);
  }

  #advance(): void {
    if (this.#closed || this.#current === undefined) return;
    for (this.#flush(this.#current); this.#queue.get(this.#current)?.ended; this.#flush(this.#current)) {
      this.#queue.delete(this.#current++);
      clearTimeout(this.#timer);
      this.#timer = undefined;
      this.#stuck = false;
    }
    if (this.#queue.size > Number(this.#queue.has(this.#current))) {
      this.#timer ??= setTimeout(() => this.#skip(this.#current as number), PATIENCE_MS);
    }
  }

  #skip(late: number): void {
    if (this.#closed && this.#build.has("skip-timer-outlives-session")) missing("delete");
    this.#queue.delete(late);
    if (this.#build.has("skips-one-group-only")) {
      // The spent timer is cleared only when a group is there to play.
      this.#current = late + 1;
      this.#stuck = !this.#queue.has(this.#current);
      if (!this.#stuck) this.#timer = undefined;
    } else {
      this.#current = Math.min(...this.#queue.keys());
      this.#timer = undefined;
    }
    this.#advance();
  }
}
