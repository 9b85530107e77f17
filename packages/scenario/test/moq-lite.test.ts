import { describe, expect, test } from "vitest";
import { checkScenario, loadScenario } from "../src/index.js";
import { draftsToCheck, notesOn } from "../src/internal.js";
import { SessionView } from "../src/matching/observation.js";
import { oneRule, playing } from "./rig.js";

const ruleOf = (rule) => loadScenario({ rules: [{ name: "r", ...rule }] });

describe.each([16, 18, "lite-03", "lite-04", "lite-05", "lite-06"])("the same scenario on %s", (draft) => {
  test("resets a group that it names by track", async () => {
    const rule = "on: object, match: { track: video, groupIndex: 1, object: 0 }, do: { reset: { code: CANCELLED } }";
    const { play, received, subscriber, clock } = await playing(oneRule(rule), { draft });
    await play([5, 6, 7], 1);
    await clock.advance(500);
    expect(received()).toEqual(["5.0", "7.0"]);
    expect(subscriber.eventsOf("streamEnd").filter(({ ending }) => ending === 1n)).toHaveLength(1);
  });

  test("delays an unsubscribe", async () => {
    const rule = "on: control, match: { role: unsubscribe }, do: { delay: 100ms }";
    const { subscription, feed, clock } = await playing(oneRule(rule), { draft });
    subscription.unsubscribe();
    await clock.advance(99);
    expect(feed.active).toBe(true);
    await clock.advance(50);
    expect(feed.active).toBe(false);
  });

  test("sees one refusal and one end of a track", async () => {
    const expectations = ["request-error", "publish-done"].map((role) => ({
      role,
      track: role === "publish-done" ? "video" : "none",
      atLeast: 1,
    }));
    const { subscriber, feed, clock, run } = await playing({ expect: expectations }, { draft });
    expect(run.verdict().outcome).not.toBe("pass");
    subscriber.subscribe("live/cam", "none");
    feed.done();
    await clock.advance(3000);
    expect(run.verdict().outcome).toBe("pass");
  });
});

test.each([
  ["lite-05", ["lite-05"]],
  [
    ["22..", "lite-05.."],
    [22, 23, "lite-05", "lite-06"],
  ],
  ["..lite-04", ["lite-03", "lite-04"]],
])("drafts: %j", async (drafts, expected) => {
  expect(draftsToCheck(await loadScenario({ drafts }))).toEqual(expected);
});

test.each([
  ["17..lite-05", /two protocols/],
  ["lite-09", /is not a draft/],
])("drafts: %s is refused", async (drafts, message) => {
  await expect(loadScenario({ drafts })).rejects.toThrow(message);
});

test.each([
  [{ on: "datagram", do: "drop" }, "lite-04", /no datagrams/],
  [{ on: "stream-header", match: { stream: "fetch" }, do: "pass" }, "lite-05", /on its request's stream/],
  [{ on: "object", do: { inject: { to: "client", message: "SUBSCRIBE_END" } } }, "lite-05", /no control stream/],
])("check says why %j cannot work on %s", async (rule, draft, message) => {
  expect(checkScenario(await ruleOf(rule), { draft })).toMatchObject([{ message: expect.stringMatching(message) }]);
});

test("a client that announces is named as one that publishes a namespace", () => {
  const view = new SessionView(1, { pub: { sends: ["publish-namespace"] } });
  view.observe({ type: "DraftDetected", draft: "lite-06" }, 0);
  view.observe({ type: "ControlMessage", from: "client", role: "namespace", message: { type: "ANNOUNCE_START" } }, 0);
  expect([...view.facts.names]).toEqual(["pub"]);
});

test("a dropped frame gets a note, and a dropped object none", async () => {
  const scenario = await ruleOf({ on: "object", do: "drop" });
  expect(notesOn(scenario, [16, "lite-05"])).toMatchObject([
    { drafts: ["lite-05"], message: expect.stringMatching(/no gap.*reset/) },
  ]);
  expect(notesOn(scenario, [16])).toEqual([]);
});
