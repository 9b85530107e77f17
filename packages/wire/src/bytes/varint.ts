// The two variable-length integer formats. In both, a prefix in the first byte gives the size.

import type { Varint } from "../contract/codec.js";
import { Reader } from "./reader.js";
import { Writer } from "./writer.js";

interface Form {
  readonly size: number;
  /** The first byte with its value bits clear. */
  readonly prefix: number;
  readonly max: bigint;
}

/** A varint format, as the tables that `Reader` and `Writer` work from. */
export class VarintFormat implements Varint {
  /** By first byte: the size, or zero where the form is illegal. */
  readonly sizes = new Uint8Array(256);
  /** By first byte: its value bits. */
  readonly leadingValues = new Uint8Array(256);
  readonly forms: Form[] = [];
  readonly max: bigint = 0n;

  /** Takes each size with its leading bits, shortest first. */
  constructor(prefixBySize: Readonly<Record<number, string>>) {
    for (const [key, bits] of Object.entries(prefixBySize)) {
      const size = Number(key);
      const freeBits = 8 - bits.length;
      const prefix = Number.parseInt(bits, 2) << freeBits;
      for (let value = 0; value < 1 << freeBits; value++) {
        this.sizes[prefix | value] = size;
        this.leadingValues[prefix | value] = value;
      }
      this.max = (1n << BigInt(8 * size - bits.length)) - 1n;
      this.forms.push({ size, prefix, max: this.max });
    }
  }

  readonly peek = (bytes: Uint8Array, offset = 0): { value: bigint; size: number } | undefined => {
    const reader = new Reader(this, bytes, offset);
    const value = reader.varint("varint");
    return reader.failed ? undefined : { value, size: reader.position - offset };
  };

  readonly encode = (value: bigint | number): Uint8Array => new Writer(this).varint(value, "varint").finish();
}

/** The integers of RFC 9000, section 16. */
export const quicVarint: VarintFormat = new VarintFormat({ 1: "00", 2: "01", 4: "10", 8: "11" });

/** MoQT's own integers, in the given sizes: the count of leading 1 bits is the count of bytes that follow. */
export function vi64(sizes: readonly number[]): VarintFormat {
  return new VarintFormat(Object.fromEntries(sizes.map((size) => [size, `${"1".repeat(size - 1)}0`.slice(0, 8)])));
}
