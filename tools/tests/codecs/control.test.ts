import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { anyMessage, chunkSizes, damaged, integers, messagesOf } from "./support/arbitraries.js";
import { codecs, decoded, join, runs } from "./support/drafts.js";
import { cut, readControl } from "./support/framing.js";

describe.each(codecs)("draft $draft control", (codec) => {
  const { varint } = codec.definition;
  const frames = anyMessage(codec).map(codec.encodeMessage);

  test("an integer of any size reads back, and no part of one does", () => {
    const property = fc.property(integers(varint.max), (value) => {
      const bytes = varint.encode(value);
      expect(varint.peek(Uint8Array.of(0xff, ...bytes), 1)).toEqual({ value, size: bytes.length });
      expect(varint.peek(bytes.subarray(0, -1))).toBeUndefined();
    });
    fc.assert(property, runs);
    expect(() => varint.encode(varint.max + 1n)).toThrow(/outside/);
    expect(() => varint.encode(2 ** 53)).toThrow(/safe integer/);
  });

  test.each([...codec.messages.keys()])("%s reads back as it was written", (type) => {
    const property = fc.property(messagesOf(codec, type), (message) => {
      expect(decoded(codec.decodeMessage(codec.encodeMessage(message)))).toEqual(message);
      const { type: _, ...fields } = message;
      expect(codec.buildMessage(type, fields)).toEqual(message);
      expect(codec.messages.get(type)?.roles).toContain(codec.describe(message).role);
    });
    fc.assert(property, { numRuns: Math.ceil(runs.numRuns / 3) });
  });

  test("any chunking gives the same messages", () => {
    const property = fc.property(fc.array(anyMessage(codec), { maxLength: 4 }), chunkSizes, (messages, sizes) => {
      const encoded = messages.map(codec.encodeMessage);
      expect(readControl(codec, cut(join(encoded), sizes))).toEqual({
        frames: messages.map((message, index) => ({ kind: "message", message, bytes: encoded[index] })),
        error: undefined,
        bytes: join(encoded),
      });
    });
    fc.assert(property, runs);
  });

  test("every truncation is incomplete, and a byte too many is invalid", () => {
    const property = fc.property(frames, (bytes) => {
      const outcomes = new Set();
      for (let length = 1; length < bytes.length; length++) {
        const part = bytes.subarray(0, length);
        const framed = readControl(codec, [part]);
        outcomes.add(`${codec.decodeMessage(part).error?.kind} ${framed.error?.kind} ${framed.frames.length}`);
      }
      expect([...outcomes]).toEqual(["incomplete incomplete 0"]);
      expect(codec.decodeMessage(Uint8Array.of(...bytes, 0)).error).toMatchObject({
        kind: "invalid",
        offset: bytes.length,
      });
    });
    fc.assert(property, runs);
  });

  test("arbitrary bytes give a message or an error, whatever the chunking, and none is lost", () => {
    const property = fc.property(damaged(frames), chunkSizes, (bytes, sizes) => {
      const result = codec.decodeMessage(bytes);
      if (result.ok) expect(codec.decodeMessage(codec.encodeMessage(result.value))).toEqual(result);
      else expect(result.error.message).toContain(`${result.error.field} at offset ${result.error.offset}`);
      const whole = readControl(codec, [bytes], 100);
      expect(whole.bytes).toEqual(bytes);
      expect(readControl(codec, cut(bytes, sizes), 100)).toEqual(whole);
    });
    fc.assert(property, runs);
  });

  test("a message over the limit is refused at its length, and an unknown one is stepped over", () => {
    const goaway = codec.encodeMessage(codec.buildMessage("GOAWAY", { newSessionUri: "x".repeat(200) }));
    expect(readControl(codec, [goaway.subarray(0, 3)], 100).frames).toMatchObject([
      { kind: "lost", error: { kind: "limit" } },
    ]);
    const unknown = Uint8Array.of(0x3f, ...goaway.subarray(1));
    expect(readControl(codec, [goaway, unknown, goaway], goaway.length).frames).toMatchObject([
      { kind: "message" },
      { kind: "undecodable", error: { field: "type", offset: goaway.length } },
      { kind: "message" },
    ]);
  });
});
