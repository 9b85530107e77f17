// Against @moq/net, which speaks moq-lite 03 to 05. Its message classes are not among its exports.

import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { decoded, join, text } from "./support/drafts.js";
import { liteOf } from "./support/lite.js";

const entry = pathToFileURL(createRequire(import.meta.url).resolve("@moq/net"));
const load = (path: string) => import(/* @vite-ignore */ new URL(path, entry).href);
const { Writer } = await load("stream.js");
const modules = ["announce", "subscribe", "track", "fetch", "group", "datagram", "goaway", "probe", "setup", "version"];
const Net = Object.assign({}, ...(await Promise.all(modules.map((name) => load(`lite/${name}.js`)))));

const named = { namespace: [text("live"), text("room")], trackName: text("video") };
const asked = { priority: 3, ordered: true, maxLatency: 500, startGroup: 4, endGroup: 9 };
const askedFields = { subscriberPriority: 3, subscriberMaxLatency: 500n };

describe.each([3, 4, 5])("lite-0%i and @moq/net", (number) => {
  const codec = liteOf(number);
  const version = Net.Version[`DRAFT_0${number}`];
  const typeOf = (role) => [...codec.messages].find(([, { roles }]) => roles.includes(role))[0];
  const itself = (writer, message) => message.encode(writer, version);
  const reply = (writer, response) => Net.encodeSubscribeResponse(writer, response, version);
  const announcement = (writer, message) => Net.encodeAnnounceBroadcast(writer, message, version);

  async function written(write, message): Promise<Uint8Array> {
    const chunks: Uint8Array[] = [];
    await write(new Writer(new WritableStream({ write: (chunk) => void chunks.push(chunk.slice()) })), message);
    return join(chunks);
  }

  const range = (start, end) =>
    number < 5 ? { startGroup: start, endGroup: end } : { groupStart: start, groupEnd: end };
  // biome-ignore format: a table
  const rows = [
    [3, 5, "SUBSCRIBE", itself, new Net.Subscribe({ id: 300n, broadcast: "live/room", track: "video", ...asked }), { ...askedFields, ...range(5n, 10n) }, { trackAlias: 300n, groupOrder: "ascending", ...named }],
    [3, 5, "SUBSCRIBE_UPDATE", itself, new Net.SubscribeUpdate(asked), askedFields, { subscriberPriority: 252 }],
    [3, 4, "SUBSCRIBE_OK", reply, { ok: new Net.SubscribeOk(asked) }, { publisherMaxLatency: 500n, startGroup: 5n }, { defaultPriority: 252 }],
    [5, 5, "SUBSCRIBE_OK", reply, { start: new Net.SubscribeStart(70) }, { group: 70n }, {}],
    [5, 5, "SUBSCRIBE_END", reply, { end: new Net.SubscribeEnd(71) }, { group: 71n }, {}],
    [3, 5, "SUBSCRIBE_DROP", reply, { drop: new Net.SubscribeDrop({ start: 1, end: 2, error: 3 }) }, range(1n, 2n), { code: 3n }],
    [3, 5, "FETCH", itself, new Net.Fetch("live/room", "video", 3, 70), { groupSequence: 70n }, named],
    [3, 5, typeOf("subscribe-namespace"), itself, new Net.AnnounceRequest("live", 8n), {}, { namespace: [text("live")] }],
    [5, 5, "ANNOUNCE_OK", itself, new Net.AnnounceOk(8n, 2), { hopId: 8n, activeCount: 2n }, {}],
    [3, 5, typeOf("namespace"), announcement, { status: "active", suffix: "room", hops: [8n] }, {}, { role: "namespace", namespace: [text("room")] }],
    [3, 5, typeOf("namespace"), announcement, { status: "ended", suffix: "room" }, {}, { role: "namespace-done" }],
    [5, 5, "TRACK", itself, new Net.Track("live/room", "video"), {}, named],
    [5, 5, "TRACK_INFO", itself, new Net.TrackInfo({ priority: 3, latencyMax: 9, timescale: 90000 }), { publisherMaxLatency: 9n, timescale: 90000n }, { defaultPriority: 252 }],
    [3, 5, "PROBE", itself, new Net.Probe({ bitrate: 1e6, rtt: 20 }), { bitrate: 1000000n }, {}],
    [4, 5, "GOAWAY", itself, new Net.Goaway("https://b.example"), {}, { uri: text("https://b.example") }],
    [5, 5, "SETUP", itself, new Net.Setup({ probe: 1, path: "/a", role: 2, origin: 8n }), {}, { path: text("/a") }],
  ].flatMap(([first, last, ...row]) => (first <= number && number <= last ? [row] : []));

  test.each(rows)("we read their %s, and write the same bytes", async (type, write, theirs, fields, facts) => {
    const bytes = await written(write, theirs);
    const message = decoded(codec.decodeMessage(bytes, type));
    expect(message).toMatchObject(fields);
    expect(codec.describe(message)).toMatchObject(facts);
    expect(codec.encodeMessage(message)).toEqual(bytes);
  });

  test("we write a group's header as they do", async () => {
    const { header } = codec.createStreamWriter({ streamKind: "subgroup", trackAlias: 300n, groupId: 70n });
    expect(header).toEqual(join([Uint8Array.of(0), await written(itself, new Net.Group(300n, 70))]));
  });
});

test("we read a datagram of @moq/net", () => {
  expect(decoded(liteOf(5).decodeDatagram(new Net.Datagram(300n, 70, 9000, text("ab")).encode()))).toMatchObject({
    object: { trackAlias: 300n, groupId: 70n, timestamp: 9000n },
    payload: text("ab"),
  });
});
