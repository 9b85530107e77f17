// How @moq/net 0.3.4 takes the faults, as a subscribing client. These tests record what it does, right or wrong.

import { Publisher, protocolsFor } from "@moqtap/peers";
import { toWebTransport } from "@moqtap/peers/web";
import { describe, expect, test } from "vitest";
import { builtin, expectPass, play, QUICK } from "../support/builtins.js";
import { Moq } from "../support/moq-net.js";
import { ROUTES } from "../support/rig.js";

describe.each([16, 18])("on draft %i", (draft) => {
  async function watching(name, vars = {}) {
    const r = await builtin(ROUTES.h2, name, vars);
    const transport = toWebTransport(await r.dial({ protocols: protocolsFor(draft, "webtransport") }));
    const publisher = new Publisher(await r.relay.sessions.at(0), { role: "server", draft });
    const track = publisher.track("live", "video");
    const theirs = await Moq.Connection.connect(new URL(r.proxy.url), { transport });
    const subscription = theirs.consume(Moq.Path.from("live")).subscribe("video");
    const feed = await track.subscribed();
    await r.proxy.waitFor({ role: "subscribe-ok" });

    /** The next groups that its application gets. "end" is the end of the track. */
    async function next(count) {
      const seen = [];
      while (seen.length < count) {
        const group = await subscription.recvGroup();
        if (!group) return [...seen, "end"];
        expect(await group.readString()).toBe("frame");
        seen.push(group.sequence);
      }
      return seen;
    }
    return { ...r, feed, next, play: (...groups) => play(r.proxy, feed, groups) };
  }

  test("it goes on after streams that are reset before their first byte", async () => {
    const { proxy, feed, play, next } = await watching("reset-before-first-byte", { ...QUICK, start: "0ms" });
    await play(0);
    expect(await next(1)).toEqual([0]);
    await proxy.waitFor({ fired: "empty-bidi" });
    await play(1);
    expect(await next(1)).toEqual([1]);
    await expectPass(proxy, feed);
  });

  test("it skips streams that finish before their header does", async () => {
    const { proxy, feed, play, next } = await watching("fin-before-header", { ...QUICK, start: "0ms" });
    await play(0);
    expect(await next(1)).toEqual([0]);
    await play(1, 2, 3);
    expect(await next(1)).toEqual([3]);
    await expectPass(proxy, feed);
  });

  test("it keeps an object that beats SUBSCRIBE_OK", async () => {
    const { proxy, feed, play, next } = await watching("objects-before-subscribe-ok", QUICK);
    await play(0);
    expect(await next(1)).toEqual([0]);
    await expectPass(proxy, feed);
  });

  const loses = draft === 16;
  test(`it ${loses ? "loses" : "keeps"} a stream that PUBLISH_DONE overtakes`, async () => {
    const { proxy, feed, play, next } = await watching("publish-done-before-streams", { lead: "500ms" });
    await play(0, 1);
    expect(await next(1)).toEqual([0]);
    feed.done();
    expect(await next(1)).toEqual([loses ? "end" : 1]);
    await proxy.waitFor({ fired: "late-streams" });
  });

  test("it hands on an older group that comes late", async () => {
    const { proxy, feed, play, next } = await watching("newer-group-first", {
      ...QUICK,
      lead: "500ms",
      older: 0,
      newer: 1,
    });
    await play(0);
    expect(await next(1)).toEqual([0]);
    await play(1, 2);
    expect(await next(2)).toEqual([2, 1]);
    await expectPass(proxy, feed);
  });

  if (draft >= 17) {
    test("it fails a subscription whose reply is lost to a reset, and does not hang", async () => {
      const { proxy, next } = await watching("reply-lost-to-reset", { ...QUICK, reply: "subscribe-ok" });
      await expect(next(1)).rejects.toThrow("remote error");
      await expectPass(proxy);
    });
  }
});
