import type { Side, Track } from "@moqtap/engine";
import { perSide } from "../leg/leg.js";
import { LIMITS } from "../leg/limits.js";
import { nameKey } from "../leg/message.js";

export const TAMPERED =
  "the contents of a track that was changed by a fault, or was malformed, when it reached that peer";

function keyOf({ namespace, name = "" }: Track): string | undefined {
  return nameKey([Buffer.from(JSON.stringify([namespace, name]))], false);
}

/** The tracks that reached each side changed or malformed, in any session. A relay passes that on. */
export class Tampering {
  readonly #tracks = perSide(() => new Set<string | undefined>());
  readonly #everyTrack = new Set<Side>();

  /** With no `track`, it may have been any. */
  note(to: Side, track: Track | undefined): void {
    if (track && this.#tracks[to].size < LIMITS.entries) this.#tracks[to].add(keyOf(track));
    else this.#everyTrack.add(to);
  }

  covers(side: Side, track: Track | undefined): boolean {
    const tracks = this.#tracks[side];
    return this.#everyTrack.has(side) || (track ? tracks.has(keyOf(track)) : tracks.size > 0);
  }
}
