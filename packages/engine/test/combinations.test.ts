// Where two features meet, events must still say only what happened.

import { describe, expect, test } from "vitest";
import { Action, Gate, StreamAction } from "../src/index.js";
import { afterSetup, established, fromHex, hex, join, onObjectId, rig, subgroup, timesOf, utf8 } from "./rig.js";

const large = (id, size) => ({ objectId: BigInt(id), payload: new Uint8Array(size).fill(1) });
const rate = (bitsPerSecond, queue) => ({
  buckets: [{ name: "link", bitsPerSecond }],
  classes: [{ name: "all", bucket: "link" }],
  queue,
});
const failures = (r) => r.ofType("ActionFailed").map(({ action }) => action);

async function relayCloses(r) {
  r.relay.connection.close(0n, utf8(""));
  await r.clock.advance(1000);
}

describe("when the relay closes", () => {
  test.each([
    ["OpenAfter", { hook: { onStreamOpen: () => StreamAction.openAfter(50) } }],
    ["a wait for a name", { hook: { awaitTrackNames: true, onObject() {} } }],
    ["blocking shaping", { shaping: rate(8e6, { maxObjects: 1 }) }],
  ])("a source paused by %s is still read to its end", async (_, options) => {
    const r = await established(options);
    const { parts } = r.publish([0, 1, 2, 3].map((id) => large(id, 50_000)));
    await r.clock.advance(1);
    await relayCloses(r);
    expect(r.impairments().map(({ kind }) => kind)).not.toContain("QueuedBytesAtTeardown");
    expect([hex(r.data[0].bytes) === hex(join(parts)), r.data[0].end.kind]).toEqual([true, "fin"]);
  });

  test("objects that were read and wait for a name are still delivered", async () => {
    const r = await established({ hook: { awaitTrackNames: true, onObject() {} } });
    r.relay.openUni().write(join(subgroup(r.codec, [0, 1])));
    await r.clock.advance(20);
    await relayCloses(r);
    expect(timesOf(r.codec, r.data[0])).toEqual([20, 20]);
  });

  test("shaped datagrams that are due within the drain are sent", async () => {
    const r = await established({ shaping: rate(800_000) });
    for (let count = 0; count < 4; count++) r.relay.connection.sendDatagram(r.datagram(large(0, 1000)));
    await r.clock.advance(1);
    await relayCloses(r);
    expect(r.client.datagrams).toHaveLength(4);
  });

  test("a blackhole that ends hides the close for all of its time", async () => {
    const r = await established();
    r.handle.control.blackhole({ ms: 60_000 });
    await relayCloses(r);
    await r.clock.advance(60_000);
    expect(r.client.closed.at).toBeGreaterThanOrEqual(60_000);
  });
});

test.each([
  ["a stop", (r) => r.data[0].stream.stop(3n)],
  ["a close", (r) => r.relay.connection.close(0n, utf8(""))],
])("an object that flow control held until %s never counts as having left", async (_, cut) => {
  const gate = new Gate();
  const hook = onObjectId(0, Action.pass().thenRelease(gate));
  const r = await established({ departures: true, clientLeg: { client: { streamWindow: 100 } }, hook });
  r.client.paused = true;
  r.publish([large(0, 3_000_000)]);
  await r.clock.advance(10);
  cut(r);
  await r.clock.advance(1000);
  const { seq } = r.ofType("Object")[0];
  expect([gate.released, r.ofType("Forwarded").some(({ unit }) => unit === seq)]).toEqual([false, false]);
});

