// One end of a WebTransport session, in a peer that takes orders and gives reports as lines of JSON. Each line names
// its session by the path and query that were dialled. Byte N of every stream and datagram is N % 251. A peer reads
// all that arrives, and answers a bidirectional stream with as many bytes as it got.

import { isDeepStrictEqual } from "node:util";
import type { Peer } from "../peer.js";

const WAIT_MS = 10_000;

/** Carried out in turn. Those that name no stream act on the last one opened, and `stop` on the last one to arrive. */
export type Order =
  | { readonly do: "dial"; readonly url: string; readonly hash: string; readonly protocols: readonly string[] }
  | { readonly do: "open"; readonly bytes: number; readonly bidi?: boolean }
  /** `deliver` finishes too, and then waits until all of the stream is acknowledged. */
  | { readonly do: "finish" | "deliver" | "awaitStop" | "goaway" }
  | { readonly do: "reset" | "stop"; readonly code: number }
  /** Opens a stream, writes to it, and resets it with a reliable prefix. A bare code is not mapped into HTTP/3's. */
  | {
      readonly do: "resetAt";
      readonly bytes: number;
      readonly reliable: number;
      readonly code: number;
      readonly bare?: boolean;
    }
  | { readonly do: "datagram"; readonly bytes: number }
  | { readonly do: "close"; readonly code: number; readonly reason: string };

/** What the other end's settings allow at the start. Zero where they say nothing. */
export type Credit = Readonly<Record<"bytes" | "uni" | "bidi", number>>;

export interface Report {
  readonly type:
    | "ready"
    | "open"
    | "started"
    | "finished"
    | "reset"
    | "cut"
    | "stopped"
    | "datagram"
    | "draining"
    | "closed"
    | "error";
  readonly port?: number;
  /** Where the server has sessions that take `goaway`. */
  readonly goawayPort?: number;
  readonly protocol?: string;
  readonly credit?: Credit;
  readonly bytes?: number;
  readonly intact?: boolean;
  readonly code?: number;
  readonly bare?: boolean;
  readonly reason?: string;
  readonly message?: string;
}

export class Endpoint {
  private readonly reports: Report[] = [];
  private linesRead: number;

  constructor(
    private readonly peer: Peer,
    readonly side: "client" | "server",
    private readonly session: string,
  ) {
    this.linesRead = peer.output.length;
  }

  tell(...orders: Order[]): void {
    for (const order of orders) this.peer.tell(JSON.stringify({ session: this.session, ...order }));
  }

  /** The reports of that type so far. */
  of(type: Report["type"]): Report[] {
    for (const line of this.peer.output.slice(this.linesRead)) {
      const { session, ...report } = line.startsWith("{") ? JSON.parse(line) : { session: undefined };
      if (session === this.session) this.reports.push(report);
    }
    this.linesRead = this.peer.output.length;
    return this.reports.filter((report) => report.type === type);
  }

  /** Waits for `count` reports of that type, for as long as they keep coming. Throws if they do not. */
  async next(type: Report["type"], count = 1, ms = WAIT_MS): Promise<Report[]> {
    const isOver = (): boolean => this.of("error").length + this.of("closed").length > 0;
    for (let had = this.of(type).length; had < count; had = this.of(type).length) {
      await this.peer.until(() => this.of(type).length > had || isOver(), ms);
      if (this.of(type).length > had) continue;
      const last = this.of("error")[0]?.message ?? JSON.stringify(this.reports.slice(-2));
      throw new Error(`the ${this.side} had ${had} of ${count} "${type}", and then ${last}`);
    }
    return this.of(type);
  }

  /** Throws unless `count` reports come that have these fields. */
  async expect(wanted: Report, count = 1): Promise<void> {
    const differs = (report: Report): boolean => !isDeepStrictEqual(report, { ...report, ...wanted });
    const wrong = (await this.next(wanted.type, count)).find(differs);
    if (wrong) throw new Error(`the ${this.side} had ${JSON.stringify(wrong)}, not ${JSON.stringify(wanted)}`);
  }
}
