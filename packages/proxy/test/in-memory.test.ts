import { createHook } from "node:async_hooks";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startProxy } from "@moqtap/proxy";
import { toJson } from "@moqtap/proxy/internal";
import { expect, onTestFinished, test, vi } from "vitest";
import { memoryRig } from "./memory-rig.js";

async function run(seed) {
  const rules = [
    { name: "lose", on: "object", probability: 0.2, do: "drop" },
    { name: "slow", on: "object", probability: 0.3, do: { delay: "40ms" } },
  ];
  const { clock, proxy, events, play, close } = await memoryRig({ scenario: { seed, rules } });
  const lost = proxy.waitFor({ fired: "lose" });
  const received = await play(30);
  await lost;
  await close();
  return { received, events: toJson(events), outcome: proxy.verdict().outcome, timers: clock.pendingTimers };
}

/** The sockets, real timers and readings of real time that `work` causes. */
async function realThingsIn(work) {
  const things = new Set();
  const note = (_id, type) => /TCP|UDP|PIPE|GETADDR|Timeout/.test(type) && things.add(type);
  const clocks = { date: vi.spyOn(Date, "now"), performance: vi.spyOn(performance, "now") };
  const hook = createHook({ init: note }).enable();
  await work();
  hook.disable();
  for (const [name, spy] of Object.entries(clocks)) if (spy.mock.calls.length > 0) things.add(name);
  vi.restoreAllMocks();
  return [...things];
}

test("a seeded scenario gives the same events 100 times, and touches nothing real", { timeout: 120_000 }, async () => {
  const directory = mkdtempSync(join(tmpdir(), "moqtap-memory-"));
  const cache = join(directory, "cache");
  vi.stubEnv("MOQTAP_CACHE_DIR", cache);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(directory, { recursive: true });
  });

  // The first run loads modules, which the test runner times.
  const first = await run(1);
  expect(first).toMatchObject({ outcome: "pass", timers: 0 });
  expect(first.received.length).toBeGreaterThan(10);
  expect(first.received.length).toBeLessThan(30);
  const later = [];
  const things = await realThingsIn(async () => {
    for (let count = 1; count < 100; count++) later.push(await run(1));
  });
  for (const again of later) expect(again).toEqual(first);
  expect([things, existsSync(cache)]).toEqual([[], false]);
  expect((await run(2)).received).not.toEqual(first.received);

  const real = { upstream: "https://127.0.0.1:1", listen: "127.0.0.1:0", transport: "webtransport" };
  const onSockets = await realThingsIn(async () => (await startProxy(real)).close());
  expect(onSockets).toEqual(expect.arrayContaining(["TCPSERVERWRAP", "date", "performance"]));
  expect(existsSync(cache)).toBe(true);
});

test("a bridge waits for SETUP on the given clock", async () => {
  const { clock, events, dial, close } = await memoryRig({ upstream: "https://relay:1" });
  await dial();
  await clock.advance(6000);
  expect(events).toMatchObject([{ type: "SessionRefused", cause: "no-setup", time: 5005 }]);
  await close();
});

test("a clock that is none is refused", async () => {
  await expect(memoryRig({ clock: Date })).rejects.toThrow("clock must have now, at and deadline");
});
