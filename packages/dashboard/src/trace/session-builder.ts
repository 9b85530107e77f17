import { explainDiscard } from "@moqtap/engine/internal/explain";
import type { EventLine, EventOf, EventsLost } from "@moqtap/recording";
import { printable } from "../shared/text.js";
import { Lanes } from "./lanes.js";
import {
  type Causes,
  countBefore,
  countBelow,
  DATAGRAM,
  Fate,
  type Id,
  type Lane,
  Mark,
  messageOf,
  moreOf,
  type Note,
  objectIndex,
  type SessionTrace,
} from "./trace.js";
import { isInjected, type Wording, wordingOf } from "./wording.js";

type SessionEvent = Exclude<EventLine, EventsLost>;

/** Where the notes on a stream are drawn. */
interface Stream {
  lastSeq: number;
  lane?: Lane;
  /** Notes from before its header said which track it is. */
  unplaced?: Note[];
}

/** Weights are in objects, each of which takes about this many bytes. */
const OBJECT_BYTES = 100;
const MAX_PAYLOAD_DIGITS = 512;
const MAX_UNTOLD = 64;

function idOf(decimal: string): Id {
  return decimal.length < 16 ? Number(decimal) : decimal;
}

/** To the microsecond, which keeps an exported file small. */
function rounded(time: number): number {
  return Math.round(time * 1000) / 1000;
}

/** Folds one session's events into its trace. */
export class SessionBuilder {
  readonly session: SessionTrace;
  readonly #lanes: Lanes;
  readonly #streams = new Map<string, Stream>();
  /** Injections whose content is yet to be told, oldest first. */
  readonly #untold: Note[] = [];
  /** No object before this `seq` is still waiting. */
  #settledBefore = 0;

  constructor(id: number, time: number) {
    const times = { seq: [], arrival: [], end: [], fate: [], mark: [] };
    const objects = { ...times, lane: [], stream: [], group: [], object: [], size: [], more: [] };
    const lists = { lanes: [], messages: [], notes: [] };
    this.session = { id, startedAt: time, lastAt: time, longestStay: 0, faults: 0, incidents: 0, objects, ...lists };
    this.#lanes = new Lanes(this.session);
  }

