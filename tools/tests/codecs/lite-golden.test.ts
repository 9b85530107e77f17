// Bytes worked out from the texts of moq-lite. The track is "a/b" and "v".

import { describe, expect, test } from "vitest";
import { decoded, fromHex, join, text, toHex } from "./support/drafts.js";
import { drain, readStream } from "./support/framing.js";
import { each, pairs } from "./support/golden.js";
import { framerOf, liteOf, messagesIn } from "./support/lite.js";

const names = "03 612f62 01 76";
const track = { broadcastPath: text("a/b"), trackName: text("v") };
const named = { namespace: [text("a"), text("b")], trackName: text("v") };
const early = {
  subscriberPriority: 200,
  subscriberOrdered: 1,
  subscriberMaxLatency: 1000n,
};
const late = {
  subscriberPriority: 200,
  subscriberMaxAge: 1000n,
  groupStart: 5n,
  groupEnd: 8n,
  frameStart: 2n,
  frameEnd: 4n,
};
const earlyFilter = { start: { group: 5n, object: 0n } };
const lateFilter = { start: { groupsBack: 1n }, floor: { group: 5n, object: 2n }, end: { group: 7n, object: 3n } };
const subscribed = {
  role: "subscribe",
  requestId: 7n,
  trackAlias: 7n,
  requester: "sender",
  ...named,
  subscriberPriority: 55,
};
const route = { hopIds: [9n, 0n, 0n], warmRouteCost: 1n, coldRouteCost: 2n };
const fetched = { role: "fetch", ...named, subscriberPriority: 254 };

// biome-ignore format: a table
const MESSAGES = [
  [[3, 4], "SUBSCRIBE", `0d 07 ${names} c8 01 43e8 06 00`, { subscribeId: 7n, ...track, ...early, startGroup: 6n, endGroup: 0n }, { ...subscribed, groupOrder: "ascending", filter: earlyFilter }],
  [[5], "SUBSCRIBE", `0d 07 ${names} c8 01 43e8 06 00`, { subscribeId: 7n, ...track, ...early, groupStart: 6n, groupEnd: 0n }, { ...subscribed, groupOrder: "ascending", filter: earlyFilter }],
  [[6], "SUBSCRIBE", `0e 07 ${names} c8 43e8 05 08 02 04`, { subscribeId: 7n, ...track, ...late }, { ...subscribed, groupOrder: "descending", filter: lateFilter }],
  [[3, 4], "SUBSCRIBE_UPDATE", "06 c8 00 43e8 06 00", { ...early, subscriberOrdered: 0, startGroup: 6n, endGroup: 0n }, { role: "request-update", subscriberPriority: 55, groupOrder: "descending", filter: earlyFilter }],
  [[5], "SUBSCRIBE_UPDATE", "06 c8 00 43e8 06 00", { ...early, subscriberOrdered: 0, groupStart: 6n, groupEnd: 0n }, { role: "request-update", subscriberPriority: 55, groupOrder: "descending", filter: earlyFilter }],
  [[6], "SUBSCRIBE_UPDATE", "07 c8 43e8 05 08 02 04", late, { role: "request-update", subscriberPriority: 55, filter: lateFilter }],
  [[3, 4], "SUBSCRIBE_OK", "00 05 ff 01 0a 03 00", { publisherPriority: 255, publisherOrdered: 1, publisherMaxLatency: 10n, startGroup: 3n, endGroup: 0n }, { role: "subscribe-ok", defaultPriority: 0, trackGroupOrder: "ascending", retentionMs: 10n }],
  [[5, 6], "SUBSCRIBE_OK", "00 01 03", { group: 3n }, { role: "subscribe-ok", firstGroup: 3n }],
  [[5, 6], "SUBSCRIBE_END", "01 01 09", { group: 9n }, { role: "publish-done", groupAfterLast: 9n }],
  [[3, 4], "SUBSCRIBE_DROP", "01 03 02 04 05", { startGroup: 2n, endGroup: 4n, errorCode: 5n }, { role: "groups-dropped", code: 5n }],
  [[5, 6], "SUBSCRIBE_DROP", "02 03 02 04 05", { groupStart: 2n, groupEnd: 4n, errorCode: 5n }, { role: "groups-dropped", code: 5n }],
  [[5, 6], "TRACK", `06 ${names}`, track, { role: "track-status", ...named }],
  [[5], "TRACK_INFO", "05 00 00 0a 43e8", { publisherPriority: 0, publisherOrdered: 0, publisherMaxLatency: 10n, timescale: 1000n }, { role: "request-ok", defaultPriority: 255, trackGroupOrder: "descending", retentionMs: 10n, timescale: 1000n }],
  [[6], "TRACK_INFO", "04 00 0a 43e8", { publisherPriority: 0, publisherMaxAge: 10n, timescale: 1000n }, { role: "request-ok", defaultPriority: 255, retentionMs: 10n, timescale: 1000n }],
  [[3, 4, 5], "FETCH", `08 ${names} 01 05`, { ...track, subscriberPriority: 1, groupSequence: 5n }, { ...fetched, range: { start: { group: 5n, object: 0n }, end: { group: 5n } } }],
  [[6], "FETCH", `0a ${names} 01 05 02 04`, { ...track, subscriberPriority: 1, groupSequence: 5n, frameStart: 2n, frameEnd: 4n }, { ...fetched, range: { start: { group: 5n, object: 2n }, end: { group: 5n, object: 3n } } }],
  [[3], "ANNOUNCE_PLEASE", "01 00", { broadcastPathPrefix: text("") }, { role: "subscribe-namespace", namespace: [] }],
  [[4], "ANNOUNCE_INTEREST", "03 01 61 09", { broadcastPathPrefix: text("a"), excludeHop: 9n }, { role: "subscribe-namespace", namespace: [text("a")] }],
  [[5], "ANNOUNCE_REQUEST", "03 01 61 09", { broadcastPathPrefix: text("a"), excludeHop: 9n }, { role: "subscribe-namespace", namespace: [text("a")] }],
  [[6], "ANNOUNCE_REQUEST", "02 01 61", { broadcastPathPrefix: text("a") }, { role: "subscribe-namespace", namespace: [text("a")] }],
  [[5, 6], "ANNOUNCE_OK", "02 09 02", { hopId: 9n, activeCount: 2n }, { role: "request-ok" }],
  [[3], "ANNOUNCE", "04 01 01 62 02", { announceStatus: 1, broadcastPathSuffix: text("b"), hops: 2n }, { role: "namespace", namespace: [text("b")] }],
  [[4], "ANNOUNCE", "05 00 01 62 01 09", { announceStatus: 0, broadcastPathSuffix: text("b"), hopIds: [9n] }, { role: "namespace-done", namespace: [text("b")] }],
  [[5], "ANNOUNCE_BROADCAST", "04 01 01 62 00", { announceStatus: 1, broadcastPathSuffix: text("b"), hopIds: [] }, { role: "namespace", namespace: [text("b")] }],
  [[6], "ANNOUNCE_START", "00 08 01 62 03 09 00 00 01 02", { routePrefixSuffix: text("b"), ...route }, { role: "namespace", namespace: [text("b")] }],
  [[6], "ANNOUNCE_END", "01 01 04", { announceId: 4n }, { role: "namespace-done", namespaceOrdinal: 4n }],
  [[6], "ANNOUNCE_UPDATE", "02 07 04 03 09 00 00 01 02", { announceId: 4n, ...route }, { role: "namespace", namespaceOrdinal: 4n }],
  [[3], "PROBE", "02 43e8", { bitrate: 1000n }, { role: "probe" }],
  [[4, 5, 6], "PROBE", "03 43e8 14", { bitrate: 1000n, rtt: 20n }, { role: "probe" }],
  [[4, 5, 6], "GOAWAY", "02 01 75", { newSessionUri: text("u") }, { role: "goaway", uri: text("u") }],
  [[5, 6], "SETUP", "0b 03 01 01 02 02 02 2f61 20 01 ff", { parameters: [...pairs({ PROBE: 2n, PATH: text("/a") }), { type: 0x20n, value: fromHex("ff") }] }, { role: "setup", path: text("/a") }],
];

