// One seeded bug for each way of searching that needs a player which retries, or a relay with two viewers.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { explore, simulate } from "@moqtap/explore";
import { expect, onTestFinished, test } from "vitest";
import { BUGGY, mended, setUp } from "../dist/explore/seeded/subjects.js";

function directory() {
  const path = mkdtempSync(join(tmpdir(), "moqtap-seeded-"));
  onTestFinished(() => rmSync(path, { recursive: true }));
  return path;
}

test.each([
  ["retry-refused", ["refuse"], /the first two times that the client asks/],
  ["reply-after-timeout", ["delay"], /nothing passes for 3 s/],
  ["skip-timer-outlives-session", ["reset", "close"], /before its first byte.* closed just after/],
  ["retry-on-closed-session", ["refuse", "close"], /audio.* closed just after|video.* closed just after/],
  ["lost-track-not-renewed", ["refuse"], /stopped just after its answer, the client stays on without/],
  ["old-close-ends-new-session", ["goaway", "close"], /closes session 2, which had no fault/],
  ["publisher-loss-untold", ["close"], /neither asks for .* again, nor tells its viewer/],
  ["refusal-is-cached", ["refuse"], /though a viewer still wants it/],
  ["one-waiter-per-track", ["order"], /arrives after the client's SUBSCRIBE for .* in session 3/],
  ["group-without-readers", ["stop"], /STOP_SENDING for group (\d+) .* STOP_SENDING for group \1 /],
  ["slow-viewer-blocks-all", ["credit"], /which had no fault, nothing of/],
  ["close-while-blocked", ["credit"], /closed while it waits/],
  ["player-refused-repair", ["reset", "refuse"], /is reset .* fetch of video is refused/],
  ["player-goaway-no-resubscribe", ["goaway"], /asks for nothing there/],
  ["player-ignores-request-limit", ["credit"], /allows one request.* request-id-limit/],
  ["first-viewer-owns-track", ["credit", "close"], /^When the session is closed in place of/],
  ["relay-leaks-late-streams", ["credit"], /no more until .* never passes on/],
  ["relay-reset-before-open", ["credit", "reset"], /no more until .* is reset/],
  ["relay-data-after-done", ["order"], /of video arrives after the client's PUBLISH_DONE/],
])("the search finds %s, and the sound peer passes its scenario", async (name, faults, words) => {
  const subject = BUGGY.find(({ bug }) => bug === name);
  const tests = subject.role === "relay" ? "relay" : "client";
  const { findings } = await explore({ ...setUp(subject), tests, faults, first: true, runs: 70, out: directory() });
  expect(findings).toMatchObject([{ symptom: expect.stringMatching(words), withFault: { failed: 5, runs: 5 } }]);
  expect(await simulate({ ...setUp(mended(subject)), scenario: findings[0].scenario })).toMatchObject({
    outcome: "pass",
  });
});

test("a relay does not owe what its SUBSCRIBE_OK places before the start", async () => {
  const relay = setUp({ family: "conference", role: "relay" });
  const result = await explore({ ...relay, tests: "relay", faults: ["order"], runs: 14, out: directory() });
  expect(result).toMatchObject({ outcome: "nothing", flaky: [], unconfirmed: [] });
});
