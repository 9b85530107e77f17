// Short streams that end in every way, each judged at the far peer.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import type { ReceiveStream } from "@moqtap/engine";
import { groupOf, objectHeader, SUBGROUP_HEADER_SIZE, subgroupHeader } from "./moqt.js";
import type { Peer } from "./peers.js";
import { inParallel, type Pair } from "./rig.js";

const ENDINGS = ["fin", "stop", "late fin", "reset", "fin", "late reset"] as const;
const NOISE = createHash("shake128", { outputLength: 65_536 }).digest();
const MOST_OFFSET = 30_011;

/** A stream's group, its ending and the code of that all follow from its index. */
function endingOf(index: number): (typeof ENDINGS)[number] {
  return ENDINGS[index % ENDINGS.length] as (typeof ENDINGS)[number];
}

/** The streams of one direction of a session. */
class Flow {
  private sent = 0;
  private readonly open = new Map<number, { readonly bytes: Buffer; done(): void }>();

  constructor(
    private readonly from: Peer,
    to: Peer,
    private readonly largestPayload: number,
  ) {
    to.onUni = (stream): void => this.receive(stream);
  }

  /** Resolves when the stream's ending has crossed the proxy. A late one leaves in a packet of its own. */
  async send(): Promise<void> {
    const index = this.sent++;
    const payload = NOISE.subarray(index % MOST_OFFSET).subarray(0, 1 + ((index * 7919) % this.largestPayload));
    const bytes = Buffer.concat([subgroupHeader(index), objectHeader(payload.length), payload]);
    const ended = new Promise<void>((done) => this.open.set(index, { bytes, done }));
    const ending = endingOf(index);
    const stream = this.from.connection.openUni();
    stream.listen({
      drain(): void {},
      finished(): void {},
      stopped: (code): void => {
        assert.equal(code, BigInt(index), "a stop's code changed");
        this.settle(index, "stop");
      },
    });
    stream.write(bytes);
    if (ending.startsWith("late")) await stream.flushed();
    if (ending.endsWith("fin")) stream.finish();
    if (ending.endsWith("reset")) stream.reset(BigInt(index));
    await ended;
  }

  private receive(stream: ReceiveStream): void {
    let bytes = Buffer.alloc(0);
    stream.listen({
      data: (chunk): void => {
        bytes = Buffer.concat([bytes, chunk]);
        if (bytes.length < SUBGROUP_HEADER_SIZE) return;
        const index = groupOf(bytes);
        assert(this.open.get(index)?.bytes.subarray(0, bytes.length).equals(bytes), `stream ${index} changed`);
        if (endingOf(index) === "stop") stream.stop(BigInt(index));
      },
      end: (): void => {
        assert.equal(bytes.length, this.open.get(groupOf(bytes))?.bytes.length, "a FIN came early");
        this.settle(groupOf(bytes), "fin");
      },
      reset: (code): void => {
        if (bytes.length >= SUBGROUP_HEADER_SIZE) assert.equal(code, BigInt(groupOf(bytes)), "a reset's code changed");
        this.settle(Number(code), "reset");
      },
    });
    stream.resume();
  }

  private settle(index: number, ending: string): void {
    const stream = this.open.get(index);
    assert(stream && endingOf(index).endsWith(ending), `stream ${index} got a ${ending} that nobody sent`);
    this.open.delete(index);
    stream.done();
  }
}

/** Sends streams both ways: half end with FIN, a third with a reset and a sixth with STOP_SENDING. */
export class MixedStreams {
  private readonly down: Flow;
  private readonly up: Flow;

  constructor({ client, relay }: Pair, largestPayload = 400) {
    this.down = new Flow(relay, client, largestPayload);
    this.up = new Flow(client, relay, largestPayload);
  }

  /** Resolves when every ending has arrived. A lost one shows as a case that runs out of time. */
  exchange(count: number, atOnce = 256): Promise<void> {
    return inParallel(count, Math.min(count, atOnce), (index) => (index % 2 ? this.up : this.down).send());
  }
}

/** Checks that a session still carries each ending, both ways. */
export function checkAlive(pair: Pair): Promise<void> {
  return new MixedStreams(pair).exchange(2 * ENDINGS.length);
}
