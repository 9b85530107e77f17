import { describe, expect, test } from "vitest";
import { Action } from "../src/index.js";
import { afterSetup, DRAFTS, established, idsOf, join, onObjectId, subgroup, timesOf } from "./rig.js";

describe("Truncate", () => {
  test("writes what is ahead, then the prefix, and resets a round trip later", async () => {
    const actions = [Action.pass().delayed(30), Action.truncate({ bytes: 3, code: 2 })];
    const r = await established({ hook: { onObject: () => actions.shift() }, clientLeg: { latencyMs: 0 } });
    const { parts, sent } = r.publish([0, 1, 2], { open: true });
    await r.clock.advance(100);
    expect(r.data[0].bytes).toEqual(join([parts[0], parts[1], parts[2].subarray(0, 3)]));
    expect(r.data[0].end).toMatchObject({ kind: "reset", code: 2n });
    expect(r.data[0].end.at).toBeGreaterThan(30);
    expect(sent.stopped.code).toBe(2n);
    expect(r.effects()).toContainEqual({ kind: "Truncated", forwarded: 3, code: 2n, codeDefined: true });
  });

  test("stops at the unit's end", async () => {
    const r = await established({ hook: onObjectId(0, Action.truncate({ bytes: 999, code: 0 })) });
    const { parts } = r.publish([0, 1]);
    await r.clock.advance(100);
    expect(r.data[0].bytes).toEqual(join(parts.slice(0, 2)));
    expect(r.effects()).toMatchObject([{ forwarded: parts[1].length }]);
  });

  test("counts across the chunks of a streaming payload", async () => {
    const r = await established({ hook: onObjectId(0, Action.truncate({ bytes: 25, code: 1 }), { payloads: false }) });
    const [header, object] = subgroup(r.codec, [{ objectId: 0n, payload: new Uint8Array(60).fill(1) }]);
    r.relay.openUni().write(header, object.subarray(0, 10), object.subarray(10, 20), object.subarray(20));
    await r.clock.advance(100);
    expect(r.data[0].bytes).toEqual(join([header, object.subarray(0, 25)]));
    expect(r.data[0].end).toMatchObject({ kind: "reset", code: 1n });
  });

  test("still resets on a draft with no reset codes, and says that the code is undefined there", async () => {
    const r = await established({ draft: 7, hook: onObjectId(0, Action.truncate({ bytes: 1, code: 2 })) });
    r.publish([0]);
    await r.clock.advance(100);
    expect(r.data[0].end).toMatchObject({ kind: "reset", code: 2n });
    expect(r.effects()).toMatchObject([{ codeDefined: false }]);
  });

  test("is refused on a datagram", async () => {
    const r = await established({ hook: { onDatagram: () => Action.truncate({ bytes: 1, code: 0 }) } });
    r.relay.connection.sendDatagram(r.datagram());
    await r.clock.advance(0);
    expect(r.refusals()).toEqual([{ kind: "WrongSite" }]);
    expect(r.client.datagrams[0].bytes).toEqual(r.datagram());
  });
});

describe.each([
  ["Truncate", (code) => Action.truncate({ bytes: 0, code })],
  ["ResetStream", (code) => Action.resetStream(code)],
])("%s", (_, make) => {
  test.each(DRAFTS)("is refused on the control stream of draft %i", async (draft) => {
    const r = await established({ draft, hook: afterSetup(make(0)) });
    const goaway = r.encode({ role: "goaway" });
    r.down.sent.write(goaway);
    await r.clock.advance(100);
    expect(r.refusals()).toEqual([{ kind: "ControlStreamResetIllegal" }]);
    expect([r.down.received.bytes, r.down.received.end]).toEqual([goaway, undefined]);
  });

  test("is carried out on a request stream", async () => {
    const r = await established({ draft: 18, hook: afterSetup(make(1)) });
    r.client.openBidi().sent.write(r.subscribeBytes);
    await r.clock.advance(100);
    expect(r.relay.bidi[0].received).toMatchObject({ chunks: [], end: { kind: "reset", code: 1n } });
  });

  test.each([
    ["quic", 2n ** 62n - 1n, true],
    ["quic", 2n ** 62n, false],
    ["webtransport", 2n ** 32n - 1n, true],
    ["webtransport", 2n ** 32n, false],
    ["quic", -1n, false],
    ["quic", 1.5, false],
  ])("toward %s with code %s: carried %s", async (kind, code, carried) => {
    const r = await established({ hook: onObjectId(0, make(code)), clientLeg: { kind } });
    r.publish([0]);
    await r.clock.advance(100);
    expect(r.refusals()).toEqual(carried ? [] : [{ kind: "ErrorCodeOutOfRange", code }]);
    expect(r.data[0].end).toMatchObject(carried ? { kind: "reset", code } : { kind: "fin" });
    expect(idsOf(r.codec, r.data[0])).toEqual(carried ? [] : [0]);
  });
});

