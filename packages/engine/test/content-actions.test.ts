import { describe, expect, test } from "vitest";
import { Action } from "../src/index.js";
import { afterSetup, DRAFTS, established, fromHex, hex, idsOf, join, objectsOf, onObjectId, utf8 } from "./rig.js";

const END_OF_GROUP = { objectId: 1n, status: 3n };

describe("Pass", () => {
  test("forwards the object's own bytes, never a re-encoding", async () => {
    const r = await established({ hook: { onObject: () => Action.pass() } });
    // Draft 14, with the ID delta and the length as over-long varints.
    const stream = fromHex("10 01 05 09  4000 80000002 aabb");
    r.relay.openUni().write(stream).finish();
    await r.clock.advance(0);
    expect(hex(r.data[0].bytes)).toBe(hex(stream));
    expect(r.effects()).toEqual([{ kind: "ForwardedVerbatim" }]);
  });
});

describe("Replace", () => {
  test("swaps a whole control message", async () => {
    const r = await established({ hook: afterSetup(Action.replace(fromHex("c0ffee"))) });
    r.up.sent.write(r.subscribeBytes);
    await r.clock.advance(0);
    expect(hex(r.up.received.bytes)).toBe("c0ffee");
    expect(r.effects()).toEqual([{ kind: "Replaced", bytes: 3 }]);
  });

  test("swaps a whole datagram, and fails aloud if the leg cannot carry the result", async () => {
    const sizes = [3, 5000];
    const r = await established({ hook: { onDatagram: () => Action.replace(new Uint8Array(sizes.shift())) } });
    r.relay.connection.sendDatagram(r.datagram());
    r.relay.connection.sendDatagram(r.datagram());
    await r.clock.advance(0);
    expect(r.client.datagrams.map(({ bytes }) => hex(bytes))).toEqual(["000000"]);
    expect(r.ofType("ActionFailed")).toMatchObject([
      { action: "Replace", error: expect.stringContaining("too-large") },
    ]);
  });

  test("on an object is refused as ReplaceObject, and the object goes out unchanged in its place", async () => {
    const r = await established({ hook: onObjectId(1, Action.replace("x")) });
    const { parts } = r.publish([0, 1, 2]);
    await r.clock.advance(0);
    expect(r.data[0].bytes).toEqual(join(parts));
    expect(r.ofType("ActionRefused")).toMatchObject([{ action: "ReplaceObject", refusal: { kind: "WrongSite" } }]);
    expect(r.effects()).toEqual([]);
  });
});

describe("ReplacePayload", () => {
  test.each(DRAFTS)("keeps an object's framing on draft %i", async (draft) => {
    const r = await established({ draft, hook: onObjectId(1, Action.replacePayload("WXYZ")) });
    const { parts } = r.publish([0, 1, 2]);
    await r.clock.advance(0);
    expect(hex(r.data[0].bytes)).toBe(hex(join(parts)).replace("0401010101", `04${hex(utf8("WXYZ"))}`));
    expect(objectsOf(r.codec, r.data[0])[1].payload).toEqual(utf8("WXYZ"));
  });

  test.each([
    ["another length", 1, { kind: "LengthChanged", from: 4, to: 1 }],
    ["a status object", END_OF_GROUP, { kind: "WouldDestroyStatusObject" }],
  ])("is refused for %s", async (_, object, refusal) => {
    const r = await established({ hook: onObjectId(1, Action.replacePayload("x")) });
    const { parts } = r.publish([0, object]);
    await r.clock.advance(0);
    expect(r.refusals()).toEqual([refusal]);
    expect(r.data[0].bytes).toEqual(join(parts));
  });

  test("splices a datagram after its header, at any size", async () => {
    const r = await established({ draft: 16, hook: { onDatagram: () => Action.replacePayload("longer") } });
    r.relay.connection.sendDatagram(r.datagram());
    await r.clock.advance(0);
    expect(hex(r.client.datagrams[0].bytes)).toBe(`0001020309${hex(utf8("longer"))}`);
  });

  test.each([
    ["draft 14", 14, (r) => r.datagram()],
    ["status", 16, (r) => r.datagram({ payload: undefined, status: 3n })],
    ["did not decode", 16, () => fromHex("3f")],
  ])("is refused on a datagram with no payload offset: %s", async (detail, draft, make) => {
    const r = await established({ draft, hook: { onDatagram: () => Action.replacePayload("x") } });
    r.relay.connection.sendDatagram(make(r));
    await r.clock.advance(0);
    expect(r.refusals()).toEqual([{ kind: "PayloadNotDelimited", detail: expect.stringContaining(detail) }]);
    expect(r.client.datagrams[0].bytes).toEqual(make(r));
  });

  test("is refused on a control message", async () => {
    const r = await established({ hook: afterSetup(Action.replacePayload("x")) });
    r.up.sent.write(r.subscribeBytes);
    await r.clock.advance(0);
    expect(r.refusals()).toEqual([{ kind: "WrongSite" }]);
    expect(r.up.received.bytes).toEqual(r.subscribeBytes);
  });
});

