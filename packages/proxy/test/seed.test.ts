import { expect, test } from "vitest";
import { memoryRig } from "./memory-rig.js";

async function survivors(inFile, seed?) {
  const rules = [{ name: "lose", on: "object", probability: 0.5, do: "drop" }];
  const { play, close } = await memoryRig({ scenario: { seed: inFile, rules }, seed });
  return (await play(30).finally(close)).map(([objectId]) => objectId);
}

test("seed replaces the scenario's", async () => {
  expect(await survivors(1, 0)).toEqual(await survivors(0));
  expect(await survivors(1, 0)).not.toEqual(await survivors(1));
});

test.each([-1, 1.5, "7", 2n ** 64n])("%s is no seed", async (seed) => {
  await expect(survivors(1, seed)).rejects.toThrow(/seed must be a whole number/);
});
