// How each subscribed track was delivered, on arrival and on departure. The difference between the two is the proxy's.
// An object counts if it moves its track forward, and nothing before it in its group was lost. This is what the wire
// allowed, and not what a player painted.

import type { Side } from "@moqtap/engine";
import { trackLabel } from "../matching/describe.js";
import { type Observation, type SessionFacts, shortKey, trackKey } from "../matching/observation.js";
import { RecentMap } from "../matching/recent-map.js";

const MAX_TRACKS = 1024;
const MAX_LISTED_RECOVERIES = 16;
const MAX_BROKEN_GROUPS = 64;

/** From a fault to the next object that counts. `ms` is undefined if none has come. */
export interface Recovery {
  readonly rule: string;
  readonly atMs: number;
  ms?: number;
}

export interface Figures {
  /** From the subscription. */
  readonly firstObjectMs: number | undefined;
  readonly longestGapMs: number | undefined;
  readonly recoveries: readonly Recovery[];
}

export interface DeliveryReport {
  readonly session: number;
  readonly from: Side;
  readonly track: string;
  /** That arrived. */
  readonly objects: number;
  readonly arrival: Figures;
  readonly departure: Figures;
}

/** A track's objects at one end of the proxy. */
export class Flow {
  firstAt: number | undefined;
  readonly recoveries: Recovery[] = [];
  /** By rule or mark. */
  readonly slowest = new Map<string, Recovery>();
  #pending = new Map<string, { readonly recovery: Recovery; readonly seq: number }>();
  #lastAt: number | undefined;
  #longestGap: { readonly ms: number; readonly endsAt: number } | undefined;
  #furthest: readonly [bigint, bigint] | undefined;

  /** A silence that lasts until `until` counts too. */
  longestGap(until: number | undefined): { readonly ms: number; readonly endsAt: number } | undefined {
    const known = this.#longestGap;
    const ms = until === undefined || this.#lastAt === undefined ? 0 : until - this.#lastAt;
    return until !== undefined && ms > (known?.ms ?? 0) ? { ms, endsAt: until } : known;
  }

  pendingSince(rule: string): number | undefined {
    return this.#pending.get(rule)?.recovery.atMs;
  }

  add({ group = 0n, object = 0n, time, event }: Observation): void {
    const [lastGroup, lastObject] = this.#furthest ?? [-1n, -1n];
    if (group < lastGroup || (group === lastGroup && object <= lastObject)) return;
    this.#furthest = [group, object];
    this.firstAt ??= time;
    this.#longestGap = this.longestGap(time);
    this.#lastAt = time;
    for (const [rule, { recovery, seq }] of this.#pending) {
      if (event.seq < seq) continue;
      recovery.ms = time - recovery.atMs;
      if (recovery.ms >= (this.slowest.get(rule)?.ms ?? 0)) this.slowest.set(rule, recovery);
      this.#pending.delete(rule);
    }
  }

  /** Objects from the event `seq` on can show a recovery. Faults that come before it are one fault. */
  fault(rule: string, atMs: number, seq: number, listed: boolean): void {
    if (this.#pending.has(rule)) return;
    const recovery = { rule, atMs };
    this.#pending.set(rule, { recovery, seq });
    if (listed && this.recoveries.length < MAX_LISTED_RECOVERIES) this.recoveries.push(recovery);
  }

  /** The time in which nobody subscribed is no gap. */
  restart(endedAt: number | undefined): void {
    this.#longestGap = this.longestGap(endedAt);
    this.#lastAt = undefined;
    this.#furthest = undefined;
  }

  /** The same track in a later session is how this one recovers from a close. */
  continues(earlier: Flow): void {
    this.#pending = earlier.#pending;
  }
}

export class TrackDelivery {
  readonly arrival = new Flow();
  readonly departure = new Flow();
  objects = 0;
  requestedAt: number | undefined;
  /** Undefined while somebody is subscribed. */
  ended: { readonly at: number; readonly by: "subscriber" | "publisher" | "session" } | undefined;
  /** Each one's first lost object. */
  readonly brokenGroups = new RecentMap<bigint, bigint>(MAX_BROKEN_GROUPS);

  constructor(
    readonly from: Side,
    /** What selectors are tried on. */
    public sample: Observation,
  ) {}

  get session(): SessionFacts {
    return this.sample.session;
  }

  /** Until when a silence counts as a gap. A track with one object, such as a catalog, has none. */
  watchedUntil(now: number): number | undefined {
    return this.objects > 1 ? (this.ended?.at ?? now) : undefined;
  }
}

export class Delivery {
  readonly #tracks = new Set<TrackDelivery>();
  /** By session, and then request or track number. */
  readonly #known = new RecentMap<string, TrackDelivery>(4 * MAX_TRACKS);
  readonly #latestByName = new RecentMap<string, TrackDelivery>(MAX_TRACKS);

