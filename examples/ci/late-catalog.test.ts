// A scenario in a test. Under Playwright the calls are the same: see docs/reference/library.md.

import { join } from "node:path";
import { startProxy } from "@moqtap/proxy";
import { expect, onTestFinished, test } from "vitest";
import { startPlayer, startRelay } from "./stand-ins.js";

test("the player copes with a catalog that arrives before its SUBSCRIBE_OK", async () => {
  const relay = await startRelay();
  onTestFinished(() => relay.close());
  const proxy = await startProxy({
    upstream: relay.url,
    upstreamHash: relay.hash,
    listen: "127.0.0.1:0",
    scenario: join(import.meta.dirname, "late-catalog.yaml"),
  });
  onTestFinished(() => proxy.close());

  await startPlayer(proxy.url, proxy.certificateHash);
  await proxy.waitFor({ role: "subscribe", track: "video" });

  expect(proxy.verdict()).toMatchObject({ outcome: "pass", reasons: [] });
});
