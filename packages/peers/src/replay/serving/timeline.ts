import type { RecordedTrack } from "../indexing/recorded-track.js";

/** When each track began. Sessions that share one see a single broadcast. */
export class Timeline {
  /** The clock's time, less the recording's. */
  readonly #shifts = new Map<RecordedTrack, number>();

  /** Undefined until the track has begun. */
  shiftOf(track: RecordedTrack): number | undefined {
    return this.#shifts.get(track);
  }

  /** Begins the track unless it has begun, and returns its shift. */
  start(track: RecordedTrack, now: number): number {
    const shift = this.#shifts.get(track) ?? now - track.startsAt;
    this.#shifts.set(track, shift);
    return shift;
  }

  /** Whether tracks have begun, and one lap of each is over. */
  hasRunOut(now: number): boolean {
    return this.#shifts.size > 0 && [...this.#shifts].every(([{ endsAt }, shift]) => endsAt + shift <= now);
  }
}