test.each(each(MESSAGES))("lite-0%i %s", (version, type, hex, fields, facts) => {
  const codec = liteOf(version);
  expect(decoded(codec.decodeMessage(fromHex(hex), type))).toEqual({ type, ...fields });
  expect(toHex(codec.encodeMessage({ type, ...fields }))).toBe(toHex(fromHex(hex)));
  expect(codec.describe({ type, ...fields })).toEqual(facts);
});

test.each([3, 4, 5, 6])("every message of lite-0%i is in the table", (version) => {
  const covered = each(MESSAGES).flatMap(([other, type]) => (other === version ? type : []));
  expect(covered.sort()).toEqual([...liteOf(version).messages.keys()].sort());
});

test.each(
  each([
    [[5], "TRACK_INFO", "04 00 00 0a 00", "timescale"],
    [[3, 4, 5], "SUBSCRIBE_UPDATE", "05 00 02 00 00 00", "subscriberOrdered"],
    [[6], "SUBSCRIBE_UPDATE", "06 00 00 00 00 00 01", "frameEnd"],
    [[6], "FETCH", `0a ${names} 01 05 02 02`, "frameEnd"],
    [[6], "ANNOUNCE_UPDATE", "02 06 04 02 09 09 01 02", "hopIds"],
    [[3, 4], "ANNOUNCE", "03 02 00 00", "announceStatus"],
    [[5, 6], "SETUP", "07 02 01 01 00 01 01 00", "parameters"],
    [[5, 6], "SUBSCRIBE_END", "01 02 09 00", "body"],
  ]),
)("lite-0%i rejects a bad %s", (version, type, hex, field) => {
  expect(liteOf(version).decodeMessage(fromHex(hex), type).error).toMatchObject({ kind: "invalid", field });
});

