// Real Chromium, with no flag about certificates.

import { once } from "node:events";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import { Publisher, protocolsFor } from "@moqtap/peers";
import { Action } from "@moqtap/proxy";
import { build } from "esbuild";
import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { launchChromium, noChromium } from "../support/chromium.js";
import { describeUnless, locationAt, noQuic, PAYLOADS, ROUTES, record, rig } from "../support/rig.js";

describeUnless(noQuic ?? noChromium, "Chromium", () => {
  const site = createServer((_request, response) => response.end("<!doctype html>"));
  let browser: Browser;
  let page: Page;

  beforeAll(async () => {
    const entryPoints = [fileURLToPath(new URL("fixtures/page.js", import.meta.url))];
    const { outputFiles } = await build({ entryPoints, bundle: true, write: false });
    await once(site.listen(0, "127.0.0.1"), "listening");
    browser = await launchChromium();
    page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${site.address().port}/`);
    await page.addScriptTag({ content: outputFiles[0].text });
  });

  afterAll(async () => {
    await browser?.close();
    site.close();
  });

  describe.each([ROUTES.h3, ROUTES.toRaw])("$name", (route) => {
    test.each([14, 16, 18, 20])("@moq/net receives objects on draft %i, as the hook changed them", async (draft) => {
      const [protocol] = protocolsFor(draft, route.relay);
      const { proxy, relay, events } = await rig(route, {
        relay: { answer: (request) => (!protocol || request.protocols.includes(protocol) ? protocol : 400) },
        hook: { onObject: (object) => (object.objectId === 2n ? Action.replacePayload("TWO") : undefined) },
      });
      const url = `http://127.0.0.1:${proxy.port}/room?jwt=a.b`;
      const received = page.evaluate((url) => receive(url, 3), url);
      const publisher = new Publisher(await Promise.race([relay.sessions.at(0), received]), { role: "server", draft });
      const feed = await publisher.track("live", "video").subscribed();
      for (const [objectId, payload] of PAYLOADS.entries()) {
        await feed.send({ groupId: 0, objectId, payload });
      }

      expect(await received).toEqual({ version: `moq-transport-${draft}`, frames: ["zero", "one", "TWO"] });
      const { path } = route.relay === "quic" ? await locationAt(publisher) : relay.requests[0];
      expect(path).toBe("/room?jwt=a.b");
      expect((await publisher.closed).by).toBe("peer");
      expect([...events.of("ParseError"), ...publisher.eventsOf("parseError")]).toEqual([]);
    });

    // Repeated, since Chromium loses a close's code only now and then if CONNECTION_CLOSE comes too soon after it.
    test("a reset's code reaches the relay, and a close's code and reason reach the page", { repeats: 7 }, async () => {
      const { proxy, relay } = await rig(route);
      const closed = page.evaluate((url) => resetStream(url, 77), `http://127.0.0.1:${proxy.port}/`);
      const upstream = await Promise.race([relay.sessions.at(0), closed]);
      const seen = record(upstream);
      await seen.first("data");
      upstream.sendDatagram(Uint8Array.of(0x3f));
      expect((await Promise.race([seen.first("reset"), closed])).code).toBe(77n);
      upstream.close(0x15n, Buffer.from("going away"));
      expect(await closed).toEqual({ closeCode: 0x15, reason: "going away" });
    });
  });
});