  get tracks(): TrackDelivery[] {
    return [...this.#tracks];
  }

  observe(seen: Observation): void {
    const { event, site } = seen;
    if (site === "object" || site === "datagram") this.#object(seen);
    else if (seen.departed) return;
    else if (event.type === "ControlMessage") this.#message(seen, event);
    else if (seen.cancel?.role === "unsubscribe") this.#end(this.#ofRequest(seen), seen.time, "subscriber");
    else if (event.type === "PeerClosed" || event.type === "SessionEnded") {
      for (const track of this.#ofSession(seen)) this.#end(track, seen.time, "session");
    }
  }

  /** `unit` will not leave. */
  lost(unit: Observation): void {
    const { group, object = 0n, site } = unit;
    const track = this.#known.get(`${unit.session.id} track ${unit.trackId}`);
    if (track && group !== undefined && site !== "stream-end" && unit.stream !== "fetch")
      track.brokenGroups.obtain(group, () => object);
  }

  /** A rule or mark has taken `unit`. `seq` is that of the latest event. */
  fault(name: string, unit: Observation, time: number, seq: number, isRule: boolean): void {
    const own = unit.group === undefined ? undefined : this.#known.get(`${unit.session.id} track ${unit.trackId}`);
    for (const track of own ? [own] : this.#ofSession(unit).filter((each) => each.objects > 1 && !each.ended)) {
      track.arrival.fault(name, time, seq + 1, isRule);
      track.departure.fault(name, time, own ? unit.event.seq : seq + 1, isRule);
    }
  }

  report(now: number, hasFired: (rule: string) => boolean): DeliveryReport[] {
    const ms = (value: number | undefined): number | undefined => value && Math.round(value * 10) / 10;
    return this.tracks.map((track) => {
      const { requestedAt, session, from, objects, sample } = track;
      const figures = (flow: Flow): Figures => ({
        firstObjectMs:
          flow.firstAt === undefined || requestedAt === undefined ? undefined : ms(flow.firstAt - requestedAt),
        longestGapMs: ms(flow.longestGap(track.watchedUntil(now))?.ms),
        recoveries: flow.recoveries
          .filter(({ rule }) => hasFired(rule))
          .map((each) => ({ rule: each.rule, atMs: ms(each.atMs) ?? 0, ms: ms(each.ms) })),
      });
      return {
        session: session.id,
        from,
        track: trackLabel(sample),
        objects,
        arrival: figures(track.arrival),
        departure: figures(track.departure),
      };
    });
  }

  #ofSession({ session }: Observation): TrackDelivery[] {
    return this.tracks.filter((track) => track.session === session);
  }

  #ofRequest({ session, event }: Observation): TrackDelivery | undefined {
    return this.#known.get(`${session.id} request ${"request" in event ? event.request : ""}`);
  }

  #message(
    seen: Observation,
    { role, request, requestRole, from }: Extract<Observation["event"], { type: "ControlMessage" }>,
  ): void {
    if (requestRole !== "subscribe" && requestRole !== "publish") return;
    const key = `${seen.session.id} request ${request}`;
    if (role === requestRole) {
      const track = this.#add(role === "publish" ? from : from === "client" ? "relay" : "client", seen);
      track.requestedAt = seen.time;
      this.#known.set(key, track);
    }
    const asked = this.#known.get(key);
    if (asked && seen.trackId !== undefined) this.#known.set(key, this.#join(asked, seen));
    if (role === "unsubscribe") this.#end(this.#known.get(key), seen.time, "subscriber");
    if (role === "publish-done" || role === "request-error") this.#end(this.#known.get(key), seen.time, "publisher");
  }

  /** A request has got its track's number, which an earlier subscription or early data may already have. */
  #join(asked: TrackDelivery, seen: Observation): TrackDelivery {
    const track = this.#known.obtain(`${seen.session.id} track ${seen.trackId}`, () => asked);
    track.sample = { ...asked.sample, trackId: seen.trackId };
    if (track === asked) return track;
    this.#tracks.delete(asked);
    if (track.ended) for (const flow of [track.arrival, track.departure]) flow.restart(track.watchedUntil(seen.time));
    track.ended = undefined;
    track.requestedAt ??= asked.requestedAt;
    return track;
  }

  #add(from: Side, { event, session, time, track, trackId, alias }: Observation): TrackDelivery {
    const added = new TrackDelivery(from, { event, session, time, track, trackId, alias });
    const name = `${from} ${shortKey(trackKey(added.sample))}`;
    const earlier = this.#latestByName.get(name);
    if (earlier?.ended && earlier.session !== session) {
      added.arrival.continues(earlier.arrival);
      added.departure.continues(earlier.departure);
    }
    this.#latestByName.set(name, added);
    this.#tracks.add(added);
    if (this.#tracks.size > MAX_TRACKS) this.#tracks.delete(this.#tracks.values().next().value as TrackDelivery);
    return added;
  }

  #end(track: TrackDelivery | undefined, at: number, by: NonNullable<TrackDelivery["ended"]>["by"]): void {
    if (track) track.ended ??= { at, by };
  }

  #object(seen: Observation): void {
    const { from, trackId, group, object = 0n, event } = seen;
    if (!from || group === undefined || seen.stream === "fetch" || ("status" in event && event.status !== undefined))
      return;
    const track = this.#known.obtain(
      `${seen.session.id} track ${trackId}`,
      () => this.#ofRequest(seen) ?? this.#add(from, seen),
    );
    if (seen.departed) {
      if (object < (track.brokenGroups.get(group) ?? object + 1n)) track.departure.add(seen);
    } else {
      track.objects++;
      track.arrival.add(seen);
    }
  }
}
