import { describe, expect, test } from "vitest";
import { Action, Gate } from "../src/index.js";
import { VirtualClock } from "../src/memory/index.js";
import { afterSetup, established, idsOf, join, objectsOf, onObjectId, subgroup, timesOf, utf8 } from "./rig.js";

const delayAll = (ms, settings) => ({ ...settings, onObject: () => Action.pass().delayed(ms) });

describe("composition", () => {
  const wrappers = [
    ["Delay", (action) => action.delayed(10)],
    ["Hold", (action) => action.held(new Gate())],
  ];
  const refused = [
    ["ResetStream", Action.resetStream(1)],
    ["Truncate", Action.truncate({ bytes: 1, code: 1 })],
    ["CloseSession", Action.closeSession({ code: 1 })],
    ["Delay", Action.pass().delayed(1)],
  ];

  test.each(wrappers.flatMap((wrapper) => refused.map((inner) => [wrapper[0], inner[0], wrapper[1](inner[1])])))(
    "%s of %s is refused, and the object goes out at once",
    async (outer, _, action) => {
      const r = await established({ hook: onObjectId(0, action) });
      const { parts } = r.publish([0]);
      await r.clock.advance(0);
      expect(r.ofType("ActionRefused")).toMatchObject([{ action: outer, refusal: { kind: "WrongComposition" } }]);
      expect(r.data[0].bytes).toEqual(join(parts));
    },
  );

  test("the outer kind is judged before the composition, and that before the inner kind", async () => {
    const hook = {
      ...afterSetup(Action.resetStream(1).delayed(1)),
      onStreamEnd: () => Action.resetStream(1).delayed(1),
      onObject: () => Action.duplicate().delayed(1),
    };
    const r = await established({ hook });
    r.up.sent.write(r.subscribeBytes).finish();
    await r.clock.advance(0);
    r.publish([0], { open: true });
    await r.clock.advance(0);
    expect(r.ofType("ActionRefused").map(({ action, refusal }) => [action, refusal.kind])).toEqual([
      ["Delay", "WrongComposition"],
      ["Delay", "WrongSite"],
      ["Duplicate", "WrongSite"],
    ]);
  });

  test("a delayed drop deletes its object and blocks what follows", async () => {
    const r = await established({ hook: onObjectId(1, Action.drop().delayed(80)) });
    r.publish([0, 1, 2]);
    await r.clock.advance(200);
    expect(idsOf(r.codec, r.data[0])).toEqual([0, 2]);
    expect(timesOf(r.codec, r.data[0])).toEqual([0, 80]);
    expect(r.ofType("ActionApplied")).toMatchObject([
      { action: "Delay", effect: { kind: "Queued", releaseAt: 80 }, time: 0 },
      { action: "DropElide", effect: { kind: "Elided" }, time: 80, releasedBy: "time" },
    ]);
  });

  test("a held drop does the same under a gate", async () => {
    const gate = new Gate();
    const r = await established({ hook: onObjectId(1, Action.drop().held(gate)) });
    r.publish([0, 1, 2]);
    await r.clock.advance(35);
    gate.release();
    await r.clock.advance(0);
    expect(idsOf(r.codec, r.data[0])).toEqual([0, 2]);
    expect(timesOf(r.codec, r.data[0])).toEqual([0, 35]);
  });
});

