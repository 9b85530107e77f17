// Each track's longest gap, as news for those who watch a run.

import type { Gap } from "@moqtap/engine";
import type { TrackDelivery } from "./delivery.js";

/** A shorter silence is left until it ends. */
const LEAST_OPEN_GAP_MS = 1000;

function rounded(ms: number): number {
  return Math.round(ms * 1000) / 1000;
}

export class GapNews {
  /** What was last said of each track. */
  readonly #told = new WeakMap<TrackDelivery, string>();
  /** Whether time alone could make more news. */
  awaitsMore = false;

  /** What has changed since the last call. `origin` is the tracks' time zero, on the clock of events. */
  take(tracks: readonly TrackDelivery[], now: number, origin: number, isOver: boolean): Gap[] {
    this.awaitsMore = false;
    return tracks.flatMap((track): Gap[] => {
      const until = track.watchedUntil(now);
      const longest = track.departure.longestGap(until);
      const goesOn = until !== undefined && !track.ended && !isOver;
      const isSilence = goesOn && longest !== track.departure.longestGap(undefined);
      const isOpen = isSilence && (longest?.ms ?? 0) >= LEAST_OPEN_GAP_MS;
      const gap = isSilence && !isOpen ? track.departure.longestGap(undefined) : longest;
      this.awaitsMore ||= goesOn && !isOpen && track.departure.firstAt !== undefined;
      if (!gap) return [];

      const since = rounded(origin + gap.endsAt - gap.ms);
      const ms = isOpen ? undefined : rounded(gap.ms);
      if (this.#told.get(track) === `${since} ${ms}`) return [];
      this.#told.set(track, `${since} ${ms}`);
      const { session, from, sample } = track;
      const arrival = track.arrival.longestGap(until);
      const figures = { since, ms, endedBy: gap.endedBy, arrivalMs: arrival && rounded(arrival.ms) };
      return [{ session: session.id, from, track: sample.track, trackId: sample.trackId, ...figures }];
    });
  }
}
