// How each subscribed track was delivered, on arrival and on departure. The difference between the two is the proxy's.
// An object counts if it moves its track forward, and nothing before it in its group was lost. This is what the wire
// allowed, and not what a player painted.

import type { Side } from "@moqtap/engine";
import { trackLabel } from "../matching/describe.js";
import { type Observation, type SessionFacts, shortKey, trackKey } from "../matching/observation.js";
import { RecentMap } from "../matching/recent-map.js";
import { requestKey, UntoldAliases } from "./untold-aliases.js";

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

/** What a rule or mark does to the tracks. */
export interface Hindrance {
  readonly name: string;
  /** Whether the report lists its recoveries. */
  readonly listed: boolean;
  /** It acts on the session, and not on its unit. */
  readonly ofSession: boolean;
}

interface Pending {
  readonly recovery: Recovery;
  /** Objects from this event on can show a recovery. */
  readonly seq: number;
  readonly ofSession: boolean;
}

interface Silence {
  readonly ms: number;
  readonly endsAt: number;
  /** The `seq` of the object that ended it. */
  readonly endedBy?: number;
}

/** A track's objects at one end of the proxy. */
export class Flow {
  firstAt: number | undefined;
  readonly recoveries: Recovery[] = [];
  /** By rule or mark. */
  readonly #slowest = new Map<string, Recovery>();
  #pending = new Map<string, Pending>();
  /** Objects are still on their way while a peer reacts to a fault of its session, so these stand only once a later group comes. */
  readonly #tentative = new Map<string, Pending>();
  #lastAt: number | undefined;
  #longestGap: Silence | undefined;
  #furthest: readonly [bigint, bigint] | undefined;

  /** A silence that lasts until `until` counts too. */
  longestGap(until: number | undefined): Silence | undefined {
    const known = this.#longestGap;
    const ms = until === undefined || this.#lastAt === undefined ? 0 : until - this.#lastAt;
    return until !== undefined && ms > (known?.ms ?? 0) ? { ms, endsAt: until } : known;
  }

  pendingSince(rule: string): number | undefined {
    return this.#pending.get(rule)?.recovery.atMs;
  }

