import { loadInstalledDrafts } from "@moqtap/capability";
import { codecFor } from "@moqtap/capability/internal";
import { connectedPair, VirtualClock } from "@moqtap/engine/memory";
import { describe, expect, test } from "vitest";
import { Publisher, protocolsFor, Subscriber } from "../src/index.js";

const drafts = (await loadInstalledDrafts({ from: import.meta.url })).filter(Number.isInteger);
const text = (bytes) => new TextDecoder().decode(bytes);
const label = (object) => `${object.groupId}.${object.objectId} ${text(object.payload)}`;
const OBJECTS = [0, 1, 3].flatMap((groupId) =>
  [0, 2].map((objectId) => ({ groupId, objectId, payload: `p${groupId}${objectId}` })),
);
const LABELS = OBJECTS.map(({ groupId, objectId, payload }) => `${groupId}.${objectId} ${payload}`);

function start(draft, publisherRole = "server", subscriberLeg = {}) {
  const clock = new VirtualClock();
  const role = publisherRole === "server" ? "client" : "server";
  const pair = connectedPair({ clock, latencyMs: 5, [role]: subscriberLeg });
  const publisher = new Publisher(pair[publisherRole], { draft, clock, role: publisherRole });
  const subscriber = new Subscriber(pair[role], { draft, clock, role });
  const track = publisher.track("live/cam", "video");
  const settle = () => clock.runUntilIdle();
  const subscribe = async () => {
    const subscription = subscriber.subscribe(["live", "cam"], "video");
    await settle();
    return { subscription, feed: await track.subscribed() };
  };
  return { clock, publisher, subscriber, track, settle, subscribe, wire: pair[publisherRole], cut: pair.cut };
}

function openRaw(connection, bytes) {
  const stream = connection.openUni();
  stream.listen({ drain() {}, stopped() {}, finished() {} });
  stream.write(bytes);
  return stream;
}

test("there are drafts to test", () => {
  expect(drafts).toEqual(expect.arrayContaining([14, 16, 18, 21, 22, 23]));
});