describe("an action fails, and is not reported as applied, when", () => {
  test.each([
    ["Truncate", Action.truncate({ bytes: 800, code: 2 })],
    ["FinishStream", Action.finishStream({ bytes: 800 })],
    ["StopSending", Action.stopSending(2)],
  ])("the source is reset before a streaming %s has its bytes", async (kind, action) => {
    const r = await established({ hook: onObjectId(0, action, { payloads: false }) });
    const sent = r.relay.openUni().write(join(subgroup(r.codec, [large(0, 1000)])).subarray(0, 100));
    await r.clock.advance(5);
    sent.stream.reset(9n);
    await r.clock.advance(100);
    expect([r.data[0].end.code, r.effects(), failures(r)]).toEqual([9n, [], [kind]]);
  });

  test("FinishAfter ends the stream inside a Truncate", async () => {
    const hook = {
      onStreamOpen: () => StreamAction.finishAfter(20),
      ...onObjectId(0, Action.truncate({ bytes: 50, code: 2 })),
    };
    const r = await established({ hook });
    r.publish([large(0, 100)]);
    await r.clock.advance(100);
    expect([r.effects(), failures(r)]).toEqual([[{ kind: "StreamFinished", forwarded: 20 }], ["Truncate"]]);
  });

  test("a stop discards it behind a Hold", async () => {
    const actions = [Action.pass().held(new Gate()), Action.resetStream(2)];
    const r = await established({ hook: { onObject: () => actions.shift() } });
    r.publish([0, 1], { open: true });
    await r.clock.advance(5);
    r.data[0].stream.stop(7n);
    await r.clock.advance(100);
    expect([r.effects().map(({ kind }) => kind), failures(r)]).toEqual([["Queued"], ["Pass", "ResetStream"]]);
  });

  test("the hook has just reset the stream itself", async () => {
    const onObject = (_, { session, key }) => {
      session.resetStream({ key, code: 5 });
      return Action.replacePayload("abcd");
    };
    const r = await established({ hook: { onObject } });
    r.publish([0]);
    await r.clock.advance(100);
    expect([r.effects().map(({ kind }) => kind), failures(r)]).toEqual([["StreamReset"], ["ReplacePayload"]]);
  });

  test("it would reset a stream that may be the control stream", async () => {
    const r = rig({ draft: 18, hook: { onStreamOpen: ({ session, key }) => session.resetStream({ key, code: 5 }) } });
    r.client.openUni().write(fromHex("af00 0000"));
    await r.clock.advance(100);
    expect([r.relay.uni[0].end, failures(r)]).toEqual([undefined, ["ResetStream"]]);
  });
});

test("an observer that injects does not split the next message of the same chunk", async () => {
  const injected = fromHex("15 0001 3f");
  const controls = [];
  const onEvent = ({ role }) => role === "subscribe" && controls.pop()?.inject({ to: "relay", message: injected });
  const r = await established({ onEvent });
  const message = r.subscribeBytes;
  controls.push(r.handle.control);
  r.up.sent.write(join([message, message.subarray(0, 5)]), message.subarray(5));
  await r.clock.advance(0);
  expect(hex(r.up.received.bytes)).toBe(hex(join([message, message, injected])));
});

test("showing payloads delays no byte: one that streams through has its own event", async () => {
  const r = await established({ hook: { payloads: false, onObject() {} }, reveal: { payloads: true } });
  const stream = join(subgroup(r.codec, [0, large(1, 1000)]));
  const sent = r.relay.openUni().write(stream.subarray(0, 500));
  await r.clock.advance(0);
  expect(r.data[0].bytes).toHaveLength(500);
  sent.write(stream.subarray(500));
  await r.clock.advance(0);
  const [whole, streamed] = r.ofType("Object");
  expect([whole.payload, streamed.payload]).toEqual([new Uint8Array(4), undefined]);
  expect(r.ofType("Payload")).toMatchObject([{ unit: streamed.seq, payload: large(1, 1000).payload }]);
});

test("a password and, on request, a path are hidden in any URI", async () => {
  const r = await established({ reveal: { path: false } });
  r.down.sent.write(r.encode({ role: "goaway", uri: utf8("https://me:secret@relay/room?jwt=1") }));
  await r.clock.advance(0);
  const [{ message, raw }] = r.ofType("ControlMessage");
  expect([message.newSessionUri, raw]).toEqual([utf8("https://redacted@relay/redacted?redacted"), undefined]);
});

