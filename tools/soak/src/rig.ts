import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { LegOptions } from "@moqtap/engine";
import { inMib, MIB, type Run } from "./case.js";
import type { Reading } from "./gauge.js";
import type { Draft } from "./moqt.js";
import { dial, type Peer, type PeerOptions, type Relay, startRelay } from "./peers.js";
import { ProxyProcess } from "./proxy-process.js";

const CLOSE_CODE = 3n;
const CLOSE_DRAIN_MS = 1000;
/** Closed connections linger briefly, and their memory goes back to the system a second later. */
const SETTLE_MS = 2000;

/** More would wait for a busy CPU for longer than the proxy waits for its relay. */
export const HANDSHAKES_AT_ONCE = 10;

/** Both ends of one session through the proxy. */
export interface Pair {
  readonly client: Peer;
  readonly relay: Peer;
}

interface RigOptions {
  readonly draft?: Draft;
  readonly client?: LegOptions;
  readonly relay?: LegOptions;
  /** Runs the `moqtap` command, with these flags. */
  readonly flags?: string[];
}

/** How many MiB each figure may grow. `held` is the heap and external memory together. */
type Allowance = Partial<Record<"held" | "rss" | "peakRss", number>>;

/** A relay, a proxy in front of it, and clients. */
export class Rig {
  private sessions = 0;

  private constructor(
    private readonly run: Run,
    private readonly client: PeerOptions,
    private readonly relay: Relay,
    readonly proxy: ProxyProcess,
  ) {}

  static async start(run: Run, { draft, client, relay, flags }: RigOptions = {}): Promise<Rig> {
    const listening = await startRelay({ kind: run.kind, draft, leg: relay });
    const proxy = await ProxyProcess.start(run, listening.port, flags);
    return new Rig(run, { kind: run.kind, draft, leg: client }, listening, proxy);
  }

  async connect(): Promise<Pair> {
    const id = ++this.sessions;
    const [relay, client] = await Promise.all([this.relay.session(id), dial(this.client, this.proxy.port, id)]);
    return { client, relay };
  }

  /** Opens `count` sessions and keeps them all. */
  async connectMany(count: number): Promise<Pair[]> {
    const pairs: Pair[] = [];
    await inParallel(count, HANDSHAKES_AT_ONCE, async () => void pairs.push(await this.connect()));
    return pairs;
  }

  /** Closes one end, and checks that the other hears its code. */
  async close(pair: Pair, closer: keyof Pair = "client"): Promise<void> {
    pair.client.expectsClose = true;
    pair.relay.expectsClose = true;
    pair[closer].connection.close(CLOSE_CODE, Buffer.from("done"), CLOSE_DRAIN_MS);
    const { by, code, reason } = await pair[closer === "client" ? "relay" : "client"].whenClosed;
    assert.deepEqual([by, code, Buffer.from(reason).toString()], ["peer", CLOSE_CODE, "done"]);
  }

  /** A reading once the connections that have closed are gone. */
  async settled(): Promise<Reading> {
    await sleep(SETTLE_MS);
    return this.proxy.read();
  }

  /** Notes the growth between two readings, and fails if it is past the allowance. */
  checkGrowth(before: Reading, after: Reading, allowance: Allowance): void {
    const growth = {
      held: after.heap + after.external - before.heap - before.external,
      rss: after.rss - before.rss,
      peakRss: after.peakRss - before.rss,
    };
    for (const [figure, most] of Object.entries(allowance) as [keyof Allowance, number][]) {
      const grown = `${figure} ${growth[figure] < 0 ? "" : "+"}${inMib(growth[figure])}`;
      this.run.note(grown);
      assert(growth[figure] <= most * MIB, `${grown} is more than ${most} MiB`);
    }
  }

  /** Where there is an observer, fails unless it has heard each of `names`. */
  checkHeard({ heard }: Reading, ...names: string[]): void {
    if (this.run.mode === "bare") return;
    for (const name of names) assert(heard[name], `${name} was not reported, only ${JSON.stringify(heard)}`);
  }
}

/** Runs `job` for each index below `count`, `atOnce` at a time. */
export async function inParallel(count: number, atOnce: number, job: (index: number) => Promise<void>): Promise<void> {
  let next = 0;
  const work = async (): Promise<void> => {
    while (next < count) await job(next++);
  };
  await Promise.all(Array.from({ length: atOnce }, work));
}
