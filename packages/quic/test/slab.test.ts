import { expect, test } from "vitest";
import { inbox, Keeper, roomToRead } from "../src/slab.js";

function read(keeper, length, byte) {
  roomToRead();
  inbox.bytes.fill(byte, inbox.offset, inbox.offset + length);
  return keeper.takeRead(length);
}

test.each([1, 100, 1200, 9000, 16_384])("queued chunks of %i bytes do not pin the traffic between them", (size) => {
  const [queued, passing] = [new Keeper(), new Keeper()];
  const queue = [];
  for (let index = 0; index < 200; index++) {
    queue.push(read(queued, size, index));
    for (let other = 0; other < 30; other++) read(passing, other % 10 === 0 ? 16_384 : 400, 255);
  }
  const pinned = [...new Set(queue.map((chunk) => chunk.buffer))].reduce((sum, { byteLength }) => sum + byteLength, 0);
  expect(pinned).toBeLessThanOrEqual(4 * size * queue.length);
  expect(queue.every((chunk, index) => Buffer.alloc(size, index).equals(chunk))).toBe(true);
});

test.each([100, 16_384])("a chunk of %i bytes that is given back is reused, and its neighbours are not", (size) => {
  const keeper = new Keeper();
  const kept = [];
  for (let index = 0; index < 50; index++) {
    kept.push(read(keeper, size, index));
    const spare = read(keeper, size, 255);
    keeper.giveBack(size);
    expect(read(keeper, size, 254).buffer).toBe(spare.buffer);
    keeper.giveBack(size);
  }
  expect(kept.every((chunk, index) => Buffer.alloc(size, index).equals(chunk))).toBe(true);
});

test("streams that keep nothing share one buffer, which a stream that keeps a chunk then has to itself", () => {
  const pass = () => {
    const keeper = new Keeper();
    const { buffer } = read(keeper, 100, 255);
    keeper.giveBack(100);
    return buffer;
  };
  expect(pass()).toBe(pass());
  const kept = read(new Keeper(), 100, 1);
  expect(pass()).not.toBe(kept.buffer);
  expect(Buffer.alloc(100, 1).equals(kept)).toBe(true);
});
