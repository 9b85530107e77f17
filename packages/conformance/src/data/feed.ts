import type { Track } from "@moqtap/engine";
import type { RuleName } from "@moqtap/wire";
import type { Request } from "../leg/request.js";
import { TrackGroups } from "./kept-groups.js";
import { type Carrier, type Place, SentObjects } from "./sent-objects.js";

/** A range of IDs that an object declared not to exist. `before` is the first ID after it. */
export interface Gap {
  readonly from: bigint;
  readonly before: bigint;
  readonly seq: number;
}

export interface Subgroup {
  readonly id: bigint;
  readonly seq: number;
  readonly priority: number | undefined;
  highest: Place | undefined;
  /** The last object of a stream that was finished. */
  last: Place | undefined;
  stoppedAt?: { readonly seq: number; readonly time: number };
}

/** Many groups have one subgroup of one object, so room for more is made only when they come. */
export class Group extends SentObjects {
  highest: Place | undefined;
  end: Place | undefined;
  /** The first status that ends the group or its track. No object exists in its place. */
  endMarker: Place | undefined;
  gapBefore: Gap | undefined;
  gaps: Gap[] | undefined;
  /** Its objects and subgroups are no longer kept. "reported" is once that has mattered. */
  forgotten: false | "silently" | "reported" = false;
  /** The marks of an `AgeList`. */
  older: Group | undefined;
  newer: Group | undefined;
  #firstSubgroup: Subgroup | undefined;
  #otherSubgroups: Map<bigint, Subgroup> | undefined;

  constructor(
    readonly id: bigint,
    readonly feed: Feed,
    /** When it was first seen, in whole ms, which V8 need not box. */
    readonly time: number,
  ) {
    super();
  }

  /** How many objects and subgroups it keeps. */
  get size(): number {
    return this.objectCount + (this.#firstSubgroup ? 1 : 0) + (this.#otherSubgroups?.size ?? 0);
  }

  subgroup(id: bigint): Subgroup | undefined {
    return this.#firstSubgroup?.id === id ? this.#firstSubgroup : this.#otherSubgroups?.get(id);
  }

  addSubgroup(subgroup: Subgroup): void {
    if (this.#firstSubgroup) {
      this.#otherSubgroups ??= new Map();
      this.#otherSubgroups.set(subgroup.id, subgroup);
    } else {
      this.#firstSubgroup = subgroup;
    }
  }

  override forget(): void {
    super.forget();
    this.#firstSubgroup = undefined;
    this.#otherSubgroups = undefined;
    this.forgotten = "silently";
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
  readonly groups = new TrackGroups<Group>();
  latestGroup: Group | undefined;
  /** Datagrams of one priority share it. */
  datagrams: Carrier | undefined;
  highestForgotten = -1n;
  gaps: Gap[] | undefined;
  /** A rule is raised once for a feed. */
  readonly accused = new Set<RuleName>();

  constructor(readonly alias: bigint) {}
}