describe("Drop", () => {
  test("rewrites the next survivor's delta", async () => {
    const r = await established({ hook: onObjectId(1, Action.drop()) });
    r.relay.openUni().write(fromHex("10 01 05 09  00 01 aa  00 01 bb  00 01 cc  00 01 dd")).finish();
    await r.clock.advance(0);
    expect(hex(r.data[0].bytes)).toBe(hex(fromHex("10 01 05 09  00 01 aa  01 01 cc  00 01 dd")));
    expect(r.effects()).toEqual([{ kind: "Elided", renumberedSuccessor: true }]);
  });

  test("is refused on a first object that gives its subgroup its ID, and in the reserved mode", async () => {
    const r = await established({ draft: 16, hook: onObjectId(4, Action.drop()) });
    const streams = ["12", "16"].map((type) => fromHex(`${type} 01 05 09  04 01 aa  00 01 bb`));
    for (const stream of streams) r.relay.openUni().write(stream).finish();
    await r.clock.advance(0);
    expect(r.refusals()).toEqual([{ kind: "WouldRedefineSubgroupId" }, { kind: "ReservedHeaderMode" }]);
    expect(r.data.map(({ bytes }) => bytes)).toEqual(streams);
    expect(r.ofType("ParseError")).toHaveLength(1);
  });

  test.each([
    ["an oversized header", "00 7fff", false],
    ["half a header at FIN", "00", true],
  ])("resets the stream if %s follows while a repair is owed", async (_, tail, fin) => {
    const r = await established({ hook: onObjectId(1, Action.drop()), limits: { maxHeaderBytes: 64 } });
    const sent = r.relay.openUni().write(fromHex(`11 01 05 09  00 00 01 aa  00 00 01 bb ${tail}`));
    if (fin) sent.finish();
    await r.clock.advance(50);
    expect(hex(r.data[0].bytes)).toBe(hex(fromHex("11 01 05 09  00 00 01 aa")));
    expect(r.data[0].end).toMatchObject({ kind: "reset", code: 0n });
    expect(r.impairments()).toContainEqual({ kind: "ElideFixupLost" });
  });
});

describe("further content actions", () => {
  test.each(DRAFTS)("RewritePayload re-frames an object after a drop on draft %i", async (draft) => {
    const actions = [undefined, Action.drop(), Action.rewritePayload(new Uint8Array(300).fill(7))];
    const r = await established({ draft, hook: { onObject: () => actions.shift() } });
    r.publish([0, 1, 2, 3]);
    await r.clock.advance(0);
    expect(idsOf(r.codec, r.data[0])).toEqual([0, 2, 3]);
    expect(objectsOf(r.codec, r.data[0])[1].payload).toEqual(new Uint8Array(300).fill(7));
  });

  test("Duplicate sends a control message twice", async () => {
    const r = await established({ hook: afterSetup(Action.duplicate()) });
    r.up.sent.write(r.subscribeBytes);
    await r.clock.advance(0);
    expect(r.up.received.bytes).toEqual(join([r.subscribeBytes, r.subscribeBytes]));
  });

  test("Slice writes pieces a gap apart, and what follows waits for the last", async () => {
    const r = await established({ hook: onObjectId(0, Action.slice({ bytes: 2, gap: 10 })) });
    const { parts } = r.publish([0, 1]);
    await r.clock.advance(100);
    const sizesAt = (at) => r.data[0].chunks.filter((chunk) => chunk.at === at).map(({ bytes }) => bytes.length);
    expect([sizesAt(0), sizesAt(10), sizesAt(20)]).toEqual([[parts[0].length, 2], [2], [2, 6]]);
    expect(r.data[0].bytes).toEqual(join(parts));
  });
});
