// WebTransport's flow control, drain signals and codes, judged by a raw QUIC peer that speaks HTTP/3 by hand.
import type { Connection } from "@moqtap/engine";
import { quicTransport, quicUnavailableReason } from "@moqtap/quic";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Reader, varints } from "../../../packages/quic/src/bytes.js";
import { quicTransport as rawOnly } from "../../../packages/quic/src/index.js";
import type { Duplex, Peer } from "../support/peer.js";
import { bytes, KIB, noise, quiet, Rig, times } from "./contract/rig.js";

// This second copy of the transport does not know HTTP/3's name, so as a server it leaves HTTP/3 to the test.
vi.mock("../../../packages/quic/src/settings.js", async (original) => ({ ...(await original()), H3: "none" }));

const skip = quicUnavailableReason();
const hex = (text) => Buffer.from(text.replaceAll(" ", ""), "hex");
const record = (type, value = hex("")) => Buffer.concat([varints(type, value.length), value]);
const [UNI, BIDI] = [hex("4054 00"), hex("4041 00")];
const PREFIX = { uni: UNI, bidi: BIDI };
const REQUEST = Buffer.concat([hex("0000 cf d7 c1 2702"), bytes(":protocol\x0cwebtransport")]);
const CURRENT = [0x2c7cf000, 1];
const SETTING = { data: 0x2b61, uni: 0x2b64, bidi: 0x2b65 };
const MAX = { data: 0x190b4d3d, uni: 0x190b4d40, bidi: 0x190b4d3f };
const BLOCKED = { data: 0x190b4d41, uni: 0x190b4d44, bidi: 0x190b4d43 };
const DRAIN = 0x78ae;
const GOAWAY = 7;
const MAPPED_ZERO = 0x52e4a40fa8dbn;
const SESSION_GONE = 0x170d7b68n;

function newRig(transport, kind) {
  const rig = new Rig({ name: "quinn", transport, kind });
  onTestFinished(async () => {
    await rig.tearDown();
    expect(rig.breaches).toEqual([]);
  });
  return rig;
}

/** The values of the frames or capsules of one type. */
function valuesOf(wanted, input) {
  const found = [];
  for (const reader = new Reader(input); reader.left > 0; ) {
    const [type, value] = [reader.varint(), reader.bytes(reader.varint())];
    if (type === wanted) found.push(Buffer.from(value));
  }
  return found;
}

function limits({ data = 2 ** 30, uni = 100, bidi = 100 }) {
  return [...CURRENT, SETTING.data, data, SETTING.uni, uni, SETTING.bidi, bidi];
}

