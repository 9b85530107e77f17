import fc from "fast-check";
import { expect, test } from "vitest";
import { Turns } from "../src/turns.js";

test("the first stream is the most urgent, and the longest waiting of its equals", () => {
  const step = fc.record({ index: fc.nat(30), priority: fc.option(fc.integer({ min: -3, max: 3 })) });
  const property = fc.property(fc.array(step, { maxLength: 300, size: "max" }), (steps) => {
    const turns = new Turns();
    const waiting = new Map();
    const inOrder = () => [...waiting.values()].sort((a, b) => b.priority - a.priority || a.ticket - b.ticket);
    for (const [ticket, { index, priority }] of steps.entries()) {
      if (waiting.has(index)) turns.remove(waiting.get(index));
      waiting.delete(index);
      if (priority !== null) turns.add(waiting.set(index, { priority, ticket, place: -1 }).get(index));
      expect(turns.first).toBe(inOrder()[0]);
    }
    for (const stream of inOrder()) {
      expect(turns.first).toBe(stream);
      turns.remove(stream);
    }
  });
  fc.assert(property, { seed: 1 });
});

test("a spent batch leaves room only for what is more urgent, and only once", () => {
  const turns = new Turns();
  const [low, high, highest] = [0, 1, 2].map((priority) => ({ priority, ticket: 0, place: -1 }));
  turns.refill(5000);
  turns.spend(low, 5000);
  expect([turns.roomFor(low), turns.roomFor(high)]).toEqual([0, 5000]);
  turns.spend(high, 5000);
  expect(turns.roomFor(highest)).toBe(0);
});

test("on a slow path, equals get a packet each", () => {
  const turns = new Turns();
  turns.refill(4096);
  turns.add({ priority: 0, ticket: 0, place: -1 });
  expect(turns.roomFor(turns.first)).toBe(4096);
  turns.add({ priority: 0, ticket: 1, place: -1 });
  expect(turns.roomFor(turns.first)).toBe(1400);
});
