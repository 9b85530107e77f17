// ffmpeg -> moq-rs -> the proxy -> @moq/watch in Chromium. The page's reports go into the proxy's verdict.

import { join } from "node:path";
import { startProxy } from "@moqtap/proxy";
import { test as base, expect } from "@playwright/test";
import { startRelay } from "./broadcast.js";
import { openPlayer } from "./player.js";

// Left alone, these two peers agree on moq-lite.
const requireDraft = process.env.DRAFT ? Number(process.env.DRAFT) : undefined;

const test = base.extend({
  /** Plays through a scenario until it is decided, and gives the verdict. */
  async play({ page }, use, testInfo) {
    const relay = await startRelay();
    let proxy;
    await use(async (scenario) => {
      proxy = await startProxy({
        upstream: relay.url,
        upstreamHash: relay.hash,
        listen: "127.0.0.1:0",
        requireDraft,
        scenario,
        record: testInfo.outputPath("run.jsonl"),
      });
      await openPlayer(page, { url: proxy.url, hash: proxy.certificateHash, report: (each) => proxy.report(each) });
      await expect.poll(() => proxy.verdict().decided, { timeout: 40_000, intervals: [100] }).toBe(true);
      const verdict = proxy.verdict();
      console.log(`The longest freeze was ${verdict.metrics.freezeMs?.max} ms`);
      return verdict;
    });
    await page.close();
    await proxy?.close();
    await relay.close();
  },
});

test("with no fault, the picture does not freeze", async ({ play }) => {
  const verdict = await play({
    version: 1,
    marks: [{ name: "live", on: "object", match: { track: "0.m4s", liveIndex: 3, object: 0 } }],
    expect: [
      { keepsPlaying: "client", after: "live", for: "2s" },
      { metric: "freezeMs", atMost: 700, after: "live", for: "3s" },
    ],
  });
  expect(verdict).toMatchObject({ outcome: "pass", reasons: [] });
});

test("a lost keyframe freezes the picture for one group, and then it plays on", async ({ play }) => {
  const verdict = await play(join(import.meta.dirname, "lost-keyframe.yaml"));
  expect(verdict).toMatchObject({ outcome: "pass", reasons: [] });
  // The freeze lasts a second, less any time for which the page was starved. What it skipped does not depend on that.
  expect(verdict.metrics.freezeMs.max).toBeGreaterThan(200);
  expect(verdict.metrics.skippedMs.max).toBeGreaterThanOrEqual(1000);
});
