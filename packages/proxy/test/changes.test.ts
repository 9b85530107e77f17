import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { shownRules } from "../src/faults/shown-rules.js";
import { memoryRig } from "./memory-rig.js";

const LOSE = { name: "lose", on: "object", match: { object: 1 }, do: "drop" };

async function withApi(options = {}) {
  const directory = mkdtempSync(join(tmpdir(), "moqtap-changes-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const record = join(directory, "run.jsonl");
  const rig = await memoryRig({ ui: true, record, ...options });
  const api = async (method, path, body?) => {
    const headers = { connection: "close" };
    return (await fetch(`${rig.proxy.uiUrl}/api/${path}`, { method, headers, body: JSON.stringify(body) })).json();
  };
  const recorded = async () => {
    await rig.close();
    const lines = readFileSync(record, "utf8").trim().split("\n");
    return lines.slice(1).map((line) => JSON.parse(line));
  };
  return { ...rig, api, recorded };
}

test("each change of rules, shaping or network is recorded, and a refused one is not", async () => {
  const { api, proxy, recorded } = await withApi();
  await api("POST", "rules", LOSE);
  await api("POST", "rules", { name: "bad" });
  await api("PATCH", "rules/lose", { enabled: false });
  proxy.rule("lose").enable();
  await api("PUT", "rules/lose", { on: "datagram", do: "drop" });
  await api("DELETE", "rules/lose");
  await api("PUT", "shaping", { rate: "1Mbit" });
  await api("PUT", "network", "lte");
  await api("DELETE", "network");
  expect((await recorded()).map(({ type, rules }) => rules ?? type)).toEqual([
    [LOSE],
    [{ ...LOSE, enabled: false }],
    [LOSE],
    [{ name: "lose", on: "datagram", do: "drop" }],
    [],
    "ShapingChanged",
    "NetworkChanged",
  ]);
});

test("a rule's secrets are recorded only when tokens are asked for", async () => {
  const inject = { to: "client", message: "GOAWAY", fields: { newSessionUri: "https://relay/room?jwt=hunter2" } };
  const shown = async (reveal) => {
    const { api, recorded } = await withApi({ reveal });
    await api("POST", "rules", { name: "leave", on: "object", do: { inject } });
    return JSON.stringify((await recorded())[0].rules).includes("hunter2");
  };
  expect([await shown({}), await shown({ tokens: true })]).toEqual([false, true]);
});

test.each([
  { replace: { hex: "68756e74657232" } },
  { openStream: { to: "relay", text: "hunter2" } },
  { close: { reason: "see https://relay/?token=hunter2" } },
  { inject: { fields: { parameters: [{ type: 3, value: [104, 117, 110] }] } } },
  { inject: { fields: { token: { value: "hunter2" } } } },
])("the secret in %j is hidden", (action) => {
  const shown = JSON.stringify(shownRules([{ name: "a rule", do: action }]));
  expect(shown).toMatch(/a rule.*redacted/);
  expect(shown).not.toMatch(/hunter2|6875|104/);
});

test("Discarded is recorded, and reaches an observer only under departures", async () => {
  for (const departures of [false, true]) {
    const { play, events, recorded } = await withApi({ scenario: { rules: [LOSE] }, departures });
    await play(3);
    const count = (all) => all.filter(({ type }) => type === "Discarded").length;
    expect([count(await recorded()), count(events)]).toEqual([1, departures ? 1 : 0]);
  }
});

test("the API lists streams by their kind, and none that was given up in a blackhole", async () => {
  const { api, clock, proxy, play, clients, close } = await withApi();
  await play(1);
  const kinds = async () => (await api("GET", "sessions/1/streams")).map(({ kind }) => kind);
  expect(await kinds()).toEqual(["control", "control", "subgroup"]);

  proxy.sessions()[0].blackhole({ ms: 50 });
  const { send, receive } = clients[0].openBidi();
  send.write(Uint8Array.of(0x11));
  await clock.advance(10);
  send.reset(3n);
  receive.stop(3n);
  await clock.advance(200);
  expect(proxy.counters().streams).toBe(3);
  expect(await kinds()).toEqual(["control", "control", "subgroup"]);
  await close();
});

test("a recording states the faults at the start, each track's longest gap and the verdict", async () => {
  const late = { name: "late", on: "object", match: { object: 2 }, do: { delay: "300ms" } };
  const scenario = { rules: [late], expect: [{ role: "unsubscribe", after: "late", within: "100ms" }] };
  const { play, recorded } = await withApi({ ui: false, scenario, network: undefined });
  await play(4);
  const events = await recorded();
  const last = (type) => events.findLast((event) => event.type === type);
  expect(last("Configured").rules).toEqual([late]);
  expect(last("Judged")).toMatchObject({ outcome: "fail", expectations: [{ outcome: "fail" }] });
  const delayed = events.find(({ type, objectId }) => type === "Object" && objectId === "2");
  expect(last("Judged").failedAt).toBe(delayed.time + 400);
  const gaps = events.filter(({ type }) => type === "LongestGap");
  expect(gaps[0]).toMatchObject({ session: 1, track: { name: "video" } });
  expect(Math.max(...gaps.map(({ ms }) => ms ?? 0))).toBeGreaterThanOrEqual(310);
});

test("a recorded verdict has the scenario's description, and its words are on the clock of events", async () => {
  const late = { name: "late", on: "object", match: { object: 2 }, do: { delay: "300ms" } };
  const expectation = { role: "unsubscribe", after: "late", within: "100ms" };
  const scenario = { description: "When a frame is late", rules: [late], expect: [expectation] };
  const { clock, play, recorded } = await withApi({ ui: false, scenario });
  await clock.advance(600);
  await play(4);
  const events = await recorded();
  const { description, reasons, expectations } = events.findLast(({ type }) => type === "Judged");
  expect(description).toBe("When a frame is late");
  const time = events.find(({ type, objectId }) => type === "Object" && objectId === "2").time + 300;
  for (const text of [reasons[0], expectations[0].detail]) {
    expect(Math.abs(text.match(/at ([\d.]+) s/)[1] * 1000 - time)).toBeLessThanOrEqual(10);
  }
});
