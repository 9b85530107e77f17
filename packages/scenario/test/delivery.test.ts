// Expectations about media: that it goes on, that it was received, and how it was delivered.

import { connectedPair } from "@moqtap/engine/memory";
import { Publisher, Subscriber } from "@moqtap/peers";
import { describe, expect, test } from "vitest";
import { loadScenario } from "../src/index.js";
import { playing, rig } from "./rig.js";

const LOSE = "rules: [{ name: lose, on: object, match: { group: 1, object: 0 }, do: drop }]";

/** Groups of five objects, 100 ms apart, from 100 ms on. `each` is called after every object. */
async function stream(scenario, each = undefined, groups = 16) {
  const r = await playing(scenario, { legs: { both: { liveness: true } } });
  for (let groupId = 0; groupId < groups; groupId++) {
    for (let objectId = 0; objectId < 5; objectId++) {
      await r.clock.advance(100);
      if (r.feed.active && !r.silent) r.feed.send({ groupId, objectId, payload: "abcd" }).catch(() => {});
      await r.clock.advance(0);
      await each?.(r, groupId, objectId);
    }
  }
  return r;
}

const at = (group, act) => (r, groupId, objectId) => groupId === group && objectId === 0 && act(r);
const reporting = (when) => (r, group, object) =>
  when(group, object) && r.run.report({ received: { track: "video", group, object } });

function expectVerdict(r, outcome, reason) {
  const verdict = r.run.verdict();
  expect([verdict.outcome, verdict.reasons.join("\n")]).toEqual([outcome, reason ? expect.stringMatching(reason) : ""]);
}

describe("keepsPlaying", () => {
  const scenario = `${LOSE}\nexpect: [{ keepsPlaying: client, after: lose, for: 2s, within: 2s }]`;
  const silence = (r) => Object.assign(r, { silent: true });

  test.each([
    ["goes on", undefined, "pass", ""],
    ["goes on and reports", reporting(() => true), "pass", ""],
    [
      "unsubscribes",
      at(2, (r) => r.subscription.unsubscribe()),
      "fail",
      /the client unsubscribed from video at 1.10 s/,
    ],
    ["closes", at(2, (r) => r.subscriber.close(3)), "fail", /the client closed with PROTOCOL_VIOLATION/],
    ["dies", at(2, (r) => r.front.kill("client")), "fail", /the client stopped answering/],
    ["gives no more credit", at(0, (r) => r.front.setRate("server", 1e-9)), "inconclusive", /did not reproduce/],
    ["stops reading", at(2, (r) => r.front.setRate("server", 1e-9)), "fail", /the client took none of the \d+ objects/],
    ["stops reporting", reporting((group) => group < 2), "fail", /was sent video 6\/0 at 3.10 s, and reported nothing/],
    ["gets nothing from the relay", at(2, silence), "inconclusive", /the relay sent nothing on video/],
    ["is told that the track is over", at(2, (r) => r.feed.done()), "inconclusive", /video ended at/],
  ])("a client that %s", async (_, each, outcome, reason) => {
    expectVerdict(await stream(scenario, each), outcome, reason);
  });

  test("blames a sender that stops, if it is the one under test", async () => {
    expectVerdict(await stream(`tests: relay\n${scenario}`, at(2, silence)), "fail", /the relay sent nothing/);
  });

  test("is not met by another track that goes on", async () => {
    let audio = undefined as { play(groups: number[], count: number): Promise<void> } | undefined;
    const r = await stream(scenario, async (each, group, object) => {
      audio ??= await each.subscribe("audio");
      if (object === 0) await audio.play([group], 1);
      if (group === 2 && object === 0) each.subscription.unsubscribe();
    });
    expectVerdict(r, "fail", /unsubscribed from video/);
  });
});

