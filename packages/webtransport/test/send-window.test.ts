import { expect, test } from "vitest";
import { SendWindow } from "../src/http2/send-window.js";

/** A sender that always has data, on a path of this rate and delay. Returns the window's sizes in its last second. */
function run(window, clock, { bytesPerMs, baseMs, seconds }) {
  const sizes = [];
  for (const end = clock.now + seconds * 1000; clock.now < end; ) {
    const rttMs = Math.max(baseMs, window.size / bytesPerMs);
    clock.now += rttMs / 4;
    window.measured(rttMs);
    window.acknowledged(window.size / 4, window.size, rttMs, clock.now);
    if (clock.now > end - 1000) sizes.push(window.size);
  }
  return sizes;
}

function start(baseMs) {
  const window = new SendWindow();
  window.measured(baseMs);
  return window;
}

test.each([
  [200, 300],
  [10_000, 100],
])("at %i bytes a millisecond and %i ms, it fills the path and queues less than a round trip", (bytesPerMs, baseMs) => {
  const sizes = run(start(baseMs), { now: 0 }, { bytesPerMs, baseMs, seconds: 60 });
  expect(Math.min(...sizes)).toBeGreaterThanOrEqual(bytesPerMs * baseMs);
  expect(Math.max(...sizes)).toBeLessThan(2 * bytesPerMs * baseMs);
});

test("it fills a path whose delay has risen for good", () => {
  const sizes = run(start(1), { now: 0 }, { bytesPerMs: 10_000, baseMs: 100, seconds: 10 });
  expect(Math.min(...sizes)).toBeGreaterThanOrEqual(1_000_000);
});

test("it does not grow while it is not used", () => {
  const window = start(10);
  const { size } = window;
  for (let now = 0; now < 1000; now++) window.acknowledged(1000, 1000, 10, now);
  expect(window.size).toBe(size);
});
