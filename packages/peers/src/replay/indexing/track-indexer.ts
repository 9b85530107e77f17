// Turns what the relay sent of one track into steps. The client may have asked for it more than once.

import type { EventOf } from "@moqtap/recording";
import type { Codec, Location, TrackFacts } from "@moqtap/wire";
import { DEFAULT_PRIORITY } from "../../inputs.js";
import {
  compareLocations,
  DEFAULT_TIMESCALE,
  type Feature,
  type Lap,
  labelOf,
  later,
  type RecordedTrack,
  type TrackName,
} from "./recorded-track.js";
import { isObject, locationOf, STEP, type Step, Steps } from "./steps.js";

/** How far back a second subscription's copy of a subgroup is recognised. */
const RECENT_SUBGROUPS = 4096;
/** The immutable properties, whose value is itself a list of properties in the draft's own encoding. */
export const NESTED_EXTENSIONS = 0xbn;
/** The lap of a track whose objects all came at once. */
const BURST = { underMs: 1, lapMs: 1000 };

export type ObjectLine = EventOf<"Object"> | (EventOf<"Datagram"> & Pick<EventOf<"Object">, "groupId" | "objectId">);

/** What is sent as one stream. Copies of a subgroup that different requests brought are joined in one. */
interface Subgroup {
  readonly number: number;
  /** The request that began it. */
  readonly owner: unknown;
  lastId: bigint | undefined;
  /** The index of the step that ends it. */
  end: number | undefined;
}

/** A stream of the recording. */
export interface Source {
  readonly owner: unknown;
  readonly endOfGroup: boolean;
  subgroup?: Subgroup;
  /** Where its latest object is. */
  last?: { readonly steps: Steps; readonly index: number };
}

class Span<Value extends number | bigint> {
  least: Value | undefined;
  most: Value | undefined;
  count = 0;

  add(value: Value): void {
    if (this.least === undefined || value < this.least) this.least = value;
    if (this.most === undefined || value > this.most) this.most = value;
    this.count++;
  }
}

/** Sets an entry, and forgets the oldest half when there are too many. */
function remember<Value>(map: Map<string, Value>, key: string, value: Value): void {
  if (map.set(key, value).size <= 2 * RECENT_SUBGROUPS) return;
  for (const old of [...map.keys()].slice(0, RECENT_SUBGROUPS)) map.delete(old);
}

export class TrackIndexer {
  /** Whether the relay said that it has the track. */
  exists = false;
  #facts: TrackFacts = {};
  #acceptedAt: number | undefined;
  /** When its last subscription ended, and whether the relay ended it. */
  #ending: { readonly time: number; readonly byRelay: boolean } | undefined;
  readonly #live = new Steps();
  readonly #fetched = new Steps();
  readonly #features = new Set<Feature>();
  readonly #subgroups = new Map<string, Subgroup>();
  /** The request that brought each recent datagram. */
  readonly #datagrams = new Map<string, unknown>();
  readonly #owners = new Set<unknown>();
  #streams = 0;
  readonly #times = new Span<number>();
  readonly #timestamps = new Span<bigint>();
  readonly #priorities = new Span<number>();
  readonly #ids = new Span<bigint>();
  #largestDatagram = 0;

  constructor(readonly name: TrackName) {}

  get objectCount(): number {
    return this.#priorities.count;
  }

  /** Whether the client has ended its subscription. */
  get isUnwanted(): boolean {
    return this.#ending?.byRelay === false;
  }

  /** The first answer that states a fact counts. */
  described({ trackGroupOrder, defaultPriority, timescale, retentionMs, trackProperties }: TrackFacts): void {
    const stated = Object.entries({ trackGroupOrder, defaultPriority, timescale, retentionMs, trackProperties });
    this.#facts = { ...Object.fromEntries(stated.filter(([, value]) => value !== undefined)), ...this.#facts };
    this.exists = true;
  }

