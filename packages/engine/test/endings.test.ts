import { describe, expect, test } from "vitest";
import { Action } from "../src/index.js";
import { established, idsOf, join, subgroup, utf8 } from "./rig.js";

describe.each([
  ["no hook", { observe: false }],
  ["an observer", {}],
  ["a hook", { hook: { onObject: () => Action.pass(), onStreamEnd: () => Action.pass() } }],
])("with %s", (_, options) => {
  test.each([0n, 77n])("a reset with code %i is mirrored, and is never a FIN", async (code) => {
    const r = await established(options);
    const { sent } = r.publish([0], { open: true });
    await r.clock.advance(5);
    sent.stream.reset(code);
    await r.clock.advance(0);
    expect(r.data[0].end).toEqual({ kind: "reset", code, at: 5 });
  });

  test("streams with no bytes are mirrored, and the next one still works", async () => {
    const r = await established(options);
    r.relay.openUni().stream.reset(3n);
    r.relay.openUni().finish();
    r.client.openBidi().sent.stream.reset(4n);
    r.publish([0]);
    await r.clock.advance(0);
    expect(r.data.map(({ end }) => end.code ?? end.kind)).toEqual([3n, "fin", "fin"]);
    expect(r.relay.bidi[0].received.end.code).toBe(4n);
  });

  test("a stop reaches an idle source with its code", async () => {
    const r = await established(options);
    const { sent } = r.publish([0], { open: true });
    await r.clock.advance(5);
    r.data[0].stream.stop(12n);
    await r.clock.advance(0);
    expect(sent.stopped).toEqual({ code: 12n, at: 5 });
    expect(r.engine.counters().streamsOpen).toBe(2);
  });

  test("each direction of a request stream ends on its own", async () => {
    const r = await established({ ...options, draft: 18 });
    const request = r.client.openBidi();
    request.sent.write(r.subscribeBytes).finish();
    await r.clock.advance(0);
    r.relay.bidi[0].sent.write(r.subscribeOkBytes);
    await r.clock.advance(0);
    expect(r.relay.bidi[0].received.end.kind).toBe("fin");
    expect([request.received.bytes, request.received.end]).toEqual([r.subscribeOkBytes, undefined]);
  });

  test.each([
    ["client", "relay"],
    ["relay", "client"],
  ])("a close by the %s reaches the %s with its code and reason", async (closer, other) => {
    const r = await established(options);
    r.publish([0], { open: true });
    await r.clock.advance(0);
    r[closer].connection.close(16n, utf8("going"));
    await r.clock.advance(500);
    expect(r[other].closed).toMatchObject({ by: "peer", code: 16n, reason: "going" });
    expect(r.data[0].end).toBeUndefined();
    expect(r.engine.counters().sessionsOpen).toBe(0);
  });

  test("what the relay sent just before closing still arrives", async () => {
    const r = await established(options);
    r.publish([0, 1]);
    r.relay.connection.close(0n, utf8(""));
    await r.clock.advance(500);
    expect([idsOf(r.codec, r.data[0]), r.data[0].end.kind]).toEqual([[0, 1], "fin"]);
  });
});

test("a reset is mirrored at once while reading is paused, and what it discards is reported", async () => {
  const r = await established({ hook: { onObject: () => Action.pass().delayed(900) }, limits: { maxPendingBytes: 5 } });
  const { sent, parts } = r.publish([0, 1, 2], { open: true });
  await r.clock.advance(10);
  sent.stream.reset(2n);
  await r.clock.advance(0);
  expect(r.data[0].end).toEqual({ kind: "reset", code: 2n, at: 10 });
  const bytes = join(parts.slice(1)).length;
  expect(r.impairments()).toContainEqual({ kind: "QueuedBytesAtTeardown", bytes, cause: "reset" });
});

test("a mirrored code that the other leg cannot carry is clamped and reported", async () => {
  const r = await established({ clientLeg: { kind: "webtransport" } });
  r.relay.openUni().stream.reset(2n ** 40n);
  await r.clock.advance(0);
  r.relay.connection.close(2n ** 41n, utf8(""));
  await r.clock.advance(500);
  const sent = 2n ** 32n - 1n;
  expect([r.data[0].end.code, r.client.closed.code]).toEqual([sent, sent]);
  expect(r.impairments()).toEqual([2n ** 40n, 2n ** 41n].map((code) => ({ kind: "CodeClamped", code, sent })));
});

test("a lost relay gives the client a close that names the cause", async () => {
  const r = await established();
  r.back.cut("idle timeout");
  await r.clock.advance(500);
  expect(r.client.closed).toMatchObject({ code: 1n, reason: "moqtap: the relay was lost: idle timeout" });
  expect(r.ofType("SessionEnded")).toMatchObject([{ by: "relay", failed: true }]);
});

test("a partial unit at FIN is forwarded and reported", async () => {
  const r = await established({ hook: { onObject: () => Action.drop(), onControlMessage() {} } });
  const partial = join(subgroup(r.codec, [0])).subarray(0, -1);
  r.relay.openUni().write(partial).finish();
  r.up.sent.write(r.subscribeBytes.subarray(0, 5)).finish();
  await r.clock.advance(0);
  expect([r.data[0].bytes, r.data[0].end.kind]).toEqual([partial, "fin"]);
  expect(r.up.received.bytes).toEqual(r.subscribeBytes.subarray(0, 5));
  expect([r.ofType("ParseError").length, r.impairments()]).toEqual([2, [{ kind: "ControlStreamTruncated" }]]);
});

describe("at the StreamEnd site", () => {
  test("ResetStream turns a FIN into a reset after the data", async () => {
    const r = await established({ hook: { onStreamEnd: () => Action.resetStream(2) } });
    r.publish([0]);
    await r.clock.advance(100);
    expect([idsOf(r.codec, r.data[0]), r.data[0].end.code]).toEqual([[0], 2n]);
  });

  test("a delayed stop that the session does not outlive is reported as failed", async () => {
    const r = await established({ hook: { onStreamEnd: () => Action.pass().delayed(900) } });
    r.publish([0], { open: true });
    await r.clock.advance(0);
    r.data[0].stream.stop(6n);
    await r.clock.advance(10);
    r.client.connection.close(0n, utf8(""));
    await r.clock.advance(2000);
    expect(r.events.slice(-6).map(({ type }) => type)).toContain("ActionFailed");
    expect(r.events.at(-1).type).toBe("SessionEnded");
  });

  test("Delay makes a FIN, a reset and a stop late", async () => {
    const r = await established({ hook: { onStreamEnd: () => Action.pass().delayed(60) } });
    const streams = [0, 1, 2].map((id) => r.publish([id], { open: true }).sent);
    await r.clock.advance(0);
    streams[0].finish();
    streams[1].stream.reset(5n);
    r.data[2].stream.stop(6n);
    await r.clock.advance(100);
    expect([r.data[0].end, r.data[1].end.code, streams[2].stopped]).toEqual([
      { kind: "fin", at: 60 },
      5n,
      { code: 6n, at: 60 },
    ]);
    expect(r.data[1].end.at).toBeGreaterThanOrEqual(60);
  });
});
