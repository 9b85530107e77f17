// The places in a client's traffic where a fault can go, named so that a rule finds them again in another run.

import { groupWords } from "./group-words.js";
import { groupBy, highest, sortBy } from "./lists.js";
import { belongsTo, type Request } from "./requests.js";
import type { Trace } from "./trace.js";
import { endOf, roleOf, type Unit } from "./unit.js";

const MAX_FLOWS = 9;
const MAX_EARLY_GROUPS = 7;
const MAX_STREAMS_PER_GROUP = 2;
const MAX_MESSAGES = 96;
const MAX_MESSAGES_ALIKE = 2;
/** Of a track that does not end. The rest shows whether the peer went on. */
const FAULTED_SHARE = 0.5;
const REQUESTS: readonly unknown[] = ["subscribe", "fetch", "publish"];

export type Codec = NonNullable<Unit["session"]["codec"]>;
export type Match = Readonly<Record<string, unknown>>;
export type Phase = "setup" | "first" | "middle" | "last" | "teardown";

/** Tells which units of a run the search has not met before. */
export type Novelty = (sample: Trace) => (unit: Unit) => boolean;

export interface Site {
  /** The unit as one clean run had it, with that run's times. */
  readonly unit: Unit;
  readonly codec: Codec;
  readonly match: Match;
  /** How many units match before this one. */
  readonly skip: number;
  readonly phase: Phase;
  /** As in "SUBSCRIBE_OK for video". */
  readonly words: string;
  readonly stream?: Stream;
  /** The unit that its rule would take in another run. */
  unitIn(trace: Trace): Unit | undefined;
}

/** A data stream, or the datagrams of a group. */
export interface Stream {
  readonly flow: Flow;
  /** Its group's place in the flow. */
  readonly position: number;
  readonly words: string;
  /** Whether the peer can go on without it. It cannot without a catalog. */
  readonly isDispensable: boolean;
  header?: Site;
  /** Its first, one from the middle and its last, as far as those differ. */
  objects: Site[];
  end?: Site;
}

/** One track from one side of one session. */
export interface Flow {
  readonly id: string;
  readonly name: string | undefined;
  readonly match: Match;
  readonly isMain: boolean;
  /** Its publisher ends it in every clean run. */
  readonly ends: boolean;
  /** From one group's start to the next's. */
  readonly periodMs: number;
  readonly streams: Stream[];
}

