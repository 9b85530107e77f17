// A replay answers the client that is there, whatever the recorded one asked.

import { describe, expect, test } from "vitest";
import { canFill, canJoin, canPause, from, joiningFetch, namespacesUnder, subscribe, trackStatus } from "./asking.js";
import { FRAME_MS, groups, isLite, PROTOCOLS, placesOf, record, replay } from "./rig.js";

const recording = await record(16);
const GROUP_MS = 3 * FRAME_MS;

async function meet(draft, source = recording) {
  const rig = await replay(source);
  const client = await rig.connect(draft);
  await rig.clock.advance(30);
  const fetched = () => client.objects.filter(({ trackAlias }) => trackAlias === undefined);
  const live = () => client.objects.filter(({ trackAlias }) => trackAlias !== undefined);
  const until = async (place) => {
    for (let count = 0; count < 200 && !placesOf(client.objects).includes(place); count++) await rig.clock.advance(5);
  };
  return { ...rig, client, until, live: () => placesOf(live()), fetched: () => placesOf(fetched()) };
}

/** Lets the track run into its second group, with no subscription left. */
async function startTrack({ client, clock, until }) {
  const first = client.subscribe("live/cam", "video");
  await until("10/0");
  first.unsubscribe();
  await clock.advance(GROUP_MS + FRAME_MS + 10);
  client.events.length = 0;
}

describe.each(PROTOCOLS)("a client of %s", (draft) => {
  test("hears of the namespaces under its prefix, and of no other", async () => {
    const { client, clock } = await meet(draft);
    const announced = () =>
      client
        .eventsOf("control")
        .filter(({ facts }) => ["namespace", "publish-namespace"].includes(facts.role))
        .map(({ facts }) => facts.namespace.map((part) => Buffer.from(part).toString()).join("/"));
    namespacesUnder(client, "other");
    await clock.advance(50);
    expect(announced()).toEqual([]);
    const request = namespacesUnder(client, "live");
    await clock.advance(50);
    expect(announced()).toEqual([from(7, 15)(draft) ? "live/cam" : "cam"]);
    expect(request.roles()).not.toContain("request-error");
  });

  test("gets objects under its own IDs and aliases", async () => {
    const { client, clock } = await meet(draft);
    for (const name of ["a", "b"]) client.subscribe("live/cam", name);
    const { requestId, answers } = subscribe(client);
    await clock.advance(1000);
    expect(requestId).toBeGreaterThan(1n);
    expect(answers[0].role).toBe("subscribe-ok");
    const alias = isLite(draft) ? requestId : (answers[0].trackAlias ?? requestId + 50n);
    expect(client.objects.map(({ trackAlias }) => trackAlias)).toEqual(Array(9).fill(alias));
  });

  test("gets only the range that it subscribes to", async () => {
    const { client, clock, live } = await meet(draft, `${recording},loop`);
    subscribe(client, { filter: { start: 12, end: 13 } });
    await clock.advance(2000);
    expect(live()).toEqual(groups(12, 2));
  });

  test("narrows its subscription with an update", async () => {
    const { client, clock, live } = await meet(draft, `${recording},loop`);
    const subscription = subscribe(client, { filter: { start: 10 } });
    await clock.advance(FRAME_MS * 2);
    subscription.update({ filter: { start: 10, end: 11 } });
    await clock.advance(2000);
    expect(live()).toEqual(groups(10, 2));
    const acceptances = client.eventsOf("control").filter(({ facts }) => facts.role === "request-ok");
    expect(acceptances).toHaveLength(from(15)(draft) ? 1 : 0);
  });

  test("cancels inside a group, whose stream is then reset", async () => {
    const { client, clock, live, until } = await meet(draft);
    const subscription = client.subscribe("live/cam", "video");
    await until("11/0");
    subscription.unsubscribe();
    await clock.advance(1000);
    expect(live()).toEqual([...groups(10, 1), "11/0"]);
    const endings = client.eventsOf("streamEnd").flatMap(({ header, ending }) => (header ? [ending] : []));
    expect(endings).toEqual(["fin", expect.any(BigInt)]);
  });

  test("stops one stream, and gets the next", async () => {
    const { client, clock, live, until } = await meet(draft);
    client.subscribe("live/cam", "video");
    await until("10/0");
    client.stop(client.objects[0].streamId, 1);
    await clock.advance(1000);
    expect(live()).toEqual(["10/0", ...groups(11, 2)]);
  });
});

test.each(PROTOCOLS.filter(canPause))("draft %s gets nothing until it turns Forward on", async (draft) => {
  const { client, clock, live } = await meet(draft);
  const subscription = subscribe(client, { forward: false });
  await clock.advance(GROUP_MS);
  expect(live()).toEqual([]);
  subscription.update({ forward: true });
  await clock.advance(GROUP_MS);
  subscription.update({ forward: false });
  await clock.advance(1000);
  expect(live()).toEqual(groups(11, 1));
});

test.each(PROTOCOLS.filter(canJoin))(
  "on draft %s a joining fetch ends where its subscription starts",
  async (draft) => {
    const rig = await meet(draft);
    await startTrack(rig);
    const { requestId } = subscribe(rig.client, { filter: {} });
    const [joining, stray] = [requestId, 0n].map((id) => joiningFetch(rig.client, id, 1));
    await rig.clock.advance(1000);
    expect(rig.fetched()).toEqual(groups(10, 3).slice(0, 5));
    expect(rig.live()).toEqual(groups(10, 3).slice(5));
    expect([joining.roles()[0], stray.roles()[0]]).toEqual(["fetch-ok", "request-error"]);
  },
);

test.each(PROTOCOLS.filter(canFill))("on draft %s a fill ends where its subscription starts", async (draft) => {
  const rig = await meet(draft);
  await startTrack(rig);
  const { answers } = subscribe(rig.client, { filter: {}, fillFrom: 11 });
  await rig.clock.advance(1000);
  expect(rig.fetched()).toEqual(["11/0", "11/1"]);
  expect(rig.live()).toEqual(groups(10, 3).slice(5));
  expect(answers.find(({ role }) => role === "publish-done").streamCount).toBe(3n);
});

test.each(PROTOCOLS.filter(from(7)))("draft %s is told a track's largest object so far", async (draft) => {
  const rig = await meet(draft);
  await startTrack(rig);
  trackStatus(rig.client);
  await rig.clock.advance(50);
  expect(rig.client.eventsOf("control").at(-1).facts.largest).toEqual({ group: 11n, object: 1n });
});

test("a namespace that the relay announced unasked is announced unasked", async () => {
  const path = await record(16, async ({ relay, subscribe, clock }) => {
    await clock.advance(50);
    void relay.publishNamespace("live/cam");
    void (await subscribe("video")).send({ groupId: 0, objectId: 0, payload: "x" });
  });
  const roles = async (source) => (await meet(14, source)).client.eventsOf("control").map(({ facts }) => facts.role);
  expect(await roles(path)).toEqual(["setup", "publish-namespace"]);
  expect(await roles(recording)).toEqual(["setup"]);
});
