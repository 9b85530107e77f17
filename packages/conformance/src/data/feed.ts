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

export interface Subgroup {
  readonly seq: number;
  readonly priority: number | undefined;
  highest?: Place;
  /** The last object of a stream that was finished. */
  last?: Place;
  stoppedAt?: { readonly seq: number; readonly time: number };
}

export class Group {
  readonly objects = new Map<bigint, { readonly seq: number; readonly size: number; readonly carrier: Carrier }>();
  readonly subgroups = new Map<bigint, Subgroup>();
  highest: Place | undefined;
  end: Place | undefined;
  gapBefore: Gap | undefined;
  gaps: Gap[] | undefined;
  /** Its objects and subgroups are no longer kept. "reported" is once that has mattered. */
  forgotten: false | "silently" | "reported" = false;

  constructor(
    readonly id: bigint,
    readonly feed: Feed,
  ) {}
}

/** What a publisher has sent under one alias. It may begin before any message gives the alias. */
export class Feed {
  request: Request | undefined;
  track: Track | undefined;
  /** More than one subscription has had the alias, so no object can be put down to either. */
  shared = false;
  /** Whether any stream or datagram has come. */
  used = false;
  streams = 0;
  latestStream = 0;
  lowest: Place | undefined;
  highest: Place | undefined;
  trackEnd: Place | undefined;
  firstOnStream: number | undefined;
  firstInDatagram: number | undefined;
  readonly groups = new Map<bigint, Group>();
  highestForgotten = -1n;
  gaps: Gap[] | undefined;
  /** A rule is raised once for a feed. */
  readonly accused = new Set<RuleName>();

  constructor(readonly alias: bigint) {}
}
