// What the tests of the search share.

import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { explore, simulate } from "@moqtap/explore";
import { expect, onTestFinished } from "vitest";
import { origin, player, publisherAndViewer, relay } from "./searched-peers.js";

export const LIVE = { groups: 1e6, frameMs: 100 };
export const CONFIRMED = { withFault: { failed: 5, runs: 5 }, without: { failed: 0, runs: 5 } };

export function directory() {
  const path = mkdtempSync(join(tmpdir(), "moqtap-explore-"));
  onTestFinished(() => rmSync(path, { recursive: true }));
  return path;
}

export const watching = (habits = {}, pace = {}, draft = 16) => ({
  draft,
  upstream: origin(draft, pace),
  client: player(draft, habits),
});
export const relaying = (habits = {}) => ({ draft: 16, upstream: relay(16, habits), client: publisherAndViewer(16) });
export const search = (peers, options = {}) => explore({ ...peers, out: directory(), ...options });

/** The file alone fails the peer that has the bug, and passes the one that has not. */
export async function expectTellsApart({ scenario, recording, rules }, buggy, mended) {
  const outcomes = [await simulate({ ...buggy, scenario }), await simulate({ ...mended, scenario })];
  expect(outcomes.map(({ outcome }) => outcome)).toEqual(["fail", "pass"]);
  expect(rules).toBeLessThanOrEqual(3);
  expect(readFileSync(recording, "utf8")).toContain("SessionStarted");
}
