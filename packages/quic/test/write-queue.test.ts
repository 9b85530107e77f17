import fc from "fast-check";
import { expect, test } from "vitest";
import { WriteQueue } from "../src/write-queue.js";

test("a write queue gives back what was pushed and not cut off, in order", () => {
  const step = fc.tuple(fc.constantFrom("push", "push", "take", "truncate"), fc.integer({ min: 1, max: 40 }));
  const property = fc.property(fc.array(step, { size: "medium" }), (steps) => {
    const queue = new WriteQueue();
    let model: number[] = [];
    let next = 0;
    for (const [kind, count] of steps) {
      if (kind === "push") {
        const bytes = Uint8Array.from({ length: count }, () => next++);
        queue.push(bytes);
        model.push(...bytes);
      } else if (kind === "truncate") {
        queue.truncate(count - 1);
        model = model.slice(0, count - 1);
      } else if (model.length > 0) {
        const piece = [...queue.peek(count)];
        expect(piece.length).toBeGreaterThan(0);
        expect(piece).toEqual(model.splice(0, Math.min(count, piece.length)));
        queue.consume(piece.length);
      }
      expect(queue.length).toBe(model.length);
    }
  });
  fc.assert(property);
});