describe("Delay", () => {
  test("is a deadline, not a spacing, and FIN follows the queue", async () => {
    const r = await established({ hook: delayAll(100) });
    r.publish([0, 1]);
    await r.clock.advance(500);
    expect(timesOf(r.codec, r.data[0])).toEqual([100, 100]);
    expect(r.data[0].end).toEqual({ kind: "fin", at: 100 });
    expect(r.engine.counters().lateness).toEqual({ count: 2, p50: 0, p95: 0, max: 0 });
  });

  test("never lets a later unit overtake, and reports the clamped time", async () => {
    const delays = [100, 10];
    const r = await established({ hook: { onObject: () => Action.pass().delayed(delays.shift()) } });
    r.publish([0, 1]);
    await r.clock.advance(500);
    expect(timesOf(r.codec, r.data[0])).toEqual([100, 100]);
    expect(r.effects().slice(0, 2)).toEqual([
      { kind: "Queued", releaseAt: 100 },
      { kind: "Queued", releaseAt: 100 },
    ]);
  });

  test("keeps reading while units wait, so it shifts latency and does not limit the rate", async () => {
    const r = await established({ hook: delayAll(100) });
    const [header, ...objects] = subgroup(r.codec, [0, 1, 2]);
    const sent = r.relay.openUni().write(header);
    for (const object of objects) {
      sent.write(object);
      await r.clock.advance(10);
    }
    await r.clock.advance(500);
    expect(timesOf(r.codec, r.data[0])).toEqual([100, 110, 120]);
  });

  test("becomes backpressure at the queue's limit, which is reported once", async () => {
    const options = { limits: { maxPendingBytes: 1000 }, relayLeg: { client: { streamWindow: 2000 } } };
    const r = await established({ hook: delayAll(100), ...options });
    const objects = Array.from({ length: 30 }, (_, id) => ({ objectId: BigInt(id), payload: new Uint8Array(500) }));
    const { parts, sent } = r.publish(objects);
    await r.clock.advance(50);
    expect(r.ofType("Object")).toHaveLength(2);
    expect(sent.stream.writable).toBe(false);
    await r.clock.advance(5000);
    expect(r.data[0].bytes).toEqual(join(parts));
    expect(r.impairments()).toEqual([{ kind: "EgressQueueFull", scope: "stream" }]);
  });

  test("is clamped to the longest hold, with a report", async () => {
    const r = await established({ hook: delayAll(5000), limits: { maxHoldMs: 200 } });
    r.publish([0, 1]);
    await r.clock.advance(10_000);
    expect(timesOf(r.codec, r.data[0])).toEqual([200, 200]);
    expect(r.impairments()).toEqual([{ kind: "HoldClamped", requested: 5000, applied: 200 }]);
  });

  test.each([-1, Number.NaN])("of %d ms fails aloud, and changes nothing", async (ms) => {
    const r = await established({ hook: delayAll(ms) });
    r.publish([0]);
    await r.clock.advance(0);
    expect(timesOf(r.codec, r.data[0])).toEqual([0]);
    expect(r.ofType("ActionFailed")).toMatchObject([{ error: expect.stringContaining(String(ms)) }]);
  });

  test("shifts each later chunk of a streaming payload by the same time", async () => {
    const r = await established({ hook: delayAll(100, { payloads: false }) });
    const [header, object] = subgroup(r.codec, [{ objectId: 0n, payload: new Uint8Array(60) }]);
    const sent = r.relay.openUni().write(header, object.subarray(0, 10));
    await r.clock.advance(30);
    sent.write(object.subarray(10));
    await r.clock.advance(500);
    expect(objectsOf(r.codec, r.data[0])).toMatchObject([{ firstAt: 100, at: 130 }]);
  });

  test("gives each datagram its own deadline", async () => {
    const r = await established({ hook: { onDatagram: ({ objectId }) => Action.pass().delayed(Number(objectId)) } });
    for (const objectId of [50n, 20n]) r.relay.connection.sendDatagram(r.datagram({ objectId }));
    await r.clock.advance(100);
    expect(r.client.datagrams).toEqual([
      { bytes: r.datagram({ objectId: 20n }), at: 20 },
      { bytes: r.datagram({ objectId: 50n }), at: 50 },
    ]);
  });

  test("is not shortened by a close: what is due after the drain is reported, and the stream never looks complete", async () => {
    const delays = [60, 500];
    const hook = { onObject: () => Action.pass().delayed(delays.shift()) };
    const r = await established({ hook, limits: { maxDrainMs: 100 } });
    const { parts } = r.publish([0, 1]);
    await r.clock.advance(10);
    r.relay.connection.close(7n, utf8("bye"));
    await r.clock.advance(1000);
    expect(timesOf(r.codec, r.data[0])).toEqual([60]);
    expect(r.data[0].end).toBeUndefined();
    expect(r.impairments()).toEqual([{ kind: "QueuedBytesAtTeardown", bytes: parts[2].length, cause: "drain-limit" }]);
    expect(r.client.closed).toEqual({ by: "peer", code: 7n, reason: "bye", at: 110 });
  });

  test("under a coarse timer is reported once per session", async () => {
    const r = await established({ hook: delayAll(5), clock: Object.assign(new VirtualClock(), { coarse: true }) });
    r.publish([0]);
    await r.clock.advance(10);
    r.publish([0]);
    await r.clock.advance(10);
    expect(r.impairments()).toEqual([{ kind: "CoarseReleaseTimer" }]);
  });

  test("starts the release timer, which a session that never delays does not", async () => {
    const r = await established({ hook: onObjectId(1, Action.pass().delayed(5)) });
    r.publish([0]);
    await r.clock.advance(10);
    expect(r.engine.counters().releaseTimerStarted).toBe(false);
    r.publish([1]);
    await r.clock.advance(10);
    expect(r.engine.counters().releaseTimerStarted).toBe(true);
  });
});

