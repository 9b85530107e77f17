// Rules that are changed while they run, and what is said of those that can do nothing.

import { expect, test } from "vitest";
import { parse } from "yaml";
import { loadScenario } from "../src/index.js";
import { parseSource, RuleEditor, requireRunnable } from "../src/internal.js";
import { playing } from "./rig.js";

const DROP_ALL = { name: "all", on: "object", do: "drop" };
const DROP_ONE = { name: "one", on: "object", match: { object: 1 }, do: "drop" };

async function editing(rules) {
  const r = await playing({ rules }, { live: true });
  const editor = new RuleEditor(r.run, {});
  return { ...r, editor, warnings: (name) => editor.find(name).warnings.join(" ") };
}

test("a gate that is closed holds again, and its rule warns while it is released", async () => {
  const r = await editing([{ name: "hold", on: "object", do: { hold: { until: { gate: "go" } } } }]);
  for (const group of [0, 1, 2]) {
    await r.play([group], 1);
    expect([r.received().length, r.warnings("hold")]).toEqual([group, ""]);
    r.editor.releaseGate("go");
    await r.clock.advance(0);
    expect(r.received()).toHaveLength(group + 1);
    expect(r.warnings("hold")).toContain("holds nothing");
    r.editor.closeGate("go");
  }
  expect(r.report("hold")).toMatchObject({ fired: 3, missed: 0 });
});

test("a closed gate holds for a session that began while it was released, and fires a `when` again", async () => {
  const r = await editing([
    { name: "hold", on: "object", do: { hold: { until: { gate: "go" } } } },
    { name: "slow", when: { gate: "go" }, match: { session: 1 }, do: { throttle: { rate: "1Gbit", for: "1ms" } } },
  ]);
  r.editor.releaseGate("go");
  const late = await (await r.connect()).subscribe();
  r.editor.closeGate("go");
  await late.play([0], 1);
  expect(late.received()).toEqual([]);
  r.editor.releaseGate("go");
  await r.clock.advance(5);
  expect([late.received(), r.report("slow").hits]).toEqual([["0.0"], 2]);
});

test("a rule that is off blocks no other, and switching it on warns and still saves a file that runs", async () => {
  const r = await editing([DROP_ALL]);
  r.editor.setEnabled("all", false);
  r.editor.add(DROP_ONE);
  r.editor.setEnabled("all", true);
  expect(r.warnings("one")).toContain('"all" comes first');
  const saved = await loadScenario(parse(r.editor.toYaml()));
  expect(requireRunnable(saved, {})).toEqual([]);
  r.editor.move("one", 0);
  expect(r.warnings("one")).toBe("");
  await r.play([0]);
  expect(r.editor.list().map(({ name, fired }) => [name, fired])).toEqual([
    ["one", 1],
    ["all", 2],
  ]);
});

test.each([
  [{ on: "object", match: { track: "live/cam/video" }, do: "drop" }, '{ namespace: ["live","cam"], track: "video" }'],
  [{ on: "control", match: { message: "SUBSCRIBE_ERROR" }, do: "drop" }, "On draft 16 it could never match"],
  [{ when: { time: "1s" }, do: { close: {} } }, "Its time has passed"],
  [{ on: "object", match: { time: "..1s" }, do: "drop" }, "Its time has passed"],
])("a rule that can never act says why: %j", async (rule, why) => {
  const r = await editing([]);
  await r.play([0]);
  await r.clock.advance(2000);
  r.editor.add({ name: "r", ...rule });
  expect(r.warnings("r")).toContain(why);
});

test("a rule that is only waiting has no warning", async () => {
  const r = await editing([
    { name: "soon", when: { time: "5s" }, do: { close: {} } },
    { name: "named", on: "object", match: { track: "video", group: 9 }, do: "drop" },
  ]);
  await r.play([0]);
  expect(r.warnings("soon") + r.warnings("named")).toBe("");
});

test("an error in a rule's YAML names its line, and no place in the list", async () => {
  const r = await editing([DROP_ONE]);
  const { data, locate } = parseSource("name: x\non: object\ndo: dorp\n", "");
  expect(() => r.editor.add(data, undefined, locate)).toThrow(/^line 3: do: /);
});

test("a rule that is added after the last one was spent reaches an open stream, and datagrams", async () => {
  const r = await editing([{ name: "first", on: "object", times: 1, do: "drop" }]);
  const stream = r.feed.openSubgroup({ groupId: 0 });
  const send = async (objectId) => {
    void stream.write({ objectId, payload: "abcd" });
    r.feed.sendDatagram({ groupId: 1n, objectId: BigInt(objectId), priority: 1, payload: Buffer.from("abcd") });
    await r.clock.advance(0);
  };
  for (const objectId of [0, 1]) await send(objectId);
  r.editor.add({ name: "objects", on: "object", times: 1, do: "drop" });
  r.editor.add({ name: "datagrams", on: "datagram", times: 1, do: "drop" });
  for (const objectId of [2, 3]) await send(objectId);
  expect(r.received().sort()).toEqual(["0.1", "0.3", "1.0", "1.1", "1.3"]);
});
