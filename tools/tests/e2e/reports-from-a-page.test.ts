import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { launchChromium, noChromium } from "../support/chromium.js";
import { describeUnless } from "../support/rig.js";
import { watched } from "../support/watching.js";

describeUnless(noChromium, "a page on another origin", () => {
  test("can report in each of its ways, and can do nothing else", async () => {
    const { proxy } = await watched({ scenario: {} });
    const site = createServer((_request, response) => response.end("<!doctype html>"));
    await once(site.listen(0, "127.0.0.1"), "listening");
    const browser = await launchChromium();
    onTestFinished(() => browser.close().then(() => void site.close()));
    const page = await browser.newPage();
    await page.goto(`http://localhost:${site.address().port}/`);

    const answers = await page.evaluate(async (api) => {
      const bodyOf = (metric) => JSON.stringify({ metric, value: 1 });
      const post = (path, body, more = {}) =>
        fetch(api + path, { method: "POST", body, ...more }).then(({ status }) => status, String);
      navigator.sendBeacon(`${api}/api/reports`, bodyOf("beacon"));
      return [
        await post("/api/reports", bodyOf("json"), { headers: { "content-type": "application/json" } }),
        await post("/api/reports", bodyOf("opaque"), { mode: "no-cors" }),
        await post("/api/sessions/1/close", "{}"),
      ];
    }, proxy.uiUrl);
    expect([answers, proxy.sessions().length]).toEqual([[200, 0, expect.stringContaining("TypeError")], 1]);
    const names = () => Object.keys(proxy.verdict().metrics).sort();
    await expect.poll(names, { timeout: 20_000 }).toEqual(["beacon", "json", "opaque"]);
  });
});