describe("the client's reports", () => {
  const RECEIVED = `${LOSE}\nexpect: [{ received: { track: video }, within: 1s }]`;

  test.each([
    ["all that was delivered", reporting((group, object) => group !== 1 || object !== 0), "pass", ""],
    ["whole groups", (r, group) => r.run.report({ received: { track: "video", group: `${group}` } }), "pass", ""],
    ["nothing after the gap", reporting((group) => group !== 1), "fail", /video 1\/1 left for the client at 0.70 s/],
    ["nothing", undefined, "inconclusive", /does not report what it receives/],
  ])("of %s", async (_, each, outcome, reason) => {
    expectVerdict(await stream(RECEIVED, each, 6), outcome, reason);
  });

  test.each([
    ["all that was delivered", reporting((group, object) => group !== 1 || object !== 0), "pass", ""],
    ["nothing", undefined, "fail", /video 0\/0 left for the client/],
    ["all but the last group", reporting((group) => group < 5), "fail", /video 5\/0 left for the client/],
  ])("leave no excuse under strict, with %s", async (_, each, outcome, reason) => {
    const scenario = `${LOSE}\nexpect: [{ received: { track: video }, within: 1min, strict: true }]`;
    expectVerdict(await stream(scenario, each, 6), outcome, reason);
  });

  test.each([
    ["count with no deadline", RECEIVED.replace(", within: 1s", ""), "pass", ""],
    ["miss a deadline", RECEIVED, "fail", /video 1\/1 left for the client at 0.70 s, and it reported that only at/],
  ])("that all come as the client exits %s", async (_, scenario, outcome, reason) => {
    const r = await stream(
      scenario,
      reporting((group) => group === 0),
      6,
    );
    r.run.stop();
    expectVerdict(r, "fail", /video 1\/1/);
    for (let group = 1; group < 6; group++) r.run.report({ received: { track: "video", group } });
    expectVerdict(r, outcome, reason);
  });

  test("can be required for the units of one rule", async () => {
    const scenario = `rules: [{ name: late, on: stream-header, match: { group: 1 }, do: { openAfter: 700ms } }]
expect: [{ received: late, optional: true, within: 500ms }]`;
    expectVerdict(await stream(scenario, undefined, 6), "pass");
    expectVerdict(
      await stream(
        scenario,
        reporting((group) => group < 2),
        6,
      ),
      "pass",
    );
    expectVerdict(
      await stream(
        scenario,
        reporting((group) => group !== 1),
        6,
      ),
      "fail",
      /video group 1 left/,
    );
  });

  test.each([
    [[], "", "inconclusive", /reported no freezeMs/],
    [[], "optional: true", "pass", ""],
    [[499.5, 500], "", "pass", ""],
    [[1030, 3], "optional: true", "fail", /the client reported 1030 at 0.50 s, and 500 at most was wanted/],
  ])("bound a metric: %j %s", async (values, more, outcome, reason) => {
    const r = await stream(`expect: [{ metric: freezeMs, atMost: 500, ${more} }]`, undefined, 1);
    r.run.stop();
    for (const value of values) r.run.report({ metric: "freezeMs", value });
    expectVerdict(r, outcome, reason);
    expect(r.run.verdict().metrics.freezeMs?.last).toBe(values.at(-1));
  });

  test("that never came leave an optional bound marked as skipped", async () => {
    const bounds = ["freezeMs", "lagMs"].map((metric) => `{ metric: ${metric}, atMost: 500, optional: true }`);
    const r = await stream(`expect: [${bounds}]`, undefined, 1);
    r.run.report({ metric: "lagMs", value: 3 });
    expect(r.run.verdict().expectations.map(({ skipped }) => skipped)).toEqual([true, undefined]);
  });

  test("under a name that the track does not have are pointed out", async () => {
    const r = await stream("expect: [{ received: { track: video }, strict: true }]", undefined, 1);
    r.run.report({ received: { track: "0.m4s", group: 0 } });
    expectVerdict(r, "fail", /It reports on "0.m4s", and on no track named "video"/);
  });

  test("of a failure fail the run", async () => {
    const r = await stream(LOSE, undefined, 2);
    r.run.report({ fail: "decoder error" });
    expectVerdict(r, "fail", /the client reported a failure at 1.00 s: decoder error/);
  });

  test.each([
    [{ metric: "freezeMs" }, /metric and value go together/],
    [{ metric: "freezeMs", value: "long" }, /report.value: "long" is not a number/],
    [{ recieved: {} }, /Did you mean "received"/],
    [{ received: { track: "video" } }, /report.received.group: is missing/],
    [[], /must be a map/],
  ])("%j is refused", async (report, reason) => {
    const r = await playing({});
    expect(() => r.run.report(report)).toThrow(reason);
  });
});

