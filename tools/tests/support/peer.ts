// One end of a connection, which knows no MoQT. It sends what it is told to, and records what arrives and when.
//
// This file and streams.ts import only types from the workspace. So the engine's tests can use them by path without
// depending on this package, and the matrix can run them in an install that holds one draft.

import type { BidiStream, CloseInfo, Connection, DrainSignal, ReceiveStream } from "@moqtap/engine";
import { type Arrival, Received, Sent, type Watcher } from "./streams.js";

export { type Arrival, Received, Sent, type Watcher };

export interface Duplex {
  readonly sent: Sent;
  readonly received: Received;
}

export type Direction = "uni" | "bidi";

export interface Close extends Omit<CloseInfo, "reason"> {
  readonly reason: string;
  readonly at: number;
}

const REAL_TIME: Watcher = { now: (): number => performance.now() };

export class Peer {
  /** The streams that the other end opened, as announced. `uni` and `bidi` have the same ones by kind. */
  streams: Received[] = [];
  readonly uni: Received[] = [];
  readonly bidi: Duplex[] = [];
  datagrams: Arrival[] = [];
  readonly blocked: Direction[] = [];
  readonly drains: DrainSignal[] = [];
  closed: Close | undefined;
  /** As `closed`, exactly as the transport told it. */
  closeInfo: CloseInfo | undefined;
  /** Unidirectional streams that arrive while this is set are not read. */
  paused = false;
  /** What to do with a stream of the other end's. By default it is read. */
  onStream = (received: Received, reply?: Sent): void => {
    if (reply || !this.paused) received.resume();
  };

  constructor(
    readonly connection: Connection,
    readonly watcher: Watcher = REAL_TIME,
  ) {}

  /** Nothing that the other end begins is heard before this. */
  listen(): this {
    const heard =
      <Value>(handle: (value: Value) => unknown) =>
      (value: Value): void => {
        handle(value);
        this.watcher.changed?.();
      };
    this.connection.listen({
      uniStream: heard((stream) => this.acceptUni(stream)),
      bidiStream: heard((stream) => this.acceptBidi(stream)),
      datagram: heard((bytes) => this.datagrams.push({ bytes, at: this.watcher.now() })),
      streamsBlocked: heard((direction) => this.blocked.push(direction)),
      draining: heard((signal) => this.drains.push(signal)),
      closed: heard((info) => this.acceptClose(info)),
    });
    return this;
  }

  /** The way back on each of the other end's bidirectional streams. */
  get replies(): Sent[] {
    return this.bidi.map(({ sent }) => sent);
  }

  /** Leaves the other end's streams paused, as they start. */
  readNothing(): void {
    this.onStream = (): void => {};
  }

  openUni(): Sent {
    return new Sent(this.connection.openUni(), this.watcher);
  }

  openBidi(): Duplex {
    const duplex = this.#duplexOf(this.connection.openBidi());
    duplex.received.resume();
    return duplex;
  }

  open(direction: Direction): Sent {
    return direction === "uni" ? this.openUni() : this.openBidi().sent;
  }

  /** Removes from `streams`, and returns, the one that holds exactly `bytes`. */
  take(bytes: Uint8Array): Received | undefined {
    const index = this.streams.findIndex((stream) => stream.buffer.equals(bytes));
    return index < 0 ? undefined : this.streams.splice(index, 1)[0];
  }

  protected acceptUni(stream: ReceiveStream): void {
    const received = new Received(stream, this.watcher);
    this.streams.push(received);
    this.uni.push(received);
    this.onStream(received);
  }

  protected acceptBidi(stream: BidiStream): void {
    const duplex = this.#duplexOf(stream);
    this.streams.push(duplex.received);
    this.bidi.push(duplex);
    this.onStream(duplex.received, duplex.sent);
  }

  protected acceptClose(info: CloseInfo): void {
    this.closeInfo = info;
    this.closed = { ...info, reason: new TextDecoder().decode(info.reason), at: this.watcher.now() };
  }

  #duplexOf({ send, receive }: BidiStream): Duplex {
    return { sent: new Sent(send, this.watcher), received: new Received(receive, this.watcher) };
  }
}
