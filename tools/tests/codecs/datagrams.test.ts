import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { damaged, datagramsOf } from "./support/arbitraries.js";
import { codecs, decoded, runs } from "./support/drafts.js";

describe.each(codecs)("draft $draft datagram", (codec) => {
  const datagrams = datagramsOf(codec);

  function read(bytes: Uint8Array) {
    const { type, endOfGroup, payload, object } = decoded(codec.decodeDatagram(bytes));
    const { trackAlias, groupId, objectId, priority, status } = object;
    expect(object.payloadLength).toBe(payload.length);
    return {
      type,
      trackAlias,
      groupId,
      objectId,
      priority,
      status,
      endOfGroup,
      payload,
      extensions: object.extensions(),
    };
  }

  test("reads back as it was written, under its own type or one that is picked", () => {
    const property = fc.property(datagrams, (datagram) => {
      expect(read(codec.encodeDatagram(datagram))).toEqual(datagram);
      expect(read(codec.encodeDatagram({ ...datagram, type: undefined }))).toEqual({
        ...datagram,
        type: expect.any(BigInt),
      });
    });
    fc.assert(property, runs);
  });

  test("takes another payload and keeps the rest", () => {
    const withPayloads = datagrams.filter(({ status }) => status === undefined);
    const property = fc.property(
      withPayloads,
      fc.uint8Array({ minLength: 1, maxLength: 80, size: "max" }),
      (datagram, payload) => {
        const bytes = decoded(codec.decodeDatagram(codec.encodeDatagram(datagram))).withPayload(payload);
        expect(read(bytes)).toEqual({ ...datagram, payload });
      },
    );
    fc.assert(property, runs);
  });

  test("every truncation of its header is incomplete", () => {
    const property = fc.property(datagrams, (datagram) => {
      const bytes = codec.encodeDatagram(datagram);
      const lengths = Array.from({ length: bytes.length - datagram.payload.length }, (_, length) => length);
      const kinds = lengths.map((length) => codec.decodeDatagram(bytes.subarray(0, length)).error?.kind);
      expect([...new Set(kinds)]).toEqual(["incomplete"]);
    });
    fc.assert(property, runs);
  });

  test("arbitrary bytes give an error, or an object that can be written again", () => {
    const property = fc.property(damaged(datagrams.map(codec.encodeDatagram)), (bytes) => {
      const result = codec.decodeDatagram(bytes);
      if (!result.ok) expect(result.error.offset).toBeLessThanOrEqual(bytes.length);
      else if (result.value.kind === "object") expect(read(codec.encodeDatagram(read(bytes)))).toEqual(read(bytes));
    });
    fc.assert(property, runs);
  });
});
