// Seeded properties of the moq-lite codecs.

import { quicVarint } from "@moqtap/wire/tables";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { chunkSizes, damaged, integers, messagesOf } from "./support/arbitraries.js";
import { decoded, join, runs, text } from "./support/drafts.js";
import { cut, drain, readStream } from "./support/framing.js";
import { framerOf, liteCodecs, liteOf, messagesIn } from "./support/lite.js";

describe.each(liteCodecs.map((codec) => [codec.draft, codec]))("%s", (_, codec) => {
  const { streams, timestamps, frameStart } = codec.definition;
  const messages = (type) => messagesOf({ ...codec, definition: { ...codec.definition, varint: quicVarint } }, type);

  test.each([...codec.messages.keys()])("%s reads back as it was written", (type) => {
    const property = fc.property(messages(type), (message) => {
      expect(decoded(codec.decodeMessage(codec.encodeMessage(message), type))).toEqual(message);
      expect(codec.messages.get(type).roles).toContain(codec.describe(message).role);
    });
    fc.assert(property, runs);
  });

  const directions = streams.flatMap((stream) =>
    ["opener", "acceptor"].flatMap((sender) =>
      stream[sender] === "frames" ? [] : [[stream.type, sender, stream[sender]]],
    ),
  );
  describe.each(directions)("stream type %i, from its %s", (type, sender, { first, later }) => {
    const rest = later ? fc.array(fc.oneof(...later.map(messages)), { maxLength: 3 }) : fc.constant([]);
    const lists = fc.tuple(fc.tuple(...(first ? [messages(first)] : [])), rest).map((parts) => parts.flat());
    const bytesOf = (list) =>
      join([Uint8Array.from(sender === "opener" ? [type] : []), ...list.map(codec.encodeMessage)]);

    test("gives the same messages under any chunking", () => {
      const property = fc.property(lists, chunkSizes, (list, sizes) => {
        const frames = drain(framerOf(codec, type, sender), cut(bytesOf(list), sizes));
        expect(frames.flatMap((frame) => frame.message ?? [])).toEqual(list);
      });
      fc.assert(property, runs);
    });

    test("loses no byte of a damaged stream", () => {
      const property = fc.property(damaged(lists.map(bytesOf)), chunkSizes, (bytes, sizes) => {
        const framer = framerOf(codec, type, sender);
        const passed = drain(framer, cut(bytes, sizes)).flatMap((frame) => (frame.bytes ? [frame.bytes] : []));
        expect(join([...passed, framer.takeUnframed()])).toEqual(bytes);
      });
      fc.assert(property, runs);
    });
  });

  const frame = fc.record({
    timestamp: timestamps ? integers(2n ** 61n - 1n) : fc.constant(undefined),
    payload: fc.uint8Array({ maxLength: 70 }),
    fate: fc.constantFrom("keep", "drop", "resize"),
  });
  const groups = fc.tuple(frameStart ? integers(2n ** 40n) : fc.constant(0n), fc.array(frame, { maxLength: 6 }));
  const groupBytes = ([firstObjectId, frames]) => {
    const writer = codec.createStreamWriter({
      streamKind: "subgroup",
      trackAlias: 70n,
      groupId: 2n ** 53n + 1n,
      firstObjectId,
    });
    return join([
      writer.header,
      ...frames.map((each, index) => writer.encode({ ...each, objectId: firstObjectId + BigInt(index) })),
    ]);
  };

  test("a group reads back under any chunking", () => {
    const property = fc.property(groups, chunkSizes, ([first, frames], sizes) => {
      const expected = frames.map(({ timestamp, payload }, index) => ({
        timestamp,
        payload,
        objectId: first + BigInt(index),
      }));
      expect(readStream(codec, cut(groupBytes([first, frames]), sizes)).read).toMatchObject({
        objects: expected,
        error: undefined,
      });
    });
    fc.assert(property, runs);
  });

  test("a damaged group loses no byte, and a damaged datagram throws nothing", () => {
    const property = fc.property(damaged(groups.map(groupBytes)), chunkSizes, (bytes, sizes) => {
      expect(readStream(codec, cut(bytes, sizes)).read.bytes).toEqual(bytes);
      codec.decodeDatagram(bytes);
    });
    fc.assert(property, runs);
  });

  test("after drops and resizes, a group is as if its publisher had sent only the survivors", () => {
    const longer = text("x".repeat(100));
    const property = fc.property(groups, ([first, sent]) => {
      const { framer, frames } = readStream(codec, [groupBytes([first, sent])]);
      const repair = framer.createRepair();
      const parts = frames.flatMap((each, index) => {
        const { fate, payload } = sent[index];
        if (fate === "drop") return repair.drop(each) ?? [];
        const header = repair.keep(each, fate === "resize" ? longer.length : undefined);
        return [header ?? each.bytes.subarray(0, each.headerLength), fate === "resize" ? longer : payload];
      });
      const survivors = sent
        .filter(({ fate }) => fate !== "drop")
        .map((each) => (each.fate === "resize" ? { ...each, payload: longer } : each));
      expect(join([groupBytes([first, []]), ...parts])).toEqual(groupBytes([first, survivors]));
    });
    fc.assert(property, runs);
  });
});

test("on lite-06, each end of an announcement names the same path after others are dropped or repeated", () => {
  const codec = liteOf(6);
  const property = fc.property(fc.array(fc.nat(2), { maxLength: 8 }), (copies) => {
    const starts = copies.map((_, index) => codec.buildMessage("ANNOUNCE_START", { routePrefixSuffix: `${index}` }));
    const ends = copies.map((_, announceId) => codec.buildMessage("ANNOUNCE_END", { announceId }));
    const repair = framerOf(codec, 1, "acceptor").createRepair();
    const written = [...starts, ...ends].flatMap((message, index) => {
      const translated = repair.translate(message);
      const out = translated ? Array(copies[index] ?? 1).fill(translated) : [];
      repair.sent(message, out);
      return out;
    });
    const bytes = join([codec.buildMessage("ANNOUNCE_OK"), ...written].map(codec.encodeMessage));
    const received = messagesIn(framerOf(codec, 1, "acceptor"), bytes);
    const paths = received.flatMap(({ routePrefixSuffix }) =>
      routePrefixSuffix ? `${Buffer.from(routePrefixSuffix)}` : [],
    );
    const ended = received.flatMap(({ announceId }) => (announceId === undefined ? [] : paths[announceId]));
    expect(ended).toEqual(copies.flatMap((count, index) => (count > 0 ? `${index}` : [])));
  });
  fc.assert(property, runs);
});