describe.skipIf(skip).each(["server", "client"])(skip ? `as a %s (skipped: ${skip})` : "as a %s", (side) => {
  /** `early` runs when the peer has sent its SETTINGS and has the CONNECT stream, before any session is open. */
  async function open(settings = CURRENT, { leg = {}, early = () => {} } = {}) {
    const rig = newRig(quicTransport, "webtransport");
    let peer: Peer;
    let connect: Duplex;
    let opening: Promise<Connection>;
    if (side === "server") {
      const { port } = await rig.listen(leg);
      peer = rig.watch(await rig.dial(port, { kind: "quic", protocols: ["h3"] })).listen();
    } else {
      const other = newRig(rawOnly, "quic");
      opening = rig.dial((await other.listen()).port, { ...leg, protocols: [] });
      peer = rig.watch(await other.accept(await other.until(() => other.requests[0]), "h3")).listen();
    }
    const control = peer.openUni().write(Buffer.concat([hex("00"), record(4, varints(0x33, 1, 8, 1, ...settings))]));
    if (side === "server") {
      connect = peer.openBidi();
      connect.sent.write(record(1, REQUEST));
    } else {
      const writer = await rig.until(() => peer.replies[0]);
      connect = { sent: writer, received: peer.streams.find((reader) => reader.stream.id === 0n) };
    }
    const sendCapsule = (type, ...values) => connect.sent.write(record(0, record(type, varints(...values))));
    early({ control });
    await control.stream.flushed();
    if (side === "server") opening = rig.accept(await rig.until(() => rig.requests[0]), undefined);
    else connect.sent.write(record(1, hex("0000 d9")));
    const ours = rig.watch(await opening).listen();
    const ourControl = await rig.until(() =>
      peer.streams.find(({ stream, size }) => size > 1 && stream.id >> 1n === 1n),
    );
    return {
      rig,
      ours,
      peer,
      control,
      sendCapsule,
      frames: (type) => valuesOf(type, ourControl.buffer.subarray(1)),
      capsules: (type) => valuesOf(type, Buffer.concat(valuesOf(0, connect.received.buffer))),
      /** The session's streams that the peer has seen, by ID. */
      streams: () => peer.streams.filter((reader) => reader.buffer[0] === 0x40),
    };
  }

  const bodySize = (readers) => readers.reduce((sum, reader) => sum + reader.size - UNI.length, 0);

  describe("flow control", () => {
    test("SETTINGS give credit that cannot run out, and capsules raise it", async () => {
      const { rig, frames, capsules } = await open(limits({}));
      const settings = new Map();
      for (const reader = new Reader(frames(4)[0]); reader.left > 0; ) settings.set(reader.varint(), reader.varint());
      for (const kind of ["data", "uni", "bidi"]) {
        expect(settings.get(SETTING[kind])).toBe(2 ** 59);
        expect(await rig.until(() => capsules(MAX[kind])[0])).toEqual(hex("d000000000000000"));
      }
    });

    test.each([
      ["no limits", CURRENT],
      ["limits of zero", limits({ data: 0, uni: 0, bidi: 0 })],
      ["many sessions beside the current draft", [...CURRENT, 0x14e9cd29, 100]],
    ])("is off for a peer that announces %s, whose capsules are ignored", async (_, settings) => {
      const { rig, ours, sendCapsule, capsules, streams } = await open(settings);
      sendCapsule(MAX.data, 1);
      sendCapsule(DRAIN);
      await rig.until(() => ours.drains[0]);
      ours.openUni().pour(noise(5000));
      await rig.until(() => streams()[0]?.ending);
      expect([bodySize(streams()), capsules(MAX.data)]).toEqual([5000, []]);
    });

    test("a peer of draft 14 that only allows many sessions is held to its capsules", async () => {
      const { rig, ours, sendCapsule, capsules, streams } = await open([0x14e9cd29, 2]);
      sendCapsule(MAX.data, 10);
      sendCapsule(DRAIN);
      await rig.until(() => ours.drains[0]);
      ours.openUni().pour(noise(5000));
      await rig.until(() => capsules(BLOCKED.data)[0] && streams()[0]);
      await quiet();
      expect(bodySize(streams())).toBe(10);
    });

    test("data of all streams stops at the limit, prefixes apart, and goes on as that is raised", async () => {
      const { rig, ours, peer, sendCapsule, capsules, streams } = await open(limits({ data: 1000 }));
      const theirs = peer.openBidi();
      theirs.sent.write(BIDI);
      const payload = noise(50 * KIB);
      const writers = [await rig.until(() => ours.replies[0]), ours.openUni(), ours.openBidi().sent];
      for (const writer of writers) writer.pour(payload);
      const arrived = () => theirs.received.size + bodySize(streams());
      const steps = [1000, 1001, 70_000];
      for (const limit of steps) {
        sendCapsule(MAX.data, limit);
        await rig.until(() => arrived() >= limit && capsules(BLOCKED.data).length > steps.indexOf(limit));
        await quiet();
        expect(arrived()).toBe(limit);
      }
      expect(capsules(BLOCKED.data)).toEqual(steps.map((limit) => varints(limit)));
      sendCapsule(MAX.data, 3 * payload.length);
      await rig.until(() => writers.every((writer) => writer.outcome));
      await rig.until(() => arrived() === 3 * payload.length);
      for (const { buffer: bytes } of [theirs.received, ...streams()])
        expect(bytes.subarray(-payload.length).equals(payload)).toBe(true);
    });

    test("new credit goes to the most urgent stream, though it waited least", async () => {
      const { rig, ours, sendCapsule, streams } = await open(limits({ data: 0 }));
      for (const priority of [0, 1, 5]) {
        const writer = ours.openUni();
        writer.stream.setPriority(priority);
        writer.write(noise(20 * KIB));
        await rig.until(() => !writer.stream.writable && streams().length > Math.min(priority, 2));
      }
      sendCapsule(MAX.data, 25 * KIB);
      await rig.until(() => bodySize(streams()) === 25 * KIB);
      expect(streams().map((reader) => bodySize([reader]))).toEqual([0, 5 * KIB, 20 * KIB]);
    });

    test("a reset stream uses credit up to its final size, and its reliable bytes wait for more", async () => {
      const { rig, ours, sendCapsule, streams } = await open(limits({ data: 100 }));
      const first = ours.openUni().write(noise(5000));
      await rig.until(() => bodySize(streams()) === 100);
      first.stream.reset(1n);
      ours.openUni().write(noise(5000)).stream.reset(2n, { reliableBytes: 50 });
      ours.openUni().stream.finish();
      await rig.until(() => streams()[0].ending && streams()[2]?.ending);
      expect([bodySize(streams()), streams()[1].ending]).toEqual([100, undefined]);
      sendCapsule(MAX.data, 170);
      await rig.until(() => streams()[1].ending);
      ours.openUni().write(noise(5000));
      await rig.until(() => bodySize(streams()) >= 170);
      await quiet();
      expect(streams().map((reader) => bodySize([reader]))).toEqual([100, 50, 0, 20]);
    });

    test.each(["uni", "bidi"])("%s streams wait for credit in order, and reset ones count", async (direction) => {
      const { rig, ours, sendCapsule, capsules, streams } = await open(limits({ [direction]: 2 }));
      const writers = times(5, (index) => ours.open(direction).write(bytes(`${index}`)));
      writers[0].stream.reset(1n, { reliableBytes: 1 });
      expect(writers.map((writer) => writer.stream.writable).slice(1)).toEqual([true, false, false, false]);
      const texts = () =>
        streams()
          .map((reader) => reader.buffer.subarray(3).toString())
          .join("");
      await rig.until(() => texts().length >= 2 && capsules(BLOCKED[direction])[0]);
      await quiet();
      expect([texts(), ours.blocked[0]]).toEqual(["01", direction]);
      sendCapsule(MAX[direction], 4);
      await rig.until(() => texts().length >= 4 && capsules(BLOCKED[direction])[1]);
      await quiet();
      expect([texts(), capsules(BLOCKED[direction])]).toEqual(["0123", [hex("02"), hex("04")]]);
    });

    test("stream credit can still be withheld", async () => {
      const { rig, ours, peer } = await open(limits({}), { leg: { maxUniStreams: 2 } });
      ours.connection.withholdStreamCredit(true);
      times(9, () => peer.openUni().pour(UNI));
      // The peer has not opened QPACK's two streams, so their credit is free too.
      await rig.until(() => ours.streams[3]?.ending);
      await quiet();
      expect(ours.streams).toHaveLength(4);
      ours.connection.withholdStreamCredit(false);
      await rig.until(() => ours.streams.length === 9);
    });

    test.each([
      ["lowered", MAX.data, [[500], [499]]],
      ["above 2^60", MAX.uni, [[2 ** 61]]],
      ["one integer", MAX.bidi, [[1, 2]]],
    ])("a bad limit ends the session, saying %s", async (cause, type, capsules) => {
      const { rig, ours, sendCapsule } = await open(limits({ data: 1 }));
      for (const values of capsules) sendCapsule(type, ...values);
      const { by, reason } = await rig.until(() => ours.closeInfo);
      expect([by, Buffer.from(reason).toString()]).toEqual(["transport", expect.stringContaining(cause)]);
    });
  });

  describe("drain signals", () => {
    test("are told once each, even from before the session, which goes on", async () => {
      const goaway = record(GOAWAY, varints(4));
      const { rig, ours, peer, control, sendCapsule } = await open(CURRENT, {
        early: ({ control }) => control.write(goaway),
      });
      await rig.until(() => ours.drains[0]);
      control.write(goaway);
      times(2, () => sendCapsule(DRAIN));
      await rig.until(() => ours.drains[1]);
      peer.openUni().pour(UNI);
      await rig.until(() => ours.streams[0]?.ending);
      expect(ours.drains).toEqual(["goaway", "session"]);
    });

    test("are sent once each, and not after a close", async () => {
      const { rig, ours, frames, capsules } = await open();
      for (const signal of ["goaway", "goaway", "session", "session"])
        expect(ours.connection.signalDrain(signal)).toBe(true);
      ours.connection.close(0n, bytes(""), 10_000);
      expect(ours.connection.signalDrain("session")).toBe(false);
      await rig.until(() => capsules(0x2843)[0]);
      expect([frames(GOAWAY), capsules(DRAIN)]).toEqual([
        [hex(side === "server" ? "fffffffffffffffc" : "00")],
        [hex("")],
      ]);
    });
  });

  describe("codes", () => {
    const RESERVED_IN_RANGE = 0x52e4a40fa8f9n;
    const BARE = [0n, 2n, 0x10cn, RESERVED_IN_RANGE, 2n ** 62n - 1n];

    test("outside the mapping are reported as they came, in resets and stops", async () => {
      const { rig, ours, peer } = await open();
      for (const [index, code] of [...BARE, MAPPED_ZERO + 2n].entries()) {
        const { sent: writer, received: reader } = peer.openBidi();
        writer.write(BIDI);
        const reply = await rig.until(() => ours.replies[index]);
        writer.stream.reset(code);
        reader.stop(code);
        await rig.until(() => ours.streams[index].ending !== undefined && reply.outcome !== undefined);
      }
      const expected = [...BARE.map((code) => [code, true]), [2n, false]];
      expect(ours.streams.map((reader) => [reader.ending, reader.resetDetails.bare ?? false])).toEqual(expected);
      expect(ours.replies.map((writer) => [writer.outcome, writer.stoppedBare])).toEqual(expected);
    });

    test("go out unmapped when bare", async () => {
      const { rig, ours, peer, streams } = await open();
      const before = peer.replies.length;
      expect(ours.connection.maxBareCode).toBe(BARE.at(-1));
      for (const code of BARE) {
        const { sent: writer, received: reader } = ours.openBidi();
        expect(() => writer.stream.reset(ours.connection.maxBareCode + 1n, { bare: true })).toThrow(RangeError);
        writer.stream.reset(code, { bare: true });
        reader.stream.stop(code, true);
      }
      const seen = () => [
        ...streams().map((each) => each.ending),
        ...peer.replies.slice(before).map((each) => each.outcome),
      ];
      await rig.until(() => seen().filter((code) => code !== undefined).length === 2 * BARE.length);
      expect(seen()).toEqual([...BARE, ...BARE]);
    });

    test("a reset that discards the prefix is the session's unless its code is HTTP/3's own", async () => {
      const { rig, ours, peer } = await open();
      for (const code of [0x100n, 0x21n, 0x10cn, SESSION_GONE, 2n]) peer.openUni().stream.reset(code);
      await rig.until(() => ours.streams[0]?.ending);
      expect(ours.streams.map((reader) => [reader.ending, reader.resetDetails])).toEqual([
        [2n, { bare: true, unreadBytes: 0 }],
      ]);
    });

    test.each([
      ["MoQT's 3", 3n, { by: "peer", code: 3n, bare: true }],
      ["MoQT's 0", 0n, { by: "peer", code: 0n, bare: true }],
      ["MoQT's 0x200, which is QPACK's too", 0x200n, { by: "peer", code: 0x200n, bare: true }],
      ["MoQT's 0x401, which HTTP/3 reserves", 0x401n, { by: "peer", code: 0x401n, bare: true }],
      ["a mapped code", MAPPED_ZERO + 3n, { by: "peer", code: 3n }],
      ["H3_NO_ERROR", 0x100n, { by: "peer", code: 0n }],
      ["a reserved code", 0x21n + 0x1fn * 1000n, { by: "peer", code: 0n }],
      ["WT_SESSION_GONE", SESSION_GONE, { by: "peer", code: 0n }],
      ["H3_INTERNAL_ERROR", 0x102n, { by: "transport", code: 0n }],
    ])("CONNECTION_CLOSE with %s", async (_, code, expected) => {
      const { rig, ours, peer } = await open();
      peer.connection.close(code, bytes("why"));
      const { reason, ...info } = await rig.until(() => ours.closeInfo);
      expect(info).toEqual(expected);
      expect(Buffer.from(reason).toString()).toMatch(info.by === "peer" ? /^why$/ : /0x102 why$/);
    });

    test("a bare close is a CONNECTION_CLOSE after what was written, with no capsule", async () => {
      const { rig, ours, peer, capsules, streams } = await open();
      ours.openUni().write(noise(100 * KIB));
      ours.connection.close(2n ** 40n, bytes("why"), 30_000, true);
      expect(await rig.until(() => peer.closeInfo)).toEqual({ by: "peer", code: 2n ** 40n, reason: bytes("why") });
      expect([bodySize(streams()), capsules(0x2843)]).toEqual([100 * KIB, []]);
    });
  });

  test("a peer that resets its streams as it closes loses nothing that a paused one held", async () => {
    const { rig, ours, peer, sendCapsule } = await open();
    ours.readNothing();
    const payload = noise(50 * KIB);
    const { stream } = peer.openUni().write(UNI).write(payload);
    await vi.waitFor(() => expect(stream.undeliveredBytes).toBe(0), 20_000);
    stream.reset(SESSION_GONE);
    await stream.flushed();
    await quiet();
    expect(ours.streams[0].size).toBe(0);
    sendCapsule(0x2843, 0, 0, 0, 9);
    expect((await rig.until(() => ours.closed)).code).toBe(9n);
    expect([ours.streams[0].buffer.equals(payload), ours.streams[0].ending]).toEqual([true, undefined]);
  });

  test.each(["uni", "bidi"])(
    "a %s stream's prefix is reliable, and arrives ahead of a reset that keeps no more",
    async (direction) => {
      let hearing = true;
      const packets = () => ({
        inbound: (packet, deliver) => hearing && deliver(packet),
        outbound: (packet, deliver) => deliver(packet),
      });
      const { rig, ours, streams } = await open(CURRENT, { leg: { packets } });
      hearing = false;
      ours.open(direction).stream.reset(0n);
      const reader = await rig.until(() => streams()[0]);
      await quiet();
      expect(reader.ending).toBeUndefined();
      hearing = true;
      await rig.until(() => reader.ending);
      expect([reader.buffer, reader.resetDetails.reliableBytes]).toEqual([PREFIX[direction], 3]);
    },
  );

  test("the sizes in a reset do not count the prefix", async () => {
    const { rig, ours, peer } = await open();
    // A session ID may take more bytes than it needs.
    peer.openUni().write(hex("4054 4000 61626364")).stream.reset(MAPPED_ZERO, { reliableBytes: 6 });
    await rig.until(() => ours.streams[0]?.resetDetails);
    expect([ours.streams[0].text, ours.streams[0].resetDetails]).toEqual(["ab", { reliableBytes: 2, unreadBytes: 0 }]);
  });
});

test.skipIf(skip)("a spare connection that asks for nothing is closed, and is no failed client", async () => {
  const rig = newRig(quicTransport, "quic");
  const failures = [];
  const { port } = await rig.listen({ onClientFailed: (_, cause) => failures.push(cause) });
  const [spare, halting] = await Promise.all(
    times(2, async () => rig.watch(await rig.dial(port, { protocols: ["h3"] })).listen()),
  );
  for (const peer of [spare, halting]) peer.openUni().write(hex("00 04 00"));
  halting.openBidi().sent.write(hex("01 20 00"));
  await rig.until(() => spare.closed && halting.closed);
  expect(failures).toEqual([expect.stringContaining("no request came")]);
});
