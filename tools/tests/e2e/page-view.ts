// The timeline page in Chromium, as a user sees it.

import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchChromium } from "../support/chromium.js";
import { HOSTILE_NAME_SHOWN, MARKUP } from "../support/watching.js";

export const PATIENCE = { timeout: 30_000 };

export interface View {
  readonly page: Page;
  button(name: string | RegExp): Locator;
  /** Waits for a text in what `selector` finds. */
  shows(selector: string, content: string | RegExp): Promise<void>;
  /** Clicks, and waits for the proxy's answer to the change. */
  change(locator: Locator): Promise<unknown>;
  /** How many pixels of the timeline have a mark's colour. */
  painted(mark: string): Promise<number>;
  /** The seconds at the timeline's two ends. */
  range(): Promise<number[]>;
  /** Searches, and goes to the first result. */
  find(query: string): Promise<void>;
  /** Checks that all of it is in the window, with nothing on top. */
  expectInSight(locator: Locator): Promise<void>;
}

function viewOf(page: Page): View {
  return {
    page,
    button: (name) => page.getByRole("button", { name }),
    shows: (selector, content) =>
      expect
        .poll(async () => (await page.locator(selector).allInnerTexts()).join("\n").replace(/\s+/g, " "), PATIENCE)
        .toMatch(content),
    change: (locator) =>
      Promise.all([page.waitForResponse((response) => response.request().method() !== "GET"), locator.click()]),
    painted: (mark) =>
      page.locator("canvas").evaluate((canvas: HTMLCanvasElement, mark) => {
        const color = Number.parseInt(getComputedStyle(canvas).getPropertyValue(`--${mark}`).slice(1), 16);
        const data = canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height).data ?? new Uint8Array();
        const view = new DataView(data.buffer);
        let count = 0;
        for (let at = 0; at < data.length; at += 4) if (view.getUint32(at) === color * 256 + 255) count++;
        return count;
      }, mark),
    range: async () => (await page.locator(".range").innerText()).match(/[\d.]+/g)?.map(Number) ?? [],
    async find(query) {
      await page.getByLabel("Search").fill(query);
      await page.getByLabel("Search").press("Enter");
    },
    async expectInSight(locator) {
      const isInSight = await locator.evaluate((element) => {
        const { left, right, top, bottom } = element.getBoundingClientRect();
        const corners = [
          document.elementFromPoint(left + 3, top + 3),
          document.elementFromPoint(right - 3, bottom - 3),
        ];
        return corners.every((corner) => element.contains(corner));
      });
      expect(isInSight, String(locator)).toBe(true);
    },
  };
}

/** Starts one browser for a suite. What it returns opens a page that may raise no error, and fetch nothing from elsewhere. */
export function sharedBrowser(): (url: string, options?: BrowserContextOptions) => Promise<View> {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());
  return async (url, options = {}) => {
    const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, reducedMotion: "reduce", ...options });
    const problems: string[] = [];
    const home = url.replace(/#.*/, "");
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => /Content Security/.test(message.text()) && problems.push(message.text()));
    page.on("request", (request) => {
      if (!request.url().startsWith(home) && !/^(data|blob):/.test(request.url())) problems.push(request.url());
    });
    onTestFinished(async () => {
      await page.close();
      expect(problems).toEqual([]);
    });
    await page.goto(url);
    return viewOf(page);
  };
}

export async function expectHostileTextToBeText({ page, shows }: View): Promise<void> {
  await shows(".ladder", `live/${HOSTILE_NAME_SHOWN}`);
  await shows(".closed", `${MARKUP}\\u{1b}[31m\\u{1b}]0;x\\u{7}\\u{a}\\u{202e}`);
  await page.locator(".rung", { hasText: "onerror" }).first().click();
  await shows(".inspector", `"${HOSTILE_NAME_SHOWN}"`);
  await shows(".inspector .hex", "3c 2f 73");
  expect([await page.locator("img").count(), await page.title()]).toEqual([0, "moqtap"]);
}
