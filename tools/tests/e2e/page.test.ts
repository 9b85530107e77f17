// The timeline page in real Chromium: live, viewed and exported.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { launchChromium, noChromium } from "../support/chromium.js";
import { describeUnless, noQuic, scratch, text } from "../support/rig.js";
import {
  HOSTILE_NAME,
  HOSTILE_NAME_SHOWN,
  HOSTILE_REASON,
  MARKUP,
  moqtap,
  VERSION_1,
  watched,
} from "../support/watching.js";

const PATIENCE = { timeout: 20_000 };

describeUnless(noChromium, "the page", () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());

  /** Opens a page that may raise no error, and fetch nothing from elsewhere. */
  async function open(url, options = {}) {
    const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => /Content Security/.test(message.text()) && problems.push(message.text()));
    page.on("request", (request) => {
      if (!request.url().startsWith(url.split("#")[0]) && !/^(data|blob):/.test(request.url()))
        problems.push(request.url());
    });
    onTestFinished(async () => {
      await page.close();
      expect(problems).toEqual([]);
    });
    await page.goto(url);
    const button = (name) => page.getByRole("button", { name });
    return {
      page,
      button,
      shows: (selector, content) => expect.poll(() => page.locator(selector).innerText(), PATIENCE).toContain(content),
      /** Clicks, and waits for the proxy's answer to the change. */
      change: (locator) =>
        Promise.all([page.waitForResponse((response) => response.request().method() !== "GET"), locator.click()]),
      /** How many pixels of the timeline have a mark's colour. */
      painted: (mark) =>
        page.locator("canvas").evaluate((canvas, mark) => {
          const color = Number.parseInt(getComputedStyle(canvas).getPropertyValue(`--${mark}`).slice(1), 16);
          const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
          const view = new DataView(data.buffer);
          let count = 0;
          for (let at = 0; at < data.length; at += 4) if (view.getUint32(at) === color * 256 + 255) count++;
          return count;
        }, mark),
    };
  }

  async function expectHostileTextToBeText({ page, shows }) {
    await shows(".ladder", `live/${HOSTILE_NAME_SHOWN}`);
    await shows(".closed", `${MARKUP}\\u{1b}[31m\\u{1b}]0;x\\u{7}\\u{a}\\u{202e}`);
    await page.locator(".ladder summary", { hasText: "onerror" }).first().click();
    await shows(".opened", `"${HOSTILE_NAME_SHOWN}"`);
    await shows(".opened .hex", "3c 2f 73");
    expect([await page.locator("img").count(), await page.title()]).toEqual([0, "moqtap"]);
  }

  test("a fault that is switched on from it is seen at the subscriber, and on the timeline", async () => {
    const rules = [{ name: "lose", enabled: false, on: "object", match: { object: 1 }, do: "drop" }];
    const { proxy, deliver } = await watched({ scenario: { rules } });
    const { page, button, shows, change, painted } = await open(proxy.uiUrl);
    await shows(".sessions", "draft 16");
    await button("Fit").click();
    expect(await deliver(0)).toEqual([0, 1, 2, 3]);
    expect(await painted("dropped")).toBe(0);

    await change(page.getByLabel("lose"));
    expect(await deliver(1)).toEqual([0, 2, 3]);
    await expect.poll(() => painted("dropped"), PATIENCE).toBeGreaterThan(0);
    await page.locator("canvas").press("n");
    await shows(".inspector", "Group 1, object 1");

    const [download] = await Promise.all([page.waitForEvent("download"), button("Save as scenario").click()]);
    expect(readFileSync(await download.path(), "utf8")).toMatch(/name: lose\n\s+on: object/);
    await change(page.getByLabel("lose"));
    expect(await deliver(2)).toEqual([0, 1, 2, 3]);
  });

  test("it adds a rule, releases a gate, resets a stream, injects GOAWAY and closes the session", async () => {
    const { proxy, deliver, subscriber, subscription, events } = await watched();
    const { page, button, shows, change } = await open(proxy.uiUrl);
    await page.getByText("New rule").click();
    await page.getByLabel("Rule as JSON").fill('{"name": "x", "on": "object", "do": "dorp"}');
    await change(button("Add rule"));
    await shows("[role=alert]", "dorp");
    await page.getByLabel("Start from").selectOption("hold-objects");
    await change(button("Add rule"));
    const delivered = deliver(0);
    await events.first("Object", ({ objectId }) => objectId === 3n);
    expect(subscription.objects).toEqual([]);
    await button("Release go").click();
    expect(await delivered).toEqual([0, 1, 2, 3]);

    await button("Open streams").click();
    await button(/^Reset subgroup/).click();
    expect((await subscriber.waitFor("streamEnd")).ending).toBe(1n);
    await button("Inject GOAWAY").click();
    await subscriber.waitFor("control", ({ facts }) => facts.role === "goaway");
    await button("Close session").click();
    expect(text((await subscriber.closed).reason)).toBe("closed from the moqtap page");
    await shows(".closed", "NO_ERROR (0)");
    await shows(".ladder", "api:GOAWAY");
  });

  test("with a token and a hook, it asks for the one, explains the other, and shows hostile text as text", async () => {
    const { proxy, deliver, subscriber } = await watched({ name: HOSTILE_NAME, ui: { token: "s3cret" }, hook: {} });
    await deliver(0);
    const view = await open(proxy.uiUrl);
    await view.page.getByLabel("API token").fill("s3cret");
    await view.button("Unlock").click();
    await view.shows(".side", "runs a hook");
    subscriber.close(1, HOSTILE_REASON);
    await expectHostileTextToBeText(view);
  });

  test("a token in the address is taken as it is written, or percent-encoded", async () => {
    const { proxy } = await watched({ ui: { token: "a+b/c==" } });
    for (const token of ["a+b/c==", "a%2Bb%2Fc%3D%3D"]) {
      await (await open(`${proxy.uiUrl}/#token=${token}`)).shows(".badge", "Live");
    }
  });

  test("an exported file opens from disk, in the dark, and zooms and pans", async () => {
    const output = join(scratch, "report.html");
    expect((await moqtap("export", VERSION_1, "-o", output).exited).code).toBe(0);
    const view = await open(pathToFileURL(output).href, { colorScheme: "dark", offline: true });
    const { page, button, shows, painted } = view;
    await expectHostileTextToBeText(view);
    expect(await page.locator("html").getAttribute("data-theme")).toBe("dark");
    for (const mark of ["forwarded", "dropped", "delayed", "held", "refused"]) {
      expect(await painted(mark), mark).toBeGreaterThan(0);
    }

    const range = async () => (await page.locator(".range").innerText()).match(/[\d.]+/g).map(Number);
    const [start, end] = await range();
    await page.locator("canvas").press("+");
    const zoomed = await range();
    expect(zoomed[1] - zoomed[0]).toBeCloseTo((end - start) / 2, 2);
    await page.mouse.move(900, 200);
    await page.mouse.down();
    await page.mouse.move(700, 200);
    await page.mouse.up();
    expect((await range())[0]).toBeGreaterThan(zoomed[0]);

    await button(/^Faults/).click();
    await shows(".panel", "the payload has 5 bytes and its replacement 1");
    await button("Capabilities").click();
    await shows(".grid", "Draft 16");
  });

  test("view serves a recording in the same page", async () => {
    const { shows } = await open((await moqtap("view", VERSION_1, "--json").listening()).uiUrl);
    await shows(".top", "version-1.jsonl");
    await shows(".ladder", "SUBSCRIBE_OK");
  });

  test("the demo keeps running, takes a network preset, and ends at Ctrl-C", async () => {
    const demo = moqtap("demo", "--ui", "--json");
    const { page, button, shows, change } = await open((await demo.listening()).uiUrl);
    await button("Close session").click();
    await shows(".sessions", "Session 2");
    if (noQuic) {
      await shows(".side", "needs the quic transport");
    } else {
      for (const expected of ["lte", null]) {
        await change(button("lte"));
        expect(await page.evaluate(async () => (await fetch("api/network")).json())).toBe(expected);
        await shows(".side [aria-pressed=true]", expected ?? "off");
      }
    }
    demo.child.kill("SIGINT");
    expect((await demo.exited).code).toBe(0);
    await shows(".badge", "Disconnected");
  });
});
