import type { Side, Track } from "@moqtap/engine";
import { RecentMap } from "./recent-map.js";

const MAX_TRACKS = 256;

interface Volume {
  readonly from: Side;
  track: Track | undefined;
  bytes: number;
}

/** Knows which of a session's tracks has carried the most so far, from each side. That is usually the video. */
export class Volumes {
  readonly #volumes = new RecentMap<number, Volume>(MAX_TRACKS);

  add(from: Side, trackId: number, track: Track | undefined, size: number): void {
    const volume = this.#volumes.obtain(trackId, () => ({ from, track, bytes: 0 }));
    volume.track = track;
    volume.bytes += size;
  }

  /** Among the tracks that `admits`. */
  isLargest(trackId: number | undefined, admits: (track: Track | undefined) => boolean): boolean {
    const own = trackId === undefined ? undefined : this.#volumes.get(trackId);
    if (!own) return false;
    return [...this.#volumes.values()].every(
      ({ from, track, bytes }) => from !== own.from || bytes <= own.bytes || !admits(track),
    );
  }
}
