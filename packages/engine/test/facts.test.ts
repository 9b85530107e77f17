// Each fact that a fold needs is in an event.

import { describe, expect, test } from "vitest";
import { Action, Gate, StreamAction } from "../src/index.js";
import { DRAFTS, established, join, onObjectId, rig, subgroup, utf8 } from "./rig.js";

const fates = (r) =>
  r.ofType("Object").map(({ seq }) => {
    const own = r.events.filter(({ type, unit }) => unit === seq && (type === "Forwarded" || type === "Discarded"));
    return own.map(({ cause }) => cause ?? "forwarded").join();
  });

async function ask(r, intent, reply) {
  const own = r.codec.traits.requestStreams === "all";
  const near = own ? r.client.openBidi() : r.up;
  near.sent.write(r.encode({ namespace: [utf8("live")], trackName: utf8("video"), ...intent }));
  await r.clock.advance(0);
  const far = own ? r.relay.bidi.at(-1) : r.down;
  const answer = async () => {
    far.sent.write(r.encode({ requestId: intent.requestId, ...reply }));
    await r.clock.advance(0);
  };
  return { near, answer };
}

const subscribe = (r, requestId, trackAlias, trackName = utf8("video")) =>
  ask(r, { role: "subscribe", requestId, trackAlias, trackName }, { role: "subscribe-ok", trackAlias });

describe.each(DRAFTS)("on draft %i", (draft) => {
  test("a request, its reply and its data share a number, whatever the order of replies", async () => {
    const r = await established({ draft });
    const [video, audio] = [await subscribe(r, 0n, 1n), await subscribe(r, 2n, 2n, utf8("audio"))];
    await audio.answer();
    await video.answer();
    r.publish([0], { trackAlias: 2n });
    await r.clock.advance(0);
    expect(r.ofType("ControlMessage").map(({ request }) => request)).toEqual([1, 2, 2, 1]);
    expect(r.ofType("ControlMessage")[2].requestRole).toBe("subscribe");
    for (const type of ["StreamHeader", "Object", "StreamEnded"])
      expect(r.ofType(type)).toMatchObject([{ request: 2 }]);
  });

  test("a track keeps its number from before its name is known, and under a new alias", async () => {
    const r = await established({ draft });
    const publish = async (trackAlias) => {
      r.publish([0], { trackAlias });
      await r.clock.advance(0);
    };
    const first = await subscribe(r, 0n, 1n);
    await publish(1n);
    await first.answer();
    await publish(1n);
    await (await subscribe(r, 2n, 2n)).answer();
    await publish(2n);
    await (await subscribe(r, 4n, 1n, utf8("audio"))).answer();
    await publish(1n);
    expect(r.ofType("Object").map(({ trackId }) => trackId)).toEqual([1, 1, 1, 2]);
  });
});

test("the end of a request's stream says that it cancels the request, once", async () => {
  const r = await established({ draft: 18 });
  const { near, answer } = await subscribe(r, 0n, 1n);
  await answer();
  near.sent.stream.reset(1n);
  near.received.stream.stop(1n);
  await r.clock.advance(0);
  expect(r.ofType("StreamEnded").map(({ cancels }) => cancels)).toEqual(["subscribe", undefined]);
});

test("long names are forgotten by their size, and a track that is in use is not", async () => {
  const r = await established({ draft: 7 });
  await subscribe(r, 0n, 1n);
  for (let id = 1n; id <= 40n; id++) {
    await subscribe(r, id, id + 1n, new Uint8Array(200_000).fill(Number(id)));
    r.relay.connection.sendDatagram(r.datagram({ trackAlias: 1n }));
  }
  r.relay.connection.sendDatagram(r.datagram({ trackAlias: 2n }));
  await r.clock.advance(0);
  expect(
    r
      .ofType("Datagram")
      .slice(-2)
      .map(({ track }) => track?.name),
  ).toEqual(["video", undefined]);
});

