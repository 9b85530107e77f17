import { describe, expect, test } from "vitest";
import { textOfHex } from "../src/shared/text.js";
import { TraceBuilder } from "../src/trace/builder.js";
import { offersFor } from "../src/trace/offers.js";
import { pack, unpack } from "../src/trace/packing.js";
import { search } from "../src/trace/search.js";
import { Fate, faultsUntil, Mark, moreOf } from "../src/trace/trace.js";
import { seriesOf } from "../src/ui/timeline/draw-charts.js";
import { groupBands } from "../src/ui/timeline/group-bands.js";
import { stepFault, unitAt } from "../src/ui/timeline/pick.js";
import { Scene } from "../src/ui/timeline/scene.js";
import { Viewport } from "../src/ui/timeline/viewport.js";

const VIDEO = { namespace: ["live"], name: "video" };
const on = (streamId) => ({ from: "relay", streamId: String(streamId), key: `1/relay/${streamId}` });

function feed(limit = 1000) {
  const builder = new TraceBuilder(limit);
  let seq = 0;
  const add = (time, type, fields = {}) => {
    builder.add({ type, seq: ++seq, time, sessionId: 1, ...fields });
    return seq;
  };
  return {
    builder,
    add,
    session: () => builder.trace.sessions[0],
    object: (time, objectId, more) =>
      add(time, "Object", {
        ...on(3),
        trackAlias: "1",
        groupId: "0",
        objectId: String(objectId),
        payloadLength: 1000,
        track: VIDEO,
        trackId: 1,
        ...more,
      }),
    applied: (time, unit, action, effect) =>
      add(time, "ActionApplied", { ...on(3), site: "Object", unit, action, effect }),
  };
}

function sceneOf(session, start, span) {
  return new Scene(session, session.lanes, Object.assign(new Viewport(false), { start, span }), 1000, session.lastAt);
}

