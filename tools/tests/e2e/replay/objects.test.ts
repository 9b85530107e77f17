// What a client gets from a recording that stands in for the relay.

import { codecFor } from "@moqtap/capability/internal";
import { Action } from "@moqtap/proxy";
import { describe, expect, test } from "vitest";
import { FRAME_MS, groups, isLite, PROTOCOLS, placesOf, record, replay, textsOf, threeGroups } from "./rig.js";

const ALL = groups(10, 3);
const gapsOf = (objects) => objects.slice(1).map(({ time }, index) => Math.round(time - objects[index].time));
const recordings = { 16: await record(16), "lite-05": await record("lite-05") };

async function play(source, draft, { ms = 1000, name = "video", kind = "quic", ...options } = {}) {
  const rig = await replay(source, options);
  const client = await rig.connect(draft, kind);
  const subscription = client.subscribe("live/cam", name);
  await rig.clock.advance(ms);
  expect(client.eventsOf("parseError")).toEqual([]);
  return { ...rig, client, subscription, objects: subscription.objects };
}

describe.each(PROTOCOLS)("a client of %s", (draft) => {
  test.each(["its own protocol", 16, "lite-05"])("gets a recording of %s whole, at its pace", async (from) => {
    const kind = from === 16 ? "webtransport" : "quic";
    const { objects, subscription, client } = await play(recordings[from] ?? (await record(draft)), draft, { kind });
    expect(textsOf(objects)).toEqual(ALL.map((place) => `frame ${place}`));
    expect(placesOf(objects)).toEqual(ALL);
    expect(gapsOf(objects)).toEqual(Array(8).fill(FRAME_MS));
    expect(client.eventsOf("header")).toHaveLength(3);
    await subscription.done;
  });

  test("is refused an unknown track, and is told which there are", async () => {
    const { subscription, notes, client } = await play(recordings[16], draft, { name: "audio" });
    const { codes } = codecFor(draft);
    const refusal = client.eventsOf("control").find(({ facts }) => facts.role === "request-error");
    if (refusal) expect(codes.byMessage.get(refusal.message.type).get(refusal.facts.code)).toMatch(/DOES_NOT_EXIST/);
    await expect(subscription.accepted).rejects.toThrow(isLite(draft) ? /cancelled/ : /no such track/);
    expect(notes).toEqual([
      'A client asked for "live/cam/audio", and was refused. The recording has "live/cam/video".',
    ]);
    expect(client.eventsOf("closed")).toEqual([]);
  });

  test("gets a loop with rising groups and no pause, until it unsubscribes", async () => {
    const { objects, subscription, clock, events } = await play(`${recordings[16]},loop`, draft, { ms: 1380 });
    subscription.unsubscribe();
    await clock.advance(1000);
    expect(placesOf(objects).slice(0, 27)).toEqual(groups(10, 9));
    expect(new Set(gapsOf(objects))).toEqual(new Set([FRAME_MS]));
    expect(events.filter(({ type }) => type === "Object").length).toBeLessThan(30);
  });

  test("fetches a group", async () => {
    const { clock, connect } = await replay(recordings[16]);
    const client = await connect(draft);
    const [found, missing] = [11, 20].map((group) =>
      client.fetch("live/cam", "video", { start: { group }, end: { group } }),
    );
    await clock.advance(100);
    expect(await found.done).toBe("fin");
    expect(textsOf(found.objects)).toEqual(["frame 11/0", "frame 11/1", "frame 11/2"]);
    await expect(missing.accepted).rejects.toThrow();
  });
});

/** Subgroups, gaps, priorities, properties, a datagram and a reset. */
async function varied({ clock, subscribe }) {
  const [feed, datagrams] = [await subscribe("video"), await subscribe("cursor")];
  const extensions = [
    { type: 0x20n, value: 70n },
    { type: 0x21n, value: Uint8Array.of(0x12, 0x34) },
  ];
  const base = feed.openSubgroup({ groupId: 3, priority: 1, hasExtensions: true });
  const extra = feed.openSubgroup({ groupId: 3, subgroupId: 4, priority: 200 });
  for (const step of [
    () => base.write({ objectId: 0, payload: "key", extensions }),
    () => extra.write({ objectId: 1, payload: "detail" }),
    () => base.write({ objectId: 5, payload: "" }),
    () => datagrams.send({ groupId: 4, objectId: 2, priority: 9, payload: "loose", extensions }, "datagram"),
    () => extra.reset(2),
    () => feed.done(),
  ]) {
    void step();
    await clock.advance(FRAME_MS);
  }
}

