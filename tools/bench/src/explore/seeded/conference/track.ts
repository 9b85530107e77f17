// A track as a publisher or a relay holds it, apart from any session.

export const NAMESPACE = ["conference", "stage"];

export interface Location {
  readonly group: number;
  readonly object: number;
}

export interface MediaObject extends Location {
  /** Undefined for a datagram. */
  readonly subgroup: number | undefined;
  readonly priority: number;
  readonly payload: Uint8Array;
}

export interface Sink {
  object(object: MediaObject): void;
  /** `last` is the last object that came whole. */
  subgroupEnd(last: MediaObject, complete: boolean): void;
}

export interface Listener extends Sink {
  end(status: EndStatus): void;
}

export type EndStatus = "TRACK_ENDED" | "INTERNAL_ERROR";

/** The name of a REQUEST_ERROR code. */
export type Refusal = string;

/** Both ends are included, and an end whose object is Infinity takes its whole group. */
export type History = (start: Location, end: Location) => Promise<MediaObject[] | Refusal>;

export const compare = (a: Location, b: Location): number => a.group - b.group || a.object - b.object;

export class Track implements Listener {
  readonly listeners = new Set<Listener>();
  largest: Location | undefined;
  status: EndStatus | undefined;

  constructor(readonly history: History) {}

  object(object: MediaObject): void {
    if (!this.largest || compare(object, this.largest) > 0) this.largest = object;
    for (const listener of this.listeners) listener.object(object);
  }

  subgroupEnd(last: MediaObject, complete: boolean): void {
    for (const listener of this.listeners) listener.subgroupEnd(last, complete);
  }

  end(status: EndStatus): void {
    this.status = status;
    for (const listener of this.listeners) listener.end(status);
    this.listeners.clear();
  }
}