describe("an object's fate", () => {
  test("a delay shows from arrival to departure, and a drop never leaves", () => {
    const { add, object, applied, session } = feed();
    const late = object(10, 0);
    applied(10, late, "Delay", { kind: "Queued", releaseAt: 90 });
    const dropped = object(20, 1);
    applied(20, dropped, "DropElide", { kind: "Elided" });
    add(20, "Discarded", { unit: dropped, cause: "action" });
    object(30, 2);
    add(91, "Forwarded", { unit: late });
    expect(session().objects).toMatchObject({
      end: [91, 20, 30],
      fate: [Fate.Forwarded, Fate.Withheld, Fate.Waiting],
      mark: [Mark.Delayed, Mark.Dropped, Mark.None],
    });
    expect(session().notes.map(({ text }) => text)).toEqual(["Delayed by 80 ms", "Dropped"]);
  });

  test("a reset is noted on its lane, and what it discards says why", () => {
    const { add, object, session } = feed();
    const first = object(1, 0);
    const second = object(2, 1);
    object(3, 0, on(7));
    add(4, "StreamEnded", { ...on(3), end: { kind: "Reset", code: "5" } });
    add(4, "Discarded", { ...on(3), unit: second, cause: "reset" });
    add(5, "Forwarded", { unit: first });
    expect(session().objects.more).toEqual([0, { why: "the sender reset the stream" }, 0]);
    expect(session().objects.fate).toEqual([Fate.Forwarded, Fate.Withheld, Fate.Waiting]);
    expect(session().notes).toMatchObject([{ text: "Stream reset by the relay with code 5 (stream 3)", lane: 0 }]);
  });

  test("each wait is kept, and one for the network alone takes no room from other objects", () => {
    const network = { cause: "network", ms: 21.8 };
    const delay = { cause: "action", ms: 80, behind: 1 };
    const given = [[network], undefined, [delay], [network, delay]];
    const { add, object, session } = feed();
    for (const [id, waits] of given.entries()) add(2, "Forwarded", { unit: object(1, id), waits });
    expect(given.map((_, index) => moreOf(session().objects, index).waits)).toEqual(given);
    add(3, "Payload", { unit: session().objects.seq[0], payload: "ff" });
    add(4, "Forwarded", { unit: object(3, 4, { status: "3" }), waits: [network] });
    expect(moreOf(session().objects, 0)).toEqual({ waits: [network], payload: "ff" });
    expect(moreOf(session().objects, 4)).toMatchObject({ waits: [network], status: "3" });

    const busy = feed(1000);
    for (let id = 0; id < 900; id++) busy.add(2, "Forwarded", { unit: busy.object(1, id), waits: [network] });
    expect(busy.builder.trace.trimmed).toBe(false);
  });

  test("lost events make it unknown", () => {
    const { builder, add, object, session } = feed();
    object(1, 0);
    builder.add({ type: "EventsLost", count: 7 });
    add(3, "Discarded", { unit: object(2, 1), cause: "receiver-closed" });
    add(3, "SessionEnded", { by: "client", code: "0", reason: "", failed: false });
    expect(session().objects.fate).toEqual([Fate.Unknown, Fate.Withheld]);
    expect(builder.trace.lost).toBe(7);
  });

  test("a datagram that was not sent is the one marked, however late the report", () => {
    const { add, session } = feed();
    const units = [10, 500, 500, 10].map((size, objectId) =>
      add(1, "Datagram", { from: "relay", decoded: true, size, trackAlias: "1", objectId: String(objectId) }),
    );
    const impairment = { kind: "DatagramNotSent", reason: "too-large", bytes: 500, limit: 100 };
    for (const unit of units.slice(1, 3)) {
      add(1, "Impairment", { from: "relay", unit, impairment });
      add(1, "Discarded", { from: "relay", unit, cause: "not-sent" });
    }
    const { objects, notes } = session();
    expect(objects.fate).toEqual([Fate.Waiting, Fate.Withheld, Fate.Withheld, Fate.Waiting]);
    expect(objects.mark).toEqual([Mark.None, Mark.Impaired, Mark.Impaired, Mark.None]);
    expect(notes.map(({ unit, lane }) => [unit, lane])).toEqual(objects.seq.slice(1, 3).map((seq) => [seq, 0]));
  });

  test("what a peer was told, a drain, a stream's wait and a blackhole's losses are noted", () => {
    const { add, object, session } = feed();
    add(1, "Told", { from: "client", message: { type: "SUBSCRIBE" }, track: VIDEO });
    add(2, "Told", { from: "relay", size: 3 });
    add(3, "DrainSignalled", { from: "relay", signal: "session" });
    for (const releasedBy of ["time", "limit", undefined]) add(4, "StreamWaitEnded", { ...on(3), releasedBy });
    add(5, "Discarded", { unit: object(5, 0), cause: "blackhole" });
    expect(session().notes.map(({ text }) => text)).toEqual([
      "The relay was sent SUBSCRIBE for live/video",
      "The client was sent 3 bytes that did not decode",
      "The relay asked for the session to be wound up, with WT_DRAIN_SESSION",
      "Released at the longest hold (stream 3)",
      "Cut while it waited (stream 3)",
      "Not forwarded: a blackhole swallowed it",
    ]);
  });

  test("refusals and impairments are in plain words", () => {
    const { add, object, session } = feed();
    add(1, "ActionRefused", { unit: object(1, 0), action: "DropElide", refusal: { kind: "WouldDestroyStatusObject" } });
    add(2, "Impairment", { impairment: { kind: "CodeClamped", code: "5000000000", sent: "4294967295" } });
    add(3, "Impairment", { impairment: { kind: "OfALaterRelease" } });
    expect(session().notes.map(({ text }) => text)).toEqual([
      "DropElide refused: the object carries a status and no payload",
      "The other leg cannot carry code 5000000000, so 4294967295 was sent",
      "OfALaterRelease",
    ]);
  });
});