/** A name as a scenario has it. Text that would not read back the same is hex. */
export function patternOf(name: string, bytes: Uint8Array | undefined): unknown {
  return /[\p{C}\ufffd]|\$\{/u.test(name) ? { hex: Buffer.from(bytes ?? Buffer.from(name)).toString("hex") } : name;
}

/** What a message means. Undefined for any other unit. */
export function factsOf({ event, session }: Unit): ReturnType<Codec["describe"]> | undefined {
  return event.type === "ControlMessage" ? session.codec?.describe(event.message) : undefined;
}

const READERS = {
  session: (unit: Unit): unknown => unit.session.id,
  from: (unit: Unit): unknown => unit.from,
  role: (unit: Unit): unknown => unit.role,
  stream: (unit: Unit): unknown => unit.stream,
  track: (unit: Unit): unknown => unit.name,
  group: (unit: Unit): unknown => unit.group,
  groupIndex: (unit: Unit): unknown => unit.groupIndex,
  liveIndex: (unit: Unit): unknown => unit.liveIndex,
  subgroup: (unit: Unit): unknown => unit.subgroup,
  object: (unit: Unit): unknown => unit.object,
  end: (unit: Unit): unknown => endOf(unit)?.toLowerCase(),
};
type Key = keyof typeof READERS;

const isEnd = (unit: Unit, of: Unit): boolean =>
  roleOf(unit) === "publish-done" && unit.name === of.name && unit.from === of.from && unit.leftAt !== undefined;

export class Sites {
  readonly flows: Flow[] = [];
  /** Control messages, and the ends of request streams. */
  readonly messages: Site[] = [];
  readonly sample: Trace;
  /** Those of `sample`. */
  readonly requests: readonly Request[];
  readonly #traces: readonly Trace[];
  readonly #steadyNames: ReadonlySet<unknown>;

  /** Keeps what all of `traces` have, as far as it is new. */
  constructor(traces: readonly [Trace, ...Trace[]], novelty: Novelty = () => () => true) {
    // The quickest run is the one that the machine's load has bent least.
    this.sample = sortBy(traces, ({ media }) => media.at(-1)?.time ?? 0)[0] as Trace;
    this.requests = this.sample.requests;
    this.#traces = traces;
    const names = traces.map(({ units }) => new Set(units.map(({ name }) => name)));
    this.#steadyNames = new Set([...(names[0] ?? [])].filter((name) => names.every((each) => each.has(name))));

    const units = this.sample.units.filter(novelty(this.sample)).filter(({ session }) => session.codec);
    const data = units.filter(({ site, stream }) => site === "datagram" || stream === "subgroup" || stream === "fetch");
    const flows = groupBy(
      data,
      ({ session, from, name, stream }) => `${session.id} ${from} ${stream === "fetch"} ${name}`,
    );
    const bySize = sortBy(flows, ([, own]) => -own.reduce((bytes, { size = 0 }) => bytes + size, 0));
    for (const [id, own] of bySize.slice(0, MAX_FLOWS)) this.#addFlow(id, own);
    this.#addMessages(units, data[0]?.time ?? Number.POSITIVE_INFINITY);
  }

  /** Empty if any session spoke something else. */
  get drafts(): (number | string)[] {
    const drafts = this.#traces.flatMap(({ sessions }) =>
      [...sessions.values()].map(({ session }) => session.codec?.draft),
    );
    return drafts.every((draft) => draft !== undefined) ? [...new Set(drafts)] : [];
  }

  get streams(): Stream[] {
    return this.flows.flatMap(({ streams }) => streams);
  }

  /** In the order of their arrival. */
  get all(): Site[] {
    const data = this.streams.flatMap(({ header = [], objects, end = [] }) => [header, objects, end].flat());
    return sortBy([...this.messages, ...data], ({ unit }) => unit.event.seq);
  }

  /** One site for each phase of each session, at which to do something to the whole session. The middle has several. */
  get moments(): Site[] {
    return [...groupBy(this.all, ({ unit }) => unit.session.id).values()].flatMap((own) => {
      const flow = this.flows.find(({ streams }) => own.some(({ stream }) => stream && streams.includes(stream)));
      const pending = own.find(({ unit }) => REQUESTS.includes(unit.role));
      const playing = flow?.streams.flatMap(({ objects }) => objects.at(1) ?? objects.at(0) ?? []) ?? [];
      return [...(pending ? [pending] : []), ...playing];
    });
  }

  requestOf(unit: Unit): Request | undefined {
    return this.requests.find((request) => belongsTo(unit, request));
  }

  /** What `read` gives for a site's unit, if that is the same in every clean run. */
  steady<Value>(site: Site, read: (unit: Unit) => Value): Value | undefined {
    const values = new Set(this.#traces.flatMap((trace) => site.unitIn(trace) ?? []).map(read));
    return values.size === 1 ? read(site.unit) : undefined;
  }

  /** Whether a track is asked for after `unit`, which may be because of it. */
  precedesRequest({ event, session }: Unit): boolean {
    return this.sample.units.some(
      (unit) =>
        unit.session === session &&
        REQUESTS.includes(unit.role) &&
        unit.event.seq > event.seq &&
        unit.from === "client",
    );
  }

  /** Whether `later` belongs to a request that was made only once `earlier` had been delivered. */
  mayFollowFrom(later: Unit, earlier: Unit): boolean {
    const first = this.requestOf(later)?.asked;
    return first !== undefined && first.time >= (earlier.leftAt ?? 0) && first.time > earlier.time;
  }

  #trackKeys({ name }: Unit): Key[] {
    return name !== undefined && this.#steadyNames.has(name) ? ["track"] : [];
  }

  #matchOf(unit: Unit, keys: readonly Key[]): Match {
    const written = (key: Key): unknown =>
      key === "track" ? patternOf(unit.name ?? "", unit.track?.nameBytes) : READERS[key](unit);
    return Object.fromEntries(keys.map((key) => [key, written(key)]));
  }

  #siteOf(unit: Unit, given: readonly Key[], rest: Pick<Site, "phase" | "words" | "stream">): Site | undefined {
    const alike = ({ units }: Trace, keys: readonly Key[]): Unit[] =>
      units.filter((each) => each.site === unit.site && keys.every((key) => READERS[key](each) === READERS[key](unit)));
    const isShared =
      (unit.session.id > 1 && this.sample.hits.length > 0) ||
      alike(this.sample, given).some(({ session }) => session !== unit.session);
    const keys: readonly Key[] = isShared ? ["session", ...given] : given;
    const skip = alike(this.sample, keys).indexOf(unit);
    if (!this.#traces.every((trace) => alike(trace, keys).length > skip)) return undefined;
    const words = isShared ? `${rest.words} in session ${unit.session.id}` : rest.words;
    const codec = unit.session.codec as Codec;
    return {
      ...rest,
      unitIn: (trace) => alike(trace, keys)[skip],
      unit,
      codec,
      match: this.#matchOf(unit, keys),
      skip,
      words,
    };
  }

  #addFlow(id: string, units: readonly [Unit, ...Unit[]]): void {
    const [first] = units;
    const isFetch = first.stream === "fetch";
    const groups = [...groupBy(units, (unit) => (isFetch ? unit.key : unit.groupIndex)).values()];
    const ends = !isFetch && this.#traces.every((trace) => trace.units.some((unit) => isEnd(unit, first)));
    // How many groups a relay has in store varies, so past the first they are counted from the live edge.
    const live = groups.filter(([{ liveIndex }]) => liveIndex !== undefined);
    const byLiveEdge = !ends && groups.length - live.length > 1 && live.length > 2;
    const usable = byLiveEdge ? [...groups.slice(0, 1), ...live] : groups;
    const span = (usable.at(-1)?.[0].time ?? 0) - (usable[1]?.[0].time ?? 0);
    const trackKeys: Key[] = ["from", ...(isFetch ? (["stream"] as const) : []), ...this.#trackKeys(first)];
    const flow: Flow = {
      id,
      name: first.name,
      match: this.#matchOf(first, trackKeys),
      isMain: !this.flows.some((each) => each.id.startsWith(`${first.session.id} `)),
      ends,
      periodMs: Math.max(0, span) / Math.max(1, usable.length - 2),
      streams: [],
    };
    this.flows.push(flow);

    // The group at which a second viewer joins is a matter of timing, while the IDs of a track that all start at 0 are not.
    const startsAtZero = ({ media }: Trace): boolean => media.find(({ name }) => name === first.name)?.group === 0n;
    const isJoinedLate = first.group !== 0n && this.sample.hits.length === 0 && this.#traces.every(startsAtZero);
    const early = Math.min(MAX_EARLY_GROUPS, ends ? usable.length : Math.ceil(usable.length * FAULTED_SHARE));
    for (const [position, group] of usable.entries()) {
      if (position >= early && !(ends && position >= usable.length - 2)) continue;
      const isLast = position === usable.length - 1;
      const phase = position === 0 ? "first" : isLast ? "last" : "middle";
      const index = byLiveEdge && position > 0 ? "liveIndex" : isJoinedLate && position > 0 ? "group" : "groupIndex";
      const streams = [...groupBy(group, ({ key }) => key).values()];
      for (const own of streams.slice(0, MAX_STREAMS_PER_GROUP)) {
        const hasSubgroup = !isFetch && streams.length > 1 && own[0].subgroup !== undefined;
        const keys: Key[] = isFetch
          ? trackKeys
          : [...trackKeys, index, ...(hasSubgroup ? (["subgroup"] as const) : [])];
        const place = hasSubgroup ? `subgroup ${own[0].subgroup} of ` : "";
        const track = first.name ?? "the track";
        const words = isFetch ? `the fetch of ${track}` : `${place}${groupWords(own[0], index)} of ${track}`;
        const isDispensable = !isFetch && groups.length > 2 && !(position === 0 && this.precedesRequest(own[0]));
        flow.streams.push(this.#streamOf(own, keys, phase, { flow, position, words, isDispensable, objects: [] }));
      }
    }
  }

  #streamOf(units: readonly Unit[], keys: readonly Key[], phase: Phase, stream: Stream): Stream {
    const siteOf = (unit: Unit | undefined, more: readonly Key[], words: string): Site | undefined =>
      unit && this.#siteOf(unit, [...keys, ...more], { phase, words, stream });
    const objects = units.filter(({ site }) => site === "object" || site === "datagram");
    const picks = new Set([objects[0], objects[Math.ceil((objects.length - 1) / 2)], objects.at(-1)]);
    const header = units.find(({ site }) => site === "stream-header");
    const end = units.find((unit) => READERS.end(unit) === "fin");
    stream.header = siteOf(header, [], stream.words);
    stream.objects = [...picks].flatMap(
      (unit) => siteOf(unit, ["object"], `object ${unit?.object} of ${stream.words}`) ?? [],
    );
    stream.end = siteOf(end, [], `the end of ${stream.words}`);
    return stream;
  }

  #addMessages(units: readonly Unit[], firstDataAt: number): void {
    const lastDataAt = highest(this.sample.media.map(({ time }) => time));
    for (const unit of units) {
      const { event, name, time, from } = unit;
      const isMessage = event.type === "ControlMessage";
      if (!isMessage && !(unit.stream === "request" && READERS.end(unit) === "fin" && name !== undefined)) continue;
      const what = isMessage ? `the ${from}'s ${event.message.type}` : `the end of the ${from}'s request stream`;
      const phase =
        time <= firstDataAt
          ? "setup"
          : roleOf(unit) === "publish-done"
            ? "last"
            : time >= lastDataAt
              ? "teardown"
              : "middle";
      const keys: Key[] = [
        "from",
        ...(isMessage ? (["role"] as const) : (["stream", "end"] as const)),
        ...this.#trackKeys(unit),
      ];
      const site = this.#siteOf(unit, keys, { phase, words: name === undefined ? what : `${what} for ${name}` });
      if (site && site.skip < MAX_MESSAGES_ALIKE && this.messages.push(site) >= MAX_MESSAGES) return;
    }
  }
}
