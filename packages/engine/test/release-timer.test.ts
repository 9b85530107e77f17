import { execFileSync } from "node:child_process";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ReleaseTimer } from "../src/index.js";

describe.each(["precise", "coarse"])("the %s timer", (backend) => {
  test("never fires early, and fires in order of time and then of scheduling", async () => {
    const timer = new ReleaseTimer(backend);
    const start = timer.now();
    const fired = [];
    const releases = Array.from({ length: 120 }, (_, index) => ({ index, time: start + ((index * 37) % 60) / 2 }));
    timer.at(start + 3, () => fired.push("cancelled")).cancel();
    const wait = (release) =>
      new Promise((resolve) =>
        timer.at(release.time, () => resolve(fired.push({ ...release, early: timer.now() < release.time }))),
      );
    await Promise.all(releases.map(wait));
    expect(fired).toEqual(
      releases.toSorted((a, b) => a.time - b.time).map((release) => ({ ...release, early: false })),
    );
  });

  test("never ends a deadline early", async () => {
    const timer = new ReleaseTimer(backend);
    const times = Array.from({ length: 40 }, (_, index) => timer.now() + index / 3);
    const wait = (time) => new Promise((resolve) => timer.deadline(time, () => resolve(timer.now() - time)));
    expect(Math.min(...(await Promise.all(times.map(wait))))).toBeGreaterThanOrEqual(0);
  });

  test("does not keep the process alive", () => {
    const script = `
      import { ReleaseTimer } from ${JSON.stringify(new URL("../dist/index.js", import.meta.url).href)};
      const timer = new ReleaseTimer();
      timer.at(30000, () => console.log("fired"));
      timer.deadline(30000, () => console.log("fired"));
      console.log(String(timer.coarse));`;
    const env = { ...process.env, MOQTAP_RELEASE_TIMER: backend };
    const output = execFileSync(process.execPath, ["--input-type=module", "-e", script], { env, encoding: "utf8" });
    expect(output.trim()).toBe(String(backend === "coarse"));
  });
});

test("an unknown backend is named", () => {
  expect(() => new ReleaseTimer("fast")).toThrow('MOQTAP_RELEASE_TIMER must be "precise" or "coarse", not "fast"');
});

test.each([
  [0.01, 0.05],
  [0.2, 0.2],
  [5, 0.3],
])("an alarm that rings %d ms late comes to be set %d ms early", async (late, early) => {
  let now = 0;
  let ring = () => {};
  let asked = 0;
  const time = vi.spyOn(performance, "now").mockImplementation(() => now);
  onTestFinished(() => time.mockRestore());
  const timer = new ReleaseTimer("precise", (ms, callback) => {
    [asked, ring] = [ms, callback];
    return { cancel() {} };
  });
  for (let count = 0; count < 100; count++) {
    const due = now + 10;
    const released = new Promise((resolve) => timer.at(due, resolve));
    now += asked + late;
    ring();
    now = Math.max(now, due);
    await released;
  }
  expect(10 - asked).toBeCloseTo(early, 1.9);
});

test("the relaxed clock tells the same time, never polls, and is never early", async () => {
  const timer = new ReleaseTimer("precise");
  await new Promise((resolve) => setTimeout(resolve, 5));
  const { relaxed } = timer;
  const [before, between, after] = [timer.now(), relaxed.now(), timer.now()];
  expect([before <= between, between <= after, relaxed.coarse]).toEqual([true, true, true]);
  const time = after + 2.5;
  expect(await new Promise((resolve) => relaxed.at(time, () => resolve(timer.now())))).toBeGreaterThanOrEqual(time);
});
