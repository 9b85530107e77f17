// A pass needs evidence, and silence is none.

import { describe, expect, test } from "vitest";
import { RuleEditor } from "../src/internal.js";
import { oneRule, playing, rig } from "./rig.js";

const LOSE = "rules: [{ name: lose, on: object, match: { track: video, group: 1, object: 0 }, do: drop }]";
const KEEPS_SESSION = `${LOSE}\nexpect: [{ never: { event: SessionEnded, by: client }, after: lose, for: 3s }]`;
const ALIVE = { legs: { both: { liveness: true } } };
const NO_BYTES = new Uint8Array();

async function afterFault(scenario, act, options = {}) {
  const r = await playing(scenario, { ...ALIVE, ...options });
  await r.play([0, 1]);
  await r.clock.advance(100);
  await act?.(r);
  await r.clock.advance(10_000);
  return r;
}

function expectVerdict(r, outcome, reason, failures = []) {
  const verdict = r.run.verdict(failures);
  expect([verdict.outcome, verdict.reasons.join("\n")]).toEqual([outcome, reason ? expect.stringMatching(reason) : ""]);
}

describe("a window that passes in silence", () => {
  test.each([
    ["both peers answer", undefined, "pass", ""],
    ["the client dies", (r) => r.front.kill("client"), "fail", /the client stopped answering/],
    ["the relay dies", (r) => r.back.kill("server"), "inconclusive", /the relay stopped answering/],
    [
      "the relay closes with an error",
      (r) => r.publisher.close(1, "oops"),
      "inconclusive",
      /relay closed with INTERNAL_ERROR \(1\): "oops" at 0.10 s/,
    ],
    ["the relay closes cleanly", (r) => r.publisher.close(), "inconclusive", /relay closed with NO_ERROR/],
    [
      "the client closes",
      (r) => r.subscriber.close(3, "gap"),
      "fail",
      /at 0.10 s in session 1 the client closed with PROTOCOL_VIOLATION \(3\): "gap"/,
    ],
  ])("when %s", async (_, act, outcome, reason) => {
    const r = await afterFault(KEEPS_SESSION, act);
    expectVerdict(r, outcome, reason);
    expect(r.run.verdict().decided).toBe(true);
  });

  test("is not decided while a peer has yet to answer", async () => {
    const r = await playing(KEEPS_SESSION, ALIVE);
    await r.play([0, 1]);
    r.front.kill("client");
    await r.clock.advance(4000);
    expect(r.run.verdict()).toMatchObject({ outcome: "inconclusive", decided: false });
  });

  test("fails the relay that dies, if the fault was aimed at the relay", async () => {
    const scenario = `rules: [{ name: stray, when: { plus: 50ms }, do: { openStream: { to: relay, end: reset } } }]
expect: [{ never: { role: goaway }, after: stray, for: 1s }]`;
    expectVerdict(await afterFault(scenario, (r) => r.back.kill("server")), "fail", /the relay stopped answering/);
    expectVerdict(
      await afterFault(`tests: client\n${scenario}`, (r) => r.back.kill("server")),
      "inconclusive",
      /relay/,
    );
  });

  test("holds for waitFor in the same way", async () => {
    const r = await playing({}, ALIVE);
    const outcome = r.run.waitFor({ never: { role: "goaway" }, for: "1s" }).catch(({ message }) => message);
    r.front.kill("client");
    await r.clock.advance(10_000);
    expect(await outcome).toMatch(/the client stopped answering/);
  });
});

describe("a client that gives up because its relay has died is not blamed", () => {
  test.each([
    ["if it exits", () => {}],
    ["if it closes first", (r) => r.subscriber.close(1, "no data")],
  ])("%s", async (_, leave) => {
    const r = await playing(KEEPS_SESSION, ALIVE);
    await r.play([0, 1]);
    r.back.kill("server");
    await r.clock.advance(1500);
    leave(r);
    await r.clock.advance(1);
    await Promise.all([r.run.settle(), r.clock.advance(5100)]);
    r.run.stop();
    expectVerdict(r, "inconclusive", /^the relay stopped answering/, ["the command exited with 1"]);
  });

  test("but a failure from before the relay died stands", async () => {
    const r = await playing(`${LOSE}\nexpect: [{ role: fetch, from: client, after: lose, within: 500ms }]`, ALIVE);
    await r.play([0, 1]);
    await r.clock.advance(1000);
    r.run.verdict();
    await r.clock.advance(10);
    r.back.cut("gone");
    await r.clock.advance(10);
    expectVerdict(r, "fail", /saw 0 within 500 ms, and wanted 1 at least, after "lose" at 0.00 s in session 1/);
  });
});

