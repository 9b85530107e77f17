import fc from "fast-check";
import { expect, test } from "vitest";
import { AgeList, TrackGroups } from "../src/data/kept-groups.js";

test("a track's groups are found by ID and leave by age, in whatever order they came", () => {
  const steps = fc.array(fc.option(fc.bigInt(0n, 80n), { freq: 4 }), { maxLength: 300, size: "max" });
  fc.assert(
    fc.property(steps, (ids) => {
      const groups = new TrackGroups<{ id: bigint }>();
      const model: bigint[] = [];
      for (const id of ids) {
        if (id === null) {
          groups.removeOldest();
          model.shift();
          continue;
        }
        expect(groups.get(id)).toEqual(model.includes(id) ? { id } : undefined);
        if (model.includes(id)) continue;
        groups.add({ id });
        model.push(id);
      }
      expect(groups.all().map(({ id }) => id)).toEqual(model);
      expect(model.map((id) => groups.get(id)?.id)).toEqual(model);
    }),
  );
});

test("an age list knows its oldest, whichever leave", () => {
  interface Item {
    older: Item | undefined;
    newer: Item | undefined;
  }
  fc.assert(
    fc.property(fc.array(fc.option(fc.nat(), { freq: 2 }), { size: "medium" }), (steps) => {
      const list = new AgeList<Item>();
      const model: Item[] = [];
      for (const step of steps) {
        if (step === null) {
          const item = { older: undefined, newer: undefined };
          list.add(item);
          model.push(item);
        } else {
          for (const item of model.splice(step % model.length, 1)) list.remove(item);
        }
        expect(list.oldest).toBe(model[0]);
      }
    }),
  );
});
