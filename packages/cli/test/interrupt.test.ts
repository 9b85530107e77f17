import { expect, onTestFinished, test, vi } from "vitest";
import { interrupted } from "../src/interrupt.js";

test("the echo of a Ctrl-C is still caught, and a later one is left to end the process", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const others = process.listenerCount("SIGTERM");
  const stop = interrupted();
  process.listeners("SIGINT").at(-1)();
  await stop;
  vi.advanceTimersByTime(100);
  expect(process.listenerCount("SIGTERM")).toBe(others + 1);
  vi.advanceTimersByTime(1000);
  expect(process.listenerCount("SIGTERM")).toBe(others);
});
