import { describe, expect, test, vi } from "vitest";
import { Action, StreamAction } from "../src/index.js";
import {
  afterSetup,
  DRAFTS,
  established,
  fromHex,
  idsOf,
  join,
  objectsOf,
  rig,
  subgroup,
  timesOf,
  utf8,
} from "./rig.js";

describe("a hook that", () => {
  const thrower = () => {
    throw new RangeError("no such thing");
  };

  test.each([
    ["throws", thrower, "RangeError: no such thing"],
    ["returns a promise", () => Promise.reject(new Error("late")), "synchronous"],
    ["returns a StreamAction", () => StreamAction.open(), "returned a StreamAction, and this site takes an Action"],
    ["returns a string", () => "drop", "returned 'drop'"],
    ["returns null", () => null, "returned null"],
    ["gives a constructor the wrong type", () => Action.pass().delayed("80"), "ms must be a number"],
  ])("%s gives HookFailed, and the unit goes on unchanged", async (_, onObject, cause) => {
    const r = await established({ hook: { onObject } });
    const { parts } = r.publish([0]);
    await r.clock.advance(0);
    expect(r.data[0].bytes).toEqual(join(parts));
    const unit = r.ofType("Object")[0].seq;
    expect(r.ofType("HookFailed")).toMatchObject([{ site: "Object", unit, error: expect.stringContaining(cause) }]);
  });

  test.each([
    ["throws", thrower, "no such thing"],
    ["misspells a method", () => ({ onObjects() {} }), "no method onObjects"],
  ])("is made by a factory that %s leaves that session alone", async (_, hook, cause) => {
    const r = rig({ hook });
    r.relay.openUni().write(utf8("x"));
    await r.clock.advance(0);
    expect([r.ofType("HookFailed")[0].error, r.client.uni[0].bytes]).toEqual([
      expect.stringContaining(cause),
      utf8("x"),
    ]);
  });
});

test("a factory makes one hook per session, and closing one session leaves the other", async () => {
  const hook = ({ id }) => ({ onDatagram: () => (id === 1 ? Action.closeSession({ code: 1 }) : undefined) });
  const r = rig({ draft: 16, hook });
  const second = r.connect();
  for (const { client } of [r, second]) client.connection.sendDatagram(utf8("x"));
  await r.clock.advance(500);
  expect([r.client.closed.code, second.client.closed, second.relay.datagrams.length]).toEqual([1n, undefined, 1]);
});

test("with no observer, a hook's first failure is a process warning", async () => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  const r = await established({ observe: false, hook: { onObject: () => Action.truncate({ bytes: 1 }) } });
  r.publish([0, 1]);
  await r.clock.advance(0);
  expect(warn.mock.calls).toEqual([[expect.stringContaining("code must be a bigint or a number"), "moqtap"]]);
  expect([idsOf(r.codec, r.data[0]), r.engine.counters().hookFailures]).toEqual([[0, 1], 2]);
  warn.mockRestore();
});

test("an observer that throws harms no traffic, and is warned of once", async () => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  const r = await established({ onEvent: () => JSON.stringify(1n) });
  r.publish([0, 1]);
  await r.clock.advance(0);
  expect([idsOf(r.codec, r.data[0]), warn.mock.calls.length]).toEqual([[0, 1], 1]);
  warn.mockRestore();
});

test.each(DRAFTS)("on draft %i, replies and objects have their request's track", async (draft) => {
  const seen = [];
  const note = (_, { track, role }) => void seen.push([role, track?.namespace, track?.name]);
  const r = await established({ draft, hook: { onControlMessage: note, onObject: note, onDatagram: note } });
  seen.length = 0;
  const ownStream = r.codec.traits.requestStreams === "all";
  (ownStream ? r.client.openBidi() : r.up).sent.write(r.subscribeBytes);
  await r.clock.advance(0);
  (ownStream ? r.relay.bidi[0] : r.down).sent.write(r.subscribeOkBytes);
  await r.clock.advance(0);
  r.publish([0]);
  r.relay.connection.sendDatagram(r.datagram());
  await r.clock.advance(0);
  expect(seen).toEqual(["subscribe", "subscribe-ok", undefined, undefined].map((role) => [role, ["live"], "video"]));
});

test.each([
  [30, 30, true],
  [400, 100, false],
])("with awaitTrackNames, data whose alias is named after %i ms waits %i ms", async (namedAt, waited, found) => {
  const names = [];
  const hook = {
    awaitTrackNames: true,
    ...afterSetup(undefined),
    onObject: (_, { track }) => void names.push(track?.name),
  };
  const r = await established({ hook });
  r.up.sent.write(r.subscribeBytes);
  r.publish([0]);
  await r.clock.advance(namedAt);
  r.down.sent.write(r.subscribeOkBytes);
  await r.clock.advance(0);
  expect([timesOf(r.codec, r.data[0]), names]).toEqual([[waited], [found ? "video" : undefined]]);
  expect(r.impairments()).toEqual([{ kind: "TrackNameAwaited", trackAlias: 1n, waited, found }]);
});

