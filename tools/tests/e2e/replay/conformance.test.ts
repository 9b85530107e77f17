// The rig fails any test here in which the replay breaks a rule. These show that its silence means something.

import { codecFor } from "@moqtap/capability/internal";
import { Checker, rulesOf } from "@moqtap/conformance";
import { afterEach, describe, expect, test, vi } from "vitest";
import { canFill, canJoin, joiningFetch, namespacesUnder, subscribe, trackStatus } from "./asking.js";
import { isLite, PROTOCOLS, record, replay } from "./rig.js";

const recording = await record(16);

afterEach(() => vi.restoreAllMocks());

/** Asks for a little of everything, and gives what the checker makes of it. */
async function checkSession(draft) {
  const { connect, clock, events, close } = await replay(recording, { isChecked: false });
  const client = await connect(draft);
  namespacesUnder(client, "live");
  client.subscribe("live/cam", "audio");
  client.fetch("live/cam", "video", { start: { group: 11 }, end: { group: 11 } });
  subscribe(client, { filter: { start: 11, end: 12 } });
  await clock.advance(300);

  const redialled = await connect(draft);
  const { requestId } = subscribe(redialled, { filter: {}, fillFrom: canFill(draft) && 10 });
  if (canJoin(draft)) joiningFetch(redialled, requestId, 1);
  if (!isLite(draft) || draft >= "lite-05") trackStatus(redialled);
  // Long enough for the rules that wait.
  await clock.advance(15_000);
  await close();

  const violations = [];
  const checker = new Checker({ onViolation: (violation) => violations.push(violation) });
  for (const event of events) checker.observe(event);
  checker.finish();
  return { ...checker.coverage(), broken: violations.map(({ by, rule }) => `${by}: ${rule}`) };
}

/** Changes the first argument of the codec's calls. The client and the proxy make none that these changes touch. */
function corrupt(draft, method, change) {
  const codec = codecFor(draft);
  const original = codec[method].bind(codec);
  vi.spyOn(codec, method).mockImplementation((first, ...rest) => original({ ...first, ...change(first) }, ...rest));
}

describe.each(PROTOCOLS)("on %s the checker", (draft) => {
  const has = (name) => rulesOf(codecFor(draft)).some(({ rule }) => rule === name);

  test("judges a busy session, and raises nothing", async () => {
    const { broken, exercised, notJudged } = await checkSession(draft);
    expect(broken).toEqual([]);
    expect(notJudged).toEqual([]);
    const wanted = ["object-outside-filter", "subscribe-reply", "fetch-reply", "fetch-order", "stream-count"];
    expect(exercised).toEqual(expect.arrayContaining(wanted.filter(has)));
  });

  test("names a replay that sends the wrong groups", async () => {
    corrupt(draft, "createStreamWriter", ({ groupId }) => groupId && { groupId: groupId - 5n });
    expect((await checkSession(draft)).broken).toContain("relay: object-outside-filter");
  });
});

test.each([14, 16, 18])("on draft %s the checker names a replay that miscounts its streams", async (draft) => {
  corrupt(draft, "compose", ({ role }) => role === "publish-done" && { streamCount: 1n });
  expect((await checkSession(draft)).broken).toEqual(["relay: stream-count"]);
});

test.each([11, 16])("on draft %s the checker names a replay that answers with other IDs", async (draft) => {
  corrupt(draft, "compose", ({ role, requestId }) => role === "fetch-ok" && { requestId: requestId + 100n });
  expect((await checkSession(draft)).broken).toContain("relay: reply-unknown-request");
});
