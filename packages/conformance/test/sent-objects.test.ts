import fc from "fast-check";
import { expect, test } from "vitest";
import { SentObjects } from "../src/data/sent-objects.js";

const CARRIERS = [0n, 1n].map((subgroupId) => ({ isDatagram: false, subgroupId, priority: 0 }));
const fieldsOf = (sent) => sent && [sent.object, sent.seq, sent.size, sent.carrier];

test("runs of objects answer as a plain list would, at any size of ID", () => {
  const burst = fc.record({ from: fc.nat(40), count: fc.nat(6), carrier: fc.constantFrom(...CARRIERS) });
  const bursts = fc.array(fc.tuple(fc.constantFrom(0n, 2n ** 64n - 50n), burst), { maxLength: 20, size: "max" });
  fc.assert(
    fc.property(bursts, (all) => {
      const [objects, plain] = [new SentObjects(), new Map()];
      let seq = 0;
      for (const [base, { from, count, carrier }] of all) {
        for (let index = from; index < from + count; index++) {
          const sent = { group: 0n, object: base + BigInt(index), seq: ++seq, size: 7 * seq, carrier };
          expect(fieldsOf(objects.keep({ ...sent, following: undefined }))).toEqual(fieldsOf(plain.get(sent.object)));
          if (!plain.has(sent.object)) plain.set(sent.object, sent);
        }
      }
      const sorted = [...plain.values()].sort((a, b) => (a.object < b.object ? -1 : 1));
      expect(objects.objectCount).toBe(plain.size);
      for (const id of [0n, ...sorted.flatMap(({ object }) => [object, object + 1n, object + 2n ** 60n])])
        expect(fieldsOf(objects.firstFrom(id))).toEqual(fieldsOf(sorted.find(({ object }) => object >= id)));
    }),
  );
});

test("an object that outlives its forgotten group keeps no others alive", () => {
  const objects = new SentObjects();
  const fields = { group: 0n, seq: 1, size: 1, carrier: CARRIERS[0], following: undefined };
  const sent = [0n, 1n, 5n, 6n].map((object) => ({ ...fields, object }));
  for (const each of sent) objects.keep(each);
  expect(sent.filter(({ following }) => following)).toHaveLength(2);
  objects.forget();
  expect(sent.filter(({ following }) => following)).toEqual([]);
});
