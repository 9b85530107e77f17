// What every framer shares: a queue of chunks, and a parser that is tried on the bytes at its front.
// A unit that lies in one chunk is parsed in place. One that does not is copied, only as far as the parser
// says it needs, and is not parsed again until that much is there. So the work is linear under any chunking.

import type { DecodeError, Framer, FramingLost, PartialMessage } from "../contract/codec.js";
import { NO_BYTES, Reader } from "./reader.js";
import type { VarintFormat } from "./varint.js";
import { Writer } from "./writer.js";

const NO_BUFFER = NO_BYTES.buffer;

export abstract class ChunkFramer<Frame> implements Framer<Frame | FramingLost> {
  /** The count of bytes handed on so far. */
  protected offset = 0;
  /** What the last `parse` that failed had read of a message. */
  protected unfinishedMessage: PartialMessage | undefined;
  readonly #reader: Reader;
  readonly #limit: number;
  /** Chunks after the current one, as two stacks, so that taking the first is cheap however many wait. */
  #arrived: Uint8Array[] = [];
  #upcoming: Uint8Array[] = [];
  #chunk = NO_BYTES;
  #position = 0;
  /** The chunk's buffer and offset. Reading them, or `subarray` on a subclass, costs more than a whole header. */
  #buffer: ArrayBufferLike = NO_BUFFER;
  #byteOffset = 0;
  /** The start of a unit that crosses chunks, and the length at which it is worth parsing again. */
  #partial: Writer | undefined;
  #wanted = 0;
  #lost: DecodeError | undefined;

  constructor(format: VarintFormat, limit: number) {
    this.#reader = new Reader(format);
    this.#limit = limit;
  }

  /** Reads one unit. Unless the reader has failed, it calls `take` and returns the frame. */
  protected abstract parse(reader: Reader): Frame | undefined;

  push(chunk: Uint8Array): void {
    if (chunk.length === 0) return;
    if (this.available() === 0) this.#begin(chunk);
    else this.#arrived.push(chunk);
  }

  next(): Frame | FramingLost | undefined {
    const reader = this.#reader;
    while (this.#lost === undefined && this.#aim()) {
      const start = reader.position;
      const frame = this.parse(reader);
      if (frame !== undefined) return frame;
      if (reader.needed === 0 || reader.needed - start > this.#limit) {
        this.#lost = this.#withMessage(reader.error("limit", `passes the limit of ${this.#limit} bytes`));
        return { kind: "lost", error: this.#lost };
      }
      this.#wanted = reader.needed - start;
      this.#partial ??= new Writer(reader.format);
    }
    return undefined;
  }

  takeUnframed(): Uint8Array {
    if (!this.#partial) {
      const available = this.available();
      if (available === 0) return NO_BYTES;
      if (this.#arrived.length + this.#upcoming.length === 0) return this.take(available, 0);
    }
    const unframed = this.#partial ?? new Writer(this.#reader.format);
    this.#partial = undefined;
    while (this.available() > 0) unframed.bytes(this.#cut(this.available()));
    this.offset += unframed.length;
    return unframed.finish();
  }

  unfinished(): DecodeError | undefined {
    return this.#lost ?? (this.#partial && this.#withMessage(this.#reader.error()));
  }

  /** The count of bytes left in the current chunk, moving to the next if it is used up. */
  protected available(): number {
    if (this.#position === this.#chunk.length) {
      if (this.#upcoming.length === 0 && this.#arrived.length > 0) {
        [this.#upcoming, this.#arrived] = [this.#arrived.reverse(), this.#upcoming];
      }
      this.#begin(this.#upcoming.pop() ?? NO_BYTES);
    }
    return this.#chunk.length - this.#position;
  }

  /** Hands on the `length` bytes just parsed, and up to `extra` more that lie in the same chunk. */
  protected take(length: number, extra: number): Uint8Array {
    const bytes = this.#partial?.finish() ?? this.#cut(Math.min(length + extra, this.#chunk.length - this.#position));
    this.#partial = undefined;
    this.offset += bytes.length;
    return bytes;
  }

  #begin(chunk: Uint8Array): void {
    this.#chunk = chunk;
    this.#position = 0;
    this.#buffer = chunk === NO_BYTES ? NO_BUFFER : chunk.buffer;
    this.#byteOffset = chunk.byteOffset;
  }

  #withMessage(error: DecodeError): DecodeError {
    return this.unfinishedMessage ? { ...error, partial: this.unfinishedMessage } : error;
  }

  #cut(count: number): Uint8Array {
    const view = new Uint8Array(this.#buffer, this.#byteOffset + this.#position, count);
    this.#position += count;
    return view;
  }

  /** Points the reader at the next unit. False if there is nothing new to try. */
  #aim(): boolean {
    const partial = this.#partial;
    if (partial === undefined) {
      const available = this.available();
      if (available === 0) return false;
      const start = this.#position;
      this.#reader.reset(this.#chunk, start, start + Math.min(available, this.#limit), this.offset - start);
      return true;
    }
    while (partial.length < this.#wanted) {
      const available = this.available();
      if (available === 0) return false;
      partial.bytes(this.#cut(Math.min(available, this.#wanted - partial.length)));
    }
    this.#reader.reset(partial.view(), 0, partial.length, this.offset);
    return true;
  }
}