describe.each(drafts)("draft %i", (draft) => {
  const codec = codecFor(draft);

  describe.each(["server", "client"])("with the publisher as %s", (role) => {
    test.each([
      ["stream-per-group", 3],
      ["stream-per-object", 6],
      ["datagram", 0],
    ])("%s delivers every object, and PUBLISH_DONE counts %i streams", async (delivery, streams) => {
      const { clock, publisher, subscriber, subscribe, settle } = start(draft, role);
      const announced = publisher.publishNamespace("live/cam");
      const { subscription, feed } = await subscribe();
      await Promise.all([announced, subscription.accepted, publisher.ready]);
      const sentAt = clock.now();
      for (const object of OBJECTS) expect(await feed.send(object, delivery)).toBe(true);
      feed.done();
      await settle();

      const done = await subscription.done;
      expect(done.streamCount).toBe(draft === 7 ? undefined : BigInt(streams));
      expect(subscription.objects.map(label).sort()).toEqual(LABELS);
      expect(new Set(subscription.objects.map((object) => object.time))).toEqual(new Set([sentAt + 5]));
      const ends = subscriber.eventsOf("streamEnd").filter((end) => end.streamKind === "subgroup");
      expect(ends.map((end) => end.ending)).toEqual(Array(streams).fill("fin"));
      expect(ends.map((end) => end.header.startsAtFirstObject)).toEqual(Array(streams).fill(draft >= 18));
      expect([...subscriber.eventsOf("parseError"), ...publisher.eventsOf("parseError")]).toEqual([]);
      expect(await feed.send(OBJECTS[0])).toBe(false);
    });

    test("FETCH gives its range in either group order", async () => {
      const { subscriber, track, settle } = start(draft, role);
      track.store(OBJECTS.toReversed());
      const fetch = (options) => subscriber.fetch("live/cam", "video", options);
      const up = fetch({ start: { group: 0, object: 1 }, end: { group: 3, object: 0 } });
      const down = fetch({ start: { group: 0 }, end: { group: 3 }, groupOrder: "descending" });
      await settle();
      expect([await up.done, await down.done, (await up.accepted).role]).toEqual(["fin", "fin", "fetch-ok"]);
      expect(up.objects.map(label)).toEqual(LABELS.slice(1, 5));
      expect(down.objects.map(label)).toEqual([4, 5, 2, 3, 0, 1].map((index) => LABELS[index]));
    });

    test("GOAWAY and the close arrive", async () => {
      const { publisher, subscriber, subscribe, settle } = start(draft, role);
      const { subscription, feed } = await subscribe();
      const uri = role === "server" ? "https://relay.test/" : "";
      publisher.goaway(uri);
      publisher.close(16, "bye");
      await settle();
      const { facts } = await subscriber.waitFor("control", (event) => event.facts.role === "goaway");
      expect(text(facts.uri)).toBe(uri);
      expect(await subscriber.closed).toMatchObject({ by: "peer", code: 16n });
      await expect(subscription.done).rejects.toThrow("code 16: bye");
      await expect(subscriber.waitFor("object")).rejects.toThrow("code 16");
      expect(feed.active).toBe(false);
    });
  });

  test("an unknown track is refused", async () => {
    const { subscriber, settle } = start(draft);
    const subscription = subscriber.subscribe("live", "cam/video");
    const fetch = subscriber.fetch("live/cam", "video", { start: { group: 0 }, end: { group: 1 } });
    await settle();
    await expect(subscription.accepted).rejects.toThrow("no such track");
    await expect(fetch.done).rejects.toThrow("no such track");
  });

  test("unsubscribing ends that feed alone, and resets its stream", async () => {
    const { publisher, subscriber, subscribe, settle } = start(draft);
    const [first, second] = [await subscribe(), await subscribe()];
    await first.feed.send(OBJECTS[0]);
    first.subscription.unsubscribe();
    await settle();
    expect(publisher.eventsOf("unsubscribed")).toMatchObject([{ requestId: first.subscription.requestId }]);
    expect([first.feed.active, second.feed.active, second.subscription.objects]).toEqual([false, true, []]);
    const end = await subscriber.waitFor("streamEnd", (event) => event.streamKind === "subgroup");
    expect(end.ending).toBe(codec.codes.reset.size > 0 ? 1n : 0n);
  });

  test("a paused subscriber holds the publisher back, and a large object arrives whole", async () => {
    const { subscriber, subscribe, settle } = start(draft, "server", { streamWindow: 1000 });
    const { subscription, feed } = await subscribe();
    subscriber.pause();
    let sent = false;
    const payload = Uint8Array.from({ length: 5000 }, (_, index) => index % 251);
    void feed.send({ groupId: 0, objectId: 0, payload }).then((result) => {
      sent = result;
    });
    await settle();
    expect([sent, subscription.objects]).toEqual([false, []]);
    subscriber.resume();
    await settle();
    expect([sent, subscription.objects[0].payload]).toEqual([true, payload]);
  });

  test("a stop is reported with its code, and the subgroup is not opened again", async () => {
    const { publisher, subscriber, subscribe, settle } = start(draft);
    const { subscription, feed } = await subscribe();
    await feed.send(OBJECTS[0]);
    await settle();
    subscriber.stop(subscription.objects[0].streamId, 9);
    await settle();
    expect(publisher.eventsOf("stopped")).toMatchObject([{ streamKind: "subgroup", groupId: 0n, code: 9n }]);
    expect([await feed.send(OBJECTS[1]), await feed.send(OBJECTS[2])]).toEqual([false, true]);
    feed.done();
    await settle();
    await subscription.done;
    expect(subscription.objects.map(label)).toEqual([LABELS[0], LABELS[2]]);
  });

  test("an object that outruns SUBSCRIBE_OK is kept", async () => {
    const { subscriber, subscribe, settle, wire } = start(draft);
    await settle();
    wire.sendDatagram(
      codec.encodeDatagram({ trackAlias: 1n, groupId: 4n, objectId: 5n, priority: 0, payload: Uint8Array.of(65) }),
    );
    const { subscription } = await subscribe();
    const order = subscriber.events.map((event) => event.facts?.role ?? event.type);
    expect(order.slice(-2)).toEqual(["object", "subscribe-ok"]);
    expect(subscription.objects.map(label)).toEqual(["4.5 A"]);
  });

  test("bad bytes and resets are reported, and the session goes on", async () => {
    const { subscriber, subscribe, settle, wire } = start(draft);
    const { subscription, feed } = await subscribe();
    const writer = codec.createStreamWriter({
      streamKind: "subgroup",
      trackAlias: 9n,
      groupId: 0n,
      subgroupId: 0n,
      priority: 0,
    });
    const cut = [...writer.header, ...writer.encode({ objectId: 0n, payload: new Uint8Array(9) })].slice(0, -1);
    openRaw(wire, Uint8Array.from(cut)).finish();
    openRaw(wire, Uint8Array.of(0x2e, 1, 2)).finish();
    openRaw(wire, new Uint8Array()).reset(7n);
    wire.sendDatagram(new Uint8Array());
    await feed.send(OBJECTS[0]);
    await settle();
    const errors = subscriber.eventsOf("parseError").map(({ error }) => error.kind);
    expect(errors.sort()).toEqual(["incomplete", "incomplete", "invalid"]);
    expect(
      subscriber
        .eventsOf("streamEnd")
        .map((end) => `${end.ending} ${end.size}`)
        .sort(),
    ).toEqual(["7 0", `fin ${cut.length}`, "fin 3"].sort());
    expect([subscription.objects.map(label), subscriber.objects.length]).toEqual([[LABELS[0]], 1]);
  });
});

