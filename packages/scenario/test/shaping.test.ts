import { expect, test } from "vitest";
import { playing, rig } from "./rig.js";

// 800 kbit/s is 100 bytes a millisecond.
const RATE = "rate: 800kbit";
const KB = new Uint8Array(1000);
const kilobytes = ({ subscription }) => subscription.objects.length;

function offer({ feed }, count, groupId = 0) {
  const stream = feed.openSubgroup({ groupId });
  for (let objectId = 0; objectId < count; objectId++) void stream.write({ objectId, payload: KB });
  stream.finish();
}

function expectNear(actual, expected, share = 0.02) {
  expect(Math.abs(actual - expected)).toBeLessThanOrEqual(expected * share);
}

/** Returns the totals, after checking that they add up. */
function accounts({ engine }) {
  const { seenBytes, deliveredBytes, droppedBytes } = engine.counters().shaping.default;
  expect(deliveredBytes + droppedBytes).toBe(seenBytes);
  return { deliveredBytes, droppedBytes };
}

test("a rate holds, control traffic is exempt, and every byte is delivered in the end", async () => {
  const r = await playing(`shaping: { ${RATE} }`);
  offer(r, 800);
  await r.clock.advance(5000);
  expectNear(kilobytes(r), 500);
  await r.subscribe("audio");
  expect(r.subscriber.eventsOf("control").at(-1)).toMatchObject({ time: 5000, facts: { role: "subscribe-ok" } });
  await r.clock.advance(5000);
  const [{ size }] = r.subscriber.eventsOf("streamEnd");
  expect(kilobytes(r)).toBe(800);
  // The stream's header is not shaped.
  expect(size - accounts(r).deliveredBytes).toBeLessThan(8);
});

test("a burst goes at once", async () => {
  const r = await playing(`shaping: { ${RATE}, burst: 50kB }`);
  offer(r, 100);
  await r.clock.advance(0);
  expect(kilobytes(r)).toBe(49);
});

async function twoClasses(discipline, audio, video) {
  const classes = `[{ name: a, match: { track: audio }, ${audio} }, { name: v, match: { track: video }, ${video} }]`;
  const r = await playing(`shaping: { ${RATE}, discipline: ${discipline}, classes: ${classes} }`);
  return { r, video: r, audio: await r.subscribe("audio") };
}

test("under strict priority audio keeps flowing while video starves", async () => {
  const { r, video, audio } = await twoClasses("priority", "priority: 0", "priority: 1");
  offer(video, 500);
  await r.clock.advance(100);
  const before = kilobytes(video);
  offer(audio, 300);
  await r.clock.advance(2000);
  expect(kilobytes(video) - before).toBeLessThanOrEqual(1);
  expectNear(kilobytes(audio), 200);
  await r.clock.advance(10_000);
  expect([kilobytes(audio), kilobytes(video)]).toEqual([300, 500]);
});

test("under FIFO audio waits behind the video that came before it", async () => {
  const { r, video, audio } = await twoClasses("fifo", "", "");
  offer(video, 100);
  await r.clock.advance(1);
  offer(audio, 1);
  await r.clock.advance(2000);
  expectNear(audio.subscription.objects[0].time, 1000);
});

test("weights divide a bucket", async () => {
  const { r, video, audio } = await twoClasses("weighted", "weight: 1", "weight: 3");
  offer(video, 500);
  offer(audio, 500);
  await r.clock.advance(4000);
  expectNear(kilobytes(audio), 100);
  expectNear(kilobytes(video), 300);
});

test("a class with no bucket is not limited, and the first class that matches wins", async () => {
  const r = await playing(`shaping:
    buckets: [{ name: slow, ${RATE} }]
    classes: [{ name: free, match: { group: 1 } }, { name: rest, bucket: slow }]`);
  offer(r, 50, 0);
  offer(r, 50, 1);
  await r.clock.advance(0);
  expect(r.received().filter((id) => id.startsWith("1."))).toHaveLength(50);
  expect(kilobytes(r)).toBeLessThan(53);
});

test.each([
  ["session", 200],
  ["shared", 100],
])("two sessions on a %s bucket get %i kB each", async (scope, share) => {
  const r = await rig(`shaping: { ${RATE}, scope: ${scope} }`);
  const viewers = [await (await r.connect()).subscribe(), await (await r.connect()).subscribe()];
  for (let group = 0; group < 200; group++) {
    for (const viewer of viewers) offer(viewer, 2, group);
    await r.clock.advance(10);
  }
  for (const viewer of viewers) expectNear(kilobytes(viewer), share, 0.03);
});

test("blocking stalls the sender, and loses nothing", async () => {
  const r = await playing(`shaping: { rate: 8Mbit, queue: { maxObjects: 4 } }`);
  let sent = 0;
  void (async () => {
    for (; sent < 40; sent++) await r.feed.send({ groupId: 0, objectId: sent, payload: new Uint8Array(100_000) });
  })();
  await r.clock.advance(1000);
  // A second's worth has left, and the queue and the stream's 1 MiB window are full.
  expect(sent).toBeLessThan(30);
  await r.clock.advance(4000);
  expect([kilobytes(r), accounts(r).droppedBytes]).toEqual([40, 0]);
});

test("drop-tail loses the newest objects, and the survivors keep their IDs", async () => {
  const r = await playing(`shaping: { ${RATE}, burst: 1, queue: { maxObjects: 3, overflow: drop-tail } }`);
  const stream = r.feed.openSubgroup({ groupId: 0 });
  for (const objectId of [0, 1, 2, 3, 4]) void stream.write({ objectId, payload: KB });
  await r.clock.advance(100);
  void stream.write({ objectId: 5, payload: KB });
  await r.clock.advance(100);
  expect(r.received()).toEqual(["0.0", "0.1", "0.2", "0.5"]);
  expectNear(accounts(r).droppedBytes, 2000);
});

test.each([
  ["overflow", "{ maxBytes: 5kB, overflow: reset, resetCode: 9 }", 9n],
  ["expiry", "{ maxAge: 50ms, expiry: reset }", 2n],
])("%s can reset the stream", async (_, queue, code) => {
  const r = await playing(`shaping: { ${RATE}, queue: ${queue} }`);
  offer(r, 20);
  await r.clock.advance(1000);
  expect(r.subscriber.eventsOf("streamEnd")).toMatchObject([{ ending: code }]);
  expect(kilobytes(r)).toBeLessThan(10);
  expect(accounts(r).droppedBytes).toBeGreaterThan(0);
});

test("by default an expired object is delivered past its bucket", async () => {
  const r = await playing(`shaping: { ${RATE}, queue: { maxAge: 50ms } }`);
  offer(r, 20);
  await r.clock.advance(1000);
  expect([kilobytes(r), r.subscription.objects.at(-1).time, accounts(r).droppedBytes]).toEqual([20, 50, 0]);
});

test("datagrams are paced, and overflow drops them", async () => {
  const r = await playing(`shaping: { ${RATE}, queue: { maxObjects: 10 } }`);
  for (let objectId = 0; objectId < 30; objectId++)
    await r.feed.send({ groupId: 0, objectId, payload: KB }, "datagram");
  await r.clock.advance(1000);
  expect(kilobytes(r)).toBe(11);
  expectNear(r.subscription.objects.at(-1).time, 90, 0.05);
  expectNear(accounts(r).droppedBytes, 19_000);
});
