// What the proxy has acknowledged, it owes.

import { describe, expect, test } from "vitest";
import { Action } from "../src/index.js";
import { established, hex, join, subgroup, utf8 } from "./rig.js";

const large = (size) => ({ objectId: 0n, payload: new Uint8Array(size).fill(7) });
const losses = (r) => r.impairments().filter(({ kind }) => kind === "QueuedBytesAtTeardown");
const SLOW = { bytesPerSecond: 10_000, latencyMs: 0 };

async function closeWhenAcknowledged(r) {
  r.relay.connection.close(7n, utf8("bye"), 1000);
  await r.clock.advance(1);
}

describe.each([
  ["no observer", { observe: false }],
  ["an observer", {}],
  ["a hook", { hook: { onObject: () => Action.pass(), onControlMessage() {} } }],
])("with %s, a slow client", (_, options) => {
  async function slow(more = {}) {
    const r = await established({ ...options, ...more });
    r.front.setRate("server", SLOW.bytesPerSecond);
    return r;
  }

  test("gets what came before a close, and then the close", async () => {
    const r = await slow();
    const { parts } = r.publish([0, 1, 2].map((id) => ({ ...large(100_000), objectId: BigInt(id) })));
    for (let count = 0; count < 20; count++) r.relay.connection.sendDatagram(r.datagram(large(1000)));
    await closeWhenAcknowledged(r);
    await r.clock.runUntilIdle();
    expect(hex(r.data[0].bytes) === hex(join(parts))).toBe(true);
    expect([r.data[0].end.kind, r.client.datagrams.length, losses(r)]).toEqual(["fin", 20, []]);
    expect(r.client.closed).toMatchObject({ code: 7n, reason: "bye" });
    expect(r.client.closed.at).toBeLessThan(33_000);
  });

  test("gets the start of an object that was cut by the close, and no FIN", async () => {
    const r = await slow();
    const partial = join(subgroup(r.codec, [large(5000)])).subarray(0, 3000);
    r.relay.openUni().write(partial);
    await closeWhenAcknowledged(r);
    await r.clock.runUntilIdle();
    expect([r.data[0].bytes, r.data[0].end, r.ofType("ParseError")]).toEqual([partial, undefined, []]);
  });

  test("gets the reliable part of a reset stream", async () => {
    const r = await slow();
    const { sent, parts } = r.publish(
      [0, 1, 2].map((id) => ({ ...large(100_000), objectId: BigInt(id) })),
      { open: true },
    );
    await r.clock.advance(1);
    sent.stream.reset(5n, { reliableBytes: 250_000 });
    await r.clock.advance(60_000);
    expect(hex(r.data[0].bytes) === hex(join(parts).subarray(0, 250_000))).toBe(true);
    expect(r.data[0].end).toMatchObject({ kind: "reset", code: 5n });
  });
});

describe("a loss is reported with its size", () => {
  async function lose(limits, cut) {
    const r = await established({ limits });
    r.front.setRate("server", SLOW.bytesPerSecond);
    const { parts, sent } = r.publish(
      [0, 1, 2].map((id) => ({ ...large(100_000), objectId: BigInt(id) })),
      { open: true },
    );
    await r.clock.advance(1000);
    await cut(r, sent);
    await r.clock.advance(20_000);
    const missing = join(parts).length - r.data[0].bytes.length;
    const [loss, ...others] = losses(r);
    expect([missing > 100_000, others]).toEqual([true, []]);
    // What was on its way may have arrived.
    expect(loss.bytes - missing).toBeGreaterThanOrEqual(0);
    expect(loss.bytes - missing).toBeLessThanOrEqual(1200);
    return { ...r, cause: loss.cause };
  }

  test.each([
    ["reset", (_, sent) => sent.stream.reset(1n)],
    ["stop", (r) => r.data[0].stream.stop(1n)],
    ["receiver-closed", (r) => r.client.connection.close(0n, utf8(""))],
    ["proxy-closed", (r) => r.handle.control.close({ code: 0 })],
  ])("at %s", async (cause, cut) => {
    expect((await lose({}, cut)).cause).toBe(cause);
  });

  test("when the bound on a close runs out, before the session's last event", async () => {
    const r = await lose({ maxDrainMs: 3000 }, closeWhenAcknowledged);
    expect([r.cause, r.client.closed.at, r.events.at(-1).type]).toEqual(["drain-limit", 4000, "SessionEnded"]);
  });

  test("when the proxy shuts down during the wait", async () => {
    const r = await lose({}, async (each) => {
      await closeWhenAcknowledged(each);
      void each.engine.close("done");
    });
    expect(r.client.closed).toMatchObject({ code: 7n, at: 3001 });
  });

  test("for datagrams", async () => {
    const r = await established({ limits: { maxDrainMs: 500 } });
    r.front.setRate("server", SLOW.bytesPerSecond);
    const datagram = r.datagram(large(1000));
    for (let count = 0; count < 20; count++) r.relay.connection.sendDatagram(datagram);
    await closeWhenAcknowledged(r);
    await r.clock.runUntilIdle();
    const bytes = (20 - r.client.datagrams.length) * datagram.length;
    expect(losses(r)).toEqual([{ kind: "QueuedBytesAtTeardown", bytes, cause: "drain-limit" }]);
  });
});

