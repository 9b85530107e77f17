// QUIC's variable-length integers (RFC 9000, section 16) and a reader for input that is already whole.

/** Thrown by `Reader` at the end of its input. */
export class Truncated extends Error {}

/** The length of the varint that begins with `firstByte`. */
export function varintLength(firstByte: number): number {
  return 1 << (firstByte >> 6);
}

/** Encodes each value in its shortest form. Above 2^53, only those that a number holds exactly. */
export function varints(...values: number[]): Buffer {
  return Buffer.concat(
    values.map((value) => {
      const exponent = [2 ** 6, 2 ** 14, 2 ** 30, 2 ** 62].findIndex((limit) => value < limit);
      const bytes = Buffer.alloc(8);
      bytes.writeBigUInt64BE(BigInt(value) | (BigInt(exponent) << BigInt((8 << exponent) - 2)));
      return bytes.subarray(8 - (1 << exponent));
    }),
  );
}

/** Reads from the front of `input`, and throws `Truncated` past its end. */
export class Reader {
  offset = 0;

  constructor(private readonly input: Uint8Array) {}

  get left(): number {
    return this.input.length - this.offset;
  }

  /** A big-endian integer of `length` bytes. */
  uint(length: number): number {
    return this.digits(0, length);
  }

  /** Loses precision above 2^53, where only values that are ignored or refused lie. */
  varint(): number {
    const first = this.uint(1);
    return this.digits(first & 0x3f, varintLength(first) - 1);
  }

  bytes(length: number): Uint8Array {
    if (length > this.left) throw new Truncated("the input ends too soon");
    this.offset += length;
    return this.input.subarray(this.offset - length, this.offset);
  }

  private digits(high: number, length: number): number {
    if (length > this.left) throw new Truncated("the input ends too soon");
    let value = high;
    for (let index = 0; index < length; index++) value = value * 256 + (this.input[this.offset++] as number);
    return value;
  }
}

/** Runs `parse`, and gives undefined if its input ends too soon. */
export function unlessTruncated<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch (error) {
    if (error instanceof Truncated) return undefined;
    throw error;
  }
}