test("a data stream ahead of the control stream is told from it, and alone is asked about", async () => {
  const asked = [];
  const r = rig({
    draft: 18,
    hook: { skipControlStream: true, onStreamOpen: ({ streamId }) => void asked.push(streamId) },
  });
  const data = join(subgroup(r.codec, [0]));
  for (const bytes of [data, r.codec.encodeMessage(r.codec.compose({ role: "setup", from: "server" })), data]) {
    r.relay.openUni().write(bytes);
    await r.clock.advance(0);
  }
  const told = r.events.filter(({ type, streamRole }) => /^Stream(Opened|Identified)$/.test(type) && streamRole);
  expect(told.map(({ streamRole }) => streamRole)).toEqual(["data", "control", "data"]);
  expect(asked).toEqual([told[0].streamId, told[2].streamId]);
});

test("the draft is agreed once, when the relay answers", async () => {
  const r = rig({ draft: 14 });
  const setup = (from) => r.codec.encodeMessage(r.codec.compose({ role: "setup", from }));
  r.client.openBidi().sent.write(setup("client"));
  await r.clock.advance(0);
  expect(r.ofType("DraftAgreed")).toEqual([]);
  r.relay.bidi[0].sent.write(setup("server"));
  await r.clock.advance(0);
  expect(r.ofType("DraftAgreed")).toMatchObject([{ draft: 14 }]);
});

test("a bidirectional stream that is opened and reset in a blackhole is opened, then ended", async () => {
  const r = await established({ draft: 18 });
  r.handle.control.blackhole({ ms: 50 });
  r.client.openBidi().sent.stream.reset(3n);
  await r.clock.advance(100);
  expect(r.events.map(({ type }) => type).filter((type) => type.startsWith("Stream"))).toEqual([
    "StreamOpened",
    "StreamEnded",
  ]);
  expect(r.relay.bidi[0].received.end).toEqual({ kind: "reset", code: 3n, at: 50 });
});

describe("each unit is forwarded or discarded", () => {
  const held = onObjectId(1, Action.pass().held(new Gate()));
  test.each([
    ["a drop", onObjectId(1, Action.drop()), () => {}, ["forwarded", "action", "forwarded"]],
    ["a reset", held, (_, sent) => sent.stream.reset(1n), ["forwarded", "reset", "reset"]],
    ["a stop", held, (r) => r.data[0].stream.stop(1n), ["forwarded", "stop", "stop"]],
    [
      "a close",
      held,
      (r) => r.client.connection.close(0n, utf8("")),
      ["forwarded", "receiver-closed", "receiver-closed"],
    ],
  ])("at %s", async (_, hook, cut, expected) => {
    const r = await established({ departures: true, hook });
    const { sent } = r.publish([0, 1, 2], { open: true });
    await r.clock.advance(5);
    cut(r, sent);
    await r.clock.advance(5);
    expect(fates(r)).toEqual(expected);
    expect(r.ofType("Forwarded").find(({ unit }) => unit === r.ofType("Object")[0].seq).toStreamId).toBe(
      r.data[0].stream.id,
    );
  });

  test("in a blackhole", async () => {
    const r = await established({ departures: true });
    r.handle.control.blackhole({ ms: 50 });
    r.relay.connection.sendDatagram(r.datagram());
    await r.clock.advance(100);
    expect(r.ofType("Discarded")).toMatchObject([{ unit: r.ofType("Datagram")[0].seq, cause: "blackhole" }]);
  });
});

test("what a peer is told in place of a message, or of none, is an event", async () => {
  let replacement = new Uint8Array();
  const hook = { onControlMessage: (_, { role }) => (role === "subscribe" ? Action.replace(replacement) : undefined) };
  const r = await established({ draft: 16, hook });
  replacement = r.encode({ role: "subscribe", requestId: 8n, namespace: [utf8("live")], trackName: utf8("other") });
  await subscribe(r, 0n, 1n);
  r.down.sent.write(r.encode({ role: "subscribe-ok", requestId: 8n, trackAlias: 1n }));
  r.handle.control.inject({ to: "client", message: { type: "GOAWAY" }, rule: "leave" });
  r.handle.control.openStream({ to: "client", bytes: join(subgroup(r.codec, [0])) });
  await r.clock.advance(0);
  const [sent, reply] = r.ofType("ControlMessage");
  expect(r.ofType("Told")).toMatchObject([
    { from: "client", unit: sent.seq, message: { requestId: 8n }, track: { name: "other" }, request: sent.request },
    { from: "relay", rule: "leave", role: "goaway" },
    { from: "relay", header: { groupId: 5n }, toStreamId: r.data[0].stream.id },
  ]);
  expect(reply.request).toBe(sent.request);
});

