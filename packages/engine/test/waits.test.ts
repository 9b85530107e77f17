// A unit that leaves late says what it waited for.

import { expect, test } from "vitest";
import { Action, Gate, StreamAction } from "../src/index.js";
import { established, onObjectId, subgroup } from "./rig.js";

const large = (id, size) => ({ objectId: BigInt(id), payload: new Uint8Array(size) });
const start = (options) => established({ departures: true, ...options });

/** For each object, its waits as they are stated when it leaves. */
const waitsOf = (r) =>
  r.ofType("Object").map(({ seq }) => r.ofType("Forwarded").find(({ unit }) => unit === seq)?.waits);

test("a delay is the cause for its own object, and those behind it name that object", async () => {
  const r = await start({ hook: onObjectId(1, Action.pass().delayed(150)) });
  r.publish([0, 1, 2]);
  await r.clock.advance(200);
  const behind = r.ofType("Object")[1].seq;
  expect(waitsOf(r)).toEqual([undefined, [{ cause: "action", ms: 150 }], [{ cause: "action", ms: 150, behind }]]);
  expect(r.ofType("ActionApplied").map(({ askedMs }) => askedMs)).toEqual([150, undefined]);
});

test("an object that comes during a hold is charged only for its own part of it", async () => {
  const gate = new Gate();
  const r = await start({ hook: onObjectId(0, Action.pass().held(gate)) });
  const [header, first, second] = subgroup(r.codec, [0, 1]);
  const sent = r.relay.openUni().write(header, first);
  await r.clock.advance(60);
  sent.write(second);
  await r.clock.advance(40);
  gate.release();
  await r.clock.advance(0);
  expect(waitsOf(r)).toMatchObject([[{ ms: 100 }], [{ ms: 40, behind: r.ofType("Object")[0].seq }]]);
});

test("a stream that follows another is behind no object", async () => {
  const keys = [];
  const onStreamOpen = ({ key }) => (keys.push(key) > 1 ? StreamAction.serializeAfter(keys[0]) : undefined);
  const r = await start({ hook: { onStreamOpen } });
  const { sent } = r.publish([], { open: true });
  r.publish([0]);
  await r.clock.advance(70);
  sent.finish();
  await r.clock.advance(0);
  expect(waitsOf(r)).toEqual([[{ cause: "action", ms: 70 }]]);
});

test.each([
  ["flow-control", { streamWindow: 64 }],
  ["stream-credit", { maxUniStreams: 1 }],
])("a receiver that does not read is %s", async (cause, client) => {
  const r = await start({ clientLeg: { client } });
  r.client.paused = true;
  if (cause === "stream-credit") r.publish([]);
  r.publish([large(0, 500), large(1, 500)]);
  await r.clock.advance(80);
  r.client.paused = false;
  for (const received of r.data) received.resume();
  await r.clock.advance(10);
  expect(waitsOf(r)).toEqual([[{ cause, ms: 80 }], [{ cause, ms: 80 }]]);
});

test("a slow path is the network", async () => {
  const r = await start({ clientLeg: { bytesPerSecond: 100_000 } });
  await r.clock.advance(100);
  r.publish([large(0, 10_000)]);
  await r.clock.advance(500);
  expect(waitsOf(r)).toEqual([[{ cause: "network", ms: expect.closeTo(100, -1.5) }]]);
});

test("a payload that comes slowly waits for its sender", async () => {
  const r = await start({});
  const [header, object] = subgroup(r.codec, [large(0, 100)]);
  const sent = r.relay.openUni().write(header, object.subarray(0, 50));
  await r.clock.advance(30);
  sent.write(object.subarray(50));
  await r.clock.advance(0);
  expect(waitsOf(r)).toEqual([[{ cause: "sender", ms: 30 }]]);
});

test("shaping is named, on streams and for datagrams", async () => {
  const r = await start({
    shaping: { buckets: [{ name: "b", bitsPerSecond: 80_000 }], classes: [{ name: "default", bucket: "b" }] },
  });
  r.publish([large(0, 3000)]);
  await r.clock.advance(1000);
  for (let count = 0; count < 3; count++) r.relay.connection.sendDatagram(r.datagram(large(0, 1000)));
  await r.clock.advance(1000);
  expect(waitsOf(r)).toMatchObject([[{ cause: "shaping" }]]);
  expect(r.ofType("Forwarded").at(-1).waits).toMatchObject([{ cause: "shaping" }]);
});

test("a delayed datagram waits for its action", async () => {
  const r = await start({ hook: { onDatagram: () => Action.pass().delayed(40) } });
  r.relay.connection.sendDatagram(r.datagram());
  await r.clock.advance(50);
  expect(r.ofType("Forwarded").at(-1).waits).toEqual([{ cause: "action", ms: 40 }]);
});

test("what was queued when a blackhole began waits for its end", async () => {
  const r = await start({ hook: onObjectId(0, Action.pass().delayed(20)) });
  r.publish([0]);
  await r.clock.advance(10);
  r.engine.sessions()[0].blackhole({ ms: 100 });
  await r.clock.advance(200);
  expect(waitsOf(r)).toEqual([
    [
      { cause: "blackhole", ms: 90 },
      { cause: "action", ms: 20 },
    ],
  ]);
});
