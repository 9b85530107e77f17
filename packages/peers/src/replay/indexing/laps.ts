// A loop must not let audio drift from video, so tracks of about one length share their lap.

import { compareIds } from "../../inputs.js";
import { DEFAULT_TIMESCALE, type RecordedTrack } from "./recorded-track.js";

/** The longest pause that sharing may add to a track's lap. */
const MAX_PAUSE_MS = 500;
const MICROSECONDS = 1_000_000n;

const timescaleOf = ({ facts }: RecordedTrack): bigint => facts.timescale ?? DEFAULT_TIMESCALE;

function withSharedLap(tracks: readonly RecordedTrack[]): RecordedTrack[] {
  const ms = tracks.reduce((most, { lap }) => Math.max(most, lap.ms), 0);
  const lengths = tracks.map((track) => (track.lap.timestamps * MICROSECONDS) / timescaleOf(track));
  const longest = lengths.sort(compareIds).at(-1) ?? 0n;
  return tracks.map((track) => {
    const timestamps = (longest * timescaleOf(track) + MICROSECONDS - 1n) / MICROSECONDS;
    return { ...track, lap: { ...track.lap, ms, timestamps } };
  });
}

/** Keeps the tracks' order. */
export function inStep(tracks: readonly RecordedTrack[]): RecordedTrack[] {
  const sets: RecordedTrack[][] = [];
  for (const track of tracks.toSorted((a, b) => a.lap.ms - b.lap.ms)) {
    const set = sets.at(-1);
    if (set?.[0] && track.lap.ms - set[0].lap.ms <= MAX_PAUSE_MS) set.push(track);
    else sets.push([track]);
  }
  const shared = new Map(sets.flatMap(withSharedLap).map((track) => [track.live, track]));
  return tracks.map(({ live }) => shared.get(live) as RecordedTrack);
}