describe("CloseSession", () => {
  const close = Action.closeSession({ code: 3, reason: "on purpose" });

  test.each([
    ["Control", afterSetup(close), (r) => r.up.sent.write(r.subscribeBytes)],
    ["Object", { onObject: () => close }, (r) => r.publish([0])],
    ["Datagram", { onDatagram: () => close }, (r) => r.relay.connection.sendDatagram(r.datagram())],
    ["StreamEnd of data", { onStreamEnd: () => close }, (r) => r.publish([0])],
    ["StreamEnd of control", { onStreamEnd: () => close }, (r) => r.up.sent.finish()],
  ])("at %s closes both legs with its code and reason", async (_, hook, send) => {
    const r = await established({ hook });
    send(r);
    await r.clock.advance(500);
    for (const peer of [r.client, r.relay]) expect(peer.closed).toMatchObject({ code: 3n, reason: "on purpose" });
    expect(r.events.at(-1)).toMatchObject({ type: "SessionEnded", by: "proxy", code: 3n, failed: false });
    expect(r.engine.counters()).toMatchObject({ sessionsOpen: 0, streamsOpen: 0 });
    expect(r.clock.pendingTimers).toBe(0);
  });

  test("the first request wins, and nothing after it is forwarded", async () => {
    const codes = [undefined, 3, 4];
    const hook = { onObject: ({ objectId }) => codes[objectId] && Action.closeSession({ code: codes[objectId] }) };
    const r = await established({ hook });
    r.relay
      .openUni()
      .write(join(subgroup(r.codec, [0, 1, 2, 3])))
      .finish();
    await r.clock.advance(500);
    expect(r.refusals()).toEqual([{ kind: "SessionAlreadyClosing" }]);
    expect(r.client.closed.code).toBe(3n);
    expect([idsOf(r.codec, r.data[0]), r.data[0].end]).toEqual([[0], undefined]);
  });
});

describe("further terminals", () => {
  test("FinishStream ends with FIN inside the object, and tells the source nothing", async () => {
    const r = await established({ hook: onObjectId(1, Action.finishStream({ bytes: 3 })) });
    const { parts, sent } = r.publish([0, 1, 2]);
    await r.clock.advance(100);
    expect(r.data[0].bytes).toEqual(join([parts[0], parts[1], parts[2].subarray(0, 3)]));
    expect([r.data[0].end.kind, sent.stopped]).toEqual(["fin", undefined]);
    expect(r.engine.counters().streamsOpen).toBe(2);
  });

  test("StopSending passes the object and stops its source", async () => {
    const r = await established({ hook: onObjectId(1, Action.stopSending(1)) });
    const { sent } = r.publish([0, 1, 2], { open: true });
    await r.clock.advance(100);
    expect(idsOf(r.codec, r.data[0])).toEqual([0, 1]);
    expect([sent.stopped.code, r.data[0].end.code]).toEqual([1n, 1n]);
  });

  test("Blackhole forwards nothing for its time; streams then go on, and its datagrams are lost", async () => {
    const r = await established({ hook: onObjectId(1, Action.blackhole(200)) });
    r.publish([0, 1, 2]);
    await r.clock.advance(50);
    r.publish([7]);
    r.relay.connection.sendDatagram(r.datagram());
    r.client.openBidi().sent.write(r.subscribeBytes);
    r.up.sent.write(r.subscribeBytes);
    await r.clock.advance(149);
    expect([r.data.length, r.relay.bidi.length, r.up.received.chunks.length]).toEqual([1, 0, 0]);
    await r.clock.advance(1);
    expect(r.data.map((stream) => timesOf(r.codec, stream))).toEqual([[0, 200, 200], [200]]);
    expect([r.up.received.bytes, r.relay.bidi[0].received.bytes]).toEqual([r.subscribeBytes, r.subscribeBytes]);
    expect(r.client.datagrams).toEqual([]);
  });

  test("an endless Blackhole hides a close, but not for longer than the longest hold", async () => {
    const r = await established({ hook: { onObject: () => Action.blackhole() }, limits: { maxHoldMs: 1000 } });
    r.publish([0]);
    await r.clock.advance(5000);
    r.relay.connection.close(5n, new Uint8Array(), 0);
    await r.clock.advance(999);
    expect(r.client.closed).toBeUndefined();
    await r.clock.advance(200);
    expect([r.client.closed.code, idsOf(r.codec, r.data[0])]).toEqual([5n, []]);
  });
});
