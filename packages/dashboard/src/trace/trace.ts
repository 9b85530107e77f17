// What the page draws. It is plain data, so that Node can build it from a recording and hand it over as JSON.

import type { Judgement, Side, Waited } from "@moqtap/engine";
import type { EventOf, TrackLine } from "@moqtap/recording";
import type { DraftInfo, SessionInfo } from "../shared/contract.js";

/** What was done to a unit. Where several things were, the highest shows. */
export const Mark = {
  None: 0,
  Impaired: 1,
  Paced: 2,
  Changed: 3,
  Delayed: 4,
  Held: 5,
  Dropped: 6,
  Reset: 7,
  Refused: 8,
  Violation: 9,
} as const;
export type Mark = (typeof Mark)[keyof typeof Mark];

/** Whether a unit left the proxy. Unknown means that the event which would say was lost. */
export const Fate = { Waiting: 0, Forwarded: 1, Withheld: 2, Unknown: 3 } as const;
export type Fate = (typeof Fate)[keyof typeof Fate];

/** A string where a number would not be exact. */
export type Id = number | string;

/** The `stream` of an object that came as a datagram. */
export const DATAGRAM = -1;

/** A session's objects in order of arrival, a column per field, so that a million are cheap to hold and to scan. */
export interface Objects {
  readonly seq: number[];
  readonly arrival: number[];
  /** When its fate was settled. */
  readonly end: number[];
  readonly fate: Fate[];
  readonly mark: Mark[];
  readonly lane: number[];
  readonly stream: number[];
  readonly group: Id[];
  readonly object: Id[];
  readonly size: number[];
  /** Under load most objects wait for the network and have nothing else to tell, so a number is that wait, in µs. */
  readonly more: (More | number)[];
}

/** An object's rarer fields, such as a status or extensions. */
type More = Readonly<Record<string, unknown>> & Causes;

export function moreOf({ more }: Objects, index: number): More {
  const kept = more[index] || {};
  return typeof kept === "number" ? { waits: [{ cause: "network", ms: kept / 1000 }] } : kept;
}

export interface Causes {
  /** Why it never left. */
  why?: string;
  waits?: readonly Waited[];
}

/** One track in one direction. */
export interface Lane {
  readonly id: number;
  readonly from: Side;
  label: string;
  track?: TrackLine;
  /** A fetch has none. */
  readonly alias: string | undefined;
  /** The longest time in which the track did not move forward. */
  gap?: Pick<EventOf<"LongestGap">, "since" | "ms" | "endedBy" | "arrivalMs">;
  /** The highest object ID, which says how many rows a group needs. */
  highestObject: number;
  lastSeq: number;
}

export interface Message extends Causes {
  readonly seq: number;
  readonly event: EventOf<"ControlMessage">;
  end: number;
  fate: Fate;
  mark: Mark;
}

/** A fault, a refusal or an impairment, in words. */
export interface Note {
  readonly seq: number;
  readonly time: number;
  readonly mark: Mark;
  readonly text: string;
  readonly rule?: string;
  /** The `seq` of the object or message that it is about. */
  readonly unit?: number;
  lane?: number;
  /** For a message that the proxy made up: whom it seems to be from. */
  readonly injectedFrom?: Side;
  /** It tells more of an earlier fault, or of a violation, and is no fault of its own. */
  readonly aside?: true;
  /** It came about by itself, as a loss at a close or a peer's reset does, or it is a fault that did not happen. */
  readonly incidental?: true;
  /** Where to look up the name of the code in `text`. */
  readonly codes?: keyof DraftInfo["codes"];
  /** What a peer was sent in place of the unit, or of nothing. */
  told?: EventOf<"Told">;
}

/** A change to the rules, shaping or network, in words. */
export interface Change {
  readonly seq: number;
  readonly time: number;
  readonly text: string;
}

export interface Violation {
  readonly session: number;
  /** What to select to see it, and when that came. */
  readonly seq: number;
  readonly time: number;
  readonly by: Side;
  readonly rule: string;
  readonly level: string;
  readonly section: string;
  readonly text: string;
  /** How often that peer broke that rule, in all sessions. */
  count: number;
}

type Writable<T> = { -readonly [Key in keyof T]: T[Key] };

export interface SessionTrace extends Writable<SessionInfo> {
  lanes: Lane[];
  readonly objects: Objects;
  readonly messages: Message[];
  readonly notes: Note[];
  /** How many faults have been injected. */
  faults: number;
  /** How many incidental notes there have been. */
  incidents: number;
  /** The time of its newest event. */
  lastAt: number;
  /** The longest that a settled object was inside the proxy. */
  longestStay: number;
}

export interface Trace {
  readonly sessions: SessionTrace[];
  /** The latest of the clients that got no session, and how many there were in all. */
  readonly refusals: { seq: number; time: number; text: string }[];
  refused: number;
  readonly changes: Change[];
  /** The first of each kind. */
  readonly violations: Violation[];
  verdict?: Judgement;
  events: number;
  lost: number;
  /** Whether old entries were let go to bound memory. */
  trimmed: boolean;
}

/** The first index in `0..length` at which `reached` holds. It must hold from there on. */
export function firstWhere(length: number, reached: (index: number) => boolean): number {
  let low = 0;
  let high = length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (reached(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** How many of the ascending `values` are below `value`. */
export function countBelow(values: readonly number[], value: number): number {
  return firstWhere(values.length, (index) => (values[index] as number) >= value);
}

/** How many of `entries` came before `seq`. */
export function countBefore(entries: readonly { readonly seq: number }[], seq: number): number {
  return firstWhere(entries.length, (index) => (entries[index]?.seq as number) >= seq);
}

/** The object's index in the columns, if it is there. */
export function objectIndex({ objects }: SessionTrace, seq: number): number | undefined {
  const index = countBelow(objects.seq, seq);
  return objects.seq[index] === seq ? index : undefined;
}

export function messageOf({ messages }: SessionTrace, seq: number): Message | undefined {
  const message = messages[countBefore(messages, seq)];
  return message?.seq === seq ? message : undefined;
}

/** When the object, message or note `seq` came, and its lane. */
export function placeOf(session: SessionTrace, seq: number): { time: number; lane?: number } | undefined {
  const index = objectIndex(session, seq);
  if (index !== undefined) return { time: session.objects.arrival[index] as number, lane: session.objects.lane[index] };
  const note = session.notes[countBefore(session.notes, seq)];
  return messageOf(session, seq)?.event ?? (note?.seq === seq ? note : undefined);
}

/** The faults that were injected up to `time`, oldest first. */
export function faultsUntil({ sessions }: Trace, time: number): { session: SessionTrace; note: Note }[] {
  return sessions
    .flatMap((session) =>
      session.notes
        .filter((note) => !note.aside && !note.incidental && note.time <= time)
        .map((note) => ({ session, note })),
    )
    .sort((a, b) => a.note.seq - b.note.seq);
}
