// Puts the layers of the video back in decoding order, and skips ahead when a newer group can start.

import type { Bug } from "./bugs.js";
import type { MediaObject } from "./track.js";

export class JitterBuffer {
  /** The newest group and the one before it, each with its frames by ID. */
  readonly #groups = new Map<number, MediaObject[]>();
  #newest = -1;
  #next = { group: -1, object: 0 };

  constructor(private readonly bug?: Bug) {}

  /** Gives the frames that can now be decoded. */
  add(frame: MediaObject): MediaObject[] {
    const { group, object } = frame;
    if (group > this.#newest) {
      this.#newest = group;
      this.#groups.set(group, []);
      for (const old of this.#groups.keys()) if (old < group - 1) this.#groups.delete(old);
    }
    if (!this.#groups.has(group) && this.bug !== "player-overtaken-group") return [];
    const frames = this.#groups.get(group) as MediaObject[];
    frames[object] = frame;
    if (object === 0 && group > this.#next.group) this.#next = { group, object };
    if (group !== this.#next.group) return [];
    const from = this.#next.object;
    while (frames[this.#next.object]) this.#next.object++;
    return frames.slice(from, this.#next.object);
  }
}
