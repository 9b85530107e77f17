// Recordings in the page, in real Chromium: viewed and exported.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { gunzipSync } from "node:zlib";
import { recordingPage } from "@moqtap/proxy/internal/viewing";
import { Recording } from "@moqtap/recording";
import { expect, test } from "vitest";
import { noChromium } from "../support/chromium.js";
import { describeUnless, noQuic, scratch, subscribe } from "../support/rig.js";
import { moqtap, VERSION_1, watched } from "../support/watching.js";
import { expectHostileTextToBeText, PATIENCE, sharedBrowser } from "./page-view.js";

/** A run of examples/video. fixtures/video.yaml says how it was made. */
const VIDEO = gunzipSync(readFileSync(fileURLToPath(new URL("fixtures/video.jsonl.gz", import.meta.url)))).toString();

let files = 0;
function saved(content, extension) {
  const path = join(scratch, `${++files}.${extension}`);
  writeFileSync(path, content);
  return path;
}
const htmlOf = async (path) => (await recordingPage(await Recording.open(path))).html;
const exported = async (path) => pathToFileURL(saved(await htmlOf(path), "html")).href;

describeUnless(noChromium, "a recording's page", () => {
  const open = sharedBrowser();

  test("an exported file opens from disk, zooms and pans, and keeps its theme", async () => {
    const output = join(scratch, "report.html");
    expect((await moqtap("export", VERSION_1, "-o", output).exited).code).toBe(0);
    const view = await open(pathToFileURL(output).href, { colorScheme: "dark", offline: true });
    const { page, button, shows, painted, range } = view;
    await shows(".badge", "Recording");
    for (const mark of ["forwarded", "dropped", "delayed", "held", "refused"]) {
      expect(await painted(mark), mark).toBeGreaterThan(0);
    }

    const [start, end] = await range();
    await page.keyboard.press("+");
    const zoomed = await range();
    expect(zoomed[1] - zoomed[0]).toBeCloseTo((end - start) / 2, 2);
    await page.mouse.move(800, 250);
    await page.mouse.down();
    await page.mouse.move(600, 250);
    await page.mouse.up();
    expect((await range())[0]).toBeGreaterThan(zoomed[0]);

    await expectHostileTextToBeText(view);
    await button(/^Faults/).click();
    await shows(".panel", "the payload has 5 bytes and its replacement 1");
    await button("Capabilities").click();
    await shows(".grid", "Draft 16");

    await button("Light theme").click();
    await page.reload();
    await shows(".top", "Dark theme");
    expect(await page.locator("html").getAttribute("data-theme")).toBe("light");
  });

  test("a real player's run opens on its answer, and the address leads a colleague to the same place", async () => {
    const url = await exported(saved(VIDEO, "jsonl"));
    const { page, button, shows, range, find } = await open(url, { viewport: { width: 1366, height: 650 } });
    const events = VIDEO.trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const expectInView = async (ms) => {
      const isAround = ([from, to]) => from < ms / 1000 && ms / 1000 < to && to - from < 4;
      await expect.poll(range, PATIENCE).toSatisfy(isAround);
    };

    await shows(".outcome", /^Failed .*had a gap for 775 ms, from 27\.89 s/);
    await page.locator(".outcome > p > a").click();
    await expectInView(events.findLast(({ type }) => type === "Judged").failedAt);

    const gap = events.findLast(({ type, track }) => type === "LongestGap" && track.name === "0.m4s");
    const ending = events.find(({ seq }) => seq === gap.endedBy);
    await page.locator(".summary .finding", { hasText: "0.m4s" }).click();
    await expectInView(gap.since);
    await shows(".inspector", `Group ${ending.groupId}, object ${ending.objectId}`);
    await shows(".inspector", "Delayed by 700 ms");
    await shows(".summary", "Arose in the proxy");

    const next = `${ending.groupId}/${Number(ending.objectId) + 1}`;
    await find(`0.M4S ${next}`);
    await shows(".inspector", `behind object ${ending.groupId}/${ending.objectId}`);
    const arrived = Number((await page.locator(".inspector").innerText()).match(/Arrived\s+([\d.]+)/)[1]);
    await page.keyboard.press("0");
    for (let press = 0; press < 6; press++) await page.keyboard.press("+");
    await expectInView(arrived * 1000);
    await button(/^Faults/).click();
    await expect.poll(() => page.url(), PATIENCE).toContain("tab=faults");

    const colleague = await open(page.url());
    await colleague.shows(".inspector", (await page.locator(".inspector h3").innerText()).trim());
    await colleague.shows(".tabs [aria-current=true]", "Faults");
    expect(await colleague.range()).toEqual(await range());
    await colleague.button("Delay the like of it").click();
    expect(await colleague.page.getByLabel("Rule as YAML").inputValue()).toContain('track: "0.m4s"');

    await page.getByLabel("Search").fill("0.m4s 999/1");
    await shows(".results", "No such track");
    await page.goto(`${url}#session=9`);
    await shows("main", "Session 9 is not on this page");
  });

  test("a failure is shown with its scenario's description and its fault, and a lost client as lost", async () => {
    const changes = {
      Judged: { description: "When a frame is <b>late</b>" },
      SessionEnded: { by: "client", code: "1", failed: true, reason: "moqtap: the client was lost: idle timeout" },
    };
    const events = VIDEO.trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const lines = events.map((event) => JSON.stringify({ ...event, ...changes[event.type] }));
    const { page, shows } = await open(await exported(saved(lines.join("\n"), "jsonl")));
    await shows(
      ".outcome",
      /When a frame is <b>late<\/b> .* Faults before it: .* at 27\.969 s Delayed by 700 ms late-frame/,
    );
    await page.locator(".causes a").click();
    await shows(".inspector", "Delayed by 700 ms");
    await shows(".closed", /^Ended at [\d.]+ s: the client was lost: idle timeout$/);
    await shows(".sessions", /1 fault .* Ended: the client was lost/);
  });

  test("a killed run is not shown as open, all refused clients count, and a cut export says so", async () => {
    const lines = VIDEO.split("\n").slice(0, 300);
    const refusal = { type: "SessionRefused", time: 9000, sessionId: 0, remoteAddress: "127.0.0.1:1", reason: "no" };
    for (let seq = 1000; seq < 1150; seq++) lines.push(JSON.stringify({ ...refusal, seq }));
    const path = saved(lines.join("\n"), "jsonl");
    const { page, shows } = await open((await moqtap("view", path, "--json").listening()).uiUrl);
    await shows(".notice", "The recording stops while a session is open");
    await shows(".sessions", "Its end was not recorded");
    expect(await page.locator(".dot.open").count()).toBe(0);
    await shows(".side", "Refused clients (150)");

    const html = await htmlOf(path);
    for (const length of [html.indexOf("<style>"), html.indexOf('id="recording"') + 100, html.length - 100]) {
      await (await open(pathToFileURL(saved(html.slice(0, length), "html")).href)).shows("body", "cut short");
    }
  });

  test("two recordings in one file are refused, with the line of the second", async () => {
    const line = VIDEO.split("\n").length;
    await expect(htmlOf(saved(VIDEO + VIDEO, "jsonl"))).rejects.toThrow(`another starts at line ${line}`);
  });

  test("it shows the network and shaping of the run, a violation, versions by name, and any track by its filter", async () => {
    const record = join(scratch, "conditions.jsonl");
    const network = noQuic ? undefined : { loss: "1%" };
    const { proxy, api, deliver, meet, subscriber, publisher } = await watched({ record, network });
    await deliver(0);
    await api("PUT", "/api/shaping", { rate: "2Mbit" });
    for (const name of ["Audio", "b", "c"]) {
      await (await subscribe({ subscriber, publisher }, name)).feed.send({ groupId: 0, objectId: 0, payload: "a" });
    }
    await deliver(1);
    subscriber.goaway("https://example.com");
    await publisher.waitFor("control", ({ facts }) => facts.role === "goaway");
    await (await meet({ draft: 14, session: 1 })).publisher.waitFor("control");
    await proxy.close();

    const { page, button, shows } = await open(await exported(record));
    await shows(".summary", /must The client, section \d/);
    await page.locator(".summary a", { hasText: "section" }).click();
    await shows(".inspector", /^GOAWAY from the client .* Violation By the client \(must, section/);
    await button(/^Faults/).click();
    await shows(".panel", noQuic ? "Shaping: 2 Mbit/s" : /Network: loss 1% .* Shaping: 2 Mbit\/s/);
    await button(/^Changes/).click();
    await page.locator(".change").last().click();
    await shows(".inspector", "Shaping: 2 Mbit/s");
    await page.getByPlaceholder("Filter").fill("aUDIO");
    await shows(".toolbar", "1 of 4 tracks");

    await button(/^Session 2/).click();
    await button(/^Control messages/).click();
    await page.locator(".rung").first().click();
    await shows(".inspector", "draft 14 (0xff00000e)");
  });
});
