// HTTP/3 frames (RFC 9114, section 7) and capsules (RFC 9297). Both are a type, a length and a value.
import { Reader, unlessTruncated, varintLength, varints } from "../bytes.js";
import { LONGEST_REASON } from "../session.js";
import { H3Code, H3Error } from "./errors.js";

/** HTTP/3 frame types. `WebTransportStream` only ever begins a stream, and has no length. */
export const FrameType = { Data: 0x0, Headers: 0x1, Settings: 0x4, Goaway: 0x7, WebTransportStream: 0x41 } as const;

/** WT_CLOSE_SESSION and WT_DRAIN_SESSION. */
export const CapsuleType = { Close: 0x2843, Drain: 0x78ae } as const;

/** SETTINGS that announce WebTransport, by the drafts that use them. */
export const WebTransportSetting = {
  Draft02: 0x2b603742,
  Draft07: 0xc671706a,
  Draft13: 0x14e9cd29,
  Current: 0x2c7cf000,
} as const;

/** The most bytes in a frame that is read whole, and in a header section once decoded. */
export const LARGEST_FRAME = 64 * 1024;
const CLOSE_CODE_LENGTH = 4;

/** Encodes a frame or a capsule. */
export function record(type: number, value: Uint8Array): Buffer {
  return Buffer.concat([varints(type, value.length), value]);
}

/** What to do with a record's value: gather it, up to a size; take it as it comes; or pass over it. */
export type Handling =
  | { readonly limit: number; readonly whole: (value: Uint8Array) => void }
  | { readonly piece: (bytes: Uint8Array) => void }
  | undefined;

/** Splits a byte stream into records, holding no more than the value that it was asked to gather. */
export class RecordReader {
  private header: number[] = [];
  private handling: Handling;
  private gathered = new Uint8Array(0);
  /** Bytes of the value still to come. Undefined between records. */
  private left: number | undefined;

  constructor(private readonly choose: (type: number) => Handling) {}

  get betweenRecords(): boolean {
    return this.left === undefined && this.header.length === 0;
  }

  /** Throws an H3Error if a value is over its limit. */
  push(bytes: Uint8Array): void {
    const reader = new Reader(bytes);
    while (reader.left > 0) {
      if (this.left === undefined) this.takeHeaderByte(reader.uint(1));
      else this.takeValue(reader.bytes(Math.min(this.left, reader.left)), this.left);
    }
  }

  private takeHeaderByte(byte: number): void {
    this.header.push(byte);
    const typeLength = varintLength(this.header[0] as number);
    if (this.header.length < typeLength + varintLength(this.header[typeLength] ?? 0)) return;
    const reader = new Reader(Uint8Array.from(this.header.splice(0)));
    const [type, length] = [reader.varint(), reader.varint()];
    this.handling = this.choose(type);
    if (this.handling && "whole" in this.handling) {
      const { limit } = this.handling;
      if (length > limit) {
        throw new H3Error(
          H3Code.ExcessiveLoad,
          `type 0x${type.toString(16)} has ${length} bytes; the limit is ${limit}`,
        );
      }
      this.gathered = new Uint8Array(length);
    }
    this.takeValue(new Uint8Array(0), length);
  }

  private takeValue(bytes: Uint8Array, left: number): void {
    this.left = left - bytes.length || undefined;
    if (!this.handling) return;
    if ("piece" in this.handling) {
      this.handling.piece(bytes);
      return;
    }
    this.gathered.set(bytes, this.gathered.length - left);
    if (this.left === undefined) this.handling.whole(this.gathered);
  }
}

/** Reads a value that is one varint. Anything else ends the connection with `code`. */
export function oneVarint(code: bigint, name: string, take: (value: number) => void): Handling {
  const whole = (value: Uint8Array): void => {
    if (value.length !== varintLength(value[0] ?? 0)) throw new H3Error(code, `${name} must hold one integer`);
    take(new Reader(value).varint());
  };
  return { limit: LARGEST_FRAME, whole };
}

/** Decodes the value of a SETTINGS frame. */
export function readSettings(value: Uint8Array): Map<number, number> {
  const reader = new Reader(value);
  const settings = new Map<number, number>();
  while (reader.left > 0) {
    const entry = unlessTruncated(() => [reader.varint(), reader.varint()] as const);
    if (!entry) throw new H3Error(H3Code.FrameError, "SETTINGS ends inside a setting");
    settings.set(...entry);
  }
  return settings;
}

/** Encodes WT_CLOSE_SESSION. Its message must be UTF-8, so other bytes are replaced. */
export function closeCapsule(code: bigint, reason: Uint8Array): Buffer {
  const value = Buffer.alloc(CLOSE_CODE_LENGTH + LONGEST_REASON);
  value.writeUInt32BE(Number(code));
  const length = value.write(Buffer.from(reason).toString(), CLOSE_CODE_LENGTH);
  return record(CapsuleType.Close, value.subarray(0, CLOSE_CODE_LENGTH + length));
}

/** Reads capsules, and calls `closed` for WT_CLOSE_SESSION. `other` says what to do with the rest. */
export function capsuleReader(
  closed: (code: bigint, reason: Uint8Array) => void,
  other: (type: number) => Handling,
): RecordReader {
  const whole = (value: Uint8Array): void => {
    if (value.length < CLOSE_CODE_LENGTH) throw new H3Error(H3Code.MessageError, "WT_CLOSE_SESSION has no code");
    closed(BigInt(new Reader(value).uint(CLOSE_CODE_LENGTH)), value.subarray(CLOSE_CODE_LENGTH));
  };
  return new RecordReader((type) => (type === CapsuleType.Close ? { limit: LARGEST_FRAME, whole } : other(type)));
}
