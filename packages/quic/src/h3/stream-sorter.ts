import { Reader, varintLength } from "../bytes.js";
import { quicCodes } from "../codes.js";
import type { IncomingStream } from "../stream-table.js";
import { H3Code, ownMeaning } from "./errors.js";
import { FrameType } from "./frames.js";

/** The first varint of a unidirectional stream. */
export const StreamType = { Control: 0x0, QpackEncoder: 0x2, QpackDecoder: 0x3, WebTransport: 0x54 } as const;

/** How long a bidirectional stream waits for an earlier one that has not yet said what it is. */
const PATIENCE_MS = 1_000;

/** Where sorted streams go. */
export interface SortedStreams {
  /** `sessionId` is undefined for a stream that was reset, with an application's code, before its prefix was read. */
  webTransport(stream: IncomingStream, sessionId: number | undefined): void;
  /** `type` is a unidirectional stream's type, or the type of a request's first frame. */
  http(stream: IncomingStream, type: number): void;
}

/** Ends both halves of a stream that nobody will use, so that its credit returns. */
export function discard({ receive, send }: IncomingStream, code: bigint): void {
  receive.stop(code);
  send?.reset(code);
}

/** Reads exactly the prefix of each stream that the peer opens, and hands the stream on. */
export class StreamSorter {
  /** Bidirectional streams in the order opened, each with its next step once known. MoQT's control stream is first. */
  private readonly bidiOrder = new Map<IncomingStream, (() => void) | undefined>();
  private patience: NodeJS.Timeout | undefined;

  constructor(private readonly sorted: SortedStreams) {}

  add(stream: IncomingStream): void {
    const { receive, send } = stream;
    const webTransportType = send ? FrameType.WebTransportStream : StreamType.WebTransport;
    const drop = (): void => discard(stream, H3Code.RequestRejected);
    const known = (next: () => void): void => {
      receive.handOver(quicCodes);
      this.inOrder(stream, next);
    };
    const varint: number[] = [];
    let hasType = false;

    if (send) this.bidiOrder.set(stream, undefined);
    receive.readLimit = 1;
    receive.listen({
      data: (bytes) => {
        varint.push(...bytes);
        const missing = varintLength(varint[0] as number) - varint.length;
        receive.readLimit = missing || 1;
        if (missing > 0) return;
        const value = new Reader(Uint8Array.from(varint.splice(0))).varint();
        if (hasType) known(() => this.sorted.webTransport(stream, value));
        else if (value !== webTransportType) known(() => this.sorted.http(stream, value));
        hasType = true;
      },
      end: () => known(drop),
      reset: (code) => known(ownMeaning(code) ? drop : () => this.sorted.webTransport(stream, undefined)),
    });
    receive.resume();
  }

  /** Unidirectional streams do not wait for each other: that would add head-of-line blocking under loss. */
  private inOrder(stream: IncomingStream, next: () => void): void {
    if (!this.bidiOrder.has(stream)) {
      next();
      return;
    }
    this.bidiOrder.set(stream, next);
    this.release(false);
  }

  /** Hands on the bidirectional streams whose turn has come, or with `skipSilent` all that are known. */
  release(skipSilent: boolean): void {
    for (const [stream, next] of this.bidiOrder) {
      if (!next && !skipSilent) {
        this.patience ??= setTimeout(() => this.release(true), PATIENCE_MS).unref();
        return;
      }
      this.bidiOrder.delete(stream);
      next?.();
    }
    clearTimeout(this.patience);
    this.patience = undefined;
  }
}
