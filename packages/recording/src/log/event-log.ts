// The recent events, for the recorder and the event stream. Adding one is cheap and never waits. Each reader has a
// place in the log and takes what it can, so a slow one costs nothing: it falls off the end and is told how far.

import type { ProxyEvent } from "@moqtap/engine";
import { HeldBytes } from "@moqtap/engine/internal";
import { eventLine } from "../format/event-line.js";

const MAX_EVENTS = 65_536;
const MAX_BYTES = 32 * 1024 * 1024;
const MAX_LANDMARKS = 4096;
const MAX_LANDMARK_BYTES = 8 * 1024 * 1024;
const WITH_BYTES: ReadonlySet<string> = new Set(["ControlMessage", "Told", "Payload"]);
const LANDMARKS: ReadonlySet<string> = new Set([
  "SessionStarted",
  "SessionRefused",
  "SessionEnded",
  "PeerClosed",
  "DrainSignalled",
  "DraftDetected",
  "DraftAgreed",
  "ControlMessage",
  "Violation",
  "Configured",
  "RulesChanged",
  "ShapingChanged",
  "NetworkChanged",
  "LongestGap",
  "Judged",
]);

/** An event or, where it has views that would keep the traffic's buffers alive, its line. */
export type Entry = ProxyEvent | { readonly type: ProxyEvent["type"]; readonly seq: number; readonly line: string };

export interface LogListener {
  added(): void;
  /** The last chance to read the entry of `seq`. */
  forgetting(seq: number): void;
}

export function lineOf(entry: Entry): string {
  return "line" in entry ? entry.line : eventLine(entry);
}

/** The memory that some entries keep alive. */
class Weight {
  readonly #events = new HeldBytes();
  #lines = 0;

  get bytes(): number {
    return this.#lines + this.#events.total;
  }

  add(entry: Entry): void {
    if ("line" in entry) this.#lines += entry.line.length;
    else this.#events.add(entry);
  }

  remove(entry: Entry | undefined): void {
    if (entry && "line" in entry) this.#lines -= entry.line.length;
    else if (entry) this.#events.remove(entry);
  }
}

function holdsBytes(event: ProxyEvent): boolean {
  if (event.type !== "Object" && event.type !== "Datagram") return WITH_BYTES.has(event.type);
  return event.payload !== undefined || event.extensions?.some(({ value }) => typeof value !== "bigint") === true;
}

export class EventLog {
  /** The `seq` of the newest event. */
  newest = 0;
  readonly #ring = new Array<Entry | undefined>(MAX_EVENTS);
  #oldest = 1;
  readonly #weight = new Weight();
  /** Sessions' starts and ends and the control plane, kept for longer, so that a late reader has the context. */
  readonly #landmarks = new Map<number, Entry>();
  readonly #landmarkWeight = new Weight();
  /** Starts and drafts that are older than every landmark, of the sessions whose end is not. By `seq`. */
  readonly #openings = new Map<number, ProxyEvent>();
  readonly #listeners = new Set<LogListener>();

  add(event: ProxyEvent): void {
    const { type, seq } = event;
    const entry = holdsBytes(event) ? { type, seq, line: eventLine(event) } : event;
    this.#weight.add(entry);
    while (this.#oldest < seq && (seq - this.#oldest >= MAX_EVENTS || this.#weight.bytes > MAX_BYTES)) {
      for (const listener of this.#listeners) listener.forgetting(this.#oldest);
      const slot = this.#oldest++ % MAX_EVENTS;
      this.#weight.remove(this.#ring[slot]);
      this.#ring[slot] = undefined;
    }
    this.#ring[seq % MAX_EVENTS] = entry;
    this.newest = seq;
    if (this.#isLandmark(event)) this.#keep(entry);
    for (const listener of this.#listeners) listener.added();
  }

  /** The entries that are still held after `seq`, oldest first. */
  *after(seq: number): Generator<Entry> {
    if (seq + 1 < this.#oldest) {
      for (const kept of [this.#openings, this.#landmarks]) {
        for (const entry of kept.values()) if (entry.seq > seq && entry.seq < this.#oldest) yield entry;
      }
    }
    for (let next = Math.max(seq + 1, this.#oldest); next <= this.newest; next++) {
      const entry = this.#ring[next % MAX_EVENTS];
      if (entry) yield entry;
    }
  }

  /** Returns a function that unsubscribes. */
  listen(listener: LogListener): () => void {
    this.#listeners.add(listener);
    return (): void => void this.#listeners.delete(listener);
  }

  #isLandmark(event: ProxyEvent): boolean {
    if ("unit" in event && event.unit !== undefined) return this.#landmarks.has(event.unit);
    return event.type === "Told" ? event.message !== undefined : LANDMARKS.has(event.type);
  }

  #keep(entry: Entry): void {
    this.#landmarks.set(entry.seq, entry);
    this.#landmarkWeight.add(entry);
    for (const [seq, oldest] of this.#landmarks) {
      if (this.#landmarks.size <= MAX_LANDMARKS && this.#landmarkWeight.bytes <= MAX_LANDMARK_BYTES) return;
      this.#landmarks.delete(seq);
      this.#landmarkWeight.remove(oldest);
      if (!("line" in oldest)) this.#keepOpening(oldest);
    }
  }

  #keepOpening(event: ProxyEvent): void {
    if (event.type === "SessionStarted") {
      this.#openings.set(event.seq, event);
    } else if (event.type === "DraftDetected" || event.type === "SessionEnded") {
      const own = [...this.#openings.values()].filter(({ sessionId }) => sessionId === event.sessionId);
      if (event.type === "SessionEnded") for (const { seq } of own) this.#openings.delete(seq);
      else if (own.length > 0) this.#openings.set(event.seq, event);
    }
  }
}