test("a message with no type given is decoded only if it can be one thing", () => {
  expect(decoded(liteOf(6).decodeMessage(fromHex(`06 ${names}`))).type).toBe("TRACK");
  expect(liteOf(6).decodeMessage(fromHex("02 09 02")).error.message).toMatch(/ANNOUNCE_OK or .*PROBE/);
});

test("a message is what its place says, and a stream's type goes on before any message has come", () => {
  const codec = liteOf(5);
  const stream = `02 0d 07 ${names} c8 01 43e8 06 00  06 c8 00 43e8 06 00`;
  expect(messagesIn(framerOf(codec, 2, "opener"), stream).map(({ type }) => type)).toEqual([
    "SUBSCRIBE",
    "SUBSCRIBE_UPDATE",
  ]);
  expect(drain(framerOf(codec, 4, "opener"), [fromHex("04")])).toEqual([{ kind: "stream-type", bytes: fromHex("04") }]);
  expect(() => messagesIn(framerOf(codec, 6, "acceptor"), "04 00000001 04 00000001")).toThrow(/nothing more to send/);
  expect(liteOf(4).bidiStreamKind(fromHex("06"), true)).toEqual({ role: "unknown" });
  expect([3, 5].map((version) => liteOf(version).uniStreamKind(fromHex("01")))).toEqual(["unknown", "control"]);
});

test.each([5, 6])("lite-0%i hides the token in SETUP and GOAWAY, and moves the path", (version) => {
  const codec = liteOf(version);
  const setup = codec.compose({ role: "setup", from: "client", path: text("/room?jwt=secret") });
  const goaway = codec.compose({ role: "goaway", uri: text("https://a.example/?jwt=secret") });
  for (const message of [setup, goaway]) {
    expect(Buffer.from(codec.encodeMessage(message)).includes("secret")).toBe(true);
    expect(Buffer.from(codec.encodeMessage(codec.redact(message))).includes("secret")).toBe(false);
  }
  expect(toHex(codec.encodeMessage(codec.withSetupLocation(setup, { path: undefined })))).toBe("0100");
});

describe("frames", () => {
  // Timestamps 100, 110 and 105 are the steps 100, 10 and -5, which zigzag to 200, 20 and 9.
  const timed = "40c8 01 61  14 00  09 02 6263";
  const GROUPS = [
    [[3, 4], "00 02 07 05", "01 61  00  02 6263", 0n],
    [[5], "00 02 07 05", timed, 0n],
    [[6], "00 03 07 05 02", timed, 2n],
  ];
  const objectsFrom = (version, first) =>
    ["a", "", "bc"].map((payload, index) => ({
      groupId: 5n,
      objectId: first + BigInt(index),
      timestamp: version > 4 ? [100n, 110n, 105n][index] : undefined,
      payload: text(payload),
    }));

  test.each(each(GROUPS))("a group of lite-0%i", (version, header, frames, first) => {
    const codec = liteOf(version);
    const { read } = readStream(codec, [fromHex(header + frames)]);
    expect(read).toMatchObject({
      header: { trackAlias: 7n, groupId: 5n },
      objects: objectsFrom(version, first),
      error: undefined,
    });
    const writer = codec.createStreamWriter(read.header);
    expect(join([writer.header, ...read.objects.map((object) => writer.encode(object))])).toEqual(
      fromHex(header + frames),
    );
    expect(() => writer.encode({ objectId: 9n })).toThrow(/next frame/);
  });

  test.each(each(GROUPS))("the answer to a fetch of lite-0%i", (version, _header, frames, first) => {
    const framer = liteOf(version)
      .bidiStreamKind(fromHex("03"), false)
      .createObjectFramer({ group: 5n, object: first });
    const [header, ...objects] = drain(framer, [fromHex(frames)]);
    expect(header).toMatchObject({ header: { streamKind: "fetch" }, bytes: fromHex("") });
    const got = objects.map(({ object, bytes, headerLength }) => ({
      ...object,
      payload: bytes.subarray(headerLength),
    }));
    expect(got).toMatchObject(objectsFrom(version, first));
  });

  test.each([5, 6])("a datagram of lite-0%i", (version) => {
    const codec = liteOf(version);
    const fields = { trackAlias: 7n, groupId: 5n, objectId: 0n, timestamp: 100n };
    expect(decoded(codec.decodeDatagram(fromHex("07 05 4064 6162")))).toMatchObject({
      object: fields,
      payload: text("ab"),
    });
    expect(toHex(codec.encodeDatagram({ ...fields, payload: text("ab") }))).toBe("070540646162");
    expect([1200, 1201].map((size) => codec.decodeDatagram(new Uint8Array(size)).ok)).toEqual([true, false]);
    expect(liteOf(version - 2).decodeDatagram(fromHex("07 05 00")).ok).toBe(false);
  });
});
