// A growing buffer. Each write checks its value and throws an error that names the field.

import type { VarintFormat } from "./varint.js";

export function refuse(field: string, problem: string): never {
  throw new RangeError(`${field} ${problem}`);
}

/** `value` as a bigint, if it is an integer from zero to `max`. */
export function checkedInteger(value: unknown, max: bigint, field: string): bigint {
  if (value === undefined) refuse(field, "is missing");
  if (typeof value !== "bigint" && !Number.isSafeInteger(value)) refuse(field, "must be a bigint or a safe integer");
  const integer = BigInt(value as bigint | number);
  if (integer < 0n || integer > max) refuse(field, `is ${integer}, outside 0 to ${max}`);
  return integer;
}

export class Writer {
  length = 0;
  #buffer = new Uint8Array(32);

  constructor(readonly format: VarintFormat) {}

  byte(value: number | undefined, field: string): this {
    return this.#bigEndian(checkedInteger(value, 0xffn, field), 1, 0);
  }

  uint16(value: number, field: string): this {
    return this.#bigEndian(checkedInteger(value, 0xffffn, field), 2, 0);
  }

  /** Writes the shortest form. */
  varint(value: bigint | number | undefined, field: string): this {
    const integer = checkedInteger(value, this.format.max, field);
    for (const { size, prefix, max } of this.format.forms) {
      if (integer <= max) return this.#bigEndian(integer, size, prefix);
    }
    return this;
  }

  bytes(bytes: Uint8Array): this {
    this.#reserve(bytes.length);
    this.#buffer.set(bytes, this.length);
    this.length += bytes.length;
    return this;
  }

  lengthPrefixed(bytes: Uint8Array, field: string): this {
    return this.varint(bytes.length, field).bytes(bytes);
  }

  /** What has been written, valid until the next write. */
  view(): Uint8Array {
    return this.#buffer.subarray(0, this.length);
  }

  /** What has been written and then `tail`, in a buffer of their own. Leaves the writer empty. */
  finish(tail?: Uint8Array): Uint8Array {
    const result = new Uint8Array(this.length + (tail?.length ?? 0));
    result.set(this.view());
    if (tail) result.set(tail, this.length);
    this.length = 0;
    return result;
  }

  #bigEndian(value: bigint, size: number, prefix: number): this {
    this.#reserve(size);
    let rest = value;
    for (let index = size - 1; index > 0; index--) {
      this.#buffer[this.length + index] = Number(rest & 0xffn);
      rest >>= 8n;
    }
    this.#buffer[this.length] = prefix | Number(rest);
    this.length += size;
    return this;
  }

  #reserve(count: number): void {
    if (this.length + count <= this.#buffer.length) return;
    const larger = new Uint8Array(Math.max(this.length + count, 2 * this.#buffer.length));
    larger.set(this.view());
    this.#buffer = larger;
  }
}
