import { afterEach, beforeEach, vi } from "vitest";

// @moq/net needs these two, and Node 20 lacks them.
Promise.withResolvers ??= () => {
  const result = {};
  result.promise = new Promise((resolve, reject) => Object.assign(result, { resolve, reject }));
  return result;
};
Set.prototype.difference ??= function (other) {
  return new Set([...this].filter((item) => !other.has(item)));
};

export const Moq = await import("@moq/net");

// It logs each request, and an error for each that a close cuts short.
beforeEach(() => {
  for (const level of ["debug", "warn", "error"]) vi.spyOn(console, level).mockImplementation(() => {});
});
afterEach(() => vi.restoreAllMocks());