test("data that the proxy itself loses makes the run inconclusive", async () => {
  const r = await afterFault(
    KEEPS_SESSION,
    ({ feed }) => feed.send({ groupId: 9, objectId: 0, payload: new Uint8Array(900) }, "datagram"),
    { legs: { front: { maxDatagramSize: 500 } } },
  );
  expectVerdict(r, "inconclusive", /the proxy itself lost data at 0.10 s: a datagram/);
});

describe("a fault has fired only if it reached the peer", () => {
  test.each([
    ["on: object, do: { slice: { bytes: 1 } }", { maxUniStreams: 0 }],
    ["on: object, do: drop", { maxUniStreams: 0 }],
    ["on: object, do: { reset: {} }", { maxUniStreams: 0 }],
    ["on: stream-header, do: { finish: { bytes: 1 } }", { maxUniStreams: 0 }],
    ["on: stream-header, do: { reject: {} }", { maxUniStreams: 0 }],
    ["on: stream-open, do: { openAfter: 5ms }", { maxUniStreams: 0 }],
    ["on: object, times: 1, do: { openStream: { to: client, kind: bidi, end: reset } }", { maxBidiStreams: 0 }],
    [
      `on: object, times: 1, do: { inject: { to: client, hex: '${"00".repeat(300)}' } }`,
      { streamWindow: 100, paused: true },
    ],
  ])("%s", async (rule, { paused, ...client }) => {
    for (const [front, fired] of [
      [{}, true],
      [{ client }, false],
    ]) {
      const r = await playing(oneRule(rule), { legs: { front } });
      if (paused && !fired) r.front.setRate("server", 1e-9);
      await r.play([0]);
      await r.clock.advance(1000);
      r.run.stop();
      expect([r.report("r").hits > 0, r.report("r").fired > 0]).toEqual([true, fired]);
    }
  });

  test.each([
    [100, 0, "the peer never used up the stream credit that it had"],
    [2, 1, undefined],
  ])("stallStreams, with credit for %i streams", async (maxUniStreams, fired, note) => {
    const rule = "on: stream-open, times: 1, do: { stallStreams: { from: relay } }";
    const r = await playing(oneRule(rule), { legs: { back: { client: { maxUniStreams } } } });
    await r.play([0, 1, 2, 3]);
    r.run.stop();
    expect([r.report("r").fired, r.report("r").notes[0]]).toEqual([fired, note]);
  });

  test.each([
    [false, 1],
    [true, 0],
  ])("stopSending, where the sender has finished: %s", async (finished, fired) => {
    const r = await playing(`rules:
  - { name: wait, on: stream-open, do: { openAfter: 5ms } }
  - { name: r, on: object, do: { stopSending: {} } }`);
    const stream = r.feed.openSubgroup({ groupId: 0 });
    void stream.write({ objectId: 0, payload: "x" });
    if (finished) stream.finish();
    await r.clock.advance(100);
    expect(r.report("r")).toMatchObject({ hits: 1, fired });
  });

  test.each([
    ["8kbit", 1],
    ["8Gbit", 0],
  ])("throttle to %s", async (rate, fired) => {
    const r = await playing(oneRule(`when: { plus: 1ms }, do: { throttle: { rate: ${rate}, for: 2s } }`));
    await r.clock.advance(1);
    await r.play([0], 5, { payload: new Uint8Array(1000) });
    await r.clock.advance(1900);
    expect([r.report("r").fired, r.received().length < 5]).toEqual([fired, fired === 1]);
    await r.clock.advance(200);
    expect(r.received()).toHaveLength(5);
  });

  test("the report names what was hit", async () => {
    expect((await afterFault(LOSE)).report("lose").units).toEqual(["video 1/0"]);
  });
});

describe("what could not have matched decides nothing", () => {
  test.each([
    [
      "{ never: { on: stream-end, track: vidoe }, for: 1s }",
      /no session had such a track; the tracks were "video" in live\/cam/,
    ],
    ["{ track: vidoe, within: 1s }", /no session had such a track/],
    ["{ never: { message: SUBSCRIBE_ERROR }, for: 1s }", /could not match on this draft/],
    [
      "{ role: unsubscribe, session: publisher, within: 1s }",
      /no session was "publisher": no client sent PUBLISH or NAMESPACE/,
    ],
    ["{ never: { session: 2, role: goaway }, for: 1s }", /there was no session 2/],
  ])("%s", async (expectation, reason) => {
    const r = await afterFault(`sessions: { publisher: { sends: [publish, namespace] } }\nexpect: [${expectation}]`);
    expectVerdict(r, "inconclusive", reason);
    expect(r.run.verdict().inapplicable).toMatch(reason);
  });

  test("but a subscription that never comes is a failure", async () => {
    expectVerdict(await afterFault("expect: [{ role: subscribe, track: audio, within: 1s }]"), "fail", /saw 0/);
  });

  test("a required rule that is removed before it fires", async () => {
    const r = await playing(LOSE, { live: true });
    new RuleEditor(r.run, {}).remove("lose");
    expectVerdict(r, "inconclusive", /"lose" was removed before it fired/);
  });

  test("a scenario gives up on traffic that its rules do not match", async () => {
    const r = await playing(`giveUpAfter: 2s\n${LOSE}`);
    await r.clock.advance(1999);
    expect(r.run.verdict().decided).toBe(false);
    await r.clock.advance(1);
    expect(r.run.verdict()).toMatchObject({
      decided: true,
      inapplicable: expect.stringContaining("nothing matched it"),
    });
  });
});