test("a client that takes nothing gets the close after the stall limit", async () => {
  const r = await established({ clientLeg: { client: { streamWindow: 100 } } });
  r.client.paused = true;
  const { parts } = r.publish([large(5000)]);
  await closeWhenAcknowledged(r);
  expect(r.ofType("PeerClosed")).toMatchObject([{ from: "relay", code: 7n, time: 0, endsSession: true }]);
  await r.clock.runUntilIdle();
  // Progress is looked at every 500 ms, and the first look finds the window's 100 bytes.
  expect(r.client.closed).toMatchObject({ code: 7n, at: 5500 });
  expect(losses(r)).toMatchObject([{ bytes: join(parts).length - 100, cause: "drain-limit" }]);
});

test("a delay that is longer than the stall limit is waited for", async () => {
  const r = await established({ hook: { onObject: () => Action.pass().delayed(9000) } });
  r.publish([0]);
  await closeWhenAcknowledged(r);
  await r.clock.runUntilIdle();
  expect([r.data[0].end, r.client.closed.at]).toEqual([{ kind: "fin", at: 9000 }, 9000]);
});

test("streams that are reset while they wait for the client's credit stall the relay", async () => {
  const r = await established({
    limits: { maxOpenStreams: 10 },
    clientLeg: { client: { maxUniStreams: 1 } },
    relayLeg: { client: { maxUniStreams: 5 } },
  });
  r.client.connection.withholdStreamCredit(true);
  for (let count = 0; count < 100; count++) {
    const { sent } = r.publish([0], { open: true });
    await r.clock.advance(1);
    sent.stream.reset(2n);
    await r.clock.advance(1);
  }
  expect(r.ofType("StreamOpened").length).toBeLessThanOrEqual(17);
  r.client.connection.withholdStreamCredit(false);
  await r.clock.advance(1);
  expect([r.data.length, r.engine.counters().streamsOpen]).toEqual([100, 2]);
});

describe("WebTransport", () => {
  const legs = { clientLeg: { kind: "webtransport" }, relayLeg: { kind: "webtransport" } };

  test("bare codes are shown, and forwarded as sent", async () => {
    const r = await established(legs);
    const [first, second] = [0, 1].map((id) => r.publish([id], { open: true }).sent);
    await r.clock.advance(0);
    first.stream.reset(2n ** 40n, { bare: true });
    r.data[1].stream.stop(4n, true);
    await r.clock.advance(0);
    r.relay.connection.close(3n, utf8(""), 0, true);
    await r.clock.runUntilIdle();
    for (const [end, code] of [
      [r.data[0].end, 2n ** 40n],
      [second.stopped, 4n],
      [r.client.closed, 3n],
    ]) {
      expect(end).toMatchObject({ code, bare: true });
    }
    expect(r.ofType("StreamEnded").slice(0, 2)).toMatchObject([{ end: { bare: true } }, { end: { bare: true } }]);
    expect(r.ofType("SessionEnded")).toMatchObject([{ code: 3n, bare: true }]);
  });

  test("drain signals are shown and passed on", async () => {
    const r = await established(legs);
    r.relay.connection.signalDrain("goaway");
    r.client.connection.signalDrain("session");
    await r.clock.advance(0);
    expect([r.client.drains, r.relay.drains]).toEqual([["goaway"], ["session"]]);
    expect(r.ofType("DrainSignalled")).toHaveLength(2);
  });

  test("a drain signal that the other leg cannot carry is reported", async () => {
    const r = await established({ relayLeg: legs.relayLeg });
    r.relay.connection.signalDrain("goaway");
    await r.clock.advance(0);
    expect(r.impairments()).toEqual([{ kind: "DrainNotForwarded", signal: "goaway" }]);
  });
});

test("an injected stream with no credit does not hold a close past the limit", async () => {
  const r = await established({ clientLeg: { client: { maxUniStreams: 1 } } });
  r.publish([0], { open: true });
  await r.clock.advance(1);
  r.handle.control.openStream({ to: "client", bytes: "abc" });
  r.relay.connection.close(0n, utf8(""));
  await r.clock.advance(100_000);
  expect(r.client.closed.at).toBeLessThan(6000);
});

test("a timed blackhole that starts after a close delays the rest, and loses none of it", async () => {
  const hook = {
    onObject: ({ objectId }) =>
      objectId === 0n ? Action.pass().delayed(100) : objectId === 1n ? Action.blackhole(50) : undefined,
  };
  const r = await established({ hook, limits: { maxPendingBytes: 1 } });
  const { parts } = r.publish([0, 1, 2]);
  await r.clock.advance(10);
  r.relay.connection.close(0n, utf8(""));
  await r.clock.advance(10000);
  expect(r.data[0].bytes).toEqual(join(parts));
});
