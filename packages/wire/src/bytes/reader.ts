// A cursor that never throws. The first failure sticks: later reads give zero and do not move, so a parser
// reads a whole header and asks `failed` once.

import type { Decoded, DecodeError } from "../contract/codec.js";
import type { VarintFormat } from "./varint.js";

export const NO_BYTES: Uint8Array = new Uint8Array(0);

/** The longest varint whose value a double holds exactly. */
const EXACT_BYTES = 6;
const SMALL_INTEGERS = Array.from({ length: 256 }, (_, value) => BigInt(value));

export function decodeError(kind: DecodeError["kind"], field: string, offset: number, problem: string): DecodeError {
  return { kind, field, offset, message: `${field} at offset ${offset} ${problem}` };
}

export function hex(value: bigint | number): string {
  return `0x${value.toString(16)}`;
}

export class Reader {
  end: number;
  /** Added to a position to give the offset that errors report. */
  origin = 0;
  failed = false;
  /** After running short: the position that the input must reach for the read to succeed. Else zero. */
  needed = 0;
  #field = "";
  #failedAt = 0;
  #problem = "";

  constructor(
    readonly format: VarintFormat,
    public bytes: Uint8Array = NO_BYTES,
    public position = 0,
  ) {
    this.end = bytes.length;
  }

  get remaining(): number {
    return this.end - this.position;
  }

  /** Starts again on other bytes. */
  reset(bytes: Uint8Array, position: number, end: number, origin: number): void {
    this.bytes = bytes;
    this.position = position;
    this.end = end;
    this.origin = origin;
    this.failed = false;
    this.needed = 0;
  }

  /** Records a violation, unless something failed before it. */
  fail(field: string, position: number, problem: string): void {
    if (this.failed) return;
    this.failed = true;
    this.#field = field;
    this.#failedAt = position;
    this.#problem = problem;
  }

  /** Whether `count` more bytes are there. Fails if not. */
  has(count: number, field: string): boolean {
    if (this.failed) return false;
    if (count <= this.end - this.position) return true;
    this.fail(field, this.position, "is cut short");
    this.needed = this.position + count;
    return false;
  }

  /** The failure. Running short is reported under `shortKind` and `shortProblem`. */
  error(shortKind: DecodeError["kind"] = "incomplete", shortProblem = this.#problem): DecodeError {
    const offset = this.origin + this.#failedAt;
    if (this.needed > 0) return decodeError(shortKind, this.#field, offset, shortProblem);
    return decodeError("invalid", this.#field, offset, this.#problem);
  }

  result<T>(value: T): Decoded<T> {
    return this.failed ? { ok: false, error: this.error() } : { ok: true, value };
  }

  byte(field: string): number {
    return this.has(1, field) ? (this.bytes[this.position++] as number) : 0;
  }

  uint16(field: string): number {
    return this.has(2, field) ? this.byte(field) * 256 + this.byte(field) : 0;
  }

  /** A varint that is a length, a count or a type. Above 2^53 it is rounded, and still too large for any of those. */
  number(field: string): number {
    const size = this.#varintSize(field);
    return size === 0 ? 0 : this.#takeNumber(size);
  }

  varint(field: string): bigint {
    const size = this.#varintSize(field);
    if (size === 0) return 0n;
    if (size <= EXACT_BYTES) {
      const value = this.#takeNumber(size);
      return value < SMALL_INTEGERS.length ? (SMALL_INTEGERS[value] as bigint) : BigInt(value);
    }
    let value = BigInt(this.#takeNumber(EXACT_BYTES));
    for (let index = EXACT_BYTES; index < size; index++) value = (value << 8n) | BigInt(this.byte(field));
    return value;
  }

  skip(count: number, field: string): void {
    if (this.has(count, field)) this.position += count;
  }

  view(count: number, field: string): Uint8Array {
    const start = this.position;
    this.skip(count, field);
    // Not `subarray`, which would give a Buffer for a Buffer, and slowly.
    return new Uint8Array(this.bytes.buffer, this.bytes.byteOffset + start, this.position - start);
  }

  /** Runs `read` on exactly the next `length` bytes. More input cannot mend an overrun, so it is a violation. */
  within<T>(length: number, field: string, read: () => T): T | undefined {
    if (!this.has(length, field)) return undefined;
    const outerEnd = this.end;
    this.end = this.position + length;
    const value = read();
    this.expectEnd(field);
    if (this.needed > 0) this.#problem = `runs past the end of ${field}`;
    this.needed = 0;
    this.end = outerEnd;
    return value;
  }

  expectEnd(field: string): void {
    if (this.remaining > 0) this.fail(field, this.position, `has ${this.remaining} byte(s) left over`);
  }

  #varintSize(field: string): number {
    if (!this.has(1, field)) return 0;
    const size = this.format.sizes[this.bytes[this.position] as number] as number;
    if (size === 0) this.fail(field, this.position, "uses an integer form that this draft forbids");
    return this.has(size, field) ? size : 0;
  }

  #takeNumber(size: number): number {
    const { bytes, position } = this;
    let value = this.format.leadingValues[bytes[position] as number] as number;
    for (let index = 1; index < size; index++) value = value * 256 + (bytes[position + index] as number);
    this.position = position + size;
    return value;
  }
}