test("`done` waits for a stream that PUBLISH_DONE has overtaken", async () => {
  const { subscriber, subscribe, settle } = start(16);
  const { subscription, feed } = await subscribe();
  subscriber.pause();
  await feed.send(OBJECTS[0]);
  feed.done();
  const seenWhenDone = subscription.done.then(() => subscription.objects.length);
  await settle();
  await subscriber.waitFor("control", ({ facts }) => facts.role === "publish-done");
  subscriber.resume();
  await settle();
  expect(await seenWhenDone).toBe(1);
});

test("a stream per object waits for stream credit, and `keep: false` keeps nothing", async () => {
  const clock = new VirtualClock();
  const { client, server } = connectedPair({ clock, protocol: "moqt-18", client: { maxUniStreams: 3 } });
  let count = 0;
  const onEvent = (event) => (count += event.type === "object" ? 1 : 0);
  const subscriber = new Subscriber(client, { role: "client", keep: false, onEvent });
  const subscription = subscriber.subscribe("a", "b");
  const track = new Publisher(server, { role: "server" }).track("a", "b");
  void track.subscribed().then(async (feed) => {
    for (let objectId = 0; objectId < 500; objectId++) await feed.send({ groupId: 0, objectId }, "stream-per-object");
    feed.done();
  });
  await clock.runUntilIdle();
  expect([subscriber.draft, (await subscription.done).streamCount, count]).toEqual([18, 500n, 500]);
  expect([subscriber.events, subscription.objects]).toEqual([[], []]);
});

test("on draft 23, a fetch's answer names the largest object only if the range holds it", async () => {
  const { subscriber, track, settle } = start(23);
  track.store(OBJECTS);
  for (const group of [1, 9]) subscriber.fetch("live/cam", "video", { start: { group: 0 }, end: { group } });
  await settle();
  const answers = subscriber.eventsOf("control").filter(({ facts }) => facts.role === "fetch-ok");
  expect(answers.map(({ message }) => [message.type, ...message.parameters])).toEqual([
    ["REQUEST_OK"],
    ["REQUEST_OK", { type: "LARGEST_OBJECT", value: { group: 3n, object: 2n } }],
  ]);
});

test("extensions, status and a refused datagram", async () => {
  const { publisher, subscribe, settle } = start(14);
  const { subscription, feed } = await subscribe();
  const extensions = [{ type: 2n, value: 7n }];
  const stream = feed.openSubgroup({ groupId: 1, subgroupId: 4, priority: 3, hasExtensions: true });
  await stream.write({ objectId: 0, payload: "a", extensions });
  await stream.write({ objectId: 1, status: 3n });
  expect(await feed.send({ groupId: 2, objectId: 0, payload: new Uint8Array(2000) }, "datagram")).toBe(false);
  await settle();
  expect(subscription.objects).toMatchObject([{ subgroupId: 4n, priority: 3, extensions }, { status: 3n }]);
  expect(publisher.eventsOf("datagramNotSent")).toMatchObject([{ groupId: 2n, why: "too-large" }]);
});

test("a lost connection fails what was waiting, with the cause", async () => {
  const { publisher, track, settle, cut } = start(16);
  const subscribed = expect(track.subscribed()).rejects.toThrow("was lost: cable");
  cut("cable");
  await settle();
  await subscribed;
  await expect(publisher.ready).rejects.toThrow("was lost: cable");
});

test("a SETUP for another draft closes the session, with the cause", async () => {
  const clock = new VirtualClock();
  const { client, server } = connectedPair({ clock });
  const publisher = new Publisher(server, { role: "server", draft: 14 });
  const subscriber = new Subscriber(client, { role: "client", draft: 13, path: "/a?b" });
  await clock.runUntilIdle();
  await expect(subscriber.ready).rejects.toThrow("speaks draft 14, but SETUP names 0xff00000d");
  expect(text(publisher.eventsOf("control")[0].facts.path)).toBe("/a?b");
});

test("the offer follows the draft, and a missing draft is named", () => {
  const offers = [14, 16].flatMap((draft) => [protocolsFor(draft, "quic"), protocolsFor(draft, "webtransport")]);
  expect(offers).toEqual([["moq-00"], [], ["moqt-16"], ["moqt-16"]]);
  expect(() => protocolsFor(6, "quic")).toThrow('import "@moqtap/draft-06"');
});
