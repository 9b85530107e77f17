import type { Track } from "@moqtap/engine";
import type { Location, RuleName } from "@moqtap/wire";
import type { Request } from "../leg/request.js";

/** An object, and the event that showed it. */
export interface Place extends Location {
  readonly seq: number;
}

/** A range of IDs that an object declared not to exist. `before` is the first ID after it. */
export interface Gap {
  readonly from: bigint;
  readonly before: bigint;
  readonly seq: number;
}

/** How objects came: on one subgroup's stream, or as a datagram. */
export interface Carrier {
  readonly isDatagram: boolean;
  subgroupId: bigint | undefined;
  readonly priority: number | undefined;
}

/** An object that was sent, with what must be the same if it is sent again. */
export interface Sent extends Place {
  readonly size: number;
  readonly carrier: Carrier;
}

export interface Subgroup {
  readonly seq: number;
  readonly priority: number | undefined;
  highest?: Place;
  /** The last object of a stream that was finished. */
  last?: Place;
  stoppedAt?: { readonly seq: number; readonly time: number };
}

export class Group {
  /** In order of ID. Nearly every object goes at the end, which is much cheaper than hashing a bigint. */
  objects: Sent[] = [];
  readonly subgroups = new Map<bigint, Subgroup>();
  highest: Place | undefined;
  end: Place | undefined;
  /** The first status that ends the group or its track. No object exists in its place. */
  endMarker: Place | undefined;
  gapBefore: Gap | undefined;
  gaps: Gap[] | undefined;
  /** Its objects and subgroups are no longer kept. "reported" is once that has mattered. */
  forgotten: false | "silently" | "reported" = false;

  constructor(
    readonly id: bigint,
    readonly feed: Feed,
    /** When it was first seen. */
    readonly time: number,
  ) {}

  /** Where in `objects` the first whose ID is at least `id` is, or would be. */
  indexFrom(id: bigint): number {
    const { objects } = this;
    let low = 0;
    let high = objects.length;
    if (high === 0 || (objects[high - 1] as Sent).object < id) return high;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((objects[middle] as Sent).object < id) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** What a publisher has sent under one alias. It may begin before any message gives the alias. */
export class Feed {
  request: Request | undefined;
  track: Track | undefined;
  /** More than one subscription has had the alias, so no object can be put down to either. */
  shared = false;
  /** When its first stream or datagram came. */
  usedAt: number | undefined;
  streams = 0;
  latestStream = 0;
  lowest: Place | undefined;
  highest: Place | undefined;
  trackEnd: Place | undefined;
  firstOnStream: number | undefined;
  firstInDatagram: number | undefined;
  readonly groups = new Map<bigint, Group>();
  latestGroup: Group | undefined;
  highestForgotten = -1n;
  gaps: Gap[] | undefined;
  /** A rule is raised once for a feed. */
  readonly accused = new Set<RuleName>();

  constructor(readonly alias: bigint) {}
}
