// Makes a recording on a virtual clock, and puts a client before its replay.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { loadInstalledDrafts } from "@moqtap/capability";
import { codecFor } from "@moqtap/capability/internal";
import { violationsIn } from "@moqtap/conformance";
import { memoryTransport, VirtualClock } from "@moqtap/engine/memory";
import { Publisher, protocolsFor, Subscriber } from "@moqtap/peers";
import { startProxy } from "@moqtap/proxy";
import { afterAll, expect, onTestFinished } from "vitest";

export const PROTOCOLS = await loadInstalledDrafts();
export const FRAME_MS = 50;
export const FIRST_GROUP = 10;

const directory = mkdtempSync(join(tmpdir(), "moqtap-replay-"));
afterAll(() => rmSync(directory, { recursive: true }));
let files = 0;
export const newPath = () => join(directory, `${++files}.jsonl`);

export const isLite = (draft) => codecFor(draft).traits.objectIds === "by-position";
export const placesOf = (objects) => objects.map(({ groupId, objectId }) => `${groupId}/${objectId}`);
export const textsOf = (objects) => objects.map(({ payload }) => Buffer.from(payload).toString());

/** The places of `count` groups of three objects. */
export const groups = (first, count) =>
  Array.from({ length: count * 3 }, (_, index) => `${first + Math.floor(index / 3)}/${index % 3}`);

/** Three groups of three, one object each FRAME_MS. */
export async function threeGroups({ clock, subscribe }) {
  const feed = await subscribe("video");
  for (const place of groups(FIRST_GROUP, 3)) {
    const [groupId, objectId] = place.split("/").map(Number);
    void feed.send({ groupId, objectId, priority: 7, payload: `frame ${place}`, timestamp: 5000 + clock.now() });
    await clock.advance(FRAME_MS);
  }
  feed.done();
}

async function stage(upstream, options) {
  const clock = new VirtualClock();
  const transport = memoryTransport({ clock, latencyMs: 5 });
  const [events, notes] = [[], []];
  const observers = { onEvent: (event) => events.push(event), onReplayNote: (note) => notes.push(note) };
  const proxy = await startProxy({ upstream, clock, transport, ...observers, ...options });
  const during = async (promise, ms) => (await Promise.all([promise, clock.advance(ms)]))[0];
  const dial = (protocols, kind = "quic") =>
    during(transport.dial({ kind, host: "", port: proxy.port, protocols }), 50);
  const connect = async (draft, kind = "quic") =>
    new Subscriber(await dial(protocolsFor(draft, kind), kind), { role: "client", draft, clock });
  return { clock, transport, proxy, events, notes, during, dial, connect, close: () => during(proxy.close(), 1000) };
}

/** Runs each script in a session of its own, with the namespace "live/cam", and gives the recording's path. */
export async function record(draft, scripts = threeGroups, options = {}) {
  const path = newPath();
  const rig = await stage("moqt://relay:1", { record: path, reveal: { payloads: true }, ...options });
  const { clock, during } = rig;
  let relay: Publisher;
  await rig.transport.listen({ host: "relay", port: 1, cert: "", key: "" }, async (request) => {
    relay = new Publisher(await request.accept(request.protocols[0]), { role: "server", draft, clock });
  });
  for (const script of [scripts].flat()) {
    const client = await rig.connect(draft);
    const subscribe = (name, namespace = "live/cam") => {
      const track = relay.track(namespace, name);
      client.subscribe(namespace, name);
      return during(track.subscribed(), 50);
    };
    await script({ clock, relay, client, subscribe });
    await clock.advance(100);
  }
  await rig.close();
  return path;
}

/** `source` is what follows "replay:". Unless `isChecked` is false, the test fails if the replay breaks a rule. */
export async function replay(source, { isChecked = true, ...options } = {}) {
  const rig = await stage(`replay:${source}`, options);
  onTestFinished(async () => {
    await rig.close();
    if (isChecked) expect(violationsIn(rig.events).filter(({ by }) => by === "relay")).toEqual([]);
  });
  return rig;
}
