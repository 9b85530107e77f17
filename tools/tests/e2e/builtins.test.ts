// The built-in scenarios on real sockets, judged by what the receiving peer got. builtin-verdicts.test.ts has the verdicts.

import { Publisher, protocolsFor, Subscriber } from "@moqtap/peers";
import { describe, expect, test } from "vitest";
import {
  builtin,
  decided,
  expectPass,
  hasRole,
  play,
  playUntilDecided,
  QUICK,
  quietMoment,
} from "../support/builtins.js";
import { describeRoutes, ROUTES, record, setupOf, subscribe } from "../support/rig.js";

const DRAFT_OF_ROUTE = new Map([
  [ROUTES.h2, [18]],
  [ROUTES.h3, [14]],
  [ROUTES.raw, [11, 20]],
]);

describeRoutes([...DRAFT_OF_ROUTE.keys()], (route) => {
  describe.each(DRAFT_OF_ROUTE.get(route))("on draft %i", (draft) => {
    const protocols = protocolsFor(draft, route.client);

    async function watching(name, vars = {}) {
      const r = await builtin(route, name, vars);
      const peers = await r.meet({ draft });
      return { ...r, ...peers, ...(await subscribe(peers)) };
    }

    /** The other way round: the client publishes. */
    async function publishing(r, session = 0) {
      const publisher = new Publisher(await r.dial({ protocols }), { role: "client", draft });
      const subscriber = new Subscriber(await r.relay.sessions.at(session), { role: "server", draft });
      return { publisher, subscriber };
    }

    test("streams are reset before their first byte, and the proxy goes on", async () => {
      const { proxy, feed, subscriber } = await watching("reset-before-first-byte", { ...QUICK, start: "0ms" });
      await play(proxy, feed, [0]);
      const hasBidi = draft >= 16;
      if (hasBidi)
        await subscriber.waitFor("streamEnd", ({ streamKind, ending }) => streamKind === "request" && ending === 0n);
      await subscriber.waitFor("streamEnd", ({ streamKind, ending }) => streamKind !== "request" && ending === 0n);
      const resets = subscriber.eventsOf("streamEnd").filter(({ ending }) => ending === 0n);
      expect(resets.map(({ size }) => size)).toEqual(hasBidi ? [0, 0] : [0]);
      await play(proxy, feed, [1]);
      await subscriber.waitFor("object", ({ groupId }) => groupId === 1n);
      await expectPass(proxy, feed);
    });

    test("one stream finishes with no bytes, and one inside its header", async () => {
      const { proxy, feed, subscriber } = await watching("fin-before-header", { ...QUICK, start: "0ms" });
      await play(proxy, feed, [10, 11, 12]);
      for (const bytes of [0, 2]) {
        const end = await subscriber.waitFor("streamEnd", ({ size }) => size === bytes);
        expect(end).toMatchObject({ ending: "fin", header: undefined });
      }
      await expectPass(proxy);
    });

    test("an object arrives before SUBSCRIBE_OK", async () => {
      const r = await builtin(route, "objects-before-subscribe-ok", { ...QUICK, track: "catalog" });
      const { publisher, subscriber } = await r.meet({ draft });
      const track = publisher.track("live", "catalog");
      const subscription = subscriber.subscribe("live", "catalog");
      const feed = await track.subscribed();
      await r.proxy.waitFor({ role: "subscribe-ok" });
      await play(r.proxy, feed, [0]);
      await subscription.accepted;
      const order = subscriber.events.filter((event) => event.type === "object" || hasRole("subscribe-ok")(event));
      expect(order.map(({ type }) => type)).toEqual(["object", "control"]);
      await expectPass(r.proxy, feed);
    });

    test("PUBLISH_DONE arrives before the last streams, and its count stays true", async () => {
      const { proxy, feed, subscriber, subscription } = await watching("publish-done-before-streams");
      await play(proxy, feed, [0, 1, 2]);
      await subscriber.waitFor("object");
      feed.done();
      expect((await subscription.done).streamCount).toBe(3n);
      const order = subscriber.events.filter((event) => event.type === "header" || hasRole("publish-done")(event));
      expect(order.map(({ type }) => type)).toEqual(["header", "control", "header", "header"]);
      await expectPass(proxy);
    });

    test("a group arrives after the next one, and on a later stream", async () => {
      const { proxy, feed, subscriber } = await watching("newer-group-first", { ...QUICK, older: 0, newer: 1 });
      await play(proxy, feed, [700, 701, 702]);
      await subscriber.waitFor("object", () => subscriber.objects.length === 3);
      expect(subscriber.objects.map(({ groupId }) => groupId)).toEqual([700n, 702n, 701n]);
      expect(subscriber.objects[2].streamId).toBeGreaterThan(subscriber.objects[1].streamId);
      await expectPass(proxy, feed);
    });

    test("the relay gets a unidirectional stream before SETUP", async () => {
      const r = await builtin(route, "stream-before-setup", QUICK);
      new Subscriber(await r.dial({ protocols }), { role: "client", draft });
      const arrivals = record(await r.relay.sessions.at(0));
      const setup = setupOf(draft);
      const late = await arrivals.first("data", ({ bytes }) => bytes[0] === setup[0]);
      const early = await arrivals.first("end");
      expect([early.direction, early.bytes.toString("hex")]).toEqual(["uni", "0500"]);
      expect(arrivals.items.indexOf(early)).toBeLessThan(arrivals.items.indexOf(late));
      await expectPass(r.proxy);
    });

    test("the reply is lost to a reset; on an earlier draft the run is inconclusive", async () => {
      const r = await builtin(route, "reply-lost-to-reset", { ...QUICK, code: 5 });
      const { subscriber } = await r.meet({ draft });
      await expect(subscriber.subscribe("live", "nothing").accepted).rejects.toThrow();
      const replies = subscriber.eventsOf("control").filter(hasRole("request-error"));
      if (draft < 17) {
        expect([replies.length, r.proxy.verdict().outcome]).toEqual([1, "inconclusive"]);
        return;
      }
      expect(await subscriber.waitFor("streamEnd")).toMatchObject({ streamKind: "request", ending: 5n, size: 0 });
      expect(replies).toEqual([]);
      await expectPass(r.proxy);
    });

    test("a publisher runs out of stream credit, and goes on when it returns", async () => {
      const r = await builtin(route, "stream-credit-runs-out", { credit: 10, spent: 8, stall: "3s", pause: "1s" });
      const peers = await publishing(r);
      const { feed } = await subscribe(peers);
      const sentAt = performance.now();
      for (let groupId = 0; groupId < 30; groupId++) void feed.send({ groupId, objectId: 0, payload: "x" });
      const { subscriber } = peers;
      await subscriber.waitFor("object", () => subscriber.objects.length === 30);
      // A timer is never early, so this holds on a machine of any speed.
      expect(subscriber.objects[10].time - sentAt).toBeGreaterThanOrEqual(3000);
      await expectPass(r.proxy, feed);
    });

    test("streams stop after a count, while control stays alive", async () => {
      const r = await watching("stall-after-streams", { streams: 20 });
      for (let groupId = 0; groupId < 300; groupId++) void r.feed.send({ groupId, objectId: 0, payload: "x" });
      await r.subscriber.waitFor("object", () => r.subscriber.objects.length === 20);
      await subscribe(r, "audio");
      await quietMoment();
      expect(r.subscriber.eventsOf("header")).toHaveLength(20);
      expect(r.events.of("StreamOpened").length).toBeLessThan(200);
      await r.meet({ draft, session: 1 });
      await expectPass(r.proxy);
    });

    test.each([
      [false, "pass"],
      [true, "fail"],
    ])("the publisher gets STOP_SENDING; reopening=%s is a %s", async (reopens, outcome) => {
      const { proxy, feed, publisher } = await watching("stopped-subgroup", {
        code: 77,
        group: 0,
        settle: reopens ? "20s" : "100ms",
      });
      await play(proxy, feed, [0]);
      for (const objectId of [0, 1]) await feed.send({ groupId: 1, objectId, payload: "x" });
      expect(await publisher.waitFor("stopped")).toMatchObject({ code: 77n, groupId: 1n });
      if (reopens) await feed.openSubgroup({ groupId: 1 }).write({ objectId: 2, payload: "x" });
      expect((await playUntilDecided(proxy, feed)).outcome).toBe(outcome);
    });

    test("a 500 kB object arrives whole, and no sooner than its slices allow", async () => {
      const { proxy, feed, subscriber } = await watching("large-objects-in-slices", {
        ...QUICK,
        slice: "50kB",
        gap: "20ms",
      });
      const payload = Buffer.alloc(500_000, "0123456");
      await play(proxy, feed, [0]);
      const sentAt = performance.now();
      await play(proxy, feed, [1], payload);
      const object = await subscriber.waitFor("object", ({ groupId }) => groupId === 1n);
      expect(payload.equals(object.payload)).toBe(true);
      expect(object.time - sentAt).toBeGreaterThanOrEqual(9 * 20);
      await expectPass(proxy, feed);
    });

    test("two subscribers share one rate", async () => {
      const r = await watching("shared-congested-link", { ...QUICK, rate: "1.6Mbit", start: "0ms" });
      const other = await r.meet({ draft, session: 1 });
      const feeds = [r.feed, (await subscribe(other)).feed];
      const sentAt = performance.now();
      for (const feed of feeds) void feed.send({ groupId: 0, objectId: 0, payload: new Uint8Array(52_000) });
      const objects = await Promise.all([r, other].map(({ subscriber }) => subscriber.waitFor("object")));
      // Less the burst, both need 500 ms of the link. One alone would need 240.
      expect(Math.max(...objects.map(({ time }) => time)) - sentAt).toBeGreaterThanOrEqual(500);
      await Promise.all(feeds.map((feed) => expectPass(r.proxy, feed)));
    });

    test("the second session dies between the two SETUP messages, and so does its redial", async () => {
      const r = await builtin(route, "dies-during-setup", { session: 2 });
      await (await r.meet({ draft })).subscriber.ready;
      const { subscriber, publisher } = await r.meet({ draft, session: 1 });
      expect((await subscriber.closed).code).toBe(1n);
      expect(subscriber.eventsOf("control")).toEqual([]);
      await publisher.closed;
      expect((await (await r.meet({ draft, session: 2 })).subscriber.closed).code).toBe(1n);
      await (await r.meet({ draft, session: 3 })).subscriber.ready;
      await expectPass(r.proxy);
    });

    test.each([
      [true, "pass"],
      [false, "fail"],
    ])("the viewer leaves; a relay that unsubscribes=%s is a %s", async (unsubscribes, outcome) => {
      const r = await builtin(route, "last-viewer-leaves", { watch: "10ms", within: unsubscribes ? "20s" : "200ms" });
      const source = await publishing(r);
      await source.publisher.publishNamespace("live");
      const { subscription: upstream } = await subscribe(source);
      const viewer = await r.meet({ draft, session: 1 });
      await play(r.proxy, (await subscribe(viewer)).feed, [0]);

      expect(await viewer.publisher.closed).toMatchObject({ by: "peer", code: 0n });
      if (unsubscribes) {
        upstream.unsubscribe();
        await source.publisher.waitFor("unsubscribed");
      }
      expect((await decided(r.proxy)).outcome).toBe(outcome);
    });
  });
});
