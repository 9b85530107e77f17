import { loadInstalledDrafts } from "@moqtap/capability";
import { codecFor } from "@moqtap/capability/internal";
import { connectedPair, VirtualClock } from "@moqtap/engine/memory";
import { describe, expect, test } from "vitest";
import { Publisher, Subscriber } from "../src/index.js";

await loadInstalledDrafts({ from: import.meta.url });
const label = ({ groupId, objectId, payload }) => `${groupId}.${objectId} ${Buffer.from(payload)}`;
const OBJECTS = [0, 2].flatMap((groupId) =>
  [0, 1].map((objectId) => ({ groupId, objectId, timestamp: 10 * objectId + 5, payload: "p" })),
);

describe.each(["lite-03", "lite-04", "lite-05", "lite-06"])("%s", (draft) => {
  const codec = codecFor(draft);
  const { hasDatagrams } = codec.traits;

  function start(role = "server") {
    const clock = new VirtualClock();
    const other = role === "server" ? "client" : "server";
    const pair = connectedPair({ clock, latencyMs: 5, protocol: `moq-${draft}` });
    const publisher = new Publisher(pair[role], { clock, role });
    const subscriber = new Subscriber(pair[other], { clock, role: other });
    return {
      publisher,
      subscriber,
      track: publisher.track("live/cam", "video"),
      settle: () => clock.runUntilIdle(),
      pair,
      clock,
    };
  }

  test.each(["server", "client"])("a %s delivers groups with their timestamps, and ends the track", async (role) => {
    const { publisher, subscriber, track, settle } = start(role);
    const subscription = subscriber.subscribe("live/cam", "video");
    await settle();
    const feed = await track.subscribed();
    for (const object of OBJECTS) await feed.send(object);
    feed.done();
    await settle();
    await Promise.all([publisher.ready, subscriber.ready, subscription.accepted, subscription.done]);
    expect(subscription.objects.map(label).sort()).toEqual(["0.0 p", "0.1 p", "2.0 p", "2.1 p"]);
    expect(subscription.objects[0].timestamp).toBe(hasDatagrams ? 5n : undefined);
    const said = subscriber.eventsOf("control").map(({ message }) => `${message.type} ${message.group ?? ""}`.trim());
    expect(said.sort()).toEqual(
      hasDatagrams ? ["SETUP", "SUBSCRIBE_END 3", "SUBSCRIBE_OK 0", "TRACK_INFO"] : ["SUBSCRIBE_OK"],
    );
    expect([...publisher.eventsOf("parseError"), ...subscriber.eventsOf("parseError")]).toEqual([]);
  });

  test("a reset refuses a request, and another cancels one", async () => {
    const { publisher, subscriber, track, settle } = start();
    const [missing, left] = ["audio", "video"].map((name) => subscriber.subscribe("live/cam", name));
    await settle();
    await expect(missing.accepted).rejects.toThrow("code 51");
    left.unsubscribe();
    await settle();
    expect([(await track.subscribed()).active, publisher.eventsOf("unsubscribed").length]).toEqual([false, 1]);
  });

  test("fetches are for one group each, and are answered on their own streams", async () => {
    const { subscriber, track, settle } = start();
    track.store(OBJECTS);
    const fetch = (first, last) =>
      subscriber.fetch("live/cam", "video", { start: { group: first }, end: { group: last } });
    const fetches = [fetch(0, 0), fetch(2, 2)];
    expect(() => fetch(0, 2)).toThrow(/several groups/);
    await settle();
    expect(await Promise.all(fetches.map(({ accepted, done }) => accepted.then(() => done)))).toEqual(["fin", "fin"]);
    expect(fetches.map(({ objects }) => objects.map(label).join())).toEqual(["0.0 p,0.1 p", "2.0 p,2.1 p"]);
  });

  test("a publisher tells its namespaces to one who asks, under that prefix", async () => {
    const clock = new VirtualClock();
    const pair = connectedPair({ clock, protocol: `moq-${draft}` });
    const publisher = new Publisher(pair.server, { clock, role: "server" });
    pair.client.listen({ uniStream() {}, bidiStream() {}, datagram() {}, streamsBlocked() {}, closed() {} });
    await Promise.all(["live/a", "other/b"].map((name) => publisher.publishNamespace(name)));
    const framer = codec.bidiStreamKind(Uint8Array.of(1), true).createFramer("acceptor");
    const { send, receive } = pair.client.openBidi();
    send.listen({ drain() {}, stopped() {}, finished() {} });
    receive.listen({ data: (bytes) => framer.push(bytes), end() {}, reset() {} });
    receive.resume();
    send.write(
      Uint8Array.of(
        1,
        ...codec.encodeMessage(codec.compose({ role: "subscribe-namespace", namespace: [Buffer.from("live")] })),
      ),
    );
    await clock.runUntilIdle();
    await publisher.publishNamespace("live/c");
    await clock.runUntilIdle();
    const told = [];
    for (let frame = framer.next(); frame; frame = framer.next()) {
      told.push(frame.message.activeCount ?? `${Buffer.from(codec.describe(frame.message).namespace[0])}`);
    }
    expect(told).toEqual(hasDatagrams ? [1n, "a", "c"] : ["a", "c"]);
  });

  test.runIf(codec.messages.has("GOAWAY"))("GOAWAY has a stream of its own", async () => {
    const { publisher, subscriber, settle } = start();
    publisher.goaway("https://b.example");
    await settle();
    expect(subscriber.eventsOf("control").filter(({ facts }) => facts.role === "goaway")).toHaveLength(1);
  });
});
