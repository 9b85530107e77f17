import { toJson } from "@moqtap/recording/internal";
import type { Codec, Location, TrackFacts } from "@moqtap/wire";
import { compareIds } from "../../inputs.js";
import type { Steps } from "./steps.js";

const LONGEST_LABEL = 120;
export const DEFAULT_TIMESCALE = 1000n;

/** What a track uses that not every protocol has. */
export type Feature =
  | "extensions"
  | "nested-extensions"
  | "streams"
  | "datagrams"
  /** A datagram shares its group with other objects. */
  | "datagrams-in-groups"
  | "subgroups"
  | "gaps"
  | "priorities"
  | "timestamps"
  /** A subscription began inside a group. */
  | "partial-groups";

export interface TrackName {
  readonly namespace: readonly Uint8Array[];
  readonly trackName: Uint8Array;
}

/** How far each lap of a loop lies from the one before. */
export interface Lap {
  readonly ms: number;
  readonly groups: bigint;
  readonly timestamps: bigint;
}

/** One track, as the relay sent it in one session. Times are the recording's. */
export interface RecordedTrack extends TrackName {
  readonly label: string;
  readonly sessionId: number;
  readonly codec: Codec;
  /** Its `largest` is that of the moment before `live` begins. */
  readonly facts: TrackFacts;
  readonly features: ReadonlySet<Feature>;
  /** What subscriptions brought, in order of arrival. */
  readonly live: Steps;
  /** What fetches brought from before `live`, in ascending order. */
  readonly history: Steps;
  /** What else they brought. */
  readonly fetched: Steps;
  readonly startsAt: number;
  readonly endsAt: number;
  /** False where the track went on, and only the recording stops. */
  readonly endedByRelay: boolean;
  readonly lap: Lap;
  readonly largestId: bigint;
  readonly largestDatagram: number;
}

export function compareLocations(a: Location, b: { readonly group: bigint; readonly object?: bigint }): number {
  return compareIds(a.group, b.group) || compareIds(a.object, b.object ?? a.object);
}

export function later(a: Location | undefined, b: Location): Location {
  return a && compareLocations(a, b) > 0 ? a : b;
}

/** In quotes, and safe on a terminal. */
export function labelOf({ namespace, trackName }: TrackName): string {
  const text = [...namespace, trackName].map((part) => Buffer.from(part).toString()).join("/");
  return toJson(text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL)}...` : text);
}
