// The page of a running proxy, in real Chromium.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { noChromium } from "../support/chromium.js";
import { describeUnless, noQuic, rig, scratch, subscribe, text } from "../support/rig.js";
import { HOSTILE_NAME, HOSTILE_REASON, moqtap, route, watched } from "../support/watching.js";
import { expectHostileTextToBeText, PATIENCE, sharedBrowser } from "./page-view.js";

const LOSE = { name: "lose", on: "object", match: { object: 1 }, do: "drop" };
const HOLD = { name: "hold", on: "object", match: { object: 0 }, do: { hold: { until: { gate: "go" } } } };

describeUnless(noChromium, "the live page", () => {
  const open = sharedBrowser();

  async function write({ page, button, change }, yaml) {
    await page.getByLabel("Rule as YAML").fill(yaml);
    await change(button(/^(Add|Save) rule/));
  }

  test("rules are switched, added, edited, moved and removed, and the subscriber sees each", async () => {
    const { proxy, deliver } = await watched({ scenario: { rules: [{ ...LOSE, enabled: false }] } });
    const view = await open(proxy.uiUrl);
    const { page, button, shows, change, painted } = view;
    await button("Fit").click();
    expect(await deliver(0)).toEqual([0, 1, 2, 3]);
    expect(await painted("dropped")).toBe(0);

    // A rule that is off is in nobody's way.
    await button("New rule").click();
    await write(view, "name: keep\non: object\nmatch: { object: 1 }\ndo: dorp");
    await shows("dialog [role=alert]", /^line 4: do: .*dorp/);
    await write(view, "name: keep\non: object\nmatch: { object: 1 }\ndo: pass");
    await change(page.getByRole("checkbox", { name: "lose" }));
    await shows(".rule .warning", '"lose" comes first and takes all of its units. Move it up.');
    expect(await deliver(1)).toEqual([0, 2, 3]);
    await expect.poll(() => painted("dropped"), PATIENCE).toBeGreaterThan(0);
    await page.keyboard.press("Shift+N");
    await shows(".inspector", "Group 1, object 1");

    const [download] = await Promise.all([page.waitForEvent("download"), button("Save as scenario").click()]);
    const saved = join(scratch, "saved.yaml");
    writeFileSync(saved, readFileSync(await download.path()));
    const checked = moqtap("check", saved, "--draft", "16").exited;

    await change(button("Move keep up"));
    expect(await deliver(2)).toEqual([0, 1, 2, 3]);
    await button("Edit lose").click();
    const yaml = await page.getByLabel("Rule as YAML").inputValue();
    await write(view, yaml.replace("object: 1", "object: 2"));
    expect(await deliver(3)).toEqual([0, 1, 3]);
    await change(button("Remove lose"));
    expect(await deliver(4)).toEqual([0, 1, 2, 3]);

    await button(/^Changes/).click();
    await shows(".panel", /keep added.*lose switched on.*Rules reordered.*lose edited.*lose removed/);
    expect(await painted("accent")).toBeGreaterThan(0);
    expect(await checked).toMatchObject({ code: 0 });
  });

  test("a rule that can never act says why, and a selection offers rules that do act", async () => {
    const { proxy, deliver, subscriber } = await watched();
    await deliver(0);
    const view = await open(proxy.uiUrl);
    const { button, shows, change, find } = view;
    await button("New rule").click();
    for (const [rule, warning] of [
      ["on: object\nmatch: { track: live/video }\ndo: drop", 'write { namespace: ["live"], track: "video" }'],
      ["on: control\nmatch: { message: ANNOUNCE }\ndo: drop", "On draft 16 it could never match"],
      ["when: { time: 1ms }\ndo: { close: {} }", "Its time has passed"],
    ]) {
      await write(view, `name: idle\n${rule}`);
      await shows("dialog [role=alert]", warning);
      await shows(".rule .warning", warning);
    }
    await view.page.keyboard.press("Escape");

    await find("VIDEO 0/2");
    await button("Drop the like of it").click();
    await change(button("Add rule"));
    expect(await deliver(1)).toEqual([0, 1, 3]);

    await find("subscribe_ok");
    await shows(".inspector", "SUBSCRIBE_OK from the relay");
    await button("Duplicate the like of it").click();
    await change(button("Add rule"));
    subscriber.subscribe("live", "video");
    await shows(".rule:has-text('duplicate-subscribe-ok') label", "1×");
  });

  test("a link that is followed just as the page writes its address still leads there", async () => {
    const { proxy, deliver, events } = await watched();
    await deliver(0);
    const { seq } = await events.first("Object", ({ objectId }) => objectId === 2n);
    const { page, shows } = await open(proxy.uiUrl);
    await shows(".tabs", "Control messages");
    await page.evaluate((select) => {
      location.hash = `#session=1&select=${select}`;
      history.replaceState(null, "", "#session=1");
    }, seq);
    await shows(".inspector", "Group 0, object 2");
    expect(new URL(page.url()).hash).toBe(`#session=1&select=${seq}`);
  });

  test("a gate holds twice, and every wait and loss has its cause", async () => {
    const late = { name: "late", on: "object", match: { group: 2, object: 1 }, do: { delay: "150ms" } };
    const dark = { name: "dark", on: "object", match: { group: 3, object: 1 }, do: { blackhole: { for: "100ms" } } };
    const { proxy, deliver, subscriber, subscription, events } = await watched({
      scenario: { rules: [HOLD, late, dark] },
    });
    const { page, button, shows, change, find, painted } = await open(proxy.uiUrl);
    const arrived = (group) => events.first("Object", ({ groupId, objectId }) => groupId === group && objectId === 3n);
    for (const group of [0, 1]) {
      if (group > 0) await change(button("Close go"));
      const delivered = deliver(group);
      await arrived(BigInt(group));
      await shows(".tabs", `Faults ${group + 1} `);
      expect(subscription.objects).toHaveLength(4 * group);
      await button("Release go").click();
      expect(await delivered).toEqual([0, 1, 2, 3]);
      await shows(".rule .warning", "holds nothing until the gate is closed");
    }
    await deliver(2);
    expect(await deliver(3)).toEqual([0, 1, 2, 3]);
    await change(button("Close go"));
    deliver(4).catch(() => {});
    await arrived(4n);
    await shows(".tabs", "Faults 5 ");
    await find("4/3");
    await shows(".inspector", "It is behind object 4/0");
    subscriber.close(0, "");
    await shows(".closed", "Closed by the client");

    await find("video 2/3");
    await shows(".inspector", /It waited [\d.]+ m?s behind object 2\/1/);
    await page.locator(".inspector .link").click();
    await shows(".inspector", "Delayed by 150 ms");
    await find("3/1");
    await shows(".inspector", "for a blackhole to end");
    await button("Fit").click();
    expect(await painted("dropped")).toBe(0);
    await find("4/0");
    await shows(".inspector", "Because the receiver's connection ended");
    expect(await page.locator(".inspector").innerText()).not.toMatch(/Refused|failed/);
  });

  test("it resets a stream, injects GOAWAY and closes the session, and names each number", async () => {
    const { proxy, deliver, subscriber, api } = await watched();
    await deliver(0);
    const { page, button, shows, change } = await open(proxy.uiUrl);
    await button("Open streams").click();
    await button(/^Reset subgroup/).click();
    expect((await subscriber.waitFor("streamEnd")).ending).toBe(1n);
    await change(button("Inject GOAWAY"));
    await subscriber.waitFor("control", ({ facts }) => facts.role === "goaway");
    const parameters = { SUBSCRIPTION_FILTER: { filterType: 2 } };
    const update = { to: "client", message: "PUBLISH_OK", fields: { requestId: 9, parameters } };
    expect(await api("POST", "/api/sessions/1/inject", update)).toMatchObject({ status: 200 });
    await button("Close session").click();
    expect(text((await subscriber.closed).reason)).toBe("closed from the moqtap page");
    await shows(".closed", "NO_ERROR (0)");

    await button(/^Faults/).click();
    await shows(".panel", "Stream reset with CANCELLED (1)");
    await button(/^Control messages/).click();
    await shows(".ladder", "GOAWAY injected by api:GOAWAY");
    await page.locator(".rung", { hasText: "PUBLISH_OK" }).click();
    await shows(".inspector .told", /requestId 9 .*filterType LARGEST_OBJECT \(2\)/);
  });

  test("lists hold still under the pointer, and each session keeps its place", async () => {
    const { proxy, deliver, feed, meet, subscriber, publisher } = await watched({ scenario: { rules: [LOSE] } });
    for (let group = 0; group < 20; group++) await deliver(group);
    const { page, button, shows, range, expectInSight } = await open(proxy.uiUrl);
    /** Points at a row, which must be in the same place after `disturb`. */
    async function expectStill(row, disturb) {
      await row.hover();
      const { x, y } = await row.boundingBox();
      const nameAt = ([x, y]) => {
        const under = document.elementFromPoint(x, y).closest(".rows > *");
        return [under.getBoundingClientRect().top, under.querySelector(".named, b").textContent];
      };
      const before = await page.evaluate(nameAt, [x + 20, y + 8]);
      await disturb();
      expect(await page.evaluate(nameAt, [x + 20, y + 8])).toEqual(before);
      await page.mouse.move(0, 0);
    }

    await button("Open streams").click();
    const streams = await page
      .locator(".stream")
      .first()
      .waitFor()
      .then(() => page.locator(".stream").count());
    await expectStill(page.locator(".stream").last(), async () => {
      await (await subscribe({ subscriber, publisher }, "audio")).feed.send({ groupId: 0, objectId: 0, payload: "a" });
      await expect.poll(() => page.locator(".stream").count(), PATIENCE).toBe(streams + 1);
    });

    await button(/^Faults/).click();
    await expectStill(page.locator(".note").last(), async () => {
      for (let groupId = 20; groupId < 30; groupId++) await feed.send({ groupId, objectId: 1, payload: "frame" });
      await shows(".tabs", "Faults 30 ");
    });
    await page.locator(".note", { hasText: "19/1" }).click();
    await page.keyboard.press("+");
    const zoom = await range();

    await expectStill(page.locator(".session").first(), async () => {
      for (let session = 1; session < 7; session++) await meet({ session });
      await shows(".sessions", "Session 7");
    });
    await shows(".session:first-child", /^Session 7 0 faults \d\d:\d\d:\d\d · 127\.0\.0\.1/);
    await expectInSight(page.locator(".session").first());
    await button("Show the newest").click();
    await shows(".heading", "Session 7");

    subscriber.close(0, "");
    await button(/^Session 1 30 faults/).click();
    await shows(".closed", "Closed by the client");
    await shows(".inspector", "Group 19, object 1");
    expect(await range()).toEqual(zoom);
    await shows(".panel", / 0\/1 .* 29\/1 /);
  });

  test.each([
    [800, 600],
    [1366, 650],
  ])("at %i x %i, with a long track name, errors and the selection are in sight", async (width, height) => {
    const { proxy, deliver } = await watched({ name: "a-long-name/".repeat(30), scenario: { rules: [LOSE] } });
    await deliver(3);
    const view = await open(proxy.uiUrl, { viewport: { width, height } });
    const { page, button, shows, expectInSight } = view;
    await button(/^Faults/).click();
    await page.locator(".note").click();
    await shows(".inspector", "Group 3, object 1");
    for (const selector of [".note .ids", ".inspector h3", ".offers", ".outcome"])
      await expectInSight(page.locator(selector));

    await button("Open streams").click();
    await page.getByLabel("Reset with code").fill("nonsense");
    await button(/^Reset subgroup/).click();
    await expectInSight(page.locator(".toast span"));
    await button("Dismiss").click();
    if (width < 1100) await button("Sessions and rules").click();
    await button("New rule").click();
    await write(view, "name: [");
    await expectInSight(page.locator("dialog [role=alert]"));
    expect(await page.evaluate(() => [document.body.scrollWidth, document.body.scrollHeight])).toEqual([width, height]);
  });

  test("it answers a wrong token, keeps the right one, explains a hook, and shows hostile text as text", async () => {
    const { proxy, deliver, subscriber } = await watched({ name: HOSTILE_NAME, ui: { token: "a+b/c==" }, hook: {} });
    await deliver(0);
    const view = await open(proxy.uiUrl);
    const { page, button, shows } = view;
    await page.getByLabel("API token").fill("guess");
    await button("Unlock").click();
    await shows("[role=alert]", "That is not the proxy's token");
    await page.getByLabel("API token").fill("a+b/c==");
    await button("Unlock").click();
    await shows(".side", "runs a hook");
    await page.reload();
    await shows(".badge", "Live");
    subscriber.close(1, HOSTILE_REASON);
    await expectHostileTextToBeText(view);

    for (const token of ["a+b/c==", "a%2Bb%2Fc%3D%3D"]) {
      const other = await open(`${proxy.uiUrl}/#token=${token}&session=1`);
      await other.shows(".badge", "Live");
      expect(other.page.url()).toBe(`${proxy.uiUrl}/#session=1`);
    }
  });

  test("the demo takes a network preset, and the page says when it is suspended, stopped and replaced", async () => {
    const demo = moqtap("demo", "--ui", "--json");
    const { uiUrl } = await demo.listening();
    const { page, button, shows, change } = await open(uiUrl);
    await button("Close session").click();
    await shows(".sessions", "Session 2");
    if (noQuic) {
      await shows(".side", "needs the quic transport");
    } else {
      await button("Show the newest").click();
      for (const expected of ["lte", null]) {
        await change(button(/^lte$/));
        expect(await page.evaluate(async () => (await fetch("api/network")).json())).toBe(expected);
        await shows("[aria-label=Network] [aria-pressed=true]", expected ?? "off");
      }
      await button(/^Changes/).click();
      await shows(".panel", /Network: lte .* Network off/);
    }

    demo.child.kill("SIGSTOP");
    await shows(".badge", "Not answering");
    demo.child.kill("SIGCONT");
    await shows(".badge", "Live");
    // A switch goes back if its request does not get through, and cannot be moved once the proxy is known to be gone.
    const toggle = page.getByRole("checkbox").first();
    const before = await toggle.isChecked();
    await page.route("**/api/rules/*", (request) => request.abort());
    await toggle.click();
    await shows(".toast", "The proxy cannot be reached");
    await expect.poll(() => toggle.isChecked(), PATIENCE).toBe(before);
    await button("Dismiss").click();
    demo.child.kill("SIGINT");
    expect((await demo.exited).code).toBe(0);
    await shows(".badge", "Disconnected");
    expect(await toggle.isDisabled()).toBe(true);
    expect(await page.locator(".dot.open").count()).toBe(0);

    await rig(route, { ui: Number(new URL(uiUrl).port) });
    await shows("main [role=alert]", "The proxy has been restarted");
    await shows(".sessions", "Session 2");
    await button("Show the new run").click();
    await shows("main", "No session yet");
  });
});