describe.each([14, 16, 18])("on draft %i", (draft) => {
  test.each([
    [0, "pass", ""],
    [1, "fail", /after SUBSCRIBE for video \(request 0\) at 0.00 s/],
  ])("a reply counts for its own request, with %i lost", async (times, outcome, reason) => {
    const lose = times
      ? "rules: [{ name: lose, on: control, match: { role: subscribe, track: video }, do: drop }]"
      : "";
    const r = await rig(
      `marks: [{ name: asked, role: subscribe }]\n${lose}
expect: [{ role: subscribe-ok, afterEach: asked, within: 500ms }]`,
      { draft },
    );
    const { subscriber, publisher } = await r.connect();
    for (const name of ["video", "audio"]) {
      publisher.track("live", name);
      subscriber.subscribe("live", name);
    }
    await r.clock.advance(1000);
    expectVerdict(r, outcome, reason);
  });

  test.each([
    ["drop", undefined],
    ["{ delay: 300ms }", 300],
  ])("an unsubscribe can be taken by a rule: %s", async (action, endsAt) => {
    const r = await playing(oneRule(`on: control, match: { role: unsubscribe, from: client }, do: ${action}`), {
      draft,
    });
    r.subscription.unsubscribe();
    await r.clock.advance(299);
    expect(r.feed.active).toBe(true);
    await r.clock.advance(1000);
    expect([r.feed.active, r.report("r")]).toMatchObject([endsAt === undefined, { hits: 1, fired: 1 }]);
  });
});

test("a data stream ahead of the control stream is the one that is hit", async () => {
  const r = await rig(oneRule("on: stream-open, match: { from: relay }, times: 1, do: { reject: {} }"), { draft: 18 });
  const { subscribe } = await r.connect();
  await (await subscribe()).play([0]);
  expect(r.report("r")).toMatchObject({ hits: 1, fired: 1, notes: [] });
});

describe("a redial counts for the client that was cut", () => {
  const CUT = `rules: [{ name: cut, on: object, match: { session: 1 }, times: 1, do: { close: { code: 1 } } }]
expect: [{ event: SessionStarted, after: cut, within: 1s }]`;
  const first = { remoteAddress: "10.0.0.1:1000", path: "/a" };

  test.each([
    ["the same client", { ...first, remoteAddress: "10.0.0.1:2000" }, "pass"],
    ["another host", { ...first, remoteAddress: "10.0.0.2:1000" }, "fail"],
    ["another path", { ...first, path: "/b" }, "fail"],
    ["one that had dialled before the cut", { ...first, requestedAt: 5 }, "fail"],
  ])("%s", async (_, second, outcome) => {
    const r = await rig(CUT);
    const { play } = await (await r.connect(undefined, first)).subscribe();
    await r.clock.advance(10);
    await play([0]);
    await r.clock.advance(200);
    await r.connect(undefined, second);
    await r.clock.advance(2000);
    expect(r.run.verdict().outcome).toBe(outcome);
  });
});

test("a close that an expectation asks for spoils nothing", async () => {
  const r = await afterFault(`tests: client\nexpect: [{ event: SessionEnded, code: 3 }]`, ({ back }) =>
    back.server.close(3n, NO_BYTES),
  );
  expectVerdict(r, "pass");
});

test.each([
  [3, "fail"],
  [0, "inconclusive"],
])("a client that closes with code %i while a unit is held for it: %s", async (code, outcome) => {
  const scenario = `rules: [{ name: late, on: object, match: { group: 1 }, do: { delay: 1s } }]
expect: [{ never: { event: SessionEnded, by: client }, after: late, for: 1s }]`;
  expect((await afterFault(scenario, (r) => r.subscriber.close(code))).run.verdict().outcome).toBe(outcome);
});

test.each([
  ["relay", "fail"],
  ["client", "inconclusive"],
])("a relay that cannot be dialled after the fault, when the %s is under test: %s", async (side, outcome) => {
  const r = await afterFault(`tests: ${side}\n${LOSE}`, ({ engine }) =>
    engine.reportRefused("", "unreachable", "no answer"),
  );
  expectVerdict(r, outcome, /the relay was not available: no answer/);
});

