import { describe, expect, test } from "vitest";
import { Action } from "../src/index.js";
import { requireHook } from "../src/internal.js";
import { established, hex, idsOf, join, rig, utf8 } from "./rig.js";

const GOAWAY = "10000100";

describe("inject", () => {
  test.each([
    ["an observer", undefined, (message) => hex(message) + GOAWAY],
    ["a hook", { onControlMessage() {} }, (message) => GOAWAY + hex(message)],
  ])("never lands inside a message, with %s", async (_, hook, expected) => {
    const r = await established({ hook });
    r.down.sent.write(r.subscribeOkBytes.subarray(0, 4));
    await r.clock.advance(0);
    r.handle.control.inject({ to: "client", message: { type: "GOAWAY" }, rule: "kick" });
    r.down.sent.write(r.subscribeOkBytes.subarray(4));
    await r.clock.advance(0);
    expect(hex(r.down.received.bytes)).toBe(expected(r.subscribeOkBytes));
    expect(r.ofType("ActionApplied")).toMatchObject([{ site: "Session", action: "Inject", rule: "kick" }]);
  });

  test("from a hook comes after the message at hand", async () => {
    const onControlMessage = (_, { role, session }) => {
      if (role === "subscribe-ok") session.inject({ to: "client", message: { type: "GOAWAY" } });
    };
    const r = await established({ hook: { onControlMessage } });
    r.down.sent.write(r.subscribeOkBytes);
    await r.clock.advance(0);
    expect(hex(r.down.received.bytes)).toBe(hex(r.subscribeOkBytes) + GOAWAY);
  });

  test("of a message that the draft lacks, or into a session that never sets up, fails aloud", async () => {
    const r = await established();
    r.handle.control.inject({ to: "client", message: { type: "HELLO" } });
    const silent = r.connect();
    silent.handle.control.inject({ to: "client", message: utf8("x") });
    silent.client.connection.close(0n, utf8(""));
    await r.clock.advance(500);
    expect(r.ofType("ActionFailed").map(({ error }) => error)).toEqual([
      expect.stringContaining("HELLO"),
      expect.stringContaining("session ended"),
    ]);
  });
});

test("openStream sends streams that nobody sent, with each ending", async () => {
  const r = await established();
  const { control } = r.handle;
  control.openStream({ to: "client", bytes: "a" });
  control.openStream({ to: "client", bytes: "b", end: { reset: 4 } });
  control.openStream({ to: "relay", kind: "bidi", end: { reset: 5 } });
  control.openStream({ to: "client", end: { reset: -1 } });
  await r.clock.advance(100);
  expect(r.data.map(({ bytes, end }) => [bytes, end.code])).toEqual([
    [utf8("a"), undefined],
    [utf8("b"), 4n],
  ]);
  expect([r.relay.bidi[0].received.end.code, r.refusals()[0].kind]).toEqual([5n, "ErrorCodeOutOfRange"]);
});

test("stallStreams gives no new credit for its time, and control stays alive", async () => {
  const r = await established({ relayLeg: { client: { maxUniStreams: 2 } } });
  r.handle.control.stallStreams({ from: "relay", ms: 300 });
  for (const id of [0, 1, 2]) r.publish([id]);
  r.down.sent.write(r.subscribeOkBytes);
  await r.clock.advance(400);
  expect([r.data.map(({ openedAt }) => openedAt), r.down.received.chunks[0].at]).toEqual([[0, 0, 300], 0]);
});

test("resetStream resets a data stream by its key, and is refused on the control stream", async () => {
  const r = await established();
  const { sent } = r.publish([0], { open: true });
  r.up.sent.write(r.subscribeBytes);
  await r.clock.advance(0);
  for (const type of ["Object", "ControlMessage"])
    r.handle.control.resetStream({ key: r.ofType(type)[0].key, code: 8 });
  await r.clock.advance(0);
  expect([r.data[0].end.code, sent.stopped.code]).toEqual([8n, 8n]);
  expect([r.refusals(), r.up.received.end]).toEqual([[{ kind: "ControlStreamResetIllegal" }], undefined]);
});