const variedRecording = await record(16, varied);

test.each(PROTOCOLS.filter((draft) => !isLite(draft) && draft !== 7))(
  "draft %s gets each object as it was",
  async (draft) => {
    const { client, clock } = await play(variedRecording, draft);
    client.subscribe("live/cam", "cursor");
    await clock.advance(1000);
    const { objects } = client;
    const properties = ["32=70", "33=18,52"];
    expect(
      objects.map(({ groupId, subgroupId, objectId, priority, extensions, streamId }) => [
        [groupId, streamId === undefined ? "datagram" : subgroupId, objectId].join("/"),
        priority,
        extensions.map(({ type, value }) => `${type}=${typeof value === "bigint" ? value : [...value]}`),
      ]),
    ).toEqual([
      ["3/0/0", 1, properties],
      ["3/4/1", 200, []],
      ["3/0/5", 1, []],
      ["4/datagram/2", 9, properties],
    ]);
    expect(client.eventsOf("streamEnd").flatMap(({ header, ending }) => (header ? [ending] : []))).toEqual([2n, "fin"]);
  },
);

test("a protocol that cannot express the recording is refused, with the reason", async () => {
  const { connect, dial, notes, events, clock } = await replay(variedRecording);
  await expect(connect("lite-05")).rejects.toThrow(
    /lite-05 cannot express the track "live\/cam\/video", which has objects with properties/,
  );
  expect(events.at(-1)).toMatchObject({ type: "SessionRefused", cause: "protocol-mismatch" });
  const early = await connect(7);
  await clock.advance(500);
  expect(Buffer.from((await early.closed).reason).toString()).toMatch(/draft 7 cannot express .* properties/);
  expect(notes).toHaveLength(2);
  expect((await dial(["moq-lite-05", "moqt-18"])).protocol).toBe("moqt-18");
  expect((await dial(["moqt-18", "moqt-16"])).protocol).toBe("moqt-16");
});

test("a track that mixes streams and datagrams is not sent on a draft that forbids that", async () => {
  const path = await record(16, async ({ subscribe }) => {
    const feed = await subscribe("video");
    void feed.send({ groupId: 0, objectId: 0, payload: "a" });
    void feed.send({ groupId: 1, objectId: 0, payload: "b" }, "datagram");
  });
  await expect((await replay(path)).connect(15)).rejects.toThrow(/objects both on streams and in datagrams/);
  expect(textsOf((await play(path, 18)).objects).sort()).toEqual(["a", "b"]);
});

test("faults that were injected while recording are not replayed, and new ones apply", async () => {
  const spoil = (object) => (object.objectId === 1n ? Action.drop() : Action.pass().delayed(300));
  const path = await record(16, threeGroups, { hook: { onObject: spoil } });
  const { objects } = await play(path, 16);
  expect(placesOf(objects)).toEqual(ALL);
  expect(new Set(gapsOf(objects))).toEqual(new Set([FRAME_MS]));
  const scenario = {
    version: 1,
    rules: [{ name: "lose", on: "object", match: { track: "video", object: 0 }, do: "drop" }],
  };
  expect(placesOf((await play(path, 16, { scenario })).objects)).toEqual(ALL.filter((place) => !place.endsWith("/0")));
});

test("with no payloads recorded, objects are filler of the same sizes, and a note says so", async () => {
  const { objects, notes } = await play(await record(16, threeGroups, { reveal: {} }), 16);
  expect(textsOf(objects)).toEqual(ALL.map(() => "\0".repeat("frame 10/0".length)));
  expect(notes).toEqual([expect.stringMatching(/no payloads, so objects carry filler .* --show-payloads/)]);
});

