// TCP does not say what has arrived, and its buffers take megabytes that no priority can overtake. So what is written
// goes in batches, each followed by a PING. The answer acknowledges the batch, and only a window of bytes may be
// unacknowledged. All else waits in the streams, where it can still be reordered, reset and counted.

import type { Http2Session, Http2Stream } from "node:http2";
import { SendWindow } from "./send-window.js";

/** An empty PADDING capsule. Node counts empty DATA frames as an attack, so a flush needs some bytes to follow. */
const PADDING = Buffer.of(0x99, 0x0b, 0x4d, 0x38, 0x00);
const BATCHES_PER_WINDOW = 4;
/** A batch that is not full goes on growing while this many are unacknowledged. */
const MAX_SMALL_BATCHES = 2;
const MAX_BATCHES = 8;

interface Batch {
  size: number;
  readonly onAcknowledged: (() => void)[];
}

/** The way out of one session. */
export class Link {
  rttMs = 0;
  /** Called when `room` may have grown. */
  onRoom: () => void = () => {};
  /** Called for each answer of the peer's. */
  onAnswer: () => void = () => {};

  readonly #http2: Http2Session;
  readonly #window = new SendWindow();
  readonly #flushes = new Set<() => void>();
  #filling: Batch | undefined;
  /** Oldest first. */
  readonly #sealed: Batch[] = [];
  #unacknowledged = 0;
  #leaving = false;
  #probing = false;
  #corked = false;

  constructor(private readonly stream: Http2Stream) {
    this.#http2 = stream.session as Http2Session;
    stream.once("close", () => {
      for (const done of this.#flushes) done();
    });
  }

  /** How many bytes of stream data or datagrams may be written now. */
  get room(): number {
    if (!this.stream.writable) return 0;
    const inBatch = this.#batchSize - (this.#filling?.size ?? 0);
    return Math.max(0, Math.min(inBatch, this.#window.size - this.#unacknowledged));
  }

  get #batchSize(): number {
    return Math.ceil(this.#window.size / BATCHES_PER_WINDOW);
  }

  /** Makes one write of all that is written in this tick. */
  cork(): void {
    if (this.#corked) return;
    this.#corked = true;
    this.stream.cork();
    process.nextTick(() => {
      this.#seal();
      this.#corked = false;
      this.stream.uncork();
    });
  }

  /** Counts `size` bytes that have just been written. `acknowledged` is called once the peer has all up to here. */
  track(size: number, acknowledged?: () => void): void {
    this.#filling ??= { size: 0, onAcknowledged: [] };
    this.#filling.size += size;
    this.#unacknowledged += size;
    if (acknowledged) this.#filling.onAcknowledged.push(acknowledged);
    this.cork();
  }

  /** Calls back once all that was tracked is acknowledged, which may be at once. */
  whenAcknowledged(callback: () => void): void {
    const last = this.#filling ?? this.#sealed.at(-1);
    if (last === undefined) callback();
    else last.onAcknowledged.push(callback);
  }

  /** Calls back, on a later tick, once all that was written has left the socket or never can. */
  whenLeft(callback: (left: boolean) => void): void {
    const { stream } = this;
    if (stream.destroyed || stream.writableLength === 0) {
      queueMicrotask(() => callback(!stream.destroyed));
      return;
    }
    const done = (error?: Error | null): void => {
      if (this.#flushes.delete(done)) callback(!error && (!stream.destroyed || stream.writableFinished));
    };
    this.#flushes.add(done);
    if (stream.writable) stream.write(PADDING, done);
  }

  /** Asks the peer for an answer, unless an earlier call still waits for one. */
  probe(): void {
    if (this.#probing) return;
    this.#probing = true;
    this.#roundTrip(() => {
      this.#probing = false;
    });
  }

  #seal(): void {
    const batch = this.#filling;
    if (batch === undefined || this.#leaving || !this.stream.writable) return;
    if (this.#sealed.length >= (batch.size < this.#batchSize ? MAX_SMALL_BATCHES : MAX_BATCHES)) return;
    this.#filling = undefined;
    this.#sealed.push(batch);
    this.#leaving = true;
    // A PING overtakes the DATA that Node still holds, so it waits until the batch has left.
    this.whenLeft((left) => {
      if (!left) return;
      this.#leaving = false;
      this.#roundTrip(() => this.#acknowledgeThrough(batch));
      this.#proceed();
    });
  }

  #acknowledgeThrough(last: Batch): void {
    // Answers to PING and to SETTINGS can change places.
    for (const batch of this.#sealed.splice(0, this.#sealed.indexOf(last) + 1)) {
      this.#window.acknowledged(batch.size, this.#unacknowledged, this.rttMs, performance.now());
      this.#unacknowledged -= batch.size;
      for (const callback of batch.onAcknowledged) callback();
    }
    this.#proceed();
  }

  #proceed(): void {
    if (this.room === 0) this.#seal();
    else if (this.#filling !== undefined) this.cork();
    this.onRoom();
  }

  #roundTrip(answered: () => void): void {
    const http2 = this.#http2;
    if (http2.destroyed) return;
    const sentAt = performance.now();
    const onAnswer = (error: Error | null): void => {
      if (error) return;
      this.rttMs = performance.now() - sentAt;
      this.#window.measured(this.rttMs);
      this.onAnswer();
      answered();
    };
    // After a GOAWAY Node sends no PING. An empty SETTINGS frame is acknowledged just as well.
    if (http2.closed) http2.settings({}, onAnswer);
    else http2.ping(onAnswer);
  }
}
