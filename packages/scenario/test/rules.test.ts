import { codecFor } from "@moqtap/capability/internal";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { loadScenario } from "../src/index.js";
import { RuleEditor } from "../src/internal.js";
import { RecentMap } from "../src/matching/recent-map.js";
import { needsOf } from "../src/runtime/hook.js";
import { oneRule, playing, rig, text } from "./rig.js";

const missing = (received, count) =>
  Array.from({ length: count }, (_, id) => id).filter((id) => !received.includes(`0.${id}`));

test("skip, every and times apply in that order, and a rule that declines passes the unit on", async () => {
  const r = await playing(`rules:
    - { name: lose, on: object, skip: 2, every: 3, times: 2, do: drop }
    - { name: rest, on: object, do: pass }`);
  await r.play([0], 12);
  expect(missing(r.received(), 12)).toEqual([4, 7]);
  expect(r.report("rest").hits).toBe(10);
});

test.each([
  ["session", [2, 2]],
  ["run", [2, 3]],
])("counts with scope %s", async (scope, counts) => {
  const r = await rig(oneRule(`on: object, times: 1, scope: ${scope}, do: drop`));
  const sessions = [await (await r.connect()).subscribe(), await (await r.connect()).subscribe()];
  for (const { play } of sessions) await play([0]);
  expect(sessions.map(({ received }) => received().length)).toEqual(counts);
});

const lossy = (seed) => oneRule("on: object, probability: 50%, do: drop", `seed: ${seed}`);

test("version 1 fixes what a seed draws", async () => {
  const r = await playing(lossy(7));
  await r.play([0], 16);
  expect(missing(r.received(), 16)).toMatchInlineSnapshot(`
    [
      1,
      3,
      4,
      6,
      8,
      9,
      10,
      15,
    ]
  `);
  const other = await playing(lossy(8));
  await other.play([0], 16);
  expect(other.received()).not.toEqual(r.received());
});

test("decisions are the same however streams interleave, and wherever group IDs start", async () => {
  async function survivors(turns, firstGroup) {
    const r = await playing(lossy(7));
    const tracks = [r, await r.subscribe("audio")];
    const lanes = [0, 1, 2, 3].map((lane) => ({ track: tracks[lane % 2], groupId: firstGroup + (lane >> 1), next: 0 }));
    for (const lane of lanes) lane.stream = lane.track.feed.openSubgroup(lane);
    for (const turn of turns) {
      void lanes[turn].stream.write({ objectId: lanes[turn].next++, payload: "x" });
      await r.clock.advance(1);
    }
    return tracks.map(({ subscription }) =>
      subscription.objects.map(({ groupId, objectId }) => `${Number(groupId) - firstGroup}.${objectId}`).sort(),
    );
  }
  const inOrder = Array.from({ length: 24 }, (_, turn) => turn % 4);
  const expected = await survivors(inOrder, 0);
  expect(expected.flat().length).toBeGreaterThan(4);
  expect(expected.flat().length).toBeLessThan(20);
  const shuffles = fc.shuffledSubarray(inOrder, { minLength: inOrder.length });
  await fc.assert(
    fc.asyncProperty(shuffles, fc.nat(), async (turns, first) => {
      expect(await survivors(turns, first)).toEqual(expected);
    }),
    { numRuns: 15 },
  );
});

test("a hold that timed out, or whose target had passed, did not reproduce its fault", async () => {
  const hold = (target, until) =>
    playing(
      oneRule(
        `on: object, match: { group: 1, object: 0 }, do: { hold: { until: ${until} } }`,
        `marks: [{ name: m, on: object, match: { group: ${target} } }]`,
      ),
    );
  for (const [r, note, time] of [
    [await hold(9, "{ rule: m, timeout: 1s }"), /timed out after 1000 ms/, 1000],
    [await hold(9, "m"), /longest hold/, 30_000],
    [await hold(0, "m"), /already passed/, 0],
  ]) {
    await r.play([0, 1], 1);
    await r.clock.advance(40_000);
    expect(r.subscription.objects[1].time).toBe(time);
    expect(r.run.verdict()).toMatchObject({ outcome: "inconclusive", reasons: [expect.stringMatching(note)] });
  }
});

