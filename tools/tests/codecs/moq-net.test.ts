// Against @moq/net, an independent implementation of drafts 14 to 20. Its message classes are not among its
// exports, so they are imported by path.

import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { codecOf, decoded, join, text } from "./support/drafts.js";
import { readControl, readStream } from "./support/framing.js";

const entry = pathToFileURL(createRequire(import.meta.url).resolve("@moq/net"));
const load = (path: string) => import(/* @vite-ignore */ new URL(path, entry).href);
const { Reader, Writer } = await load("stream.js");
const modules = [
  "setup",
  "subscribe",
  "publish",
  "publish_namespace",
  "subscribe_namespace",
  "request",
  "goaway",
  "object",
];
const Net = Object.assign({}, ...(await Promise.all(modules.map((name) => load(`ietf/${name}.js`)))));

const namespace = [text("live"), text("room")];
const trackName = text("video");

describe.each([14, 15, 16, 17, 18, 19, 20])("draft %i and @moq/net", (draft) => {
  const codec = codecOf(draft);
  const version = 0xff000000 + draft;
  const requestId = draft < 17 ? 4n : undefined;

  async function written(write): Promise<Uint8Array> {
    const chunks: Uint8Array[] = [];
    await write(new Writer(new WritableStream({ write: (chunk) => void chunks.push(chunk.slice()) }), version));
    return join(chunks);
  }

  const theirs = (message) =>
    written(async (writer) => {
      await writer.u53(message.constructor.id);
      await message.encode(writer, version);
    });
  const factsOf = async (message) => codec.describe(decoded(codec.decodeMessage(await theirs(message))));

  async function readByThem(type, intent) {
    const reader = new Reader(undefined, codec.encodeMessage(codec.compose(intent)), version);
    expect(await reader.u53()).toBe(type.id);
    return type.decode(reader, version);
  }

  test("they read what we compose", async () => {
    const setup = await readByThem(draft < 17 ? Net.ClientSetup : Net.Setup, {
      role: "setup",
      from: "client",
      path: text("/a"),
    });
    expect(setup.parameters.getBytes(1n)).toEqual(text("/a"));
    const track = { requestId: 4n, namespace, trackName, trackAlias: 300n };
    expect(await readByThem(Net.Subscribe, { role: "subscribe", ...track })).toMatchObject({
      requestId: 4n,
      trackNamespace: "live/room",
      trackName: "video",
      subscriberPriority: 128,
    });
    expect(await readByThem(Net.SubscribeOk, { role: "subscribe-ok", ...track })).toMatchObject({ trackAlias: 300n });
    expect(await readByThem(Net.PublishDone, { role: "publish-done", requestId: 4n, streamCount: 70n })).toMatchObject({
      statusCode: 2,
    });
    expect(await readByThem(Net.PublishNamespace, { role: "publish-namespace", ...track })).toMatchObject({
      trackNamespace: "live/room",
    });
    const listing = draft < 18 ? Net.SubscribeNamespaceLegacy : Net.SubscribeNamespace;
    expect(await readByThem(listing, { role: "subscribe-namespace", ...track })).toMatchObject({
      namespace: "live/room",
    });
    const refusal = { role: "request-error", answers: "subscribe", requestId: 4n, reason: text("no") };
    expect(await readByThem(draft < 15 ? Net.SubscribeError : Net.RequestError, refusal)).toMatchObject({
      reasonPhrase: "no",
    });
    const goaway = readByThem(Net.GoAway, { role: "goaway", uri: text("u") });
    // They do not know of the Request ID that draft 18 puts in a GOAWAY on the control stream.
    if (draft === 18) await expect(goaway).rejects.toThrow(/too few bytes/);
    else expect(await goaway).toMatchObject({ newSessionUri: "u" });
  });

  test("we read their subscription", async () => {
    const track = { requestId: 4n, trackNamespace: "live/room", trackName: "video" };
    const fill = { filter: Net.joinFilter(version) };
    const subscribe = new Net.Subscribe({ ...track, subscriberPriority: 200, filter: { kind: "nextObject" }, fill });
    expect(await factsOf(subscribe)).toMatchObject({
      role: "subscribe",
      namespace,
      trackName,
      groupOrder: "descending",
    });
    const accepted = new Net.SubscribeOk({
      requestId,
      trackAlias: 300n,
      properties: { timescale: 1000, groupOrder: 1 },
    });
    expect(await factsOf(accepted)).toMatchObject({ trackAlias: 300n, trackGroupOrder: "ascending" });
    const publish = new Net.Publish({ ...track, trackAlias: 300n, groupOrder: 1, contentExists: false, forward: true });
    expect(await factsOf(publish)).toMatchObject({ role: "publish", trackName, trackAlias: 300n });
    expect(await factsOf(new Net.PublishDone({ requestId, statusCode: 2, reasonPhrase: "end" }))).toMatchObject({
      code: 2n,
      reason: text("end"),
    });
  });

  test("we read their namespaces, with the cluster extension where they have it", async () => {
    const cluster = draft >= 17 ? { hops: [77n], cost: 3n } : undefined;
    expect(
      await factsOf(new Net.PublishNamespace({ requestId: 4n, trackNamespace: "live/room", cluster })),
    ).toMatchObject({ namespace });
    if (draft < 16) return;
    expect(await factsOf(new Net.SubscribeNamespaceEntry({ suffix: "live/room", cluster }))).toMatchObject({
      namespace,
    });
  });

  test("a subgroup stream is the same bytes from both", async () => {
    const flags = { hasPriority: true, hasSubgroup: true, hasEnd: true };
    const payload = new Uint8Array(70).fill(1);
    const bytes = await written(async (writer) => {
      await new Net.Group({ trackAlias: 300n, groupId: 100, subGroupId: 2, publisherPriority: 9, flags }).encode(
        writer,
        version,
      );
      await new Net.Frame({ payload }).encode(writer, flags, undefined, version, 3);
      await new Net.Frame({ payload }).encode(writer, flags, undefined, version, 1);
    });
    const header = {
      streamKind: "subgroup",
      trackAlias: 300n,
      groupId: 100n,
      subgroupId: 2n,
      priority: 9,
      endOfGroup: true,
    };
    const objects = [3n, 5n].map((objectId) => ({ objectId, payload }));
    expect(readStream(codec, [bytes]).read).toMatchObject({ header, objects });
    const writer = codec.createStreamWriter(header);
    expect(join([writer.header, ...objects.map(writer.encode)])).toEqual(bytes);
  });

  if (draft === 20) {
    test.each([0n, 1n, 6n])(
      "their length before LARGEST_OBJECT is framed, with a violation (object %s)",
      async (objectId) => {
        const fields = {
          trackAlias: 3n,
          largest: { groupId: 5n, objectId },
          properties: { timescale: 1000, groupOrder: 2 },
        };
        const bytes = await theirs(new Net.SubscribeOk(fields));
        const { error } = codec.decodeMessage(bytes);
        const message = {
          trackAlias: 3n,
          parameters: [{ type: "LARGEST_OBJECT", value: { group: 5n, object: objectId } }],
        };
        expect(error).toBeDefined();
        expect(readControl(codec, [bytes]).frames).toMatchObject([{ kind: "message", message, violation: error }]);
      },
    );
  }
});
