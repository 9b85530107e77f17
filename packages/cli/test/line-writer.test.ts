import { Writable } from "node:stream";
import { setImmediate as turn } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { LineWriter } from "../src/output/line-writer.js";

// The writer gathers lines on a timer while it is busy.
vi.useFakeTimers({ toFake: ["setTimeout"] });

const MIB = 2 ** 20;
const LINE = "x".repeat(1023);

/** A writer whose reader takes nothing until `catchUp`. */
function stalledWriter() {
  const waiting = [];
  let text = "";
  const stream = new Writable({
    write(chunk, _, done) {
      text += chunk;
      waiting.push(done);
    },
  });
  const writer = new LineWriter(stream, (count) => `lost ${count}`);
  async function catchUp() {
    vi.runAllTimers();
    for (await turn(); waiting.length > 0; await turn()) waiting.shift()();
    return text.split("\n").slice(0, -1);
  }
  async function flood(mib, line = () => LINE) {
    for (let batch = 0; batch < mib; batch++, await turn()) for (let n = 0; n < 1024; n++) writer.write(line);
  }
  return { stream, writer, catchUp, flood };
}

test("lines arrive in order, and an undefined one is left out", async () => {
  const { writer, catchUp } = stalledWriter();
  for (const line of ["a", undefined, "b"]) writer.write(() => line);
  expect(await catchUp()).toEqual(["a", "b"]);
});

test("a stalled reader bounds the backlog; the loss is counted at the gap, and lines then flow again", async () => {
  const { stream, writer, catchUp, flood } = stalledWriter();
  let made = 0;
  await flood(20, () => ++made && LINE);
  expect(stream.writableLength).toBeLessThan(9 * MIB);
  await catchUp();
  writer.write(() => "after");
  const lines = await catchUp();
  expect(lines.slice(made - 1)).toEqual([LINE, `lost ${20 * 1024 - made}`, "after"]);
});

test("the last flush counts a loss without waiting for the reader", async () => {
  const { stream, writer, catchUp, flood } = stalledWriter();
  await flood(10);
  writer.flush(true);
  stream.end();
  const lines = await catchUp();
  expect(lines.at(-1)).toBe(`lost ${10 * 1024 - (lines.length - 1)}`);
});

test("a burst in one turn that passes the backlog is counted, though nothing follows it", async () => {
  const { writer, catchUp } = stalledWriter();
  for (let n = 0; n < 9 * 1024; n++) writer.write(() => LINE);
  const lines = await catchUp();
  expect(lines.at(-1)).toBe(`lost ${9 * 1024 - (lines.length - 1)}`);
});

test("a reader that keeps up, as a file does, loses nothing of a burst", () => {
  let length = 0;
  const stream = new Writable({
    write(chunk, _, done) {
      length += chunk.length;
      done();
    },
  });
  const writer = new LineWriter(stream, (count) => `lost ${count}`);
  for (let n = 0; n < 20 * 1024; n++) writer.write(() => LINE);
  writer.flush(true);
  expect(length).toBe(20 * MIB);
});
