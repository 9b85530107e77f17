import type { Writable } from "node:stream";
import { lostLine } from "../format/event-line.js";
import { type EventLog, lineOf } from "./event-log.js";

/** Every object repeats its track's name, so the lines of a full log could be longer than a string can be. */
const MAX_SLICE_CHARACTERS = 16 * 1024 * 1024;

export interface LogWriterOptions {
  /** Starts after this `seq`. Default: with the first event. */
  readonly after?: number;
  /** Default: all. */
  readonly types?: ReadonlySet<string>;
  /** How long one slice of work may keep the traffic waiting. Default: until it has caught up. */
  readonly sliceMs?: number;
  /** Events that the log is about to let go are written at once, until the stream holds this much. Default 0. */
  readonly backlogBytes?: number;
  /** Runs the next slice of work when there is time for it. */
  readonly schedule: (slice: () => void) => void;
}

/** Writes a log's events to a stream, as fast as that takes them. What it misses becomes an EventsLost line. */
export class LogWriter {
  readonly #log: EventLog;
  readonly #stream: Writable;
  readonly #options: LogWriterOptions;
  #position: number;
  #last = Number.POSITIVE_INFINITY;
  /** Whether a slice is scheduled, or waits for the stream to drain. */
  #busy = false;

  constructor(log: EventLog, stream: Writable, options: LogWriterOptions) {
    this.#log = log;
    this.#stream = stream;
    this.#options = options;
    this.#position = options.after ?? 0;
    const unsubscribe = log.listen({ added: () => this.#wake(), forgetting: (seq) => this.#rescue(seq) });
    stream.once("close", unsubscribe);
    this.#wake();
  }

  /** Ends the stream once the events so far are written. */
  finish(): void {
    this.#last = Math.min(this.#last, this.#log.newest);
    this.#wake();
  }

  #wake(): void {
    if (this.#busy) return;
    this.#busy = true;
    this.#options.schedule(() => this.#slice());
  }

  /** One turn of the event loop can bring more than the log holds, however fast the stream is. */
  #rescue(seq: number): void {
    const stream = this.#stream;
    const options = this.#options;
    if (seq <= this.#position || seq > this.#last || !stream.writable) return;
    if (stream.writableLength < (options.backlogBytes ?? 0)) stream.write(this.#takeLines());
  }

  #slice(): void {
    const log = this.#log;
    const stream = this.#stream;
    if (stream.destroyed) return;
    const text = this.#takeLines();
    const resume = (): void => {
      this.#busy = false;
      if (this.#position < log.newest || this.#position >= this.#last) this.#wake();
    };
    if (this.#position >= this.#last) stream.end(text);
    else if (text === "" || stream.write(text)) resume();
    else stream.once("drain", resume);
  }

  #takeLines(): string {
    const { types, sliceMs } = this.#options;
    const deadline = sliceMs === undefined ? undefined : performance.now() + sliceMs;
    let text = "";
    for (const entry of this.#log.after(this.#position)) {
      if (entry.seq > this.#position + 1) text += lostLine(entry.seq - this.#position - 1);
      this.#position = entry.seq;
      if (entry.seq > this.#last) break;
      if (!types || types.has(entry.type)) text += lineOf(entry);
      if (text.length >= MAX_SLICE_CHARACTERS || (deadline !== undefined && performance.now() > deadline)) break;
    }
    return text;
  }
}
