import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { codec } from "@moqtap/draft-14";
import type { Connection, SendStream } from "@moqtap/engine";
import type { Ledger, SentStream } from "./ledger.js";
import type { Load } from "./load.js";

export const TRACK_ALIAS = 1n;
const PRIORITY = 128;
/** From here on a group's ID takes four bytes, so all stream headers have one length. */
const FIRST_GROUP = 2n ** 14n;
const NOISE = randomBytes(1 << 20);

function streamHeader(groupId: bigint): Uint8Array {
  return codec.createStreamWriter({ streamKind: "subgroup", trackAlias: TRACK_ALIAS, groupId, priority: PRIORITY })
    .header;
}

export const STREAM_HEADER_LENGTH = streamHeader(FIRST_GROUP).length;

/** A run of streams, one after another, on one session. */
interface Lane {
  readonly connection: Connection;
  position: number;
  open?: { readonly stream: SendStream; readonly sent: SentStream };
  /** What is left of an object that goes in pieces. */
  rest?: Uint8Array;
}

/** Sends a load on schedule, whatever becomes of it, and enters it in the ledger. */
export class Publisher {
  private readonly lanes: Lane[];
  private turns = 0;
  private nextGroup = FIRST_GROUP;

  constructor(
    connections: readonly Connection[],
    private readonly load: Load,
    private readonly ledger: Ledger,
  ) {
    const lanes = connections.flatMap((connection) => Array.from({ length: load.streams ?? 1 }, () => connection));
    // Each lane starts elsewhere in its group, so that key frames and new streams do not come all at once.
    this.lanes = lanes.map((connection, index) => ({ connection, position: index * 7 }));
  }

  /** Resolves, after the last write, with how far behind its schedule that was, in ms. */
  async send(seconds: number): Promise<number> {
    const gapMs = 1000 / this.load.writesPerSecond;
    const writes = Math.round(seconds * this.load.writesPerSecond);
    const start = performance.now();
    for (let written = 0; written < writes; ) {
      await sleep(Math.max(1, start + written * gapMs - performance.now()));
      const due = Math.min(writes, (performance.now() - start) / gapMs);
      for (; written < due; written++) this.write(this.lanes[this.turns++ % this.lanes.length] as Lane);
    }
    return Math.max(0, performance.now() - start - writes * gapMs);
  }

  private write(lane: Lane): void {
    const { objectsPerStream, pieceBytes = Number.POSITIVE_INFINITY } = this.load;
    if (objectsPerStream === 0) {
      this.sendDatagram(lane);
      return;
    }
    lane.open ??= this.openStream(lane.connection);
    const { stream, sent } = lane.open;
    if (!lane.rest) {
      lane.rest = this.nextPayload(lane);
      // The ID's delta is zero.
      const header = Uint8Array.of(0, ...codec.traits.varint.encode(lane.rest.length));
      this.ledger.sendObject(sent, header, lane.rest);
      stream.write(header);
    }
    stream.write(lane.rest.subarray(0, pieceBytes));
    lane.rest = lane.rest.length > pieceBytes ? lane.rest.subarray(pieceBytes) : undefined;
    if (lane.rest || lane.position % objectsPerStream !== 0) return;
    this.ledger.finishStream(sent);
    stream.finish();
    lane.open = undefined;
  }

  private nextPayload(lane: Lane): Uint8Array {
    const size = this.load.sizes[lane.position++ % this.load.sizes.length] as number;
    const start = this.turns % (NOISE.length - size);
    return NOISE.subarray(start, start + size);
  }

  private openStream(connection: Connection): NonNullable<Lane["open"]> {
    const header = streamHeader(this.nextGroup++);
    const stream = connection.openUni();
    stream.write(header);
    return { stream, sent: this.ledger.openStream(header) };
  }

  private sendDatagram(lane: Lane): void {
    const ids = { trackAlias: TRACK_ALIAS, groupId: this.nextGroup++, objectId: 0n, priority: PRIORITY };
    const bytes = codec.encodeDatagram({ ...ids, payload: this.nextPayload(lane) });
    this.ledger.sendDatagram(bytes);
    const result = lane.connection.sendDatagram(bytes);
    if (result !== "sent") this.ledger.fail(`the publisher could not send a datagram: ${result}`);
  }
}
