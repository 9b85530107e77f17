import { codecFor } from "@moqtap/capability/internal";
import { describe, expect, test } from "vitest";
import { checkScenario, loadScenario } from "../src/index.js";
import { drafts, idsOf, oneRule, playing, rig, text } from "./rig.js";

const LITE = ["lite-03", "lite-04", "lite-05", "lite-06"];
const heard = (peer, role) => peer.eventsOf("control").filter(({ facts }) => facts.role === role);
const idsHeard = (peer, role) => heard(peer, role).map(({ facts }) => facts.requestId);
const typeOf = (draft, role) => [...codecFor(draft).messages].find(([, { roles }]) => roles.includes(role))[0];
const ofType = ({ events }, type) => events.filter((event) => event.type === type);

/** The fields of a draft's SUBSCRIBE that give it these facts. */
function fieldsFor(draft, facts) {
  const codec = codecFor(draft);
  const sample = codec.compose({
    role: "subscribe",
    requestId: 0n,
    namespace: [Buffer.from("a")],
    trackName: Buffer.from("b"),
  });
  return codec.editor.referring(sample, facts);
}

describe.each([...drafts, ...LITE])("on %s", (draft) => {
  const { traits } = codecFor(draft);
  const isLite = LITE.includes(draft);
  const onSubscribe = (edit) => ({
    rules: [{ name: "r", on: "control", match: { role: "subscribe" }, times: 1, do: { edit } }],
  });

  test("groups 40 41 42 43 arrive as 40 41 0 1", async () => {
    const r = await playing(
      oneRule("on: stream-header, match: { group: 42.. }, do: { edit: { groupId: { add: -42 } } }"),
      { draft },
    );
    await r.play([40, 41, 42, 43], 1);
    expect(r.received()).toEqual(["40.0", "41.0", "0.0", "1.0"]);
    expect(ofType(r, "Told")).toMatchObject([0n, 1n].map((groupId) => ({ rule: "r", header: { groupId } })));
    expect(r.report("r")).toMatchObject({ hits: 2, fired: 2 });
  });

  test("a subscription to one track is served from another", async () => {
    const r = await rig(onSubscribe({ trackName: "audio" }), { draft });
    const { subscriber, publisher } = await r.connect();
    publisher.track("live", "video");
    const served = publisher.track("live", "audio").subscribed();
    const subscription = subscriber.subscribe("live", "video");
    await r.clock.advance(0);
    await (await served).send({ groupId: 1, objectId: 0, payload: "sound" });
    await r.clock.advance(0);
    expect(subscription.objects.map(({ payload }) => text(payload))).toEqual(["sound"]);
  });

  test("the relay sees request 8, the client its reply under 0, and no later request collides", async () => {
    const r = await playing(onSubscribe(fieldsFor(draft, { requestId: 8 })), { draft });
    const tracks = [r];
    for (let nth = 1; nth <= 9; nth++) tracks.push(await r.subscribe(`track ${nth}`));
    for (const [group, { play }] of tracks.entries()) await play([group], 1);
    const asked = idsHeard(r.publisher, "subscribe");
    if (traits.requestStreams === "none") {
      expect([asked[0], new Set(asked).size]).toEqual([8n, 10]);
      expect(idsHeard(r.subscriber, "subscribe-ok")).toEqual(tracks.map(({ subscription }) => subscription.requestId));
    }
    expect([r.feed.requestId, new Set(tracks.map(({ feed }) => feed.requestId)).size]).toEqual([8n, 10]);
    expect(tracks.map(({ received }) => received())).toEqual(tracks.map((_, group) => [`${group}.0`]));
    r.subscription.unsubscribe();
    await r.clock.advance(100);
    expect(tracks.map(({ feed }) => feed.active)).toEqual([false, ...Array(9).fill(true)]);
  });

  test("an injected SUBSCRIBE is served, and the client hears nothing of it", async () => {
    const named = fieldsFor(draft, { namespace: ["live", "cam"], trackName: "audio" });
    const fields = isLite ? { ...named, broadcastPath: "live/cam" } : named;
    const inject = { to: "relay", message: "SUBSCRIBE", fields };
    const r = await playing({ rules: [{ name: "r", when: { plus: "10ms" }, do: { inject } }] }, { draft });
    const served = r.publisher.track("live/cam", "audio").subscribed();
    const before = r.subscriber.events.length;
    await r.clock.advance(10);
    const feed = await served;
    await feed.send({ groupId: 7, objectId: 0, payload: "sound" });
    if (traits.hasDatagrams) await feed.send({ groupId: 8, objectId: 0, payload: "sound" }, "datagram");
    await r.clock.advance(1000);
    const since = r.subscriber.events.slice(before);
    expect(since).toEqual([]);
    expect(feed.active).toBe(true);

    const later = await r.subscribe("later");
    await later.play([1], 1);
    await r.play([2], 1);
    expect([later.received(), r.received()]).toEqual([["1.0"], ["2.0"]]);
    const ids = [r.feed, feed, later.feed].map(({ requestId }) => requestId);
    expect(new Set(ids).size).toBe(3);
    // On one stream, each ID must be the next in turn.
    if (traits.requestStreams !== "all") expect(ids).toEqual([0n, ids[1], 2n * ids[1]]);
    expect(r.run.verdict()).toMatchObject({ outcome: "pass", reasons: [] });
  });

  test("a fetch with another ID still reaches who asked", async ({ skip }) => {
    skip(isLite, "a fetch has no ID");
    const edit = fieldsFor(draft, { requestId: 20 });
    const r = await rig({ rules: [{ name: "r", on: "control", match: { role: "fetch" }, do: { edit } }] }, { draft });
    const { subscriber, publisher } = await r.connect();
    publisher.track("live", "past").store([1, 2].map((groupId) => ({ groupId, objectId: 0, payload: "a" })));
    const fetch = subscriber.fetch("live", "past", { start: { group: 1 }, end: { group: 2 } });
    await r.clock.advance(0);
    expect(ofType(r, "StreamHeader")).toMatchObject([{ requestId: 20n }]);
    expect(idsOf(fetch.objects)).toEqual(["1.0", "2.0"]);
  });

  test("an object and a datagram change, late, and their neighbours do not", async () => {
    const edit = isLite ? "{ payload: new }" : "{ objectId: 0, payload: new }";
    const r = await playing(
      `rules:
        - { name: o, on: object, match: { object: 1 }, do: { delay: { by: 5ms, then: { edit: { payload: new } } } } }
        ${traits.hasDatagrams ? `- { name: d, on: datagram, do: { edit: ${edit} } }` : ""}`,
      { draft },
    );
    await r.play([5]);
    await r.clock.advance(5);
    if (traits.hasDatagrams) await r.feed.send({ groupId: 6, objectId: isLite ? 0 : 4, payload: "old" }, "datagram");
    await r.clock.advance(0);
    const got = r.subscription.objects.map((each) => `${idsOf([each])} ${text(each.payload)} ${each.time}`);
    expect(got).toEqual(["5.0 abcd 0", "5.1 new 5", "5.2 abcd 5", ...(traits.hasDatagrams ? ["6.0 new 5"] : [])]);
    expect(ofType(r, "Told")[0]).toMatchObject({ rule: "o", object: { groupId: 5n, objectId: 1n, payloadLength: 3 } });
  });
});

