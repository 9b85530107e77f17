import fc from "fast-check";
import { expect, test } from "vitest";
import { ChurnMap } from "../src/contract/churn-map.js";

test("a ChurnMap keeps a Map's entries and order across its copies", () => {
  const keys = fc.array(fc.nat(7), { minLength: 200, maxLength: 400 });
  fc.assert(
    fc.property(keys, (toggled) => {
      const [map, model] = [new ChurnMap<number, number>(), new Map<number, number>()];
      for (const [value, key] of toggled.entries()) {
        expect([map.has(key), map.get(key), map.size]).toEqual([model.has(key), model.get(key), model.size]);
        const wasThere = model.delete(key);
        expect(map.delete(key)).toBe(wasThere);
        if (!wasThere) for (const each of [map, model]) each.set(key, value);
      }
      expect(map.values()).toEqual([...model.values()]);
    }),
    { numRuns: 20 },
  );
});
