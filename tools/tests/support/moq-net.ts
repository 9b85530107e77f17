import { afterEach, beforeEach, vi } from "vitest";
import "./polyfills.js";

export const Moq: typeof import("@moq/net") = await import("@moq/net");

// It logs each request, and an error for each that a close cuts short.
beforeEach(() => {
  for (const level of ["debug", "warn", "error"] as const) vi.spyOn(console, level).mockImplementation(() => {});
});
afterEach(() => vi.restoreAllMocks());
