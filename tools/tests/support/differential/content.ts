// The bytes that the peers send: draft 16, written by hand so that it shares nothing with the proxy's codecs.

import { createHash } from "node:crypto";
import type { Side } from "@moqtap/engine";
import type { FlowPlan } from "./plan.js";

export const PROTOCOL = "moqt-16";
export const SETUP: Record<Side, Buffer> = {
  client: Buffer.from("20000100", "hex"),
  relay: Buffer.from("21000100", "hex"),
};

/** Every stream has its tag at this offset, by which the far peer knows it. */
export const TAG_OFFSET = 3;

const NOISE = createHash("shake128", { outputLength: 3_000_000 }).digest();
const LARGEST_UNIT = 16_000;
/** No message has this type, but its length still frames it. */
const UNKNOWN_MESSAGE = 0x3f;

function noise(length: number, tag: number): Buffer {
  return NOISE.subarray(tag, tag + length);
}

function twoBytes(value: number): Buffer {
  return Buffer.of(value >> 8, value & 0xff);
}

function units(payload: Buffer): Buffer[] {
  const count = Math.ceil(payload.length / LARGEST_UNIT);
  return Array.from({ length: count }, (_, index) => payload.subarray(index * LARGEST_UNIT).subarray(0, LARGEST_UNIT));
}

/** A subgroup stream with `size` bytes of payload. Its group is 256 + `tag`. A lower priority is more urgent. */
export function subgroup(tag: number, size: number, { trackAlias = 1, priority = 128 } = {}): Buffer {
  const objects = units(noise(size, tag)).flatMap((unit) => [Buffer.of(0), twoBytes(0x4000 + unit.length), unit]);
  return Buffer.concat([Buffer.of(0x10, trackAlias, 0x41, tag, priority), ...objects]);
}

function messages(tag: number, size: number): Buffer {
  const bodies = units(Buffer.concat([Buffer.of(tag), noise(size, tag)]));
  return Buffer.concat(bodies.flatMap((body) => [Buffer.of(UNKNOWN_MESSAGE), twoBytes(body.length), body]));
}

export function contentOf({ opaque, size }: FlowPlan, tag: number, bidirectional: boolean): Buffer {
  if (opaque !== undefined) return Buffer.concat([Buffer.of(opaque, 1, 0x41, tag), noise(size, tag)]);
  return bidirectional ? messages(tag, size) : subgroup(tag, size);
}

/** Object `index` of one group, with `size` more bytes than the least. */
export function datagram(index: number, size: number): Buffer {
  return Buffer.concat([Buffer.of(0, 1, 0), twoBytes(0x4100 + index), Buffer.of(128), noise(1 + size, index)]);
}
