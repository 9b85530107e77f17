// One seeded bug for each way of searching that needs a player which retries, or a relay with two viewers.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { explore, simulate } from "@moqtap/explore";
import { expect, onTestFinished, test } from "vitest";
import { setUp } from "../dist/explore/seeded/broadcast/index.js";

test.each([
  ["retry-refused", "player", ["refuse"], /the first two times that the client asks/],
  ["reply-after-timeout", "player", ["delay"], /nothing passes for 3 s/],
  ["skip-timer-outlives-session", "player", ["reset", "close"], /before its first byte.* closed just after/],
  ["retry-on-closed-session", "player", ["refuse", "close"], /audio.* closed just after|video.* closed just after/],
  ["lost-track-not-renewed", "player", ["refuse"], /stopped just after its answer, the client stays on without/],
  ["old-close-ends-new-session", "player", ["goaway", "close"], /closes session 2, which had no fault/],
  ["publisher-loss-untold", "relay", ["close"], /neither asks for .* again, nor tells its viewer/],
  ["refusal-is-cached", "relay", ["refuse"], /though a viewer still wants it/],
  ["one-waiter-per-track", "relay", ["order"], /arrives after the client's SUBSCRIBE for .* in session 3/],
  ["group-without-readers", "relay", ["stop"], /STOP_SENDING.* STOP_SENDING/],
  ["slow-viewer-blocks-all", "relay", ["credit"], /which had no fault, nothing of/],
  ["close-while-blocked", "relay", ["credit"], /closed while it waits/],
])("the search finds %s, and the sound %s passes its scenario", async (bug, subject, faults, words) => {
  const out = mkdtempSync(join(tmpdir(), "moqtap-seeded-"));
  onTestFinished(() => rmSync(out, { recursive: true }));
  const tests = subject === "relay" ? "relay" : "client";
  const { findings } = await explore({ ...setUp(subject, bug), tests, faults, first: true, runs: 70, out });
  expect(findings).toMatchObject([{ symptom: expect.stringMatching(words), withFault: { failed: 5, runs: 5 } }]);
  expect(await simulate({ ...setUp(subject), scenario: findings[0].scenario })).toMatchObject({ outcome: "pass" });
});