test.each([
  ["gate", (_, gate) => gate.release()],
  ["limit", () => {}],
  ["teardown", (r) => r.relay.connection.close(0n, utf8(""))],
  [undefined, (r) => r.client.connection.close(0n, utf8(""))],
])("a stream that waited says that it was let go by %s", async (releasedBy, act) => {
  const gate = new Gate();
  const r = await established({ hook: { onStreamOpen: () => StreamAction.openWhen(gate) } });
  r.publish([0]);
  await r.clock.advance(5);
  act(r, gate);
  await r.clock.runUntilIdle();
  expect(r.ofType("StreamWaitEnded")).toMatchObject([{ action: "OpenWhen", releasedBy }]);
});

test("a change of shaping is an event", () => {
  const r = rig();
  const shaping = { buckets: [], classes: [] };
  r.engine.setShaping(shaping);
  expect(r.ofType("ShapingChanged")).toMatchObject([{ sessionId: 0, shaping }]);
});

const outcomes = (r) =>
  r.events.filter(({ type }) => type === "Forwarded" || type === "Discarded").map((event) => event.cause ?? event.type);

test.each(["fin", "open"])("an injected stream that its receiver stops is reported as lost (end: %s)", async (end) => {
  const r = await established({ departures: true, clientLeg: { client: { streamWindow: 64 } } });
  r.client.paused = true;
  r.handle.control.openStream({ to: "client", bytes: new Uint8Array(5000), end });
  await r.clock.advance(10);
  r.data[0].stop(1n);
  await r.clock.advance(1000);
  expect(outcomes(r)).toEqual(["stop"]);
  expect(r.impairments()).toMatchObject([{ kind: "QueuedBytesAtTeardown", cause: "stop" }]);
});

test("queued units within a reset's reliable size are Forwarded", async () => {
  const r = await established({ departures: true, clientLeg: { client: { maxUniStreams: 1 } } });
  const first = r.publish([0], { open: true });
  const { sent, parts } = r.publish([0], { open: true, groupId: 6n });
  await r.clock.advance(10);
  sent.stream.reset(1n, { reliableBytes: join(parts).length });
  await r.clock.advance(10);
  first.sent.finish();
  await r.clock.advance(100);
  expect(r.data[1].bytes).toEqual(join(parts));
  expect(outcomes(r).filter((f) => f !== "Forwarded")).toEqual([]);
});

test.each([
  ["a hook", { onObject() {} }],
  ["no hook", undefined],
])("objects that arrived before a reset are Forwarded, with %s", async (_, hook) => {
  const r = await established({ hook, departures: true });
  r.front.setRate("server", 10_000);
  const sent = r.relay
    .openUni()
    .write(join(subgroup(r.codec, [0, 1, { objectId: 2n, payload: new Uint8Array(20_000) }])));
  await r.clock.advance(1000);
  sent.stream.reset(1n);
  await r.clock.advance(1000);
  expect(r.data[0].size).toBeGreaterThan(5000);
  expect(r.ofType("Object").map(({ seq }) => r.events.find((e) => e.unit === seq).type)).toEqual([
    "Forwarded",
    "Forwarded",
    "Discarded",
  ]);
});

test("a delayed stop that the session does not outlive is Discarded", async () => {
  const r = await established({ departures: true, hook: { onStreamEnd: () => Action.pass().delayed(500) } });
  r.publish([0], { open: true });
  await r.clock.advance(1);
  r.data[0].stop(1n);
  await r.clock.advance(1);
  r.relay.connection.close(0n, utf8(""));
  await r.clock.advance(10_000);
  expect(r.ofType("Discarded").map((e) => e.cause)).toEqual(["receiver-closed"]);
});
