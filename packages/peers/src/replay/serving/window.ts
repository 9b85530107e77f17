import type { Filter, Location } from "@moqtap/wire";
import { compareLocations, later } from "../indexing/recorded-track.js";

export const FIRST: Location = { group: 0n, object: 0n };

/** A filter in absolute terms. Both ends are included. */
export interface Window {
  readonly start: Location;
  readonly end?: Filter["end"];
}

function startOf(start: Filter["start"], largest: Location | undefined): Location {
  if (start !== "next-object" && "group" in start) return start;
  if (!largest) return FIRST;
  if (start === "next-object") return { group: largest.group, object: largest.object + 1n };
  return later(FIRST, { group: largest.group + 1n - start.groupsBack, object: 0n });
}

export function windowOf({ start, floor, end }: Filter, largest: Location | undefined): Window {
  return { start: later(floor, startOf(start, largest)), end };
}

export function isWithin(location: Location, { start, end }: Window): boolean {
  return compareLocations(location, start) >= 0 && !(end && compareLocations(location, end) > 0);
}

/** The window, cut off at `largest`. */
export function upTo({ start, end }: Window, largest: Location): Window {
  return { start, end: end && compareLocations(largest, end) > 0 ? end : largest };
}
