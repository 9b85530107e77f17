// Many streams, many sessions, and much data.

import assert from "node:assert/strict";
import { ReleaseTimer } from "@moqtap/engine";
import { Network } from "@moqtap/quic/network";
import { Bulk, subgroup } from "../bulk.js";
import { type Case, KIB, MIB, onEveryKind, onQuic } from "../case.js";
import { checkAlive, MixedStreams } from "../mixed-streams.js";
import { HANDSHAKES_AT_ONCE, inParallel, Rig } from "../rig.js";

const streams: Case = {
  name: "streams",
  criterion: "200,000 streams in one session end as sent; after the first quarter, held grows 2 MiB and RSS 32 at most",
  capSeconds: 600,
  variants: onEveryKind("bare", "hooked"),
  async run(run): Promise<void> {
    const rig = await Rig.start(run);
    const traffic = new MixedStreams(await rig.connect());
    const quarter = run.scaled(50_000);
    await traffic.exchange(quarter);
    const before = await rig.proxy.read();
    await traffic.exchange(3 * quarter);
    const after = await rig.proxy.read();
    run.note(`${4 * quarter} streams`);
    rig.checkGrowth(before, after, { held: 2, rss: 32 });
    rig.checkHeard(after, "Object", "ActionApplied");
    assert.equal(after.heard.ParseError, undefined, "the proxy could not parse the traffic");
  },
};

const sessions: Case = {
  name: "sessions",
  criterion:
    "200 sessions dialled at once, then 5,000 in turn, carry streams and their close; descriptors return to the start, held within 8 MiB and RSS within 96",
  capSeconds: 900,
  variants: onEveryKind("bare", "hooked"),
  async run(run): Promise<void> {
    const rig = await Rig.start(run);
    const visit = async (index: number): Promise<void> => {
      const pair = await rig.connect();
      await checkAlive(pair);
      await rig.close(pair, index % 2 ? "relay" : "client");
    };
    await visit(0);
    const before = await rig.settled();
    const crowd = await Promise.all(Array.from({ length: run.scaled(200) }, () => rig.connect()));
    await Promise.all(crowd.map(checkAlive));
    const crowded = await rig.proxy.read();
    run.note(`${crowd.length} at once, ${Math.round((crowded.rss - before.rss) / crowd.length / KIB)} KiB each`);
    await Promise.all(crowd.map((pair) => rig.close(pair)));
    await inParallel(run.scaled(5000), HANDSHAKES_AT_ONCE, visit);
    const after = await rig.settled();
    run.note(`${run.scaled(5000)} in turn, descriptors ${before.descriptors} to ${after.descriptors}`);
    rig.checkGrowth(before, after, { held: 8, rss: 96 });
    assert(after.descriptors <= before.descriptors, "descriptors leaked");
  },
};

const largeObject: Case = {
  name: "large-object",
  criterion: "a 256 MiB object arrives unchanged; peak RSS grows 96 MiB at most",
  capSeconds: 120,
  variants: onEveryKind("bare", "hooked"),
  async run(run): Promise<void> {
    const rig = await Rig.start(run);
    const bulk = new Bulk(await rig.connect());
    const before = await rig.proxy.read();
    bulk.send(subgroup(0, 1, run.scaled(256 * MIB)));
    await bulk.readAll();
    const after = await rig.proxy.read();
    rig.checkGrowth(before, after, { held: 4, peakRss: 96 });
    rig.checkHeard(after, "Object");
  },
};

const loss: Case = {
  name: "loss",
  criterion: "with 5% loss each way on both legs, every byte, FIN, reset and stop of 6,000 streams arrives",
  capSeconds: 600,
  variants: onQuic("bare", "hooked"),
  async run(run): Promise<void> {
    const lossy = (end: "dial" | "listen"): Network =>
      new Network({ clock: new ReleaseTimer(), end, seed: 1, settings: { loss: 0.05 } });
    const [client, relay] = [lossy("dial"), lossy("listen")];
    const rig = await Rig.start(run, { client: { packets: client.path }, relay: { packets: relay.path } });
    const pair = await rig.connect();
    await new MixedStreams(pair, 4 * KIB).exchange(run.scaled(6000));
    const bulk = new Bulk(pair);
    bulk.send(subgroup(0, run.scaled(64), 64 * KIB));
    await bulk.readAll();
    const lost = [client, relay].flatMap((network) => Object.values(network.counters()).map((way) => way.lost));
    run.note(`${lost.join(" + ")} packets lost`);
    assert(!lost.includes(0), "one direction lost nothing");
  },
};

export const LOAD_CASES: readonly Case[] = [streams, sessions, largeObject, loss];