describe("a window rests on the peers that were there", () => {
  const QUIET = `${LOSE}\nexpect: [{ never: { role: goaway }, after: lose, for: 3s }]`;

  test("a client that leaves does not pass for a relay that has yet to answer", async () => {
    const r = await playing(QUIET, ALIVE);
    await r.play([0, 1]);
    r.back.kill("server");
    await r.clock.advance(2900);
    r.subscriber.close();
    await r.clock.advance(200);
    expect(r.run.verdict()).toMatchObject({ outcome: "inconclusive", decided: false });
    await r.clock.advance(6000);
    expectVerdict(r, "inconclusive", /the relay stopped answering/);
  });

  test.each([2999, 3000, 3001])("a client may leave at %i ms", async (ms) => {
    const r = await playing(QUIET, ALIVE);
    await r.play([0, 1]);
    await r.clock.advance(ms);
    r.subscriber.close();
    await r.clock.advance(100);
    expect(r.run.verdict()).toMatchObject({ outcome: "pass", decided: true });
  });

  test("each session that the fault reached must answer", async () => {
    const r = await playing(QUIET, ALIVE);
    const second = await r.connect();
    const { play } = await second.subscribe();
    await r.play([0, 1]);
    await play([0, 1]);
    second.front.kill("client");
    await r.clock.advance(10_000);
    expectVerdict(r, "fail", /the client stopped answering.* in session 2/);
  });

  test("a later close by the proxy does not hide a death", async () => {
    const r = await afterFault(QUIET, async ({ front, clock, engine }) => {
      front.kill("client");
      await clock.advance(4000);
      engine.sessions()[0].close({ code: 0 });
    });
    expectVerdict(r, "inconclusive", /the client has not been heard/);
  });

  test("an open session is remembered, however many come after it", async () => {
    const r = await playing(QUIET, ALIVE);
    for (let sessionId = 2; sessionId < 4200; sessionId++) {
      r.run.onEvent({ type: "SessionStarted", client: {}, sessionId, seq: 0, time: 0 });
      r.run.onEvent({ type: "SessionEnded", by: "client", code: 0n, reason: "", sessionId, seq: 0, time: 0 });
    }
    await r.play([0, 1]);
    r.front.kill("client");
    await r.clock.advance(10_000);
    expectVerdict(r, "fail", /the client stopped answering/);
  });

  test.each(["run", "session"])("a relay's clean close leaves no time to act, with scope %s", async (scope) => {
    const scenario = `${LOSE}\nexpect: [{ role: fetch, from: client, after: lose, within: 1s, scope: ${scope} }]`;
    expectVerdict(await afterFault(scenario, (r) => r.publisher.close()), "inconclusive", /relay closed with NO_ERROR/);
    expectVerdict(await afterFault(scenario, (r) => r.subscriber.close()), "fail", /saw 0/);
  });

  test.each([
    [7, "client"],
    [14, "client"],
    [16, "client"],
    [18, "client"],
    [16, "proxy"],
  ])("no reply is owed on draft %i once the %s has closed", async (draft, side) => {
    const r = await rig(
      "marks: [{ name: asked, role: subscribe }]\nexpect: [{ role: subscribe-ok, afterEach: asked, within: 1s }]",
      { draft, legs: { back: { latencyMs: 100 } } },
    );
    const { subscriber, publisher } = await r.connect();
    await r.clock.advance(500);
    publisher.track("live", "video");
    subscriber.subscribe("live", "video");
    await r.clock.advance(10);
    if (side === "client") subscriber.close();
    else r.engine.sessions()[0].close({ code: 0 });
    await r.clock.advance(10_000);
    expectVerdict(r, "inconclusive", /the client closed with|the proxy ended/);
  });

  test("a request's window ends with its session", async () => {
    const r = await playing(
      "marks: [{ name: asked, role: subscribe }]\nexpect: [{ never: { role: request-error }, afterEach: asked }]",
    );
    r.subscriber.close();
    await r.clock.advance(1000);
    expect(r.run.verdict()).toMatchObject({ outcome: "pass", decided: true });
  });

  test("the relay's death is not the end that was expected of the client", async () => {
    const r = await afterFault(`${LOSE}\nexpect: [{ event: SessionEnded, after: lose, within: 1s }]`, ({ back }) =>
      back.cut("gone"),
    );
    expectVerdict(r, "inconclusive", /the relay was lost/);
  });

  test("a peer that is lost in the scenario's own outage is not blamed", async () => {
    const r = await afterFault(`tests: relay\n${QUIET}`, ({ back }) => back.cut("timed out"), {
      mayBeCutOff: () => true,
    });
    expectVerdict(r, "inconclusive", /the relay was lost .* own outage/);
  });
});