  accepted(time: number, { largest }: TrackFacts): void {
    if (this.#acceptedAt === undefined && largest) this.#facts = { ...this.#facts, largest };
    this.#acceptedAt ??= time;
    this.#ending = undefined;
  }

  ended(time: number, byRelay: boolean): void {
    this.#ending ??= { time, byRelay };
  }

  addObject(line: ObjectLine, offset: number, source: Source): void {
    const [group, id] = [BigInt(line.groupId), BigInt(line.objectId)];
    const isLive = line.streamKind !== "fetch";
    source.last = undefined;
    const place = line.type === "Datagram" ? this.#placeDatagram(line, source) : this.#place(line, id, source);
    if (!place) return;
    this.#noteFeatures(line, isLive);
    this.#ids.add(group > id ? group : id);
    const steps = isLive ? this.#live : this.#fetched;
    const index = steps.push({ ...place, time: this.#inOrder(line.time), offset, toPayload: 0, group, id });
    source.last = { steps, index };
  }

  /** Takes back a stream's latest object. Another request may still bring it. */
  dropLast({ last, subgroup }: Source): void {
    if (!last) return;
    last.steps.flag(last.index, STEP.void);
    if (last.steps === this.#live && subgroup?.lastId === last.steps.at(last.index).id) subgroup.lastId--;
  }

  /** With no `resetCode`, a FIN. */
  endStream({ subgroup, last }: Source, time: number, resetCode?: bigint): void {
    if (!subgroup || subgroup.end !== undefined || last?.steps === this.#fetched) return;
    const flags = resetCode === undefined ? STEP.end : STEP.end | STEP.reset;
    const step = { time: this.#inOrder(time), offset: 0, toPayload: 0, group: 0n, id: resetCode ?? 0n, flags };
    subgroup.end = this.#live.push({ ...step, stream: subgroup.number });
  }

  /** `lastDataAt` is when the relay last sent anything of any track. */
  finish(codec: Codec, sessionId: number, lastDataAt: number): RecordedTrack {
    const groups = new Span<bigint>();
    let lowest: Location | undefined;
    for (const step of this.#live) {
      if (!isObject(step)) continue;
      groups.add(step.group);
      if (!lowest || compareLocations(locationOf(step), lowest) < 0) lowest = locationOf(step);
    }
    const isEarlier = (location: Location): boolean => !lowest || compareLocations(location, lowest) < 0;
    const history = this.#historyOf(isEarlier);
    // Some relays send objects from before the largest that they name. To a new client, those are still to come.
    const named = this.#facts.largest && isEarlier(this.#facts.largest) ? this.#facts.largest : undefined;
    const largest = history.length > 0 ? later(named, locationOf(history.at(history.length - 1))) : named;

    const { time: endedAt = lastDataAt, byRelay = false } = this.#ending ?? {};
    const startsAt = Math.min(this.#acceptedAt ?? lastDataAt, this.#times.least ?? Number.POSITIVE_INFINITY);
    const endsAt = Math.max(byRelay ? endedAt : Math.min(endedAt, lastDataAt), this.#times.most ?? startsAt);
    const { least, most } = this.#priorities;
    if (least !== most) this.#features.add("priorities");
    const hasOwnPriority = codec.traits.objectIds === "sent";
    return {
      ...this.name,
      label: labelOf(this.name),
      sessionId,
      codec,
      facts: {
        ...this.#facts,
        largest,
        defaultPriority: hasOwnPriority ? least : (this.#facts.defaultPriority ?? least),
      },
      features: this.#features,
      live: this.#live,
      history,
      fetched: this.#fetched,
      startsAt,
      endsAt,
      endedByRelay: byRelay,
      lap: this.#lapOf(groups, endsAt),
      largestId: this.#ids.most ?? 0n,
      largestDatagram: this.#largestDatagram,
    };
  }

  /** Data that waited for its track's name is added late. */
  #inOrder(time: number): number {
    return this.#live.length > 0 ? Math.max(time, this.#live.at(this.#live.length - 1).time) : time;
  }

  #placeDatagram(line: ObjectLine, { owner }: Source): Pick<Step, "stream" | "flags"> | undefined {
    const key = `${line.groupId}/${line.objectId}`;
    if (this.#datagrams.has(key) && this.#datagrams.get(key) !== owner) return undefined;
    remember(this.#datagrams, key, owner);
    this.#features.add("datagrams");
    if (line.objectId !== "0" || this.#subgroups.has(`${line.groupId}/0`)) this.#features.add("datagrams-in-groups");
    this.#largestDatagram = Math.max(this.#largestDatagram, line.payloadLength ?? 0);
    return { stream: 0, flags: STEP.datagram | ("endOfGroup" in line && line.endOfGroup ? STEP.endOfGroup : 0) };
  }

  /** Undefined for an object that another request has brought already. */
  #place(line: ObjectLine, id: bigint, source: Source): Pick<Step, "stream" | "flags"> | undefined {
    const { groupId, subgroupId = "0" } = line;
    if (subgroupId !== "0") this.#features.add("subgroups");
    if (this.#datagrams.has(`${groupId}/0`)) this.#features.add("datagrams-in-groups");
    if (line.streamKind === "fetch") {
      const { number } = this.#subgroupFor(`${groupId}/${subgroupId}`, undefined);
      return { stream: number, flags: id === 0n ? STEP.first : 0 };
    }
    this.#features.add("streams");
    source.subgroup ??= this.#subgroupFor(`${groupId}/${subgroupId}`, source.owner);
    const { subgroup, owner } = source;
    const { lastId, end } = subgroup;
    const beginsRequest = this.#owners.size < this.#owners.add(owner).size;
    if (lastId !== undefined && id <= lastId) return undefined;
    if (end !== undefined) this.#live.flag(end, STEP.void);
    subgroup.end = undefined;
    subgroup.lastId = id;
    const isWhole = id === (lastId ?? -1n) + 1n;
    if (!isWhole) this.#features.add(beginsRequest ? "partial-groups" : "gaps");
    const isFirst = lastId === undefined && (isWhole || !beginsRequest);
    return { stream: subgroup.number, flags: (isFirst ? STEP.first : 0) | (source.endOfGroup ? STEP.endOfGroup : 0) };
  }

  /** A fetch has no `owner`. Where one subscription had a subgroup on several streams, they stay apart. */
  #subgroupFor(key: string, owner: unknown): Subgroup {
    const known = this.#subgroups.get(key);
    if (known && (owner === undefined || known.owner !== owner)) return known;
    const subgroup = { number: ++this.#streams, owner, lastId: undefined, end: undefined };
    remember(this.#subgroups, key, subgroup);
    return subgroup;
  }

  #noteFeatures({ extensions = [], timestamp, priority, time }: ObjectLine, isLive: boolean): void {
    if (extensions.length > 0) this.#features.add("extensions");
    if (extensions.some(({ type }) => BigInt(type) === NESTED_EXTENSIONS)) this.#features.add("nested-extensions");
    if (timestamp !== undefined) this.#features.add("timestamps");
    if (timestamp !== undefined && isLive) this.#timestamps.add(BigInt(timestamp));
    if (isLive) this.#times.add(time);
    this.#priorities.add(priority ?? this.#priorities.least ?? DEFAULT_PRIORITY);
  }

  #historyOf(isEarlier: (location: Location) => boolean): Steps {
    const fetched = this.#fetched;
    const compare = (a: number, b: number): number =>
      compareLocations(locationOf(fetched.at(a)), locationOf(fetched.at(b)));
    const indexes = Array.from({ length: fetched.length }, (_, index) => index)
      .filter((index) => isObject(fetched.at(index)) && isEarlier(locationOf(fetched.at(index))))
      .sort(compare);
    const history = new Steps();
    const lastOfStream = new Map<number, number>();
    for (const [place, index] of indexes.entries()) {
      const step = fetched.at(index);
      const isCopy = place > 0 && compare(indexes[place - 1] as number, index) === 0;
      if (!isCopy) lastOfStream.set(step.stream, history.push(step));
      fetched.flag(index, STEP.void);
    }
    if (history.length > 0) for (const { stream } of this.#live) lastOfStream.delete(stream);
    for (const index of lastOfStream.values()) history.flag(index, STEP.last);
    return history;
  }

  /** A lap lasts as long as the track did, and leaves the usual time between its last object and the next lap's first. */
  #lapOf(groups: Span<bigint>, endsAt: number): Lap {
    const { least: first = 0, most: last = 0, count } = this.#times;
    const lastStepAt = this.#inOrder(0);
    const lengthMs = Math.max(((last - first) * count) / Math.max(1, count - 1), endsAt - first, lastStepAt - first);
    const ms = lengthMs < BURST.underMs ? BURST.lapMs : lengthMs;
    const { least = 0n, most = 0n, count: stamped } = this.#timestamps;
    const byStamps = ((most - least) * BigInt(stamped)) / BigInt(Math.max(1, stamped - 1));
    const byTime = (BigInt(Math.round(ms)) * (this.#facts.timescale ?? DEFAULT_TIMESCALE)) / 1000n;
    return {
      ms,
      groups: (groups.most ?? 0n) - (groups.least ?? 0n) + 1n,
      timestamps: byStamps > byTime ? byStamps : byTime,
    };
  }
}
