// Large scenarios and long names. Work is counted, or is so great that quadratic code would not finish.

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { HeldBytes } from "@moqtap/engine/internal";
import { VirtualClock } from "@moqtap/engine/memory";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { shadowsOf } from "../src/checking/shadows.js";
import { checkScenario, loadScenario } from "../src/index.js";
import { RuleEditor, ScenarioRun } from "../src/internal.js";
import { rig } from "./rig.js";

const TOO_LARGE = /larger than 33554432 bytes.*maxScenarioBytes/;
const scratch = mkdtempSync(join(tmpdir(), "moqtap-bounds-"));
afterAll(() => rmSync(scratch, { recursive: true }));

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const dropping = (index) => ({ name: `r${index}`, on: "object", match: { track: `t${index}` }, do: "drop" });

function load(text, options = {}) {
  writeFileSync(join(scratch, "s.yaml"), text);
  return loadScenario(join(scratch, "s.yaml"), options);
}

describe("loading", () => {
  test("an anchor may be used any number of times, also in a merge", async () => {
    const rules = many(150, (index) => `  - { <<: *base, name: r${index}, match: *video }`).join("\n");
    const { spec } = await load(`x-a: &base { on: object, do: drop }\nx-b: &video { group: 0x10 }\nrules:\n${rules}`);
    expect(spec.rules[149]).toMatchObject({ name: "r149", on: "object", match: { group: [{ min: 16n, max: 16n }] } });
    const { data } = await load(`x-a: &a 1\nx-b: [${many(50_000, () => "*a")}]`);
    expect(data["x-b"]).toEqual(Array(50_000).fill(1));
  });

  test("an alias means the nearest anchor before it", async () => {
    expect((await load("x-a: [&a 1, *a, &a [&a 2, *a], *a]")).data["x-a"]).toEqual([1, 1, [2, 2], 2]);
  });

  const doubling = (first, next) =>
    [`x-0: &a0 ${first}`, ...many(40, (n) => `x-${n + 1}: &a${n + 1} ${next(`*a${n}`)}`)].join("\n");
  const uses = (count, action) =>
    `rules:\n${many(count, (n) => `  - { name: r${n}, on: object, ${action} }`).join("\n")}`;
  test.each([
    ["lists of aliases", doubling("[]", (alias) => `[${alias}, ${alias}]`)],
    ["merges", doubling("{ a: 1 }", (alias) => `{ <<: [${alias}, ${alias}] }`)],
    ["an alias of long text", `x-a: &a ${"a".repeat(500_000)}\nx-b: [${many(90, () => "*a")}]`],
    ["a list variable", `vars: { v: [${many(10_000, String)}] }\n${uses(1500, `do: drop, match: { group: "\${v}" }`)}`],
    ["a variable inside text", `vars: { v: ${"a".repeat(100_000)} }\nseed: "${`\${v}`.repeat(10_000)}"`],
    ["a file", uses(40, "do: { replace: { file: big.bin } }")],
  ])("a scenario that grows too large by %s is refused", async (_, text) => {
    writeFileSync(join(scratch, "big.bin"), Buffer.alloc(1024 * 1024));
    await expect(load(text)).rejects.toThrow(TOO_LARGE);
  });

  test("a higher maxScenarioBytes admits more", async () => {
    const text = `x-a: &a ${"a".repeat(500_000)}\nx-b: [${many(90, () => "*a")}]`;
    expect((await load(text, { maxBytes: 2 * 1024 * 1024 })).data["x-b"]).toHaveLength(90);
  });

  test("an object that contains itself is refused", async () => {
    const rules: unknown[] = [];
    rules.push(rules);
    await expect(loadScenario({ rules })).rejects.toThrow("nested 100 deep");
  });

  test("of 80,000 keys, the one that is repeated is found", async () => {
    const keys = many(80_000, (index) => `x-${index}: 1\n`).join("");
    await expect(load(`${keys}x-7: 2`)).rejects.toThrow("s.yaml:80001:1: Map keys must be unique");
  }, 30_000);

  test("of 20,000 misspelt names, the first are explained and the rest counted", async () => {
    const marks = many(20_000, (index) => ({ name: `mark-${index}`, on: "object" }));
    const expectations = many(20_000, (index) => ({ fired: `merk-${index}` }));
    await expect(loadScenario({ marks, expect: expectations })).rejects.toThrow(/mean "mark-0".*and 19980 more$/s);
  }, 30_000);

  test.each(["1", " "])("a duration of 500,000 times %j is refused", async (filler) => {
    const expectation = { event: "Object", within: `1${filler.repeat(500_000)}x1` };
    await expect(loadScenario({ expect: [expectation] })).rejects.toThrow("is not a duration");
  });
});

