// The two ends of one direction of a stream. Each records what it is told, and when.

import type { ReceiveStream, ResetDetails, SendStream } from "@moqtap/engine";

/** Gives the time, and may be told of each arrival. */
export interface Watcher {
  now(): number;
  changed?(): void;
}

export interface Arrival {
  readonly bytes: Uint8Array;
  readonly at: number;
}

export type StreamEnding =
  | { readonly kind: "fin"; readonly at: number }
  | { readonly kind: "reset"; readonly code: bigint; readonly bare: true | undefined; readonly at: number };

/** What arrived on a stream. It starts paused. */
export class Received {
  readonly openedAt: number;
  /** A test may empty this, to look only at what follows. */
  chunks: Arrival[] = [];
  /** Of all that ever arrived. */
  size = 0;
  end: StreamEnding | undefined;
  resetDetails: ResetDetails | undefined;
  onEvent: (() => void) | undefined;

  constructor(
    readonly stream: ReceiveStream,
    watcher: Watcher,
  ) {
    this.openedAt = watcher.now();
    const changed = (): void => {
      this.onEvent?.();
      watcher.changed?.();
    };
    stream.listen({
      data: (bytes): void => {
        this.chunks.push({ bytes, at: watcher.now() });
        this.size += bytes.length;
        changed();
      },
      end: (): void => {
        this.end = { kind: "fin", at: watcher.now() };
        changed();
      },
      reset: (code, details): void => {
        this.end = { kind: "reset", code, bare: details?.bare || undefined, at: watcher.now() };
        this.resetDetails = details;
        changed();
      },
    });
  }

  /** Joined only now, so that a sender which reuses its buffers is caught. */
  get buffer(): Buffer {
    return Buffer.concat(this.chunks.map(({ bytes }) => bytes));
  }

  /** As `buffer`, to compare with what a codec gives. */
  get bytes(): Uint8Array {
    return new Uint8Array(this.buffer);
  }

  get text(): string {
    return this.buffer.toString();
  }

  /** "fin", or the code of a reset. */
  get ending(): "fin" | bigint | undefined {
    return this.end?.kind === "reset" ? this.end.code : this.end?.kind;
  }

  /** When the byte at `offset` arrived or, past the last one, the stream's end. */
  timeOf(offset: number): number | undefined {
    let length = 0;
    for (const { bytes, at } of this.chunks) {
      length += bytes.length;
      if (length > offset) return at;
    }
    return this.end?.at;
  }

  pause(): void {
    this.stream.pause();
  }

  resume(): this {
    this.stream.resume();
    return this;
  }

  stop(code: bigint, bare?: boolean): void {
    this.stream.stop(code, bare);
  }
}

/** A stream being sent, and what its receiver made of it. */
export class Sent {
  written = 0;
  drains = 0;
  stopped: { readonly code: bigint; readonly bare: boolean | undefined; readonly at: number } | undefined;
  /** "finished", or the code of a stop. */
  outcome: "finished" | bigint | undefined;
  onDrain: (() => void) | undefined;
  onOutcome: (() => void) | undefined;

  constructor(
    readonly stream: SendStream,
    watcher: Watcher,
  ) {
    const conclude = (outcome: "finished" | bigint): void => {
      this.outcome = outcome;
      this.onOutcome?.();
      watcher.changed?.();
    };
    stream.listen({
      drain: (): void => {
        this.drains++;
        this.onDrain?.();
        watcher.changed?.();
      },
      stopped: (code, bare): void => {
        this.stopped = { code, bare, at: watcher.now() };
        conclude(code);
      },
      finished: (): void => conclude("finished"),
    });
  }

  get stoppedBare(): boolean {
    return this.stopped?.bare ?? false;
  }

  write(...parts: Uint8Array[]): this {
    for (const part of parts) {
      this.written += part.length;
      this.stream.write(part);
    }
    return this;
  }

  finish(): this {
    this.stream.finish();
    return this;
  }

  /** Writes `bytes` in pieces, only while the stream is writable, and then finishes. */
  pour(bytes: Uint8Array, pieceSize = 4096): this {
    this.onDrain = (): void => {
      while (this.stream.writable && this.written < bytes.length) {
        this.write(bytes.subarray(this.written, this.written + pieceSize));
      }
      if (this.written === bytes.length) this.stream.finish();
    };
    this.onDrain();
    return this;
  }
}