describe("limits", () => {
  test("out of stream credit, streams wait in order and that is reported once", async () => {
    const r = await established({ clientLeg: { client: { maxUniStreams: 1 } } });
    const first = r.publish([0], { open: true });
    for (const id of [1, 2]) r.publish([id]);
    await r.clock.advance(50);
    expect(r.data).toHaveLength(1);
    first.sent.finish();
    await r.clock.advance(0);
    expect(r.data.map((stream) => idsOf(r.codec, stream))).toEqual([[0], [1], [2]]);
    expect(r.impairments()).toEqual([{ kind: "OutOfStreamCredit", direction: "uni" }]);
  });

  test("streams that are read and still queued stop earning credit", async () => {
    const hook = { onObject: () => Action.pass().delayed(100) };
    const r = await established({ hook, limits: { maxOpenStreams: 4 }, relayLeg: { client: { maxUniStreams: 4 } } });
    for (let id = 0; id < 40; id++) r.publish([id]);
    await r.clock.advance(50);
    expect(r.engine.counters().streamsOpen).toBeLessThanOrEqual(2 + 8);
    await r.clock.advance(5000);
    expect(r.data.flatMap((stream) => idsOf(r.codec, stream))).toHaveLength(40);
    expect(r.impairments()).toEqual([{ kind: "LimitReached", limit: "maxOpenStreams", value: 4 }]);
  });

  test("a full session stalls its data, and control still flows", async () => {
    const hook = { onObject: () => Action.pass().delayed(100) };
    const r = await established({ hook, limits: { maxSessionPendingBytes: 10 } });
    for (const id of [0, 1, 2]) r.publish([id]);
    await r.clock.advance(10);
    r.up.sent.write(r.subscribeBytes);
    await r.clock.advance(500);
    expect([r.up.received.chunks[0].at, r.data.map(({ end }) => end.at)]).toEqual([10, [100, 100, 200]]);
    expect(r.impairments()).toEqual([{ kind: "EgressQueueFull", scope: "session" }]);
  });

  test("a subscriber that stops reading stalls the publisher, with little in the proxy, and is reported", async () => {
    const r = await established();
    r.client.paused = true;
    const payload = new Uint8Array(10_000);
    const { sent, parts } = r.publish(Array.from({ length: 500 }, (_, id) => ({ objectId: BigInt(id), payload })));
    await r.clock.advance(100);
    expect(sent.stream.writable).toBe(false);
    expect(r.engine.counters().queuedBytes).toBeLessThan(80_000);
    expect(r.impairments()).toEqual([]);
    await r.clock.advance(1000);
    expect(r.impairments()).toEqual([{ kind: "EgressQueueFull", scope: "stream" }]);
    r.data[0].stream.resume();
    await r.clock.advance(100);
    expect(Buffer.compare(r.data[0].bytes, join(parts))).toBe(0);
  });

  test("an oversized control message is forwarded unparsed, without being buffered", async () => {
    const r = await established({ hook: { onControlMessage() {} }, limits: { maxControlMessageBytes: 100 } });
    r.up.sent.write(Uint8Array.of(3, 0xff, 0xff, 1));
    await r.clock.advance(0);
    expect([hex(r.up.received.bytes), r.impairments()[0].kind]).toEqual(["03ffff01", "ControlFrameNotDecodable"]);
  });

  test.each([undefined, { onDatagram() {} }])("each datagram over a leg's cap is reported (hook: %o)", async (hook) => {
    const r = await established({ observe: true, hook, session: { maxDatagramSize: { client: 5 } } });
    for (const size of [5, 6, 7]) r.relay.connection.sendDatagram(new Uint8Array(size));
    await r.clock.advance(0);
    expect(r.client.datagrams).toHaveLength(1);
    expect(r.impairments()).toEqual(
      [6, 7].map((bytes) => ({ kind: "DatagramNotSent", reason: "too-large", bytes, limit: 5 })),
    );
    const sizeOf = (unit) => r.events.find(({ seq }) => seq === unit).size;
    expect(r.events.filter(({ type }) => type === "Impairment").map(({ unit }) => sizeOf(unit))).toEqual([6, 7]);
  });

  test.each([
    ["onObjects", { onObjects() {} }],
    ["onobject", { onobject() {} }],
    ["on_object", { on_object() {} }],
    [
      "onDatagarm",
      new (class {
        onDatagarm() {}
      })(),
    ],
  ])("a hook's misspelt %s is named", (name, hook) => {
    expect(() => requireHook(hook)).toThrow(`no method ${name};`);
  });

  test("a hook's other members are its own business", () => {
    expect(() => requireHook({ once: true, only: [], online() {}, onObject() {} })).not.toThrow();
  });

  test("a misspelt or senseless limit is named", () => {
    expect(() => rig({ limits: { maxHold: 1 } })).toThrow('Unknown limit "maxHold"');
    expect(() => rig({ limits: { drainMs: -1 } })).toThrow("drainMs must be");
  });
});

test("openStream is reported even if the session closes inside a blackhole", async () => {
  const r = await established();
  r.handle.control.blackhole({ ms: 1000 });
  r.handle.control.openStream({ to: "client", bytes: "abc" });
  r.handle.control.close({ code: 0 });
  await r.clock.advance(5000);
  expect(r.events.filter((e) => e.action === "OpenStream")).toHaveLength(1);
});

test("injected streams count against the session's queues", async () => {
  const r = await established({
    limits: { maxSessionPendingBytes: 10_000 },
    clientLeg: { client: { maxUniStreams: 1 } },
  });
  r.publish([0], { open: true });
  await r.clock.advance(1);
  for (let i = 0; i < 1000; i++) r.handle.control.openStream({ to: "client", bytes: new Uint8Array(1000) });
  await r.clock.advance(1);
  expect(r.engine.counters().queuedBytes).toBeLessThanOrEqual(11_000);
});