  /** Returns the weight of what was kept. */
  add(event: SessionEvent): number {
    const { session } = this;
    session.lastAt = event.time;
    switch (event.type) {
      case "Object":
      case "Datagram":
        return this.#addObject(event);
      case "Forwarded":
        return this.#addDeparture(event);
      case "Told":
        return this.#addTold(event);
      case "Discarded":
        return this.#addDiscard(event);
      case "Payload":
        return this.#addPayload(event);
      case "StreamHeader":
        return 1 + (this.#laneOf(event).label.length * 10) / OBJECT_BYTES;
      case "ControlMessage":
        session.messages.push({ seq: event.seq, event, end: event.time, fate: Fate.Waiting, mark: Mark.None });
        return JSON.stringify(event).length / OBJECT_BYTES;
      case "SessionStarted": {
        const { client, relay, remoteAddress, path } = event;
        Object.assign(session, { client, relay, remoteAddress, path });
        return 0;
      }
      case "DraftDetected":
        session.draft = event.draft;
        return 0;
      case "SessionEnded": {
        const { time: at, by, code, reason, failed } = event;
        session.ended = { at, by, code, reason, failed };
        return 0;
      }
      default:
        return this.#addNote(event);
    }
  }

  /** Notes shaping or a network that applies to the session from now on. */
  addConditions({ seq, time }: { seq: number; time: number }, conditions: readonly Wording[]): void {
    for (const condition of conditions) this.session.notes.push({ seq, time, ...condition });
    this.session.faults += conditions.length;
  }

  setGap({ from, trackId, since, ms, endedBy, arrivalMs }: EventOf<"LongestGap">): void {
    const lane = this.#lanes.find(from, trackId);
    if (lane) lane.gap = { since, ms, endedBy, arrivalMs };
  }

  /** The departures of the units that wait may be among the lost events. */
  eventsLost(): void {
    const fate = Fate.Unknown;
    const { objects, messages, lastAt } = this.session;
    for (let index = countBelow(objects.seq, this.#settledBefore); index < objects.seq.length; index++) {
      if (objects.fate[index] === Fate.Waiting) this.#settleObject(index, fate);
    }
    this.#settledBefore = objects.seq.at(-1) ?? 0;
    for (const message of messages) if (message.fate === Fate.Waiting) Object.assign(message, { fate, end: lastAt });
  }

  forgetData(before: number): void {
    const { objects, notes } = this.session;
    const count = countBelow(objects.seq, before);
    for (const column of Object.values(objects)) column.splice(0, count);
    notes.splice(0, countBefore(notes, before));
    this.#lanes.forget(before);
    for (const [key, stream] of this.#streams) if (stream.lastSeq < before) this.#streams.delete(key);
  }

  forgetMessages(before: number): void {
    const { messages } = this.session;
    messages.splice(0, countBefore(messages, before));
  }

  #streamOf(key: string, seq: number): Stream {
    let stream = this.#streams.get(key);
    if (!stream) {
      stream = { lastSeq: seq };
      this.#streams.set(key, stream);
    }
    stream.lastSeq = seq;
    if (stream.lane) stream.lane.lastSeq = seq;
    return stream;
  }

  #laneOf(event: EventOf<"StreamHeader" | "Object" | "Datagram">): Lane {
    if (event.type === "Datagram") return this.#lanes.of(event);
    const stream = this.#streamOf(event.key, event.seq);
    stream.lane = this.#lanes.of(event);
    for (const note of stream.unplaced?.splice(0) ?? []) note.lane = stream.lane.id;
    return stream.lane;
  }

  #addObject(event: EventOf<"Object" | "Datagram">): number {
    const { objects, lanes } = this.session;
    const { groupId = "0", objectId = "0", subgroupId, status, marker, extensions } = event;
    const lanesBefore = lanes.length;
    const lane = this.#laneOf(event);
    const time = rounded(event.time);
    const undecoded = event.type === "Datagram" && !event.decoded;
    const size = undecoded ? event.size : (event.payloadLength ?? 0);
    const payload = event.payload?.slice(0, MAX_PAYLOAD_DIGITS);
    const subgroup = subgroupId === "0" ? undefined : subgroupId;
    const rare = subgroup ?? status ?? marker ?? extensions ?? payload ?? undecoded;
    const more = rare === false ? 0 : { subgroup, status, marker, extensions, payload, undecoded };

    lane.highestObject = Math.max(lane.highestObject, Number(objectId));
    objects.seq.push(event.seq);
    objects.arrival.push(time);
    objects.end.push(time);
    objects.fate.push(Fate.Waiting);
    objects.mark.push(Mark.None);
    objects.lane.push(lane.id);
    objects.stream.push(event.type === "Object" ? Number(event.streamId) : DATAGRAM);
    objects.group.push(idOf(groupId));
    objects.object.push(idOf(objectId));
    objects.size.push(size);
    // A copy, since a slice of a string keeps the whole of it alive.
    const moreJson = more && JSON.stringify(more);
    objects.more.push(moreJson && JSON.parse(moreJson));
    const laneBytes = lanes.length > lanesBefore ? 200 + lane.label.length * 10 : 0;
    return 1 + (laneBytes + (moreJson ? 100 + moreJson.length : 0)) / OBJECT_BYTES;
  }

