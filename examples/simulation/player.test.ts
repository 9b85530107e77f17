// A player through every built-in fault, with no relay and no socket. compare.js runs the same over sockets.

import "@moqtap/draft-16";
import { simulate } from "@moqtap/explore";
import { beforeEach, expect, test, vi } from "vitest";
import { serve } from "./broadcast.js";
import { play } from "./player.js";

// @moq/net logs each request.
beforeEach(() => {
  for (const level of ["debug", "warn", "error"] as const) vi.spyOn(console, level).mockImplementation(() => {});
});

async function failuresOf(client) {
  const suite = await simulate({ scenario: "builtin:player", upstream: serve, draft: 16, client });
  const failures = suite.scenarios.filter(({ outcome }) => outcome !== "pass");
  return failures.map(({ scenario, outcome }) => `${scenario.split(" ")[0]}: ${outcome}`);
}

test("the player copes with every fault", async () => {
  expect(await failuresOf(play)).toEqual([]);
});

test("one that never dials again is caught", async () => {
  expect(await failuresOf(({ url, report }) => play({ url, report, redials: false }))).toEqual([
    "builtin:goaway: fail",
    "builtin:clean-close: fail",
  ]);
});
