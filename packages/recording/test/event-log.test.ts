import { Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { expect, test } from "vitest";
import { EventLog } from "../src/log/event-log.js";
import { LogWriter } from "../src/log/log-writer.js";

const MANY = 200_000;

function rig(options = {}) {
  const log = new EventLog();
  let text = "";
  let stalled: (() => void)[] | undefined = [];
  const stream = new Writable({
    highWaterMark: 1,
    write(chunk, _, done) {
      text += chunk;
      if (stalled) stalled.push(done);
      else done();
    },
  });
  const writer = new LogWriter(log, stream, { schedule: setImmediate, ...options });
  return {
    stream,
    add: (type, more) => log.add({ type, seq: log.newest + 1, time: 0, sessionId: 1, ...more }),
    /** Lets the reader go on, and returns all that it gets. */
    async rest() {
      const waiting = stalled;
      stalled = undefined;
      for (const done of waiting) done();
      writer.finish();
      await finished(stream);
      return text.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));
    },
  };
}

const turn = () => new Promise(setImmediate);

test("a stalled reader buffers nothing more, and is then told exactly how many events it lost", async () => {
  const { add, stream, rest } = rig();
  add("Object");
  await turn();
  const buffered = stream.writableLength;
  for (let count = 1; count < MANY; count++) {
    add("Object");
    if (count % 10_000 === 0) await turn();
  }
  expect(stream.writableLength).toBe(buffered);

  const [first, lost, ...others] = await rest();
  expect([first.seq, lost.type, others.at(-1).seq]).toEqual([1, "EventsLost", MANY]);
  expect(1 + lost.count + others.length).toBe(MANY);
});

test("a late reader still gets the session's start and its control messages, with their departures", async () => {
  const { add, rest } = rig({ types: new Set(["SessionStarted", "ControlMessage", "Forwarded"]) });
  add("SessionStarted");
  add("ControlMessage", { message: { type: "SUBSCRIBE", requestId: 12n, trackName: Uint8Array.of(0x12) } });
  add("Object");
  add("Forwarded", { unit: 3 });
  add("Forwarded", { unit: 2 });
  for (let count = 0; count < MANY; count++) add("Object");
  expect(await rest()).toMatchObject([
    { type: "SessionStarted" },
    { message: { requestId: "12", trackName: "12" }, byteFields: ["trackName"] },
    { type: "EventsLost", count: 2 },
    { type: "Forwarded", unit: 2 },
    { type: "EventsLost" },
  ]);
});

test("large payloads are bounded by their size", async () => {
  const { add, rest } = rig();
  const payload = new Uint8Array(4 * 1024 * 1024);
  for (let count = 0; count < 8; count++) add("Object", { payload });
  expect((await rest()).map(({ seq, count }) => seq ?? `lost ${count}`)).toEqual(["lost 5", 6, 7, 8]);
});

test("a long track name, which every object repeats, is written a bounded piece at a time", async () => {
  const { add, stream } = rig();
  const track = { namespace: [], name: "n".repeat(1024 * 1024) };
  for (let count = 0; count < 600; count++) add("Object", { track });
  await turn();
  expect(Math.floor(stream.writableLength / 1024 / 1024)).toBe(16);
});

test("a stalled stream is given its backlog and no more, and the rest is counted", async () => {
  const { add, stream, rest } = rig({ backlogBytes: 1024 * 1024 });
  for (let count = 0; count < MANY; count++) add("Object");
  expect(stream.writableLength).toBeLessThan(8 * 1024 * 1024);
  const lines = await rest();
  const lost = lines.filter(({ type }) => type === "EventsLost");
  expect([lines[0].seq, lost.length, lines.length - 1 + lost[0].count]).toEqual([1, 1, MANY]);
});

test("a late reader learns of a session that is still open, however many others have come and gone", async () => {
  const { add, rest } = rig({ types: new Set(["SessionStarted", "DraftDetected", "SessionEnded"]) });
  for (let sessionId = 1; sessionId < 5000; sessionId++) {
    add("SessionStarted", { sessionId });
    add("DraftDetected", { sessionId });
    if (sessionId !== 2) add("SessionEnded", { sessionId });
  }
  for (let count = 0; count < MANY; count++) add("Object");
  const early = (await rest()).filter(({ sessionId }) => sessionId < 3000);
  expect(early).toMatchObject([
    { type: "SessionStarted", sessionId: 2 },
    { type: "DraftDetected", sessionId: 2 },
  ]);
});

test.each([
  ["track names", "StreamEnded", () => ({ track: { namespace: [], name: "n".repeat(250_000) } })],
  ["reasons", "SessionRefused", () => ({ reason: "r".repeat(750_000) })],
])("long %s are bounded by their size", (_, type, fields) => {
  const log = new EventLog();
  for (let seq = 1; seq <= 200; seq++) log.add({ type, seq, time: 0, sessionId: 1, ...fields() });
  expect([...log.after(0)].length).toBe(Math.floor((32 * 1024 * 1024) / 750_000));
});

test("one long name that every event shares pushes none out", () => {
  const [log, track] = [new EventLog(), { namespace: [], name: "n".repeat(250_000) }];
  for (let seq = 1; seq <= 200; seq++) log.add({ type: "Object", seq, time: 0, sessionId: 1, track });
  expect([...log.after(0)].length).toBe(200);
});

test("a message's fate and an injected message outlast the media, and the media's fates do not", () => {
  const log = new EventLog();
  const add = (type, fields = {}) => log.add({ type, seq: log.newest + 1, time: 0, sessionId: 1, ...fields });
  add("ControlMessage", { message: { type: "SUBSCRIBE" } });
  add("Discarded", { unit: 1 });
  add("Told", { unit: undefined, message: { type: "GOAWAY", newSessionUri: Uint8Array.of(1) } });
  for (let count = 0; count < 40_000; count++) {
    add("Object");
    add("Discarded", { unit: log.newest });
  }
  const old = [...log.after(0)].filter(({ seq }) => seq < 10_000);
  expect(old.map(({ type }) => type)).toEqual(["ControlMessage", "Discarded", "Told"]);
  expect(JSON.parse(old[2].line).byteFields).toEqual(["newSessionUri"]);
});