test("a refusal is not a firing, and sets off nothing", async () => {
  const r = await playing(`rules:
    - { name: swap, on: object, do: { replacePayload: { text: too long } } }
    - { name: next, when: swap, do: { close: { code: 1 } } }`);
  await r.play([0], 2);
  await r.clock.advance(1000);
  expect(r.report("swap")).toMatchObject({
    hits: 2,
    fired: 0,
    refused: 2,
    notes: [expect.stringMatching(/^LengthChanged/)],
  });
  expect([r.report("next").hits, r.run.verdict().outcome]).toEqual([0, "inconclusive"]);
});

test("a gate releases what it holds, and a rule can be switched on later", async () => {
  const r = await playing(oneRule("on: object, enabled: false, do: { hold: { until: { gate: go } } }"));
  await r.play([0], 1);
  r.run.rulebook.setEnabled("r", true);
  await r.play([1], 1);
  await r.clock.advance(500);
  expect(r.received()).toEqual(["0.0"]);
  r.run.rulebook.releaseGate("go");
  await r.clock.advance(0);
  expect([r.received(), r.run.verdict().outcome]).toEqual([["0.0", "1.0"], "pass"]);
});

test("with scope run, one session's traffic sets off an action on another", async () => {
  const r = await rig(`
    sessions: { viewer: { sends: subscribe } }
    marks: [{ name: seen, on: object, match: { session: viewer } }]
    rules: [{ name: kick, when: seen, scope: run, match: { session: 1 }, do: { close: { code: 5 } } }]`);
  const [idle, viewer] = [await r.connect(), await r.connect()];
  await (await viewer.subscribe()).play([0]);
  await r.clock.advance(500);
  expect([idle, viewer].map(({ subscriber }) => subscriber.eventsOf("closed").length)).toEqual([1, 0]);
});

test("a rule matches fields by value or name, and sees a token that events hide", async () => {
  const r = await rig(`rules:
    - { name: token, on: control, match: { role: setup, fields: { parameters: { path: { glob: "*jwt=abc" } } } }, do: pass }
    - { name: other, on: control, match: { role: subscribe, fields: { trackName: audio } }, do: pass }
    - { name: code, on: control, match: { code: does_not_exist, fields: { errorCode: does_not_exist, requestId: 0..4 } }, do: pass }`);
  const { subscriber } = await r.connect("/live?jwt=abc");
  subscriber.subscribe("live", "nothing");
  await r.clock.advance(0);
  expect(r.run.verdict().rules.map(({ hits }) => hits)).toEqual([1, 0, 1]);
  const shown = r.events.flatMap(({ message }) => message?.parameters ?? []).filter(({ type }) => type === "PATH");
  expect(shown.map(({ value }) => text(value).includes("abc"))).toEqual([false]);
});

test("rules ask the engine only for what they need", async () => {
  const needs = async (rule) => needsOf((await loadScenario(parse(oneRule(rule)))).spec.rules, []);
  const plain = { lateOpen: false, awaitTrackNames: false };
  expect(await needs("on: control, match: { track: a }, do: drop")).toEqual({ ...plain, sites: new Set(["control"]) });
  expect(await needs("on: object, match: { group: 1 }, do: drop")).toEqual({ ...plain, sites: new Set(["object"]) });
  expect(await needs("on: object, match: { track: a }, do: drop")).toMatchObject({ ...plain, awaitTrackNames: true });
  expect(await needs("on: stream-header, do: { openAfter: 1s }")).toMatchObject({ ...plain, lateOpen: true });
});

test("a payload streams through a rule", async () => {
  const r = await playing(oneRule("on: object, do: { delay: 10ms }"));
  void r.feed.send({ groupId: 0, objectId: 0, payload: new Uint8Array(3_000_000) });
  await r.clock.advance(0);
  // The rule has decided, and most of the payload is still with the publisher.
  expect([r.report("r").hits, r.engine.counters().bytesIn < 2_500_000]).toEqual([1, true]);
  await r.clock.advance(1000);
  expect(r.subscription.objects[0].payload).toHaveLength(3_000_000);
});