describe("shaping", () => {
  test("that is set later reaches a session that had nothing to read", async () => {
    const r = await established({ observe: false });
    r.engine.setShaping(rate(8000));
    r.publish([large(0, 20_000)]);
    await r.clock.advance(1000);
    expect(r.data[0].bytes.length).toBeLessThanOrEqual(1500 + 1000);
    r.engine.setShaping(undefined);
    await r.clock.advance(0);
    expect(r.data[0].end.kind).toBe("fin");
  });

  test("that is set later says which open stream it does not reach, once", async () => {
    const r = await established({ observe: true });
    const bytes = Buffer.concat(subgroup(r.codec, [large(0, 100), large(1, 100), large(2, 100)]));
    const stream = r.relay.openUni();
    stream.write(bytes.subarray(0, 50));
    await r.clock.advance(0);
    r.engine.setShaping(rate(8000));
    stream.write(bytes.subarray(50));
    await r.clock.advance(0);
    expect([hex(r.data[0].bytes), r.impairments()]).toEqual([hex(bytes), [{ kind: "StreamNotShaped" }]]);
  });

  test("does not count a Delay toward an object's age", async () => {
    const shaping = rate(800_000, { maxAgeMs: 100, expiry: "reset" });
    const r = await established({ shaping, hook: onObjectId(0, Action.pass().delayed(200)) });
    r.publish([large(0, 3000)]);
    await r.clock.advance(1000);
    expect(r.data[0].end.kind).toBe("fin");
  });
});

describe("SerializeAfter", () => {
  function afterFirst() {
    const keys = [];
    return { onStreamOpen: ({ key }) => (keys.push(key) > 1 ? StreamAction.serializeAfter(keys[0]) : undefined) };
  }

  test.each([
    ["a reset", (_, first) => first.stream.reset(1n)],
    ["a stop", (r) => r.data[0].stream.stop(1n)],
  ])("goes on when its target ends by %s", async (_, end) => {
    const r = await established({ hook: afterFirst() });
    const { sent } = r.publish([0], { open: true });
    r.publish([1]);
    await r.clock.advance(40);
    end(r, sent);
    await r.clock.advance(0);
    expect(timesOf(r.codec, r.data[1])).toEqual([40]);
  });

  test("does not starve its target of the session's queue", async () => {
    const r = await established({ hook: afterFirst(), limits: { maxSessionPendingBytes: 1500 } });
    const [header, ...objects] = subgroup(r.codec, [0, 1]);
    const first = r.relay.openUni().write(header);
    r.publish([large(0, 2000)]);
    await r.clock.advance(5);
    first.write(...objects).finish();
    await r.clock.advance(0);
    expect(r.data.map(({ end }) => end.at)).toEqual([5, 5]);
  });
});

describe.each([
  ["a control message", afterSetup, (r) => r.up.sent.write(r.subscribeBytes), (r) => r.up.received.chunks],
  [
    "a datagram",
    (action) => ({ onDatagram: () => action }),
    (r) => r.client.connection.sendDatagram(r.datagram()),
    (r) => r.relay.datagrams,
  ],
])("%s", (_, hookFor, send, received) => {
  test.each([
    ["delayed past the longest hold", () => Action.pass().delayed(9000), 1],
    ["held on a gate that is never released", () => Action.pass().held(new Gate()), 0],
  ])("%s goes at the longest hold, with a report", async (_, action, measured) => {
    const r = await established({ hook: hookFor(action()), limits: { maxHoldMs: 70 } });
    send(r);
    await r.clock.advance(500);
    expect([received(r)[0].at, r.impairments()[0].kind]).toEqual([70, "HoldClamped"]);
    expect(r.engine.counters().lateness.count).toBe(measured);
  });

  test("that is held goes at teardown", async () => {
    const r = await established({ hook: hookFor(Action.pass().held(new Gate())) });
    send(r);
    await r.clock.advance(30);
    r.handle.control.close({ code: 0 });
    await r.clock.advance(500);
    expect(received(r)[0].at).toBe(30);
  });
});

test("lateness is what the timer really added, for an object, a datagram and an opening alike", async () => {
  const late = () => Action.pass().delayed(10);
  const r = await established({
    hook: { onStreamOpen: () => StreamAction.openAfter(10), onObject: late, onDatagram: late },
  });
  const at = r.clock.at.bind(r.clock);
  r.clock.at = (time, callback) => at(time > r.clock.now() ? time + 2 : time, callback);
  r.publish([0]);
  r.relay.connection.sendDatagram(r.datagram());
  await r.clock.advance(100);
  expect(r.engine.counters().lateness).toMatchObject({
    count: 3,
    p50: expect.closeTo(2, 1),
    max: expect.closeTo(2, 1),
  });
});

test("a message can be injected into a session with no hook or observer", async () => {
  const r = await established({ observe: false });
  r.handle.control.inject({ to: "client", message: { type: "GOAWAY" } });
  await r.clock.advance(0);
  expect(r.codec.decodeMessage(r.down.received.bytes).value.type).toBe("GOAWAY");
});