test.each([
  [14, "{ filterType: 250 }"],
  [16, "{ parameters: { SUBSCRIPTION_FILTER: { filterType: 250 } } }"],
  [18, "{ parameters: { SUBSCRIPTION_FILTER: { filterType: 250 } } }"],
])("each SUBSCRIBE on draft %i gains filter type 250, and keeps its ID and track", async (draft, edit) => {
  const r = await rig(oneRule(`on: control, match: { message: SUBSCRIBE }, do: { edit: ${edit} }`), { draft });
  const { subscriber, publisher } = await r.connect();
  for (const name of ["video", "audio"]) subscriber.subscribe("live", name);
  await r.clock.advance(0);
  const errors = publisher.eventsOf("parseError").map(({ error }) => error.message);
  expect(errors).toEqual(Array(2).fill(expect.stringMatching(/filterType.*(250|0xfa)/i)));
  const told = ofType(r, "Told");
  expect(told.map(({ message }) => `${message.requestId} ${text(message.trackName)}`)).toEqual(["0 video", "2 audio"]);
  expect(told.map(({ violation }) => violation)).toEqual(Array(2).fill(expect.stringContaining("filterType")));
});

test.each([14, 15, 16, 17, 18, 23])(
  "a request with an empty prefix is injected where draft %i puts it",
  async (draft) => {
    const { traits, compose } = codecFor(draft);
    const message = typeOf(draft, "subscribe-namespace");
    const sample = compose({ role: "subscribe-namespace", requestId: 0n, namespace: [Buffer.from("a")] });
    const prefix = Object.keys(sample).find((name) => /prefix/i.test(name));
    const inject = { to: "relay", message, fields: { [prefix]: [] } };
    const r = await rig({ rules: [{ name: "r", when: { plus: "10ms" }, do: { inject } }] }, { draft });
    const { subscriber, publisher } = await r.connect();
    const [{ streamId: control }] = heard(publisher, "setup");
    await r.clock.advance(100);
    const [told] = ofType(r, "Told");
    expect(told).toMatchObject({ rule: "r", message: { type: message, [prefix]: [] } });
    expect(told.toStreamId === control).toBe(traits.requestStreams === "none");
    if (told.violation) {
      expect(publisher.eventsOf("parseError")).toMatchObject([{ streamId: told.toStreamId, error: { field: prefix } }]);
    } else {
      expect(ofType(r, "ControlMessage").at(-1)).toMatchObject({ from: "relay", role: "request-ok" });
    }
    expect(subscriber.events.map(({ facts }) => facts?.role)).toEqual(["setup"]);
    expect(r.report("r")).toMatchObject({ fired: 1 });
  },
);