  slowest(rule: string): Recovery | undefined {
    const [firm, tentative] = [this.#slowest.get(rule), this.#tentative.get(rule)?.recovery];
    return (tentative?.ms ?? -1) >= (firm?.ms ?? 0) ? tentative : firm;
  }

  isTentative(rule: string): boolean {
    return this.#tentative.has(rule) && !this.#slowest.has(rule);
  }

  /** What comes after the subscriber has gone is not `wanted`, and shows no recovery. */
  add({ group = 0n, object = 0n, time, event }: Observation, wanted: boolean): void {
    const [lastGroup, lastObject] = this.#furthest ?? [-1n, -1n];
    if (group < lastGroup || (group === lastGroup && object <= lastObject)) return;
    this.#furthest = [group, object];
    this.firstAt ??= time;
    const gap = this.longestGap(time);
    if (gap && gap !== this.#longestGap) this.#longestGap = { ...gap, endedBy: event.seq };
    this.#lastAt = time;
    if (group > lastGroup) this.confirm();
    for (const [rule, pending] of this.#pending) {
      if (!wanted || event.seq < pending.seq) continue;
      pending.recovery.ms = time - pending.recovery.atMs;
      this.#pending.delete(rule);
      if (pending.ofSession && !this.#tentative.has(rule)) this.#tentative.set(rule, pending);
      else this.#record(pending.recovery);
    }
  }

  /** The tentative recoveries stand. */
  confirm(): void {
    for (const { recovery } of this.#tentative.values()) this.#record(recovery);
    this.#tentative.clear();
  }

  /** The tentative recoveries were none. */
  relapse(): void {
    for (const [rule, pending] of this.#tentative) {
      pending.recovery.ms = undefined;
      this.#pending.set(rule, pending);
    }
    this.#tentative.clear();
  }

  /** Objects from the event `seq` on can show a recovery. Faults that come before it are one fault. */
  fault({ name: rule, listed, ofSession }: Hindrance, atMs: number, seq: number): void {
    if (this.#pending.has(rule)) return;
    const recovery = { rule, atMs };
    this.#pending.set(rule, { recovery, seq, ofSession });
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

  #record(recovery: Recovery): void {
    if ((recovery.ms ?? 0) >= (this.#slowest.get(recovery.rule)?.ms ?? 0)) this.#slowest.set(recovery.rule, recovery);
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

  /** The same for this track in each of its client's sessions. */
  get name(): string {
    return `${this.from} ${this.session.client} ${shortKey(trackKey(this.sample))}`;
  }

  continues(earlier: TrackDelivery): void {
    this.arrival.continues(earlier.arrival);
    this.departure.continues(earlier.departure);
  }

  /** Until when a silence counts as a gap. A track with one object, such as a catalog, has none. */
  watchedUntil(now: number): number | undefined {
    return this.objects > 1 ? (this.ended?.at ?? now) : undefined;
  }
}

/** A number, since every object looks its track up, and text would have to be joined and hashed each time. */
function keyOfTrack({ id }: SessionFacts, trackId = -1): number {
  return (trackId + 1) * 2 ** 26 + id;
}

export class Delivery {
  readonly untoldAliases = new UntoldAliases();
  readonly #tracks = new Set<TrackDelivery>();
  /** By session, and then request or track number. */
  readonly #known = new RecentMap<string | number, TrackDelivery>(4 * MAX_TRACKS);
  readonly #latestByName = new RecentMap<string, TrackDelivery>(MAX_TRACKS);

  /** Each is told of a track that is forgotten to make room. */
  readonly onForget: ((track: TrackDelivery, now: number) => void)[] = [];

  get tracks(): TrackDelivery[] {
    return [...this.#tracks];
  }

  trackOf({ session, trackId }: Observation): TrackDelivery | undefined {
    return this.#known.get(keyOfTrack(session, trackId));
  }

  observe(seen: Observation): void {
    const { event, site } = seen;
    this.untoldAliases.observe(seen);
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
    const track = this.trackOf(unit);
    if (track && group !== undefined && site !== "stream-end" && unit.stream !== "fetch")
      track.brokenGroups.obtain(group, () => object);
  }

  /** A rule or mark has taken `unit`. `seq` is that of the latest event. */
  fault(what: Hindrance, unit: Observation, time: number, seq: number): void {
    const own = unit.group === undefined ? undefined : this.trackOf(unit);
    const isOfUnit = own && !what.ofSession;
    const isPlaying = (each: TrackDelivery): boolean => each === own || (each.objects > 1 && !each.ended);
    for (const track of isOfUnit ? [own] : this.#ofSession(unit).filter(isPlaying)) {
      track.arrival.fault(what, time, seq + 1);
      track.departure.fault(what, time, isOfUnit ? unit.event.seq : seq + 1);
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

  #ofRequest(seen: Observation): TrackDelivery | undefined {
    return this.#known.get(requestKey(seen));
  }

  #message(
    seen: Observation,
    { role, requestRole, from }: Extract<Observation["event"], { type: "ControlMessage" }>,
  ): void {
    if (requestRole !== "subscribe" && requestRole !== "publish") return;
    const key = requestKey(seen);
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
    const track = this.#known.obtain(keyOfTrack(seen.session, seen.trackId), () => asked);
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
    const { name } = added;
    const earlier = this.#latestByName.get(name);
    if (earlier?.ended && earlier.session !== session) added.continues(earlier);
    this.#latestByName.set(name, added);
    this.#tracks.add(added);
    if (this.#tracks.size > MAX_TRACKS) this.#forgetOne(time);
    return added;
  }

  /** The oldest that has ended, or else the oldest. */
  #forgetOne(now: number): void {
    const { tracks } = this;
    const track = tracks.find(({ ended }) => ended) ?? (tracks[0] as TrackDelivery);
    this.#tracks.delete(track);
    for (const callback of this.onForget) callback(track, now);
  }

  #end(track: TrackDelivery | undefined, at: number, by: NonNullable<TrackDelivery["ended"]>["by"]): void {
    if (!track || track.ended) return;
    track.ended = { at, by };
    // A client may subscribe in its next session before it leaves this one.
    const latest = this.#latestByName.get(track.name);
    const next = latest?.ended ? undefined : latest;
    for (const flow of [track.arrival, track.departure]) {
      if (by === "publisher" || next?.objects) flow.confirm();
      else flow.relapse();
    }
    if (next?.objects === 0) next.continues(track);
  }

  #object(seen: Observation): void {
    const { from, trackId, group, object = 0n, event } = seen;
    if (!from || group === undefined || seen.stream === "fetch" || ("status" in event && event.status !== undefined))
      return;
    const track = this.#known.obtain(
      keyOfTrack(seen.session, trackId),
      () => this.#ofRequest(seen) ?? this.#add(from, seen),
    );
    const wanted = track.ended?.by !== "subscriber";
    if (seen.departed) {
      if (object < (track.brokenGroups.get(group) ?? object + 1n)) track.departure.add(seen, wanted);
    } else {
      track.objects++;
      track.arrival.add(seen, wanted);
    }
  }
}