describe("Hold", () => {
  test.each([
    ["gate", 40, (_, gate) => gate.release()],
    ["limit", 300, () => {}],
    ["teardown", 40, (r) => r.relay.connection.close(0n, utf8(""))],
  ])("is released by the %s", async (releasedBy, at, act) => {
    const gate = new Gate();
    const r = await established({ hook: onObjectId(0, Action.pass().held(gate)), limits: { maxHoldMs: 300 } });
    r.publish([0]);
    await r.clock.advance(40);
    act(r, gate);
    await r.clock.advance(1000);
    expect(timesOf(r.codec, r.data[0])).toEqual([at]);
    expect(r.ofType("ActionApplied")[1]).toMatchObject({ releasedBy });
    expect(r.impairments().map(({ kind }) => kind)).toEqual(releasedBy === "limit" ? ["HoldClamped"] : []);
  });

  test("a gate releases once, for all who hold it, and stays released", async () => {
    const gate = new Gate();
    const r = await established({ hook: { onObject: () => Action.pass().held(gate) } });
    r.publish([0]);
    r.publish([0]);
    await r.clock.advance(10);
    gate.release();
    await r.clock.advance(10);
    r.publish([0]);
    await r.clock.advance(10);
    expect(r.data.flatMap((stream) => timesOf(r.codec, stream))).toEqual([10, 10, 20]);
  });

  test("thenRelease orders a control message after an object on another stream", async () => {
    const gate = new Gate();
    const hook = {
      ...afterSetup(Action.pass().held(gate)),
      onObject: () => Action.pass().delayed(25).thenRelease(gate),
    };
    const r = await established({ hook });
    r.down.sent.write(r.subscribeOkBytes);
    r.publish([0]);
    await r.clock.advance(24);
    expect(r.down.received.chunks).toEqual([]);
    await r.clock.advance(1);
    expect(r.down.received.chunks).toEqual([{ bytes: r.subscribeOkBytes, at: 25 }]);
  });

  test("thenRelease does not release for a unit that a reset discarded", async () => {
    const gate = new Gate();
    const r = await established({ hook: { onObject: () => Action.pass().delayed(50).thenRelease(gate) } });
    const { sent } = r.publish([0], { open: true });
    await r.clock.advance(10);
    sent.stream.reset(1n);
    await r.clock.advance(100);
    expect(gate.released).toBe(false);
    expect(r.ofType("ActionFailed")).toHaveLength(1);
  });
});
