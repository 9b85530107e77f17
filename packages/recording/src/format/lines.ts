// An event as a line of JSON holds it, in a recording and in the API's event stream.

import type { DiscardCause, ProxyEvent, Track } from "@moqtap/engine";

/** `bytes` has each part of the namespace and then the name, in hex. It is there where a part is not UTF-8. */
export interface TrackLine {
  readonly namespace: readonly string[];
  readonly name?: string;
  readonly bytes?: readonly string[];
}

/** A value as JSON holds it: a bigint is a decimal string, and bytes are hex. */
export type Json<T> = T extends bigint | Uint8Array
  ? string
  : T extends Track
    ? TrackLine
    : T extends object
      ? { [Key in keyof T]: Json<T[Key]> }
      : T;

interface Additions {
  /** The paths of a message's fields that are hex. */
  readonly byteFields?: readonly string[];
  /** The line is not in the file: it was worked out from the version-1 event whose `seq` it shares. */
  readonly inferred?: true;
  /** A version-1 impairment in words, where its fields now mean something else. */
  readonly explanation?: string;
}

/** Version 1 does not always show why a unit never left. */
export type LineCause = DiscardCause | "unknown";

type Discarded = Omit<Extract<ProxyEvent, { type: "Discarded" }>, "cause"> & { readonly cause: LineCause };

/** A line of a recording or of the event stream. */
export type EventLine = (Json<Exclude<ProxyEvent, { type: "Discarded" }> | Discarded> & Additions) | EventsLost;

/** Stands for events that a slow reader or disk did not get. */
export interface EventsLost {
  readonly type: "EventsLost";
  readonly count: number;
}

/** The line of one type of event. */
export type EventOf<Type extends EventLine["type"]> = Extract<EventLine, { type: Type }>;
