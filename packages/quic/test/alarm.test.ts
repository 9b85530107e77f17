import { execFileSync } from "node:child_process";
import { ReleaseTimer } from "@moqtap/engine";
import { describe, expect, test } from "vitest";
import { quicTransport, quicUnavailableReason } from "../src/index.js";

const missing = quicUnavailableReason() ?? (process.platform === "linux" ? undefined : "The alarm needs Linux.");
if (missing) console.warn(`Skipping the alarm's tests. ${missing}`);

describe.skipIf(missing)("the alarm", () => {
  test("wakes each of its callers, never early, and not one that cancelled", async () => {
    const { alarm } = quicTransport;
    const woken = [];
    alarm(1, () => woken.push("cancelled")).cancel();
    const start = performance.now();
    const sleep = (ms) =>
      new Promise((resolve) => alarm(ms, () => resolve(woken.push(performance.now() - start >= ms))));
    await Promise.all([20, 0, 0.3, 7, 7].map(sleep));
    expect(woken).toEqual([true, true, true, true, true]);
  });

  test("serves two release timers, each in order and never early", async () => {
    const run = async (timer) => {
      const times = Array.from({ length: 100 }, (_, index) => timer.now() + ((index * 37) % 100) / 4);
      const fired = [];
      const wait = (time) =>
        new Promise((resolve) => timer.at(time, () => resolve(fired.push(timer.now() >= time && time))));
      await Promise.all(times.map(wait));
      expect(fired).toEqual(times.toSorted((a, b) => a - b));
    };
    await Promise.all([1, 2].map(() => run(new ReleaseTimer("precise", quicTransport.alarm))));
  });

  test("does not keep the process alive", () => {
    const script = `
      import { quicTransport } from ${JSON.stringify(new URL("../dist/index.js", import.meta.url).href)};
      quicTransport.alarm(30000, () => console.log("rang"));
      console.log("set");`;
    expect(execFileSync(process.execPath, ["--input-type=module", "-e", script], { encoding: "utf8" })).toBe("set\n");
  });
});
