import { describe, expect, test } from "vitest";
import { Action, Gate, StreamAction } from "../src/index.js";
import { DRAFTS, established, hex, join, utf8 } from "./rig.js";

describe.each([7, 11, 14, 16])("a late reply that lets others pass, on draft %i", (draft) => {
  /** Request 0's SUBSCRIBE_OK gets `action`. Then come its PUBLISH_DONE, and request 2's SUBSCRIBE_OK. */
  async function replies(action, options) {
    const isLate = (message, { role }) => role === "subscribe-ok" && (message.requestId ?? message.subscribeId) === 0n;
    const hook = { onControlMessage: (message, ctx) => (isLate(message, ctx) ? action : undefined) };
    const s = await established({ draft, hook, departures: true, ...options });
    const audio = { namespace: [utf8("live")], trackName: utf8("audio"), trackAlias: 2n };
    s.up.sent.write(s.subscribeBytes, s.encode({ role: "subscribe", requestId: 2n, ...audio }));
    await s.clock.advance(0);
    const [late, done, other] = [
      s.subscribeOkBytes,
      s.encode({ role: "publish-done", requestId: 0n, streamCount: 0n }),
      s.encode({ role: "subscribe-ok", requestId: 2n, trackAlias: 2n }),
    ];
    s.down.sent.write(late, done, other);
    await s.clock.advance(0);
    return { ...s, late, done, other, got: () => hex(s.down.received.buffer) };
  }

  test("is overtaken by another request's, and not by the rest of its own", async () => {
    const s = await replies(Action.pass().delayed(50, { letPass: true }));
    await s.clock.advance(49);
    expect(s.got()).toBe(hex(s.other));
    await s.clock.advance(1);
    expect(s.got()).toBe(hex(join([s.other, s.late, s.done])));
    expect(s.ofType("ActionApplied")).toMatchObject([{ action: "Delay" }, { action: "Pass", releasedBy: "time" }]);
    expect(s.ofType("Forwarded")).toHaveLength(5);
  });

  test("still goes before the stream's FIN, and no sooner", async () => {
    const gate = new Gate();
    const s = await replies(Action.duplicate().held(gate, { letPass: true }));
    s.down.sent.finish();
    await s.clock.advance(100);
    expect([s.got(), s.down.received.ending]).toEqual([hex(s.other), undefined]);
    gate.release();
    await s.clock.advance(0);
    expect([s.got(), s.down.received.ending]).toEqual([hex(join([s.other, s.late, s.late, s.done])), "fin"]);
  });

  test("still goes before its sender's close", async () => {
    const s = await replies(Action.pass().delayed(50, { letPass: true }));
    s.relay.connection.close(0n, utf8(""));
    await s.clock.advance(1000);
    expect(s.got()).toBe(hex(join([s.other, s.late, s.done])));
    expect(s.client.closed).toBeDefined();
  });

  test("is reported as lost with a stream that is reset", async () => {
    const s = await replies(Action.pass().delayed(50, { letPass: true }));
    s.down.sent.stream.reset(1n);
    await s.clock.advance(100);
    expect(s.ofType("ActionFailed")).toHaveLength(1);
    expect(s.ofType("Discarded")).toHaveLength(2);
    expect(s.impairments()).toMatchObject([{ kind: "QueuedBytesAtTeardown", bytes: s.late.length + s.done.length }]);
  });

  test("holds up the stream once too much waits, and says so", async () => {
    const s = await replies(Action.pass().delayed(50, { letPass: true }), { limits: { maxPendingBytes: 400 } });
    expect(s.got()).toBe("");
    await s.clock.advance(50);
    expect(s.got()).toBe(hex(join([s.late, s.done, s.other])));
    expect(s.impairments()).toMatchObject([{ kind: "EgressQueueFull" }]);
  });
});

test.each(DRAFTS)("a sliced header arrives in two packets on draft %i", async (draft) => {
  const s = await established({ draft, hook: { onStreamHeader: () => StreamAction.slice({ bytes: 3, gap: 10 }) } });
  const { parts } = s.publish([0, 1]);
  await s.clock.advance(9);
  expect(hex(s.data[0].buffer)).toBe(hex(parts[0].subarray(0, 3)));
  await s.clock.advance(1);
  expect([hex(s.data[0].buffer), s.data[0].ending]).toEqual([hex(join(parts)), "fin"]);
});
