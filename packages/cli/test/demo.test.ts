import { rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { loadInstalledDrafts } from "@moqtap/capability";
import { expect, test, vi } from "vitest";
import { runFaults } from "../src/demo/faults.js";
import { moqtap } from "./command.js";

vi.stubEnv("MOQTAP_CACHE_DIR", join(tmpdir(), "moqtap-test-cache"));
const drafts = await loadInstalledDrafts({ from: import.meta.url });

test.concurrent.each(drafts)(
  "on draft %i, the subscriber misses the dropped objects and waits for the delayed one",
  async (draft) => {
    const outcomes = await runFaults(draft, undefined, {}, () => {});
    const names = (list) => list.map(({ groupId, objectId }) => `${groupId}/${objectId}`);
    expect(outcomes).toHaveLength(15);
    expect(names(outcomes.filter(({ latencyMs }) => latencyMs === undefined))).toEqual(["0/2", "1/2", "2/2"]);
    expect(outcomes[8]).toMatchObject({ groupId: 1n, objectId: 3n, action: "delayed" });
    expect(outcomes[8].latencyMs).toBeGreaterThanOrEqual(150);
    expect(names(outcomes.filter(({ asExpected }) => !asExpected))).toEqual([]);
  },
);

test("the command shows what was done and what arrived, and ends by itself", () => {
  const { status, stdout } = moqtap(["demo", "--draft", "16", "--transport", "webtransport"]);
  expect(stdout).toMatch(/draft 16, WebTransport over HTTP\/2/);
  expect(stdout).toMatch(/^1 +2 +dropped +never received$/m);
  expect(stdout).toContain("Sent 15, dropped 3, delayed 1; the subscriber received 12.");
  expect(status).toBe(0);
});

test("with --explore it finds the built-in player's bug, and the mended player passes", () => {
  const { status, stdout } = moqtap(["demo", "--explore"]);
  rmSync(dirname(/Scenario +(.*)/.exec(stdout)[1]), { recursive: true });
  expect(stdout).toMatch(
    /arrives after the relay's PUBLISH_DONE.*\n.*failed 5 of 5 runs with the fault, and 0 of 5 without/,
  );
  expect([status, stdout]).toEqual([0, expect.stringContaining("waits for its last streams: pass.")]);
}, 120_000);
