import { describe, expect, test } from "vitest";
import { Gate, StreamAction } from "../src/index.js";
import { established, hex, idsOf, join, rig, timesOf, utf8 } from "./rig.js";

const SITES = ["onStreamOpen", "onStreamHeader"];

/** A hook whose `site` answers each stream with the next of `answers`. An answer may be a function of earlier keys. */
function inTurn(site, answers, settings) {
  const keys = [];
  const answer = (...args) => {
    keys.push(args.at(-1).key);
    const next = answers[keys.length - 1];
    return typeof next === "function" ? next(keys) : next;
  };
  return { ...settings, [site]: answer };
}

test.each(SITES)("Open at %s forwards the stream", async (site) => {
  const r = await established({ hook: inTurn(site, [StreamAction.open()]) });
  const { parts } = r.publish([0]);
  await r.clock.advance(0);
  expect([r.data[0].bytes, r.data[0].end.kind]).toEqual([join(parts), "fin"]);
});

test("bidirectional streams never reach the stream sites", async () => {
  const r = await established({ hook: { onStreamOpen: () => StreamAction.reject(1) } });
  r.client.openBidi().sent.write(utf8("x"));
  await r.clock.advance(0);
  expect([r.relay.bidi[0].received.bytes, r.effects()]).toEqual([utf8("x"), []]);
});

describe("Reject", () => {
  test("at the open site creates no peer stream, and stops the source", async () => {
    const r = await established({ hook: inTurn("onStreamOpen", [StreamAction.reject(9)]) });
    const { sent } = r.publish([0], { open: true });
    r.publish([1]);
    await r.clock.advance(100);
    expect(sent.stopped.code).toBe(9n);
    expect(r.data.map((stream) => idsOf(r.codec, stream))).toEqual([[1]]);
  });

  test.each([false, true])("at the header site resets an empty peer stream (lateOpen %s)", async (lateOpen) => {
    const r = await established({ hook: inTurn("onStreamHeader", [StreamAction.reject(9)], { lateOpen }) });
    const { sent } = r.publish([0], { open: true });
    await r.clock.advance(100);
    expect(sent.stopped.code).toBe(9n);
    expect(r.data).toMatchObject([{ chunks: [], end: { kind: "reset", code: 9n } }]);
    expect(r.impairments()).toEqual([]);
  });
});

describe("OpenAfter", () => {
  test("neither opens nor reads until its time, so a later stream arrives first", async () => {
    const r = await established({ hook: inTurn("onStreamOpen", [StreamAction.openAfter(50)]) });
    r.publish([0]);
    r.publish([1]);
    await r.clock.advance(49);
    expect([r.data.length, r.ofType("StreamHeader").length]).toEqual([1, 1]);
    await r.clock.advance(1);
    expect(r.data.map((stream) => [stream.openedAt, idsOf(r.codec, stream)])).toEqual([
      [0, [1]],
      [50, [0]],
    ]);
  });

  test("keeps its time when the source is reset meanwhile", async () => {
    const r = await established({ hook: inTurn("onStreamOpen", [StreamAction.openAfter(50)]) });
    const { sent } = r.publish([0], { open: true });
    await r.clock.advance(10);
    sent.stream.reset(4n);
    await r.clock.advance(100);
    expect(r.data).toMatchObject([{ openedAt: 50, end: { kind: "reset", code: 4n } }]);
  });

  test("is refused at the header site, and the stream is forwarded unchanged", async () => {
    const r = await established({ hook: inTurn("onStreamHeader", [StreamAction.openAfter(50)]) });
    r.publish([0]);
    await r.clock.advance(0);
    expect([r.refusals(), idsOf(r.codec, r.data[0])]).toEqual([[{ kind: "WrongSite" }], [0]]);
  });

  test("under lateOpen, OpenWhen puts group 5 after group 6", async () => {
    const gate = new Gate();
    const onStreamHeader = ({ groupId }) => (groupId === 5n ? StreamAction.openWhen(gate) : gate.release());
    const r = await established({ hook: { lateOpen: true, onStreamHeader } });
    r.publish([5], { groupId: 5n });
    await r.clock.advance(20);
    r.publish([6], { groupId: 6n });
    await r.clock.advance(0);
    expect(r.data.map((stream) => [stream.openedAt, idsOf(r.codec, stream)])).toEqual([
      [20, [6]],
      [20, [5]],
    ]);
  });
});