describe("payloads", () => {
  async function sendInTwoParts(size, hook, limits) {
    const shown = [];
    const onObject = ({ payload, payloadLength }, { raw }) => {
      shown.push([payloadLength, payload?.length, raw !== undefined]);
      return hook.action;
    };
    const r = await established({ hook: { ...hook, onObject }, limits });
    const [header, object, next] = subgroup(r.codec, [{ objectId: 0n, payload: new Uint8Array(size) }, 1]);
    const sent = r.relay.openUni().write(header, object.subarray(0, 50));
    await r.clock.advance(40);
    sent.write(object.subarray(50), next);
    await r.clock.advance(0);
    return { r, shown: shown[0], received: objectsOf(r.codec, r.data[0]) };
  }

  test("up to 4 MiB are buffered, and do not count against the queue", async () => {
    const { shown, received, r } = await sendInTwoParts(4 << 20, {});
    expect([shown, received[0].firstAt]).toEqual([[4 << 20, 4 << 20, true], 40]);
    expect(r.ofType("Object")[0].payload).toBeUndefined();
  });

  test("that are larger are not shown, and stream through", async () => {
    const { shown, received } = await sendInTwoParts((4 << 20) + 1, {});
    expect([shown, received[0].firstAt]).toEqual([[(4 << 20) + 1, undefined, false], 0]);
  });

  test("that are larger can still be dropped", async () => {
    const { received } = await sendInTwoParts((4 << 20) + 1, { action: Action.drop() });
    expect(received).toEqual([]);
  });

  test("stream through at any size under payloads: false", async () => {
    const { shown, received } = await sendInTwoParts(100, { payloads: false });
    expect([shown, received[0].firstAt]).toEqual([[100, undefined, false], 0]);
  });

  test("that the session has no room to buffer stream through, with a report", async () => {
    const { shown, r } = await sendInTwoParts(5000, {}, { maxSessionPendingBytes: 4000 });
    expect(shown).toEqual([5000, undefined, false]);
    expect(r.impairments()).toContainEqual({ kind: "LimitReached", limit: "maxSessionPendingBytes", value: 4000 });
  });
});

test("an undecodable control frame keeps its place behind a delayed message, and framing goes on", async () => {
  const r = await established({ hook: afterSetup(Action.pass().delayed(10)) });
  const stream = join([r.subscribeBytes, fromHex("3f 0002 abcd  3f 0000"), r.subscribeBytes]);
  r.up.sent.write(stream);
  await r.clock.advance(10);
  expect([r.up.received.bytes, r.ofType("ControlMessage").length, r.ofType("ParseError").length]).toEqual([
    stream,
    2,
    2,
  ]);
  expect(r.impairments()).toMatchObject([{ kind: "ControlFrameNotDecodable" }]);
});

test("padding and unknown stream types are forwarded and reported", async () => {
  const r = await established({ draft: 18, hook: { onObject: () => Action.drop() } });
  const streams = [join([r.codec.traits.varint.encode(0x132b3e28), new Uint8Array(9)]), fromHex("07 01")];
  for (const stream of streams) r.relay.openUni().write(stream);
  await r.clock.advance(0);
  expect(r.data.map(({ bytes }) => bytes)).toEqual(streams);
  expect(r.impairments().map(({ reason }) => reason)).toEqual(["Padding", "UnknownStreamType"]);
});

test.each([
  [{}, false, "/room?[redacted]"],
  [{ tokens: true }, true, "/room?jwt=SECRET"],
  [{ path: false }, false, "/[redacted]?[redacted]"],
])("tokens are forwarded exactly, and with reveal %j are shown: %s", async (reveal, shown, path) => {
  const r = rig({ draft: 16, reveal, session: { path: "/room?jwt=SECRET" } });
  const setup = r.codec.encodeMessage(
    r.codec.compose({ role: "setup", from: "client", path: utf8("/room?jwt=SECRET") }),
  );
  r.client.openBidi().sent.write(setup);
  await r.clock.advance(0);
  const text = JSON.stringify(r.events, (_, value) =>
    value instanceof Uint8Array ? Buffer.from(value).toString() : typeof value === "bigint" ? `${value}` : value,
  );
  expect(r.relay.bidi[0].received.bytes).toEqual(setup);
  expect([text.includes("SECRET"), text.includes("room"), r.events[0].path]).toEqual([
    shown,
    reveal.path !== false,
    path,
  ]);
});

test("departures say when each unit left, and say nothing of a dropped one", async () => {
  const actions = [Action.drop(), Action.pass().delayed(30)];
  const r = await established({ departures: true, hook: { onObject: () => actions.shift() } });
  r.publish([0, 1, 2], { open: true });
  await r.clock.advance(100);
  const leftAt = ({ seq }) => r.ofType("Forwarded").find(({ unit }) => unit === seq)?.time;
  expect(r.ofType("Object").map(leftAt)).toEqual([undefined, 30, 30]);
});
