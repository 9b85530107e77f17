// Each stated limit, reached or passed. These ignore `--scale`.

import assert from "node:assert/strict";
import { Bulk, subgroup, withNoise } from "../bulk.js";
import { type Case, inMib, KIB, MIB, onEveryKind, type Run } from "../case.js";
import { checkAlive } from "../mixed-streams.js";
import { DRAFT_08, subgroupHeader, varint } from "../moqt.js";
import { inParallel, type Pair, Rig } from "../rig.js";

const OVERSIZE = 128 * MIB;
const CONNECTION_WINDOW_MIB = 64;
const MOST_SESSIONS = 1024;
export const MOST_STREAMS = 4096;

interface Stall {
  readonly streams: number;
  readonly mibPerStream: number;
  /** In MiB. The least fills the windows of both legs, which on QUIC start at 256 KiB a stream. */
  readonly leastWritten: number;
  readonly mostWritten: number;
  readonly mostHeld: number;
  readonly mostRss: number;
  readonly report: string;
}

/** The client stops reading until the relay stalls, and then reads everything. */
async function stall(run: Run, limits: Stall): Promise<void> {
  const rig = await Rig.start(run);
  const bulk = new Bulk(await rig.connect());
  const before = await rig.proxy.read();
  for (let group = 0; group < limits.streams; group++) bulk.send(subgroup(group, limits.mibPerStream * 32, 32 * KIB));
  await bulk.stalled(() => bulk.written >= limits.leastWritten * MIB);
  const stalled = await rig.proxy.read();
  run.note(`the relay stalled at ${inMib(bulk.written)}`);
  assert(bulk.written <= limits.mostWritten * MIB, "the relay was not held back");
  // What waits in the proxy's receive window is in the binding on QUIC, and counts as held on HTTP/2.
  const held = limits.mostHeld + (run.kind === "http2" ? Math.min(limits.streams, CONNECTION_WINDOW_MIB) : 0);
  rig.checkGrowth(before, stalled, { held, rss: limits.mostRss });
  rig.proxy.release();
  await bulk.readAll();
  rig.checkHeard(stalled, limits.report);
}

const stalledStream: Case = {
  name: "stalled-stream",
  criterion:
    "a subscriber stops reading one stream: the relay stalls within 4 MiB, it is reported, and nothing is lost",
  capSeconds: 60,
  variants: onEveryKind("bare", "hooked"),
  run: (run) =>
    stall(run, {
      streams: 1,
      mibPerStream: 16,
      leastWritten: 0.5,
      mostWritten: 4,
      mostHeld: 4,
      mostRss: 24,
      report: "EgressQueueFull",
    }),
};

/** The far peer's window, the proxy's window and its queues are 64 MiB each. Each stream adds a chunk or two. */
const FULL_SESSION = { streams: 128, mibPerStream: 2, leastWritten: 64, mostWritten: 216, mostHeld: 96, mostRss: 224 };

const stalledSession: Case = {
  name: "stalled-session",
  criterion:
    "a subscriber stops reading 128 streams: the relay stalls within 216 MiB, it is reported, and nothing is lost",
  capSeconds: 120,
  variants: onEveryKind("bare", "hooked"),
  run: (run) => stall(run, { ...FULL_SESSION, report: "EgressQueueFull" }),
};

const fullQueues: Case = {
  name: "full-queues",
  criterion: "as stalled-session, with every object held, so that the session's 64 MiB of queues fill",
  capSeconds: 120,
  variants: onEveryKind("holding"),
  run: (run) => stall(run, { ...FULL_SESSION, leastWritten: 88, report: "session queue full" }),
};

/** Something far too large must arrive unchanged, be reported, and never be held whole. */
async function oversize(rig: Rig, send: (bulk: Bulk, pair: Pair) => void, report: string): Promise<void> {
  const pair = await rig.connect();
  const bulk = new Bulk(pair);
  const before = await rig.proxy.read();
  send(bulk, pair);
  await bulk.readAll();
  const after = await rig.proxy.read();
  rig.checkGrowth(before, after, { held: 4, peakRss: 96 });
  rig.checkHeard(after, report);
}

const controlMessage: Case = {
  name: "control-message",
  criterion: "a 128 MiB control message is forwarded unparsed and reported; peak RSS grows 96 MiB at most",
  capSeconds: 60,
  variants: onEveryKind("hooked"),
  async run(run): Promise<void> {
    const goaway = Buffer.concat([Buffer.of(0x10), varint(OVERSIZE)]);
    const send = (bulk: Bulk, { client, relay }: Pair): void => {
      bulk.receive(client.control.receive);
      bulk.send(withNoise(goaway, OVERSIZE), relay.control.send);
    };
    await oversize(await Rig.start(run, { draft: DRAFT_08 }), send, "ControlFrameNotDecodable");
  },
};

const objectHeader: Case = {
  name: "object-header",
  criterion: "128 MiB of extensions are forwarded unparsed and reported; peak RSS grows 96 MiB at most",
  capSeconds: 60,
  variants: onEveryKind("hooked"),
  async run(run): Promise<void> {
    const head = Buffer.concat([subgroupHeader(0, true), Buffer.of(0), varint(OVERSIZE)]);
    await oversize(await Rig.start(run), (bulk) => bulk.send(withNoise(head, OVERSIZE)), "FramerBypass");
  },
};

const streamLimit: Case = {
  name: "stream-limit",
  criterion: "of 10,000 unread streams the client sees 4,096; the limit is reported, and all arrive once it reads",
  capSeconds: 60,
  variants: onEveryKind("bare", "hooked"),
  async run(run): Promise<void> {
    const rig = await Rig.start(run);
    const bulk = new Bulk(await rig.connect());
    const before = await rig.proxy.read();
    for (let group = 0; group < 10_000; group++) bulk.send(subgroup(group, 1, 100));
    await bulk.stalled(() => bulk.readers.length >= MOST_STREAMS);
    const stalled = await rig.proxy.read();
    run.note(`${bulk.readers.length} streams at the client`);
    // HTTP/3 allows for two QPACK streams, which these peers do not open.
    assert(bulk.readers.length <= MOST_STREAMS + 2, "the limit was passed");
    rig.checkGrowth(before, stalled, { held: 48 });
    rig.checkHeard(stalled, "OutOfStreamCredit", "maxOpenStreams");
    await bulk.readAll();
  },
};

const sessionLimit: Case = {
  name: "session-limit",
  criterion: "session 1,025 is refused and reported within 2 s, the others live on, and a freed place is taken",
  capSeconds: 400,
  variants: onEveryKind("hooked"),
  async run(run): Promise<void> {
    const rig = await Rig.start(run);
    const before = await rig.proxy.read();
    const pairs = await rig.connectMany(MOST_SESSIONS);
    const asked = performance.now();
    await assert.rejects(rig.connect(), run.kind === "quic" ? /limit of 1024 sessions/ : { status: 503 });
    const waited = Math.round(performance.now() - asked);
    run.note(`refused in ${waited} ms`);
    assert(waited < 2000, "the refusal was slow");
    const full = await rig.proxy.read();
    rig.checkHeard(full, "session-limit");
    rig.checkGrowth(before, full, { rss: 1536 });
    await inParallel(pairs.length, 25, (index) => checkAlive(pairs[index] as Pair));
    await rig.close(pairs[0] as Pair);
    await rig.settled();
    await checkAlive(await rig.connect());
  },
};

export const LIMIT_CASES: readonly Case[] = [
  stalledStream,
  stalledSession,
  fullQueues,
  controlMessage,
  objectHeader,
  streamLimit,
  sessionLimit,
];