describe.each(SITES)("SerializeAfter at %s", (site) => {
  const afterFirst = (keys) => StreamAction.serializeAfter(keys[0]);

  test("writes nothing until the named stream has ended", async () => {
    const r = await established({ hook: inTurn(site, [undefined, afterFirst]) });
    const first = r.publish([0], { open: true });
    r.publish([1]);
    r.publish([2]);
    await r.clock.advance(70);
    expect(r.data.map(({ chunks }) => chunks.length > 0)).toEqual([true, false, true]);
    first.sent.finish();
    await r.clock.advance(0);
    expect(timesOf(r.codec, r.data[1])).toEqual([70]);
  });

  test("gives up at the longest hold, and says so", async () => {
    const r = await established({ hook: inTurn(site, [undefined, afterFirst]), limits: { maxHoldMs: 90 } });
    r.publish([0], { open: true });
    r.publish([1]);
    await r.clock.advance(500);
    expect(timesOf(r.codec, r.data[1])).toEqual([90]);
    expect(r.impairments()).toEqual([{ kind: "HoldClamped", requested: undefined, applied: 90 }]);
  });

  test.each([
    ["has ended", afterFirst],
    ["never existed", () => StreamAction.serializeAfter("2/relay/3")],
    ["is itself", (keys) => StreamAction.serializeAfter(keys[1])],
  ])("proceeds at once, with one report, if the stream %s", async (_, answer) => {
    const r = await established({ hook: inTurn(site, [undefined, answer]) });
    r.publish([0]);
    await r.clock.advance(10);
    r.publish([1]);
    await r.clock.advance(0);
    expect(timesOf(r.codec, r.data[1])).toEqual([10]);
    expect(r.impairments()).toMatchObject([{ kind: "SerializeTargetUnknown" }]);
  });
});

describe("a unidirectional control stream is exempt from", () => {
  test.each([
    ["SerializeAfter", (keys) => StreamAction.serializeAfter(keys[0])],
    ["Reject", StreamAction.reject(1)],
    ["OpenAfter", StreamAction.openAfter(500)],
    ["FinishAfter", StreamAction.finishAfter(0)],
  ])("%s", async (_, answer) => {
    const r = rig({ draft: 18, hook: inTurn("onStreamOpen", [undefined, answer]) });
    const setup = r.codec.encodeMessage(r.codec.compose({ role: "setup", from: "server" }));
    r.relay.openUni().write(utf8("\x10"));
    r.relay.openUni().write(setup.subarray(0, 1), setup.subarray(1));
    await r.clock.advance(0);
    expect([hex(r.client.uni[1].bytes), r.client.uni[1].end]).toEqual([hex(setup), undefined]);
    expect(r.effects()).toEqual([{ kind: "ForwardedVerbatim", exempt: true }]);
  });

  test("nothing else: data that comes before it is still rejected", async () => {
    const r = rig({ draft: 18, hook: { onStreamOpen: () => StreamAction.reject(6) } });
    const sent = r.relay.openUni().write(utf8("\x10\x01"));
    await r.clock.advance(0);
    expect([r.client.uni, sent.stopped.code]).toEqual([[], 6n]);
  });
});

test.each(SITES.flatMap((site) => [0, 2, 8].map((bytes) => [bytes, site])))(
  "FinishAfter(%i) at %s ends the stream there with FIN",
  async (bytes, site) => {
    const r = await established({ hook: inTurn(site, [StreamAction.finishAfter(bytes)]) });
    const { parts } = r.publish([0, 1]);
    await r.clock.advance(0);
    expect([r.data[0].bytes, r.data[0].end.kind]).toEqual([join(parts).subarray(0, bytes), "fin"]);
    expect(r.effects()).toEqual([{ kind: "StreamFinished", forwarded: bytes }]);
  },
);