describe("objects under an alias that a fault keeps from the client", () => {
  const onReply = (action) =>
    `rules: [{ name: r, on: control, match: { role: subscribe-ok }, times: 1, do: ${action} }]`;
  const RECEIVED = "expect: [{ received: { track: video }, within: 1s, strict: true }]";
  const reportAll = (r, groups) => {
    for (const group of groups) r.run.report({ received: { track: "video", group } });
  };

  test("are not owed", async () => {
    expectVerdict(await stream(`${onReply("drop")}\n${RECEIVED}`, undefined, 6), "inconclusive", /alias has not left/);
  });

  test("are owed where the client chose the alias", async () => {
    const r = await playing(`${onReply("drop")}\n${RECEIVED}`, { draft: 11 });
    await r.play([0]);
    await r.clock.advance(1000);
    expectVerdict(r, "fail", /video 0\/0 left for the client/);
  });

  test.each([
    [2999, "pass", ""],
    [3001, "fail", /video 0\/0 left for the client at 0.00 s, and it reported that only at 3.00 s/],
  ])("are owed from when it leaves: a report at %i ms", async (ms, outcome, reason) => {
    const r = await playing(`${onReply("{ delay: 2s }")}\n${RECEIVED}`);
    await r.play([0]);
    await r.clock.advance(ms);
    reportAll(r, [0]);
    expectVerdict(r, outcome, reason);
  });

  test.each([
    [[1], "pass", ""],
    [[], "fail", /video 1\/0 left for the client/],
  ])("leave a second subscription's owed, with reports of %j", async (groups, outcome, reason) => {
    const r = await playing(`${onReply("drop")}\n${RECEIVED}`);
    await r.play([0]);
    await (await r.subscribe()).play([1]);
    reportAll(r, groups);
    await r.clock.advance(1000);
    expectVerdict(r, outcome, reason);
  });

  test("do not show that it keeps playing", async () => {
    const r = await stream(`${onReply("drop")}\nexpect: [{ keepsPlaying: client, track: video, for: 1s, within: 2s }]`);
    expectVerdict(r, "inconclusive", /own faults held back/);
  });
});

describe("delivery", () => {
  test("shows what a lost keyframe cost, on departure and not on arrival", async () => {
    const r = await stream(LOSE, undefined, 4);
    expect(r.run.verdict().delivery).toEqual([
      {
        session: 1,
        from: "relay",
        track: "video",
        objects: 20,
        arrival: { firstObjectMs: 100, longestGapMs: 100, recoveries: [{ rule: "lose", atMs: 600, ms: 100 }] },
        departure: { firstObjectMs: 100, longestGapMs: 600, recoveries: [{ rule: "lose", atMs: 600, ms: 500 }] },
      },
    ]);
  });

  test.each([
    ["firstObject: 100ms", "pass", ""],
    ["firstObject: 99ms", "fail", /video from the relay in session 1 waited for its first object for 100 ms/],
    ["longestGap: 600ms, track: video", "pass", ""],
    ["longestGap: 599ms", "fail", /had a gap for 600 ms, from 0.50 s/],
    ["longestGap: 100ms, from: relay", "pass", ""],
    ["longestGap: 1s, to: relay", "inconclusive", /no track gave this figure/],
    ["recovery: 500ms, after: lose", "pass", ""],
    ["recovery: 499ms, after: lose", "fail", /did not recover for 500 ms/],
  ])("%s", async (expectation, outcome, reason) => {
    expectVerdict(await stream(`${LOSE}\nexpect: [{ ${expectation} }]`, undefined, 4), outcome, reason);
  });

  test("counts a gap that never ends, and not the time after an unsubscribe", async () => {
    for (const [leaves, outcome] of [
      [false, "fail"],
      [true, "pass"],
    ]) {
      const r = await stream("expect: [{ longestGap: 500ms }]", undefined, 2);
      if (leaves) r.subscription.unsubscribe();
      await r.clock.advance(1000);
      expect(r.run.verdict().outcome).toBe(outcome);
    }
  });

  test("follows a recovery into the next session", async () => {
    const r = await stream(
      "rules: [{ name: cut, when: { time: 450ms }, scope: run, do: { close: {} } }]",
      undefined,
      1,
    );
    await r.clock.advance(500);
    await (await (await r.connect()).subscribe()).play([7]);
    expect(r.run.verdict().delivery[0].departure.recoveries).toEqual([{ rule: "cut", atMs: 450, ms: 550 }]);
  });
});

