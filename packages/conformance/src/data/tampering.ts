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
  /** How often clients have begun to send each track to the relay. */
  readonly #runs = new Map<string | undefined, number>();

  /** With no `track`, it may have been any. */
  note(to: Side, track: Track | undefined): void {
    if (track && this.#tracks[to].size < LIMITS.entries) this.#tracks[to].add(keyOf(track));
    else this.#everyTrack.add(to);
  }

  published(track: Track): void {
    const key = keyOf(track);
    const runs = this.#runs.get(key);
    if (runs !== undefined || this.#runs.size < LIMITS.entries) this.#runs.set(key, (runs ?? 0) + 1);
  }

  /** Each run of a track may be sound and the two at odds, as when a publisher redials and numbers its groups anew. */
  mayMixRuns(side: Side, track: Track | undefined): boolean {
    if (side !== "relay" || !track) return false;
    const runs = this.#runs.get(keyOf(track));
    return runs === undefined ? this.#runs.size >= LIMITS.entries : runs > 1;
  }

  covers(side: Side, track: Track | undefined): boolean {
    const tracks = this.#tracks[side];
    return this.#everyTrack.has(side) || (track ? tracks.has(keyOf(track)) : tracks.size > 0);
  }
}