test("a payload that arrived in pieces is whole", async () => {
  const payload = Uint8Array.from({ length: 3_000_000 }, (_, index) => index % 251);
  const path = await record(16, async ({ subscribe, clock }) => {
    const feed = await subscribe("video");
    void feed.send({ groupId: 0, objectId: 0, payload });
    await clock.advance(500);
    feed.done();
  });
  const { objects, notes } = await play(path, 16);
  expect(Buffer.compare(objects[0].payload, payload)).toBe(0);
  expect(notes).toEqual([]);
});

test("on moq-lite, timestamps are kept, and go on rising in a loop", async () => {
  const { objects } = await play(`${recordings["lite-05"]},loop`, "lite-06");
  const first = objects[0].timestamp;
  expect(first).toBeGreaterThan(5000n);
  expect(objects.slice(0, 18).map(({ timestamp }) => timestamp - first)).toEqual(
    groups(0, 6).map((_, index) => BigInt(index * FRAME_MS)),
  );
});

test("tracks that were recorded together stay in step, lap after lap", async () => {
  const path = await record("lite-05", async ({ subscribe, clock }) => {
    const [video, audio] = [await subscribe("video"), await subscribe("audio")];
    for (let tick = 0; tick < 100; tick++) {
      const place = (perGroup, every) => ({
        groupId: Math.floor(tick / perGroup),
        objectId: (tick % perGroup) / every,
      });
      if (tick % 5 === 0) void video.send({ ...place(50, 5), payload: "v", timestamp: tick * 20 });
      if (tick >= 3) void audio.send({ groupId: tick, objectId: 0, payload: "a", timestamp: tick * 20 });
      await clock.advance(20);
    }
  });
  const { clock, connect } = await replay(`${path},loop`);
  const client = await connect("lite-05");
  const [video, audio] = ["video", "audio"].map((name) => client.subscribe("live/cam", name));
  await clock.advance(9000);
  const lead = (lap, key) => video.objects[lap * 20][key] - audio.objects[lap * 97][key];
  expect(lead(4, "time")).toBeCloseTo(lead(0, "time"));
  expect(lead(4, "timestamp")).toBe(lead(0, "timestamp"));
});

test("a second subscription joins where the track has got to", async () => {
  const { clock, connect } = await replay(recordings["lite-05"]);
  const client = await connect("lite-05");
  const early = client.subscribe("live/cam", "video");
  await clock.advance(100);
  early.unsubscribe();
  await clock.advance(160);
  const late = client.subscribe("live/cam", "video");
  await clock.advance(1000);
  expect(placesOf(late.objects)).toEqual(groups(11, 2));
});

test.each(PROTOCOLS)("on %s a redial gets the latest group whole, and after the end the first", async (draft) => {
  const { client, clock, connect } = await play(recordings[16], draft, { ms: 200 });
  client.close();
  for (const expected of [groups(11, 2), ALL]) {
    const subscription = (await connect(draft)).subscribe("live/cam", "video");
    await clock.advance(1000);
    expect(placesOf(subscription.objects)).toEqual(expected);
  }
});

test("a client that stops reading for a while loses nothing", async () => {
  const path = await record(
    16,
    async ({ subscribe, clock }) => {
      const feed = await subscribe("video");
      for (let objectId = 0; objectId < 12; objectId++) {
        void feed.send({ groupId: 0, objectId, payload: new Uint8Array(300_000) });
        await clock.advance(FRAME_MS);
      }
    },
    { reveal: {} },
  );
  const { clock, connect, events, notes } = await replay(path, { limits: { maxPendingBytes: 100_000 } });
  const client = await connect(16);
  const subscription = client.subscribe("live/cam", "video");
  client.pause();
  await clock.advance(5000);
  expect(events.filter(({ type }) => type === "Object").length).toBeLessThan(12);
  client.resume();
  await clock.advance(1000);
  await subscription.done;
  expect(subscription.objects.map(({ payload }) => payload.length)).toEqual(Array(12).fill(300_000));
  expect(notes.at(-1)).toMatch(/ran out while a client was playing/);
});
