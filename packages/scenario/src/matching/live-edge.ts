// Tells the groups that a publisher makes now from the backlog that a relay sends when a subscriber joins.
// Not every relay says where its backlog ends, but it comes all at once, and live groups do not.

import { RecentMap } from "./recent-map.js";

/** A group that follows the last one this closely is still part of the backlog. */
const BURST_GAP_MS = 50;
/** Some tracks make a group every 20 ms, so a burst must also end by itself. */
const LONGEST_BURST_MS = 250;
const MAX_GROUPS = 1024;

/** Numbers one track's groups, in the order of their arrival. */
export class GroupCounter {
  readonly #known = new RecentMap<bigint, { readonly groupIndex: number; liveIndex: number | undefined }>(MAX_GROUPS);
  #groups = 0;
  #liveGroups = 0;
  #join: { request: number | undefined; readonly startedAt: number; lastAt: number; highest: bigint } | undefined;

  /** `request` is the subscription, if that is known yet. A fetched group has "fetch" in its place. */
  indexesOf(
    group: bigint,
    request: number | "fetch" | undefined,
    time: number,
  ): { readonly groupIndex: number; readonly liveIndex: number | undefined } {
    const known = this.#known.get(group);
    if (known) return request === "fetch" ? { ...known, liveIndex: undefined } : known;
    const isLive = request !== "fetch" && this.#isLive(group, request, time);
    const indexes = { groupIndex: this.#groups++, liveIndex: isLive ? this.#liveGroups++ : undefined };
    this.#known.set(group, indexes);
    return indexes;
  }

  #isLive(group: bigint, request: number | undefined, time: number): boolean {
    const join = this.#join;
    if (!join || (join.request !== undefined && request !== undefined && request > join.request)) {
      this.#join = { request, startedAt: time, lastAt: time, highest: group };
      return false;
    }
    join.request ??= request;
    if (time - join.lastAt >= BURST_GAP_MS || time - join.startedAt >= LONGEST_BURST_MS) return group > join.highest;
    join.lastAt = time;
    if (group > join.highest) join.highest = group;
    return false;
  }
}
