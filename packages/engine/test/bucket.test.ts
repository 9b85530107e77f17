import { expect, test } from "vitest";
import { VirtualClock } from "../src/memory/index.js";
import { established } from "./rig.js";

test("a rate holds even if every timer fires far later than the bucket is deep", async () => {
  const clock = new VirtualClock();
  clock.deadline = (time, callback) => clock.at(time + 60, callback);
  const shaping = { buckets: [{ name: "link", bitsPerSecond: 2e6 }], classes: [{ name: "all", bucket: "link" }] };
  const r = await established({ clock, shaping });
  const payload = new Uint8Array(10_000);
  r.publish(Array.from({ length: 200 }, (_, id) => ({ objectId: BigInt(id), payload })));
  await clock.advance(5000);
  expect(r.data[0].bytes.length / 1_250_000).toBeCloseTo(1, 1);
});
