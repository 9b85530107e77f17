// An event as a line of JSON holds it, in a recording and in the API's event stream.

import type { ProxyEvent, Track } from "@moqtap/engine";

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

/** A line of a recording or of the event stream. `byteFields` has the paths of a message's fields that are hex. */
export type EventLine = (Json<ProxyEvent> & { readonly byteFields?: readonly string[] }) | EventsLost;

/** Stands for events that a slow reader or disk did not get. */
export interface EventsLost {
  readonly type: "EventsLost";
  readonly count: number;
}

/** The line of one type of event. */
export type EventOf<Type extends EventLine["type"]> = Extract<EventLine, { type: Type }>;
