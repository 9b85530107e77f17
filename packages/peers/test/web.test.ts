import { loadInstalledDrafts } from "@moqtap/capability";
import { connectedPair, VirtualClock } from "@moqtap/engine/memory";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { Publisher, protocolsFor, Subscriber } from "../src/index.js";
import { toWebTransport } from "../src/web.js";

// @moq/net needs these two, and Node 20 lacks them.
Promise.withResolvers ??= () => {
  const result = {};
  result.promise = new Promise((resolve, reject) => Object.assign(result, { resolve, reject }));
  return result;
};
Set.prototype.difference ??= function (other) {
  return new Set([...this].filter((item) => !other.has(item)));
};
const Moq = await import("@moq/net");
const drafts = (await loadInstalledDrafts({ from: import.meta.url })).filter((draft) => draft >= 14 && draft <= 20);
const text = (bytes) => new TextDecoder().decode(bytes);

let clock: VirtualClock;

/** Runs the clock until `promise` settles. @moq/net has real timers too, so an idle clock is not the end. */
async function run(promise) {
  let settled = false;
  const result = promise.finally(() => {
    settled = true;
  });
  result.catch(() => {});
  const giveUp = Date.now() + 20_000;
  while (!settled) {
    if (Date.now() > giveUp) throw new Error("It never settled");
    await clock.runUntilIdle();
  }
  return result;
}

beforeEach(() => {
  clock = new VirtualClock();
  // @moq/net logs each request, and logs an error for those that a close cuts short.
  for (const level of ["debug", "warn", "error"]) vi.spyOn(console, level).mockImplementation(() => {});
});

afterEach(() => vi.restoreAllMocks());

describe.each(drafts)("@moq/net on draft %i", (draft) => {
  describe.each(["client", "server"])("as the %s", (theirRole) => {
    const role = theirRole === "client" ? "server" : "client";

    async function meet(OurPeer) {
      const pair = connectedPair({ clock, kind: "webtransport", protocol: protocolsFor(draft, "webtransport")[0] });
      const ours = new OurPeer(pair[role], { role, draft, clock });
      const transport = toWebTransport(pair[theirRole]);
      const url = new URL("https://relay.test/");
      const theirs = await run(
        theirRole === "client" ? Moq.Connection.connect(url, { transport }) : Moq.Connection.accept(transport, url),
      );
      expect(theirs.version).toContain(`${draft}`);
      return { ours, theirs };
    }

    test("receives what our publisher sends", async () => {
      const { ours, theirs } = await meet(Publisher);
      const track = ours.track("live/cam", "video");
      await run(ours.publishNamespace("live/cam"));
      const subscription = theirs.consume(Moq.Path.from("live/cam")).subscribe("video");
      const feed = await run(track.subscribed());
      for (const groupId of [0, 1]) {
        for (const objectId of [0, 1]) await feed.send({ groupId, objectId, payload: `${groupId}.${objectId}` });
        const group = await run(subscription.recvGroup());
        const frames = [await run(group.readString()), await run(group.readString())];
        expect([group.sequence, frames]).toEqual([groupId, [`${groupId}.0`, `${groupId}.1`]]);
      }
      subscription.close();
      await run(ours.waitFor("unsubscribed"));
      theirs.close();
      expect((await run(ours.closed)).by).toBe("peer");
      expect(ours.eventsOf("parseError")).toEqual([]);
    });

    test("sends what our subscriber receives", async () => {
      const { ours, theirs } = await meet(Subscriber);
      const broadcast = new Moq.Broadcast.Producer();
      theirs.publish(Moq.Path.from("live/cam"), broadcast);
      const { facts } = await run(ours.waitFor("control", (event) => event.facts.role === "publish-namespace"));
      expect(facts.namespace.map(text)).toEqual(["live", "cam"]);

      const subscription = ours.subscribe("live/cam", "video");
      const track = (await run(broadcast.requested())).accept();
      await run(subscription.accepted);
      for (const groupId of [0n, 1n]) {
        const group = track.appendGroup();
        for (const objectId of [0, 1]) group.writeString(`${groupId}.${objectId}`);
        group.close();
        await run(ours.waitFor("streamEnd", (end) => end.header?.groupId === groupId));
      }
      track.close();
      await run(subscription.done);
      const seen = subscription.objects.map((object) => [`${object.groupId}.${object.objectId}`, text(object.payload)]);
      expect(seen).toEqual(["0.0", "0.1", "1.0", "1.1"].map((id) => [id, id]));
      expect(ours.eventsOf("parseError")).toEqual([]);
      theirs.close();
      await run(ours.closed);
    });
  });
});

describe("toWebTransport", () => {
  function webPair(server = {}) {
    const pair = connectedPair({ clock, kind: "webtransport", server });
    return { a: toWebTransport(pair.client), b: toWebTransport(pair.server), cut: pair.cut };
  }
  const next = async (readable) => (await run(readable.getReader().read())).value;

  test("an abort overtakes a stalled write, and codes pass both ways", async () => {
    const { a, b } = webPair({ streamWindow: 4 });
    const near = await a.createBidirectionalStream();
    const writer = near.writable.getWriter();
    const stalled = writer.write(new Uint8Array(9)).then(
      () => "written",
      () => "failed",
    );
    const far = await next(b.incomingBidirectionalStreams);
    await clock.runUntilIdle();
    await run(writer.abort({ streamErrorCode: 300 }));
    await near.readable.cancel({ streamErrorCode: 301 });
    await clock.runUntilIdle();
    expect(await stalled).toBe("failed");
    await expect(far.readable.getReader().read()).rejects.toMatchObject({ source: "stream", streamErrorCode: 300 });
    await expect(far.writable.getWriter().closed).rejects.toMatchObject({ source: "stream", streamErrorCode: 301 });
  });

  test("datagrams and the close pass, and open streams fail", async () => {
    const { a, b } = webPair();
    await a.datagrams.writable.getWriter().write(Uint8Array.of(1));
    expect(await next(b.datagrams.readable)).toEqual(Uint8Array.of(1));
    const open = await b.createUnidirectionalStream();
    a.close({ closeCode: 5, reason: "bye" });
    expect(await run(b.closed)).toEqual({ closeCode: 5, reason: "bye" });
    await expect(open.getWriter().closed).rejects.toMatchObject({ source: "session" });
    await expect(b.createUnidirectionalStream()).rejects.toThrow("closed");
  });

  test("a lost connection rejects `closed`", async () => {
    const { a, cut } = webPair();
    cut("cable");
    await expect(run(a.closed)).rejects.toThrow("cable");
  });
});
