import { describe, expect, test } from "vitest";
import { Action } from "../src/index.js";
import { established, hex, join, utf8 } from "./rig.js";

const track = (name) => ({ namespace: [utf8("live")], trackName: utf8(name) });
const AUDIO = { type: "SUBSCRIBE", trackNamespace: ["live"], trackName: "audio" };

describe.each([
  ["nobody watching", { observe: false }],
  ["an observer", {}],
  ["a hook", { hook: { onControlMessage() {} } }],
])("an injected request, with %s", (_, options) => {
  test("has its reply taken out from between two others, one of which had begun to leave", async () => {
    const s = await established(options);
    const ok = (requestId, trackAlias) => s.encode({ role: "subscribe-ok", requestId, trackAlias });
    const subscribe = (requestId) => s.encode({ role: "subscribe", requestId, ...track("text") });
    s.up.sent.write(s.subscribeBytes);
    s.down.sent.write(ok(0n, 1n).subarray(0, 4));
    await s.clock.advance(0);
    s.handle.control.inject({ to: "relay", message: AUDIO });
    await s.clock.advance(0);
    s.up.received.chunks.length = 0;
    s.up.sent.write(subscribe(2n));
    await s.clock.advance(0);
    s.down.sent.write(join([ok(0n, 1n).subarray(4), ok(2n, 2n), ok(4n, 3n)]));
    await s.clock.advance(0);
    const [, kept] = [2n, 3n].map((trackAlias) => s.publish([0], { trackAlias }));
    await s.clock.advance(0);
    expect(hex(s.up.received.buffer)).toBe(hex(subscribe(4n)));
    expect(hex(s.down.received.buffer)).toBe(hex(join([ok(0n, 1n), ok(2n, 3n)])));
    expect(s.data.map(({ buffer }) => hex(buffer))).toEqual([hex(join(kept.parts))]);
  });

  test("keeps data that outruns its reply from the client, and ends its stream when the relay does", async () => {
    const s = await established({ draft: 18, ...options });
    s.handle.control.inject({ to: "relay", message: AUDIO });
    await s.clock.advance(0);
    const [request] = s.relay.bidi;
    expect(s.codec.decodeMessage(request.received.buffer).value).toMatchObject({
      type: "SUBSCRIBE",
      requestId: 1_000_000n,
    });
    s.publish([0], { trackAlias: 2n });
    s.relay.connection.sendDatagram(s.datagram({ trackAlias: 2n }));
    await s.clock.advance(5);
    request.sent.write(s.encode({ role: "subscribe-ok", requestId: 0n, trackAlias: 2n }));
    await s.clock.advance(1000);
    expect(request.received.ending).toBeUndefined();
    request.sent.finish();
    await s.clock.advance(0);
    expect([s.data, s.client.bidi, s.client.datagrams, hex(s.up.received.buffer)]).toEqual([[], [], [], ""]);
    expect(request.received.ending).toBe("fin");
    expect(s.impairments().filter(({ kind }) => kind !== "TrackNameAwaited")).toEqual([]);
  });
});

test("an ID that is given and in use is sent as given, and replies go to its first user", async () => {
  const s = await established();
  s.up.sent.write(s.subscribeBytes);
  await s.clock.advance(0);
  s.up.received.chunks.length = 0;
  s.handle.control.inject({ to: "relay", message: { ...AUDIO, requestId: 0 } });
  s.down.sent.write(s.subscribeOkBytes);
  await s.clock.advance(0);
  expect(s.codec.decodeMessage(s.up.received.buffer).value.requestId).toBe(0n);
  expect(hex(s.down.received.buffer)).toBe(hex(s.subscribeOkBytes));
});

test.each([11, 14, 16])(
  "on draft %i, what refers to a request that moved up follows it, and a grant does not",
  async (draft) => {
    const s = await established({ draft });
    const build = (type, fields) => s.codec.encodeMessage(s.codec.buildMessage(type, fields));
    const refer = (type, fields, references) => {
      const message = s.codec.buildMessage(type, fields);
      return s.codec.editor.message(type, build(type, fields), s.codec.editor.referring(message, references));
    };
    const update = draft < 16 ? "SUBSCRIBE_UPDATE" : "REQUEST_UPDATE";
    const messages = (first) => [
      s.encode({ role: "subscribe", requestId: first, ...track("video"), trackAlias: 1n }),
      refer("FETCH", { fetchType: 2 }, { requestId: first + 2n, relatedRequestId: first }),
      refer(update, {}, { requestId: draft === 11 ? first : first + 4n, relatedRequestId: first }),
      s.encode({ role: "unsubscribe", requestId: first }),
    ];
    s.handle.control.inject({ to: "relay", message: AUDIO });
    await s.clock.advance(0);
    s.up.received.chunks.length = 0;
    const grant = s.encode({ role: "max-request-id", maxRequestId: 100n });
    s.up.sent.write(...messages(0n));
    s.down.sent.write(grant);
    await s.clock.advance(0);
    expect([hex(s.up.received.buffer), hex(s.down.received.buffer)]).toEqual([hex(join(messages(2n))), hex(grant)]);
    expect(
      s
        .ofType("Told")
        .slice(1)
        .map(({ role }) => role),
    ).toEqual(["subscribe", "fetch", "request-update", "unsubscribe"]);
    expect(s.codec.describe(s.ofType("Told")[2].message)).toMatchObject({ requestId: 4n, relatedRequestId: 2n });
  },
);

describe("GOAWAY's request ID is told in the requester's own numbers", () => {
  /** The client makes requests 0, 2 and 4. `edits` gives some of them other IDs. */
  async function toldFor(requestId, { edits = {}, inject = false }) {
    const onControlMessage = (message, { role }) => {
      const to = role === "subscribe" ? edits[message.requestId] : undefined;
      return to === undefined ? undefined : Action.edit({ requestId: to });
    };
    const s = await established({ draft: 18, hook: { onControlMessage } });
    for (const id of [0n, 2n, 4n]) {
      s.client.openBidi().sent.write(s.encode({ role: "subscribe", requestId: id, ...track(`t${id}`) }));
      await s.clock.advance(0);
    }
    if (inject) s.handle.control.inject({ to: "relay", message: AUDIO });
    await s.clock.advance(0);
    s.down.received.chunks.length = 0;
    s.down.sent.write(s.codec.encodeMessage(s.codec.buildMessage("GOAWAY", { requestId })));
    await s.clock.advance(0);
    return s.codec.decodeMessage(s.down.received.buffer).value.requestId;
  }

  test.each([
    ["just past an injected request", 1_000_002n, { inject: true }, 6n],
    ["among the client's own, after an injection", 2n, { inject: true }, 2n],
    ["far past everything", 1_000_000_000n, { inject: true }, 1_000_000_000n],
    ["just past a request that was moved up", 102n, { edits: { 2: 100 } }, 6n],
    ["at a request that was moved up", 100n, { edits: { 4: 100 } }, 4n],
    ["just past a request that was moved down", 2n, { edits: { 0: 100, 4: 0 } }, 6n],
    ["before every request", 0n, { edits: { 0: 100 } }, 0n],
  ])("%s", async (_, sent, faults, expected) => {
    expect(await toldFor(sent, faults)).toBe(expected);
  });
});