test.each([
  [{ metric: "x" }, /needs atLeast or atMost/],
  [{ recovery: "1s" }, /recovery needs "after"/],
  [{ keepsPlaying: "client", atLeast: 2 }, /atLeast does not go with keepsPlaying/],
  [{ received: { role: "goaway" } }, /about objects that go to the client/],
  [{ track: "video", atMost: 1.5 }, /must be a whole number/],
  [{ track: "video", optional: true }, /optional goes with metric and received/],
])("%j is refused", async (expectation, reason) => {
  await expect(loadScenario({ expect: [expectation] })).rejects.toThrow(reason);
});

describe("a sound client is not blamed", () => {
  test("for media that a rule still holds", async () => {
    const r = await stream(`rules:
  - { name: lose, on: object, match: { group: 1, object: 0 }, do: drop }
  - { name: late, on: object, match: { group: 2.. }, do: { delay: 20s }, optional: true }
expect: [{ keepsPlaying: client, after: lose, for: 2s, within: 2s }]`);
    expectVerdict(r, "inconclusive", /own faults held back the media/);
  });

  test.each([
    [true, "pass", ""],
    [false, "fail", /unsubscribed from video/],
  ])("for a fault in the publisher's session, if it stays: %s", async (stays, outcome, reason) => {
    const r = await playing(`rules: [{ name: lose, on: object, match: { from: client, group: 1 }, do: drop }]
expect: [{ keepsPlaying: client, after: lose, for: 1s, within: 1s }]`);
    const [front, back] = [0, 1].map(() => connectedPair({ clock: r.clock, protocol: "moqt-16" }));
    r.engine.startSession({ client: front.server, relay: back.client });
    const publisher = new Publisher(front.client, { role: "client", draft: 16, clock: r.clock });
    const subscribed = publisher.track("live", "video").subscribed();
    new Subscriber(back.server, { role: "server", draft: 16, clock: r.clock }).subscribe("live", "video");
    await r.clock.advance(0);
    const feed = await subscribed;
    for (let groupId = 0; groupId < 8; groupId++) {
      void feed.send({ groupId, objectId: 0, payload: "abcd" });
      await r.play([groupId]);
      if (!stays && groupId === 2) r.subscription.unsubscribe();
      await r.clock.advance(400);
    }
    expectVerdict(r, outcome, reason);
  });

  test.each([
    ["closes", (r) => r.subscriber.close(), 4, "pass", ""],
    ["unsubscribes", (r) => r.subscription.unsubscribe(), 4, "pass", ""],
    ["closes with an error", (r) => r.subscriber.close(3), 4, "fail", /video 4\/0 left/],
    ["closes, long after its last report", (r) => r.subscriber.close(), 1, "fail", /video 1\/0 left/],
  ])("for what was on its way when it %s", async (_, leave, unreported, outcome, reason) => {
    const each = reporting((group) => group < unreported);
    const r = await stream("expect: [{ received: { track: video }, within: 1s }]", each, 5);
    leave(r);
    await r.clock.advance(3000);
    expectVerdict(r, outcome, reason);
  });
});

