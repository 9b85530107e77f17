import { createHash, randomBytes } from "node:crypto";
import { createSocket } from "node:dgram";
import { readFile } from "node:fs/promises";
import { setTimeout as wait } from "node:timers/promises";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { simulate } from "@moqtap/explore";
import { afterEach, expect, test, vi } from "vitest";
import { afterJoining, broadcast, forever, sleep, watch } from "./simulated-peers.js";

const realSetTimeout = setTimeout;
const HOUR_MS = 3_600_000;

afterEach(() => vi.useRealTimers());

/** What `code` returns when a client runs it. */
async function inClient(code, options = {}) {
  let value: unknown;
  const client = async (context) => {
    value = await code(context);
  };
  const { error, endedBy, reasons } = await simulate({ upstream() {}, client, timeoutMs: 2 * HOUR_MS, ...options });
  expect([error, endedBy], reasons.join()).toEqual([undefined, "exit"]);
  return value;
}

test("every way to tell the time follows the virtual clock", async () => {
  const times = await inClient(async () => {
    const before = process.hrtime();
    await sleep(1500);
    return [
      performance.now(),
      Date.now() - performance.timeOrigin,
      new Date().toISOString(),
      new Date(5).getTime(),
    ].concat([process.hrtime(before), process.hrtime.bigint(), process.uptime()]);
  });
  expect(times).toEqual([1500, 1500, "2026-01-01T00:00:01.500Z", 5, [1, 5e8], 1_500_000_000n, 1.5]);
});

test("timers behave as Node's do", async () => {
  const log = await inClient(async () => {
    const log = [];
    const note = (what) => log.push(`${what} ${performance.now()}`);
    setTimeout(note, 0, "zero");
    setImmediate(note, "immediate");
    clearTimeout(setTimeout(note, 5, "cleared"));
    clearTimeout(Number(setTimeout(note, 5, "cleared by number")));
    const refreshed = setTimeout(note, 20, "refreshed").unref();
    const interval = setInterval(note, 12, "interval");
    AbortSignal.timeout(7).addEventListener("abort", () => note("signal"));
    await wait(10);
    refreshed.refresh();
    await wait(100, undefined, { signal: AbortSignal.timeout(25) }).catch(({ name }) => note(name));
    clearInterval(interval);
    await promisify(setTimeout)(50);
    note("end");
    return log;
  });
  expect(log.join(", ")).toBe(
    "immediate 0, zero 1, signal 7, interval 12, interval 24, refreshed 30, AbortError 35, end 85",
  );
});

test("chance follows the seed", async () => {
  const draw = (seed) =>
    inClient(() => [Math.random(), crypto.randomUUID(), ...crypto.getRandomValues(new Uint32Array(2))], { seed });
  const [first, again, other] = [await draw(1), await draw(1), await draw(2)];
  expect(again).toEqual(first);
  expect(other.filter((value) => first.includes(value))).toEqual([]);
  expect(first[1]).toMatch(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-8[\da-f]{3}-[\da-f]{12}$/);
});

test("code outside the simulation keeps real time meanwhile", async () => {
  const stop = new AbortController();
  let start: () => void;
  const started = new Promise<void>((resolve) => {
    start = resolve;
  });
  const options = { signal: stop.signal, timeoutMs: 1000 * HOUR_MS };
  const simulation = afterJoining(() => start() ?? forever(), options);
  await started;
  const before = Date.now();
  await sleep(20);
  const seen = [Math.abs(Date.now() - performance.timeOrigin - performance.now()) < 5000, Date.now() - before >= 19];
  expect([...seen, typeof WebTransport]).toEqual([true, true, "undefined"]);
  stop.abort();
  expect((await simulation).endedBy).toBe("interrupt");
});

test("the globals are put back, however it ends", async () => {
  const snapshot = () => [
    ...[globalThis, performance, Date, Math, crypto, AbortSignal].map((each) => Reflect.ownKeys(each).length),
    ...[
      setTimeout,
      clearTimeout,
      setImmediate,
      Date,
      Date.now,
      performance.now,
      Math.random,
      process.emit,
      fetch,
      wait,
    ],
  ];
  await inClient(() => {});
  const before = snapshot();
  expect(before).toContain(realSetTimeout);
  const failing = { start: () => Promise.reject(new Error("no")) };
  await Promise.allSettled([afterJoining(() => null.field), afterJoining(() => {}, { upstream: failing })]);
  for (const [index, value] of snapshot().entries()) expect(value).toBe(before[index]);
});

test("it works under the test runner's fake timers, and leaves them alone", async () => {
  vi.useFakeTimers({ now: 42 });
  expect(await inClient(() => sleep(100).then(() => performance.now()))).toBe(100);
  expect([Date.now(), vi.getTimerCount()]).toEqual([42, 0]);
});

test("the client may log, and import what it needs", async () => {
  const client = async (context) => {
    await import("@moqtap/recording");
    console.log("a line from the client");
    await watch(context);
  };
  const { outcome, events } = await simulate({ upstream: broadcast, client });
  expect([outcome, events.find(({ type }) => type === "SessionStarted").time]).toEqual(["pass", 15]);
});

test.each([
  ["reading a file", () => readFile(import.meta.filename)],
  ["cryptography", () => crypto.subtle.digest("SHA-256", new Uint8Array(5_000_000))],
  ["synchronous cryptography", () => createHash("sha256").update(randomBytes(8)).digest()],
  ["compression", () => promisify(gzip)(randomBytes(200_000))],
])("%s takes no simulated time", async (_, work) => {
  expect(
    await inClient(() =>
      sleep(30)
        .then(work)
        .then(() => performance.now()),
    ),
  ).toBe(30);
});

function spin() {
  setImmediate(spin);
}

function waitBusily() {
  for (const end = Date.now() + 5; Date.now() < end; );
}

test.each([
  ["fetch", () => fetch("http://127.0.0.1:1/").catch(() => {}), /it called fetch/],
  ["a socket", () => createSocket("udp4").close(), /it opened a UDP socket, at .*simulated-time.test.ts/],
  ["a real timer", () => realSetTimeout(() => {}, 1), /it set a real timer.*simulated-time.test.ts/],
  ["a spin on timers", spin, /it ran 10000 timers with no time between them/],
  ["a busy wait", waitBusily, /reading the clock in a loop/],
])("%s is refused by name", async (_, misbehave, reason) => {
  const result = await afterJoining(() => Promise.resolve(misbehave()).then(forever));
  expect(result).toMatchObject({ outcome: "inconclusive", endedBy: "refused" });
  expect(result.reasons[0]).toMatch(/^the client cannot be simulated: /);
  expect(result.reasons[0]).toMatch(reason);
});