test("data that outruns its name joins that track's lane, and a reused alias gets a new one", () => {
  const { object, session } = feed();
  object(1, 0, { track: undefined });
  expect(session().lanes[0].label).toBe("alias 1");
  object(2, 1);
  object(3, 0, { ...on(7), track: { namespace: ["live"], name: "audio" }, trackId: 2 });
  expect(session().lanes.map(({ label }) => label)).toEqual(["live/video", "live/audio"]);
  expect(session().objects.lane).toEqual([0, 0, 1]);
});

test("a later release's event that is about no session opens none", () => {
  const { builder, add } = feed();
  add(1, "OfALaterRelease", { sessionId: 0 });
  expect(builder.trace.sessions).toEqual([]);
});

test("a search tells a number in a name from a group, and is exact above 2^53", () => {
  const { builder, object } = feed();
  const plain = object(1, 2, { groupId: "720" });
  const huge = object(2, 0, { groupId: "4611686018427387903" });
  const named = object(3, 0, { ...on(7), trackId: 2, track: { namespace: ["cam 1"], name: "720" } });
  const found = (query) => search(builder.trace.sessions, query).map(({ seq }) => seq);
  expect(found("720")).toEqual([plain, named]);
  expect(found(" Video group 720, object 2 ")).toEqual([plain]);
  expect(found("cam 1")).toEqual([named]);
  expect(found("video 4611686018427387903/0")).toEqual([huge]);
  expect(found("video 4611686018427387902/0")).toEqual([]);
});

test("an offered rule keeps a name that quotes cannot, and takes a name that is free", () => {
  const { object, session } = feed();
  const track = { namespace: ['a"b', "\u001b"], name: "\ufffd", bytes: ["612262", "1b", "ff"] };
  const seq = object(1, 4, { track });
  const [{ yaml }] = offersFor(session(), seq, ["drop-object-4"]);
  expect(yaml).toContain("name: drop-object-4-2\n");
  expect(yaml).toContain('namespace: ["a\\"b", { hex: "1b" }]\n  track: { hex: "ff" }\n  object: 4\n');
});

test("packing for export loses nothing", () => {
  const { builder, add, object, session } = feed();
  const first = object(1000.001, 0);
  object(1000.25, 1);
  add(86_400_000.125, "Forwarded", { unit: first });
  const before = structuredClone(session().objects);
  pack(builder.trace);
  const copy = JSON.parse(JSON.stringify(builder.trace));
  unpack(copy);
  expect(copy.sessions[0].objects).toEqual(before);
});

test("IDs above 2^53 stay exact", () => {
  const { object, session } = feed();
  object(1, 0, { groupId: "4611686018427387903" });
  expect(String(session().objects.group[0])).toBe("4611686018427387903");
});

test("bytes that are not UTF-8, and characters that steer a display, are spelled out", () => {
  expect(textOfHex("61ff1b")).toBe("a\\xff\\u{1b}");
  expect(textOfHex(Buffer.from("é\u202e").toString("hex"))).toBe("é\\u{202e}");
});

describe("memory is bounded", () => {
  const long = "x".repeat(2000);
  test.each([
    ["objects", ({ object }, n) => object(n, n)],
    ["streams", ({ add }, n) => add(n, "StreamHeader", { ...on(n), trackAlias: String(n), trackId: n })],
    ["tracks", ({ object }, n) => object(n, 0, { ...on(n), trackId: n, track: { namespace: [long] } })],
    ["notes", ({ add }, n) => add(n, "ParseError", { ...on(0), error: long })],
    ["messages", ({ add }, n) => add(n, "ControlMessage", { ...on(0), message: { type: "X" }, raw: long })],
    ["sessions", ({ add }, n) => add(n, "SessionStarted", { sessionId: n })],
  ])("however many %s come", (name, send) => {
    const rig = feed();
    const most = name === "sessions" ? 500_000 : 100_000;
    for (let n = 1; n <= 6000; n++) send(rig, n);
    expect(rig.builder.trace.trimmed).toBe(true);
    expect(JSON.stringify(rig.builder.trace).length).toBeLessThan(most);
  });

  test("media pushes out old media, and not the control messages", () => {
    const { add, object, session } = feed();
    add(0, "ControlMessage", { ...on(0), message: { type: "SUBSCRIBE" } });
    for (let n = 0; n < 5000; n++) object(n, n);
    expect(session().messages).toHaveLength(1);
    expect(session().objects.object.at(-1)).toBe(4999);
    expect(session().objects.seq.length).toBeGreaterThan(800);
    expect(session().objects.seq.length).toBeLessThanOrEqual(1000);
  });
});

