// A client that gives no stream credit, behind a relay that opens streams and resets them as fast as it can.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Connection, SendStream } from "@moqtap/engine";
import { type Case, onEveryKind } from "../case.js";
import type { Reading } from "../gauge.js";
import { checkAlive } from "../mixed-streams.js";
import { objectHeader, subgroupHeader } from "../moqt.js";
import { type Pair, Rig } from "../rig.js";
import { MOST_STREAMS } from "./limits.js";

const CLIENT_CREDIT = 100;
const BATCH = 250;
/** The proxy stops giving credit at its limit, and the relay may have as much again in hand. */
const STALLS_WITHIN = CLIENT_CREDIT + 2 * MOST_STREAMS + 2 * BATCH;
const STALLED_AFTER_MS = 2000;
const RESET_CODE = 2n;

function openSubgroup(relay: Connection, group: number): SendStream {
  const stream = relay.openUni();
  stream.listen({ drain(): void {}, finished(): void {}, stopped: (code) => assert.fail(`stopped with ${code}`) });
  stream.write(Buffer.concat([subgroupHeader(group), objectHeader(100), Buffer.alloc(100)]));
  return stream;
}

/** Returns how many streams it had opened when their bytes stopped leaving. */
async function churnUntilStalled(relay: Connection): Promise<number> {
  for (let opened = BATCH; ; opened += BATCH) {
    assert(opened <= STALLS_WITHIN, `the relay was not held back after ${opened} streams`);
    const batch = Array.from({ length: BATCH }, (_, index) => openSubgroup(relay, opened + index));
    const flushed = Promise.all(batch.map((stream) => stream.flushed()));
    // Below the limit, a wait is only a busy machine.
    const left = await (opened > MOST_STREAMS ? Promise.race([flushed, sleep(STALLED_AFTER_MS)]) : flushed);
    for (const stream of batch) stream.reset(RESET_CODE);
    if (!left) return opened;
  }
}

/** Stalls the relay, and then gives credit until every reset has arrived. */
async function stallOnce(rig: Rig, { client, relay }: Pair): Promise<{ opened: number; stalled: Reading }> {
  let resets = 0;
  let onReset = (): void => {};
  client.onUni = (stream): void => {
    const reset = (code: bigint): void => {
      assert.equal(code, RESET_CODE, "a reset's code changed");
      resets++;
      onReset();
    };
    stream.listen({ data(): void {}, end: () => assert.fail("a FIN came that nobody sent"), reset });
    stream.resume();
  };
  assert(client.connection.withholdStreamCredit(true), "the client cannot withhold credit");
  const opened = await churnUntilStalled(relay.connection);
  const stalled = await rig.proxy.read();
  client.connection.withholdStreamCredit(false);
  await new Promise<void>((resolve) => {
    onReset = (): void => void (resets === opened && resolve());
  });
  return { opened, stalled };
}

export const resetChurn: Case = {
  name: "reset-churn",
  criterion:
    "a client gives no stream credit while the relay opens and resets streams: the relay stalls within 8,800, with 64 MiB held at most; every reset then arrives, and five more such stalls leave 2 MiB at most",
  capSeconds: 240,
  variants: onEveryKind("bare", "hooked"),
  async run(run): Promise<void> {
    const rig = await Rig.start(run, { client: { maxUniStreams: CLIENT_CREDIT } });
    const pair = await rig.connect();
    const before = await rig.proxy.read();
    const first = await stallOnce(rig, pair);
    run.note(`the relay stalled at ${first.opened} streams`);
    rig.checkGrowth(before, first.stalled, { held: 64 });
    rig.checkHeard(first.stalled, "OutOfStreamCredit", "maxOpenStreams");
    const afterFirst = await rig.settled();
    for (let left = run.scaled(5); left > 0; left--) await stallOnce(rig, pair);
    rig.checkGrowth(afterFirst, await rig.settled(), { held: 2 });
    await checkAlive(pair);
  },
};