test.each([7, 14, 16])("one reply is late on draft %i, and a later one passes it", async (draft) => {
  const rule = "on: control, match: { role: subscribe-ok, track: video }, do: { delay: { by: 50ms, letPass: true } }";
  const r = await playing(oneRule(rule), { draft });
  const audio = await r.subscribe("audio");
  await r.clock.advance(100);
  expect(heard(r.subscriber, "subscribe-ok").map(({ facts, time }) => [facts.requestId, time])).toEqual([
    [audio.subscription.requestId, 0],
    [0n, 50],
  ]);
});

test.each([14, 18, "lite-05"])("a stream's header arrives in pieces on %s", async (draft) => {
  const r = await playing(oneRule("on: stream-header, do: { slice: { bytes: 3, gap: 10ms } }"), { draft });
  await r.play([500], 1);
  await r.clock.advance(100);
  expect([r.subscriber.eventsOf("header")[0].time, r.received()]).toEqual([10, ["500.0"]]);
});

test.each([7, 10])("on draft %i, a reply by name gets the name that was asked", async (draft) => {
  const rule = "on: control, match: { message: ANNOUNCE }, do: { edit: { trackNamespace: [other] } }";
  const r = await rig(oneRule(rule), { draft });
  const { subscriber, publisher } = await r.connect();
  publisher.publishNamespace("live").catch(() => {});
  await r.clock.advance(0);
  const names = (peer) =>
    peer
      .eventsOf("control")
      .slice(1)
      .map(({ facts }) => text(facts.namespace[0]));
  expect([names(subscriber), names(publisher)]).toEqual([["other"], ["live"]]);
});

test("an edit that the unit cannot take leaves it as sent, and the run does not pass", async () => {
  const r = await playing(oneRule("on: stream-header, do: { edit: { groupId: { add: -42 } } }"));
  await r.play([5], 1);
  expect(r.received()).toEqual(["5.0"]);
  expect(ofType(r, "ActionRefused")).toMatchObject([{ refusal: { detail: expect.stringContaining("groupId") } }]);
  expect(r.run.verdict().outcome).not.toBe("pass");
});

test.each([14, 18])("on draft %i, an ID that its successors cannot follow ends the stream there", async (draft) => {
  const departures = draft === 14;
  const r = await playing(oneRule("on: object, match: { object: 1 }, do: { edit: { objectId: 9 } }"), {
    draft,
    departures,
  });
  await r.play([5], 4);
  await r.clock.advance(1000);
  expect(r.received()).toEqual(["5.0", "5.9"]);
  expect(r.subscriber.eventsOf("streamEnd")).toMatchObject([{ ending: 0n }]);
  expect(ofType(r, "Impairment").map(({ impairment }) => impairment.kind)).toContain("EditFixupLost");
});

test("a token that an edit adds reaches the relay and no event", async () => {
  const token = "{ aliasType: USE_VALUE, tokenType: 1, tokenValue: hunter2hunter2 }";
  const rule = `on: control, match: { role: subscribe }, do: { edit: { parameters: { AUTHORIZATION_TOKEN: ${token} } } }`;
  const r = await playing(oneRule(rule));
  const shown = (value) =>
    JSON.stringify(value, (_, each) =>
      typeof each === "bigint" ? "" : each?.buffer ? text(each) : each?.type === "Buffer" ? text(each.data) : each,
    );
  expect(shown(heard(r.publisher, "subscribe"))).toContain("hunter2");
  expect(ofType(r, "Told")).toHaveLength(1);
  expect(shown(r.events)).not.toContain("hunter2");
});

test.each([
  [{ on: "control", match: { role: "subscribe" }, do: { edit: { name: "a" } } }, /name.*not a field.*trackName/],
  [{ on: "object", match: { stream: "subgroup" }, do: { edit: { groupId: 1 } } }, /edit the header/],
  [{ on: "stream-header", do: { edit: { priority: 300 } } }, /priority/],
  [{ on: "datagram", do: { edit: { groupId: { add: 0.5 } } } }, /whole N/],
  [{ on: "stream-open", do: { edit: { groupId: 1 } } }, /WrongSite/],
])("check says why %j cannot work", async (rule, message) => {
  const scenario = await loadScenario({ rules: [{ name: "r", ...rule }] });
  expect(checkScenario(scenario, { draft: 16 })).toMatchObject([{ message: expect.stringMatching(message) }]);
});
