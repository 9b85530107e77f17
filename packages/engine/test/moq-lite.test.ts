// moq-lite through the engine: streams with types, no control stream, and objects that carry no IDs.

import "@moqtap/lite-03";
import "@moqtap/lite-04";
import "@moqtap/lite-05";
import "@moqtap/lite-06";
import { describe, expect, test } from "vitest";
import { Action } from "../src/index.js";
import { fromHex, hex, join, onObjectId, rig, utf8 } from "./rig.js";

const TRACK = { broadcastPath: "live/cam", trackName: "video" };

function session(draft, options = {}) {
  const r = rig({ draft, ...options });
  const encode = (type, fields) => r.codec.encodeMessage(r.codec.buildMessage(type, fields));
  /** The client opens a stream with this message. */
  async function ask(type, fields) {
    const near = r.client.openBidi();
    near.sent.write(r.codec.messages.get(type).streamType, encode(type, fields));
    await r.clock.advance(0);
    return { near, far: r.relay.bidi.at(-1) };
  }
  /** A stream of frames with these timestamps. Each payload is its timestamp. */
  function frames(header, times) {
    const writer = r.codec.createStreamWriter(header);
    const frame = (time, index) =>
      writer.encode({ objectId: BigInt(index), timestamp: BigInt(time), payload: utf8(`${time}`) });
    return join([writer.header, ...times.map(frame)]);
  }
  return { ...r, encode, ask, frames, settle: () => r.clock.advance(0) };
}

describe.each(["lite-03", "lite-04", "lite-05", "lite-06"])("%s", (draft) => {
  const hasTrackInfo = draft >= "lite-05";

  test("a group has its track's name and priority, and a drop keeps the later timestamps", async () => {
    const s = session(draft, { hook: onObjectId(1, Action.drop()) });
    const { far } = await s.ask("SUBSCRIBE", { subscribeId: 4, ...TRACK });
    if (hasTrackInfo) (await s.ask("TRACK", TRACK)).far.sent.write(s.encode("TRACK_INFO", { publisherPriority: 250 }));
    else far.sent.write(s.encode("SUBSCRIBE_OK", { publisherPriority: 250 }));
    await s.settle();
    const header = { streamKind: "subgroup", trackAlias: 4n, groupId: 9n };
    s.relay
      .openUni()
      .write(s.frames(header, [100, 120, 140]))
      .finish();
    await s.settle();

    expect(s.client.uni[0].bytes).toEqual(s.frames(header, [100, 140]));
    const track = { namespace: ["live", "cam"], name: "video" };
    expect(s.ofType("Object")[2]).toMatchObject({
      track,
      objectId: 2n,
      priority: 5,
      timestamp: hasTrackInfo ? 140n : undefined,
    });
  });

  test("the frames that answer a fetch are objects of the group that the publisher was asked for", async () => {
    const hook = {
      ...onObjectId(0, Action.drop()),
      onControlMessage: (message) => Action.replace(s.codec.encodeMessage({ ...message, groupSequence: 8n })),
    };
    const s = session(draft, { hook });
    const { near, far } = await s.ask("FETCH", { ...TRACK, groupSequence: 7 });
    far.sent.write(s.frames({ streamKind: "fetch" }, [100, 120])).finish();
    await s.settle();

    expect([near.received.bytes, near.received.end.kind]).toEqual([s.frames({ streamKind: "fetch" }, [120]), "fin"]);
    expect(s.ofType("Told")).toMatchObject([{ message: { type: "FETCH", groupSequence: 8n } }]);
    const object = { streamKind: "fetch", groupId: 8n, track: { name: "video" } };
    expect(s.ofType("Object")).toMatchObject([object, object]);
  });

  test("a stream's end says what it stands for", async () => {
    const s = session(draft);
    const asked = [];
    for (const subscribeId of [0, 1, 2]) asked.push(await s.ask("SUBSCRIBE", { subscribeId, ...TRACK }));
    asked[0].far.sent.stream.reset(0x33n);
    await s.settle();
    asked[1].far.sent.write(s.encode("SUBSCRIBE_OK")).finish();
    await s.settle();
    for (const { near } of asked) near.sent.finish();
    await s.settle();
    const meanings = s
      .ofType("StreamEnded")
      .flatMap(({ request, means, cancels }) =>
        means || cancels ? `${request} ${means ?? `cancels ${cancels}`}` : [],
      );
    expect(meanings).toEqual(["1 request-error", "2 publish-done", "3 cancels subscribe"]);
  });

  test("a stream's type is forwarded before its first message has come", async () => {
    const s = session(draft, { hook: { onControlMessage: () => Action.pass() } });
    s.client.openBidi().sent.write(fromHex("04"));
    await s.settle();
    expect(hex(s.relay.bidi[0].received.bytes)).toBe("04");
  });

  test("only a message that starts a stream can be injected", async () => {
    const s = session(draft);
    const { control } = s.handle;
    control.inject({ to: "client", message: { type: "SUBSCRIBE", subscribeId: 9, ...TRACK } });
    control.inject({ to: "client", message: { type: "SUBSCRIBE_OK" } });
    control.inject({ to: "client", message: fromHex("00") });
    await s.settle();
    expect(s.client.bidi.map(({ received }) => received.bytes)).toEqual([
      join([fromHex("02"), s.encode("SUBSCRIBE", { subscribeId: 9, ...TRACK })]),
    ]);
    expect(s.ofType("Told")).toMatchObject([{ from: "relay", role: "subscribe" }]);
    const failure = { error: expect.stringContaining("no control stream") };
    expect(s.ofType("ActionFailed")).toMatchObject([failure, failure]);
  });
});

test("a SETUP stream ends and the session goes on, and its token stays out of events", async () => {
  const s = session("lite-05", { hook: { onControlMessage: () => Action.pass().delayed(10) } });
  const setup = join([fromHex("01"), s.encode("SETUP", { parameters: { PATH: "/a?jwt=secret" } })]);
  s.client.openUni().write(setup).finish();
  await s.clock.advance(10);
  expect([s.relay.uni[0].bytes, s.relay.uni[0].end, s.relay.closed]).toEqual([
    setup,
    { kind: "fin", at: 10 },
    undefined,
  ]);
  expect(`${Buffer.from(s.ofType("ControlMessage")[0].message.parameters[0].value)}`).toBe("/a?redacted");
});

test("a dropped announcement shifts no later ID, and its own end is left out", async () => {
  const isFirst = ({ routePrefixSuffix }) => hex(routePrefixSuffix ?? []) === "61";
  const s = session("lite-06", {
    hook: { onControlMessage: (message) => (isFirst(message) ? Action.drop() : undefined) },
  });
  const { near, far } = await s.ask("ANNOUNCE_REQUEST");
  const start = (routePrefixSuffix) => s.encode("ANNOUNCE_START", { routePrefixSuffix });
  const end = (announceId) => s.encode("ANNOUNCE_END", { announceId });
  far.sent.write(s.encode("ANNOUNCE_OK"), start("a"), start("b"), start("c"), end(0), end(2));
  await s.settle();
  expect(near.received.bytes).toEqual(join([s.encode("ANNOUNCE_OK"), start("b"), start("c"), end(1)]));
  expect(s.ofType("MessageEdited").map(({ edit }) => edit)).toEqual(["Withheld", "Renumbered"]);
  expect(s.ofType("Told")).toMatchObject([{ message: { type: "ANNOUNCE_END", announceId: 1n } }]);
});
