import type { Writable } from "node:stream";
import { lostLine } from "./event-line.js";
import { type EventLog, lineOf } from "./event-log.js";

export interface LogWriterOptions {
  /** Starts after this `seq`. Default: with the first event. */
  readonly after?: number;
  /** Default: all. */
  readonly types?: ReadonlySet<string>;
  /** How long one slice of work may keep the traffic waiting. Default: until it has caught up. */
  readonly sliceMs?: number;
  /** Runs the next slice of work when there is time for it. */
  readonly schedule: (slice: () => void) => void;
}

/** Writes a log's events to a stream, as fast as that takes them. What it misses becomes an EventsLost line. */
export class LogWriter {
  #position: number;
  #last = Number.POSITIVE_INFINITY;
  /** Whether a slice is scheduled, or waits for the stream to drain. */
  #busy = false;

  constructor(
    private readonly log: EventLog,
    private readonly stream: Writable,
    private readonly options: LogWriterOptions,
  ) {
    this.#position = options.after ?? 0;
    const unsubscribe = log.onAdd(() => this.#wake());
    stream.once("close", unsubscribe);
    this.#wake();
  }

  /** Ends the stream once the events so far are written. */
  finish(): void {
    this.#last = Math.min(this.#last, this.log.newest);
    this.#wake();
  }

  #wake(): void {
    if (this.#busy) return;
    this.#busy = true;
    this.options.schedule(() => this.#slice());
  }

  #slice(): void {
    const { log, stream } = this;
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
    const { types, sliceMs = Number.POSITIVE_INFINITY } = this.options;
    const deadline = performance.now() + sliceMs;
    let text = "";
    for (const entry of this.log.after(this.#position)) {
      if (entry.seq > this.#position + 1) text += lostLine(entry.seq - this.#position - 1);
      this.#position = entry.seq;
      if (entry.seq > this.#last) break;
      if (!types || types.has(entry.type)) text += lineOf(entry);
      if (performance.now() > deadline) break;
    }
    return text;
  }
}