describe("the timeline", () => {
  const { add, object, applied, session } = feed();
  add(0, "SessionStarted");
  const late = object(105, 0);
  applied(105, late, "Delay", { kind: "Queued", releaseAt: 505 });
  const dropped = object(205, 1);
  applied(205, dropped, "DropElide", { kind: "Elided" });
  add(205, "Discarded", { unit: dropped, cause: "action" });
  add(505, "Forwarded", { unit: late });
  const scene = sceneOf(session(), 0, 1000);

  test("throughput counts what arrived and what left, and the queue what is between", () => {
    const { binMs, arriving, leaving, queued } = seriesOf(scene);
    const filled = (bins) =>
      [...bins.entries()].filter(([, rate]) => rate > 0).map(([bin, rate]) => [bin * binMs, rate]);
    const rate = 8000 / (binMs / 1000);
    expect(filled(arriving)).toEqual([
      [100, rate],
      [200, rate],
    ]);
    expect(filled(leaving)).toEqual([[500, rate]]);
    expect([100, 300, 510].map((x) => queued[x])).toEqual([0, 1000, 0]);
  });

  test("an object that arrived before the view and is still queued counts", () => {
    expect(seriesOf(sceneOf(session(), 400, 200)).queued[0]).toBe(1000);
  });

  test("a click anywhere on a bar picks its object", () => {
    expect(unitAt(scene, 400, scene.objectBox(0).top + 1)).toBe(late);
    expect(unitAt(scene, 900, scene.objectBox(0).top + 1)).toBeUndefined();
  });

  test("keys step from fault to fault, and stop at the ends", () => {
    expect(stepFault(session(), undefined, 0, 1).seq).toBe(late);
    expect(stepFault(session(), late, 0, 1).seq).toBe(dropped);
    expect(stepFault(session(), dropped, 0, -1).seq).toBe(late);
    expect(stepFault(session(), dropped, 0, 1)).toBeUndefined();
  });

  test("zooming keeps the time under the pointer still", () => {
    const viewport = new Viewport(false);
    viewport.setExtent(0, 10_000);
    const under = viewport.start + viewport.span * 0.25;
    viewport.zoom(0.1, 0.25);
    expect(viewport.start + viewport.span * 0.25).toBeCloseTo(under);
  });
});

test("only injected faults count as faults, and only those up to a failure are listed with it", () => {
  const { add, object, applied, builder, session } = feed();
  const dropped = object(10, 0);
  applied(10, dropped, "DropElide", { kind: "Elided" });
  add(11, "StreamEnded", { ...on(7), end: { kind: "Reset", code: "5" } });
  add(12, "Impairment", { ...on(11), impairment: { kind: "QueuedBytesAtTeardown", bytes: 9, cause: "reset" } });
  applied(30, object(30, 1), "DropElide", { kind: "Elided" });
  add(31, "Impairment", { ...on(3), impairment: { kind: "QueuedBytesAtTeardown", bytes: 9, cause: "proxy-closed" } });
  expect(session()).toMatchObject({ faults: 2, incidents: 3 });
  expect(faultsUntil(builder.trace, 20).map(({ note }) => note.unit)).toEqual([dropped]);
});

test("no group's objects lie in a band that names only another group", () => {
  const bands = (earlierEnds) =>
    groupBands(new Map().set(486, { left: 0, right: earlierEnds }).set(487, { left: 4, right: 140 })).map(
      ({ left, right, labels }) => [left, right, labels[0]],
    );
  expect(bands(10)).toEqual([[10, 140, "group 487"]]);
  expect(bands(60)).toEqual([
    [4, 60, "groups 486, 487"],
    [60, 140, "group 487"],
  ]);
});
