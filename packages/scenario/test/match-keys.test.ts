// The match keys that depend on what has happened so far.

import { describe, expect, test } from "vitest";
import { oneRule, playing } from "./rig.js";

describe("liveIndex", () => {
  async function live(index, joining, everyMs) {
    const r = await playing(oneRule(`on: object, match: { liveIndex: ${index}, object: 0 }, do: drop`));
    await r.play(joining);
    for (let group = 10; group < 40; group++) {
      await r.clock.advance(everyMs);
      await r.play([group]);
    }
    return r.report("r").units;
  }

  test("leaves out the backlog of a join", async () => {
    expect(await live(0, [6, 4, 3, 2, 1, 0, 9], 1000)).toEqual(["video 10/0"]);
    expect(await live(3, [6, 4, 3, 2, 1, 0, 9], 100)).toEqual(["video 13/0"]);
  });

  test("begins even where groups follow each other as closely as a backlog's", async () => {
    expect(await live(0, [9], 20)).toEqual(["video 22/0"]);
  });

  test("leaves out a cached group that comes late", async () => {
    const r = await playing(oneRule("on: stream-header, match: { liveIndex: 0.. }, do: { reject: {} }"));
    await r.play([9]);
    await r.clock.advance(500);
    await r.play([3, 10]);
    expect(r.report("r").units).toEqual(["video group 10"]);
  });
});

test("mainTrack is the one that has carried the most, among those that are named", async () => {
  const r = await playing(`rules:
  - { name: any, on: object, match: { mainTrack: true, group: 1, object: 0 }, do: drop }
  - { name: named, on: object, match: { mainTrack: true, track: video, group: 1, object: 1 }, do: drop }`);
  const large = await r.subscribe("large");
  for (const group of [0, 1])
    for (const [track, size] of [
      [r, 10],
      [large, 1000],
    ])
      await track.play([group], 2, { payload: new Uint8Array(size) });
  expect([r.report("any").units, r.report("named").units]).toEqual([["large 1/0"], ["video 1/1"]]);
});

test("a rule can wait for another to have fired", async () => {
  const r = await playing(`rules:
  - { name: first, on: object, match: { group: 1, object: 2 }, do: drop }
  - { name: then, on: object, match: { after: first, object: 0 }, do: drop }`);
  await r.play([0, 1, 2]);
  expect(r.report("then").units).toEqual(["video 2/0"]);
});