test("an open session obeys rules that are added, replaced and removed", async () => {
  const r = await playing({}, { live: true });
  const editor = new RuleEditor(r.run, {});
  editor.add({ name: "a", on: "object", match: { track: "video", object: 1 }, do: "drop" });
  await r.play([0]);
  expect(() => editor.add({ name: "b", on: "object", do: "duplicate" })).toThrow(/would be refused/);
  expect(() => editor.add({ name: "b", on: "object", do: { rewritePayload: { file: "x" } } })).toThrow(
    /cannot be read/,
  );
  expect(editor.list()).toMatchObject([{ name: "a", fired: 1 }]);

  editor.replace("a", { name: "a", on: "stream-header", do: { openWhen: { gate: "go" } } });
  await r.play([1], 1);
  editor.setEnabled("a", false);
  expect([r.received(), editor.gates()]).toEqual([["0.0", "0.2"], [{ name: "go", released: false }]]);
  expect((await loadScenario(parse(editor.toYaml()))).spec.rules).toMatchObject([{ name: "a", enabled: false }]);
  editor.remove("a");
  await r.clock.advance(0);
  expect([r.received().at(-1), editor.gates()]).toEqual(["1.0", []]);
});

test("a full RecentMap forgets its oldest entry", () => {
  const map = new RecentMap(2);
  for (const key of [1, 2, 3, 4]) map.set(key, key);
  map.delete(3);
  map.set(5, 5).set(6, 6);
  expect([...map.keys()]).toEqual([5, 6]);
});

test.each([
  ["{ openWhen: { gate: go } }", "the session ended while the unit was held", 0],
  ["{ serializeAfter: first }", "the session ended while the unit was held", 0],
  ["{ openAfter: 20ms }", undefined, 1],
])(
  "a stream under %s that leaves as its session closes has fired only if its wait was over",
  async (action, note, fired) => {
    // The delayed object keeps the session draining for long enough.
    const r = await playing(`
    marks: [{ name: first, on: stream-header, match: { group: 0 } }]
    rules:
      - { name: r, on: stream-header, match: { group: 1 }, do: ${action} }
      - { name: slow, on: object, match: { group: 2 }, do: { delay: 80ms } }`);
    r.feed.openSubgroup({ groupId: 0 });
    await r.clock.advance(0);
    await r.play([1, 2], 1);
    r.publisher.close();
    await r.clock.advance(1000);
    expect(r.report("r")).toMatchObject({ hits: 1, fired, notes: note ? [note] : [] });
  },
);

test("a stream follows one that a rule has finished, though that one's source goes on", async () => {
  const r = await playing(`rules:
    - { name: next, on: stream-header, match: { group: 1 }, do: { serializeAfter: first } }
    - { name: first, on: stream-header, do: pass }
    - { name: cut, on: object, match: { group: 0 }, do: { finish: { bytes: 0 } } }`);
  const first = r.feed.openSubgroup({ groupId: 0 });
  await r.clock.advance(0);
  await r.play([1], 1);
  void first.write({ objectId: 0, payload: "a" });
  await r.clock.advance(100);
  expect([r.received(), r.report("next").fired]).toEqual([["1.0"], 1]);
});

test("groups that outran their track's name keep their indexes", async () => {
  const r = await rig("expect: [{ groupIndex: 0, exactly: 1 }, { track: video, groupIndex: 1, group: 6 }]");
  const { subscriber, publisher, back } = await r.connect();
  // The first group is sent before the subscription is answered, so it has only an alias.
  back.server.sendDatagram(
    codecFor(16).encodeDatagram({ trackAlias: 1n, groupId: 5n, objectId: 0n, priority: 0, payload: new Uint8Array(1) }),
  );
  await r.clock.advance(1);
  const subscribed = publisher.track("live", "video").subscribed();
  subscriber.subscribe("live", "video");
  await r.clock.advance(200);
  void (await subscribed).send({ groupId: 6, objectId: 0, payload: "x" });
  await r.clock.advance(1);
  expect(r.run.verdict().reasons).toEqual([]);
});

test("tracks whose names are not text count their groups apart", async () => {
  const r = await rig("expect: [{ groupIndex: 0, exactly: 2 }]");
  const { subscribe } = await r.connect();
  for (const id of [0xfe, 0xff]) await (await subscribe(Uint8Array.of(id))).play([id], 1);
  expect(r.run.verdict().reasons).toEqual([]);
});

test("a stream's end has the subgroup that only its first object told", async () => {
  const r = await playing("expect: [{ on: stream-end, subgroup: 4, groupIndex: 0 }]");
  const stream = r.back.server.openUni();
  // Type 0x12, alias 1, group 5, priority 0, and then object 4 with one byte.
  stream.write(Buffer.from("12010500" + "040100", "hex"));
  stream.finish();
  await r.clock.advance(200);
  expect(r.run.verdict().reasons).toEqual([]);
});