describe("checking and editing", () => {
  /** How often the rules are read while one more is added to them. */
  async function readsToAdd(count) {
    const loaded = await loadScenario({ rules: many(count, dropping) });
    let reads = 0;
    const counting = (rule) =>
      new Proxy(rule, {
        get(target, key) {
          reads++;
          return target[key];
        },
      });
    const spec = { ...loaded.spec, rules: loaded.spec.rules.map(counting) };
    const scenario = { ...loaded, spec, data: { rules: loaded.data.rules.map(counting) } };
    checkScenario(scenario);
    const toCheck = reads;
    const editor = new RuleEditor(new ScenarioRun(scenario, { clock: new VirtualClock() }), {});
    reads = 0;
    editor.add(dropping("new"));
    expect(editor.list()).toHaveLength(count + 1);
    return { toCheck, toAdd: reads };
  }

  test("the work grows as the rules do, and an edit does not judge the other rules on each draft again", async () => {
    const [few, more] = [await readsToAdd(50), await readsToAdd(200)];
    expect(more.toCheck).toBeLessThanOrEqual(4 * few.toCheck);
    expect(more.toAdd).toBeLessThanOrEqual(4 * few.toAdd);
    expect(more.toAdd).toBeLessThan(more.toCheck / 3);
  });

  test("an edit is refused if it leaves a later rule nothing, and its place is named", async () => {
    const editor = new RuleEditor((await rig({ rules: many(3, dropping) })).run, {});
    expect(() => editor.add({ ...dropping(1), name: "early" }, 0)).toThrow(/^rule "r1" .*"early" comes first/);
    expect(() => editor.add({ ...dropping(9), on: "objet" })).toThrow(/^on: /);
    expect(editor.list()).toHaveLength(3);
  });

  test("rules cannot be added without end", async () => {
    const editor = new RuleEditor((await rig({})).run, {});
    const add = (index) => editor.add({ ...dropping(index), description: "a".repeat(1024 * 1024) });
    many(31, add);
    expect(() => add(31)).toThrow(TOO_LARGE);
  });

  test("a rule's shadow is the one that comparing every pair finds", () => {
    const value = fc.constantFrom(1, 1n, "1", [1], Uint8Array.of(1), { a: 1, b: 2 }, { b: 2, a: 1 });
    const match = fc.dictionary(fc.constantFrom("track", "group", "object"), value, { noNullPrototype: true });
    const rule = fc.record({ on: fc.constantFrom("object", "datagram"), match, skip: fc.nat(1) });
    const covers = (earlier, later) =>
      earlier.on === later.on &&
      !earlier.skip &&
      Object.entries(earlier.match).every(([key, each]) => isDeepStrictEqual(each, later.match[key]));
    const agrees = (rules) =>
      shadowsOf(rules).every((found, at) => found === rules.slice(0, at).find((each) => covers(each, rules[at])));
    fc.assert(fc.property(fc.array(rule, { maxLength: 40, size: "max" }), agrees), { seed: 1, numRuns: 300 });
  });
});

describe("long names", () => {
  test("waitFor's past is bounded in bytes: the oldest go first", async () => {
    const { run, clock, connect } = await rig({}, { draft: 8 });
    const { subscribe } = await connect();
    for (let index = 0; index < 60; index++) await subscribe(`${index}-`.padEnd(250_000, "a"));
    const asked = (subscribeId) => run.waitFor({ role: "subscribe", fields: { subscribeId } });
    const outcomes = Promise.allSettled([asked(0), asked(59)]);
    await clock.advance(0);
    run.stop();
    expect((await outcomes).map(({ status }) => status)).toEqual(["rejected", "fulfilled"]);
  });

  test("tracks whose long names differ only at the end count their groups apart", async () => {
    const { connect } = await rig({ rules: [{ name: "r", on: "object", match: { groupIndex: 1 }, do: "drop" }] });
    const { subscribe } = await connect();
    const [first, second] = [await subscribe("1".padStart(1000, "a")), await subscribe("2".padStart(1000, "a"))];
    await first.play([1, 2], 1);
    await second.play([3, 4], 1);
    expect([first.received(), second.received()]).toEqual([["1.0"], ["3.0"]]);
  });

  test("what events share counts once, a view counts as its buffer, and all is given back", () => {
    const held = new HeldBytes();
    const [track, buffer] = [{ namespace: [], name: "a".repeat(100_000) }, new Uint8Array(1_000_000)];
    const events = many(10, (at) => ({ type: "Object", track, extensions: [{ value: buffer.subarray(at, at + 1) }] }));
    for (const event of events) held.add(event);
    expect(Math.round(held.total / 100_000)).toBe(13);
    for (const event of events) held.remove(event);
    expect(held.total).toBe(0);
  });
});

test("the payloads beside a remembered extension do not push it out of waitFor's past", async () => {
  const { run, clock, connect } = await rig({});
  const { play } = await (await connect()).subscribe();
  const extensions = [{ type: 0x21n, value: Uint8Array.of(1) }];
  await play(many(40, Number), 1, { hasExtensions: true, extensions, payload: new Uint8Array(500_000) });
  const first = run.waitFor({ event: "Object", group: 0 });
  await clock.advance(0);
  run.stop();
  expect(await first).toMatchObject({ extensions });
});