test.each(["received: { track: video }, for: 1s", "longestGap: 1s, to: relay, for: 1s"])(
  "{ %s } is decided once its time is over, though nothing came of it",
  async (expectation) => {
    const r = await stream(`expect: [{ ${expectation} }]`);
    expect(r.run.verdict()).toMatchObject({ outcome: "inconclusive", decided: true });
  },
);

describe("a figure of delivery needs evidence", () => {
  test("a gap is not bounded by writing to a dead client", async () => {
    const r = await stream(
      "expect: [{ longestGap: 500ms, for: 1s }]",
      at(1, ({ front }) => front.kill("client")),
      3,
    );
    expect(r.run.verdict()).toMatchObject({ outcome: "inconclusive", decided: false });
  });

  test("a catalog does not decide the time to the first object", async () => {
    const r = await rig("expect: [{ firstObject: 1s }]");
    const { subscribe } = await r.connect();
    await (await subscribe("catalog")).play([0], 1);
    expect(r.run.verdict().decided).toBe(false);
    await (await subscribe("video")).play([0]);
    expect(r.run.verdict()).toMatchObject({ outcome: "pass", decided: true });
  });

  test("a subscription that is refused and made again has the second one's first object", async () => {
    const r = await rig("expect: [{ firstObject: 1s }]");
    const { subscriber, subscribe } = await r.connect();
    subscriber.subscribe("live/cam", "video");
    await r.clock.advance(100);
    await (await subscribe()).play([0]);
    expect(r.run.verdict()).toMatchObject({ outcome: "pass", decided: true });
  });

  test("another viewer is no recovery", async () => {
    const r = await stream(
      "rules: [{ name: cut, when: { time: 450ms }, scope: run, do: { close: {} } }]\nexpect: [{ recovery: 1s, after: cut }]",
      undefined,
      1,
    );
    await (await (await r.connect(undefined, { remoteAddress: "10.0.0.2:1" })).subscribe()).play([7]);
    await r.clock.advance(2000);
    expectVerdict(r, "fail", /did not recover/);
  });

  test("a gap is not forgotten after a thousand more subscriptions", async () => {
    const r = await playing("expect: [{ longestGap: 500ms }]");
    await r.play([0]);
    await r.clock.advance(600);
    await r.play([1]);
    r.subscription.unsubscribe();
    await r.clock.advance(0);
    const asked = r.events.find(({ role }) => role === "subscribe");
    for (let request = 100; request < 1200; request++) r.run.onEvent({ ...asked, request, trackId: undefined });
    await (await r.subscribe("audio")).play([0]);
    expectVerdict(r, "fail", /had a gap for 600 ms/);
  });
});

describe("recovery from a fault of the whole session", () => {
  const scenario = `rules:
  - { name: kick, on: object, match: { group: 1, object: 0 }, times: 1, scope: run, do: { inject: { to: client, message: GOAWAY } } }
expect: [{ recovery: 2s, after: kick }]`;
  const leave = (r) => r.subscription.unsubscribe();
  const join = async (r) => (await (await r.connect()).subscribe()).play([2]);

  test.each([
    ["plays on", [], "pass", ""],
    ["leaves, with objects still on their way", [leave], "fail", /did not recover/],
    ["leaves and comes back", [leave, join], "pass", ""],
    ["moves before it leaves", [join, leave], "pass", ""],
  ])("for a client that %s", async (_, acts, outcome, reason) => {
    const r = await stream(scenario, (each, group, object) => group === 1 && acts[object - 1]?.(each), 8);
    expectVerdict(r, outcome, reason);
  });

  test("is not decided by the rest of the group", async () => {
    expect((await stream(scenario, undefined, 2)).run.verdict()).toMatchObject({ outcome: "pass", decided: false });
    expect((await stream(scenario, undefined, 3)).run.verdict()).toMatchObject({ outcome: "pass", decided: true });
  });
});

test("a pass rule is no fault to recover from", async () => {
  const r = await stream("rules: [{ name: spare, on: object, do: pass }]", undefined, 2);
  expect(r.run.verdict().delivery[0].departure.recoveries).toEqual([]);
});