  #addPayload(event: EventOf<"Payload">): number {
    const index = objectIndex(this.session, event.unit);
    if (index === undefined) return 0;
    const { objects } = this.session;
    const payload = structuredClone(event.payload.slice(0, MAX_PAYLOAD_DIGITS));
    objects.more[index] = { ...moreOf(objects, index), payload };
    return (100 + payload.length) / OBJECT_BYTES;
  }

  #addDiscard(event: EventOf<"Discarded">): number {
    const { unit, cause, inferred } = event;
    this.#settle(unit, Fate.Withheld);
    if (inferred || cause === "unknown") return 0;
    this.#explain(unit, { why: explainDiscard(cause) });
    return 1 + this.#addNote(event);
  }

  #addDeparture({ unit, waits }: EventOf<"Forwarded">): number {
    const index = this.#settle(unit, Fate.Forwarded);
    if (!waits) return 0;
    const { more } = this.session.objects;
    if (index !== undefined && !more[index] && waits.length === 1 && waits[0]?.cause === "network") {
      more[index] = Math.round(waits[0].ms * 1000);
      return 0;
    }
    this.#explain(unit, { waits });
    if (waits.some(({ cause }) => cause === "blackhole")) this.#mark(unit, Mark.Held);
    return 1 + waits.length / 2;
  }

  /** What an injection sent joins the injection's own note. */
  #addTold(event: EventOf<"Told">): number {
    const weight = JSON.stringify(event).length / OBJECT_BYTES;
    const isIts = ({ rule, injectedFrom = event.from }: Note): boolean =>
      rule === (event.rule && printable(event.rule)) && injectedFrom === event.from;
    const place = event.unit === undefined ? this.#untold.findIndex(isIts) : -1;
    if (place < 0) return weight + this.#addNote(event);
    for (const note of this.#untold.splice(place, 1)) note.told = event;
    return weight;
  }

  #explain(unit: number, causes: Causes): void {
    const index = objectIndex(this.session, unit);
    const { objects } = this.session;
    if (index === undefined) Object.assign(messageOf(this.session, unit) ?? {}, causes);
    else objects.more[index] = { ...moreOf(objects, index), ...causes };
  }

  #markOf(unit: number | undefined): Mark | undefined {
    if (unit === undefined) return undefined;
    const index = objectIndex(this.session, unit);
    return index === undefined ? messageOf(this.session, unit)?.mark : this.session.objects.mark[index];
  }

  #mark(unit: number, mark: Mark): void {
    if (mark <= (this.#markOf(unit) ?? mark)) return;
    const index = objectIndex(this.session, unit);
    if (index === undefined) Object.assign(messageOf(this.session, unit) ?? {}, { mark });
    else this.session.objects.mark[index] = mark;
  }

  #addNote(event: SessionEvent): number {
    const subject = event as Partial<EventOf<"ActionApplied"> & Pick<EventOf<"Violation">, "evidence">>;
    const earlierMark = this.#markOf(subject.unit);
    const wording = wordingOf(event, earlierMark === Mark.Delayed || earlierMark === Mark.Held);
    if (!wording) return 0;
    const { mark, text, aside, codes, ofSession } = wording;
    const { session } = this;
    const { seq, time } = event;
    const { rule, from } = subject;
    const { key, streamId, evidence, unit = evidence?.[0] }: typeof subject = ofSession ? {} : subject;
    const index = unit === undefined ? undefined : objectIndex(session, unit);
    const message = unit === undefined ? undefined : messageOf(session, unit);
    const stream = key === undefined ? undefined : this.#streamOf(key, seq);
    const injected = event.type === "ActionApplied" && event.action === "Inject";
    const note: Note = {
      seq,
      time: rounded(time),
      mark,
      text: printable(streamId === undefined || index !== undefined || message ? text : `${text} (stream ${streamId})`),
      rule: rule && printable(rule),
      unit: index === undefined && !message ? undefined : unit,
      lane: index === undefined ? stream?.lane?.id : session.objects.lane[index],
      injectedFrom: injected ? from : undefined,
      aside,
      incidental: aside || isInjected(event) ? undefined : true,
      codes,
      told: event.type === "Told" ? event : undefined,
    };
    session.notes.push(note);
    if (note.incidental) session.incidents++;
    else if (!aside) session.faults++;
    if (subject.effect?.kind === "Injected" && this.#untold.push(note) > MAX_UNTOLD) this.#untold.shift();

    if (stream && !stream.lane && !message) {
      stream.unplaced ??= [];
      // A control stream never gets a lane, and must not gather notes for ever.
      if (stream.unplaced.length < 8) stream.unplaced.push(note);
    }
    if (unit !== undefined) this.#mark(unit, mark);
    return 2 + note.text.length / OBJECT_BYTES;
  }

  /** Returns the unit's index, if it is an object. */
  #settle(unit: number, fate: Fate): number | undefined {
    const { session } = this;
    const index = objectIndex(session, unit);
    if (index !== undefined) {
      this.#settleObject(index, fate);
      return index;
    }
    const message = messageOf(session, unit);
    if (message && message.fate !== Fate.Forwarded) Object.assign(message, { fate, end: session.lastAt });
    return undefined;
  }

  #settleObject(index: number, fate: Fate): void {
    const { session } = this;
    const { objects, lastAt } = session;
    if (objects.fate[index] === Fate.Forwarded) return;
    session.longestStay = Math.max(session.longestStay, lastAt - (objects.arrival[index] as number));
    objects.fate[index] = fate;
    objects.end[index] = rounded(lastAt);
  }
}
