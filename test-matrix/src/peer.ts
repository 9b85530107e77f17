// One end of a session. It sends what it is told to, and records what arrives and when.

import type { CloseInfo, Connection, ReceiveStream, SendStream } from "@moqtap/engine";

/** Gives the time, and is told of each arrival. */
export interface Watcher {
  now(): number;
  changed(): void;
}

export interface Arrival {
  readonly bytes: Uint8Array;
  readonly at: number;
}

/** One direction of a stream, at its receiver. */
export class Inbound {
  readonly openedAt: number;
  chunks: Arrival[] = [];
  end: { readonly how: "fin" | bigint; readonly at: number } | undefined;

  constructor(
    readonly stream: ReceiveStream,
    watcher: Watcher,
    readonly reply?: Outbound,
  ) {
    this.openedAt = watcher.now();
    const ended = (how: "fin" | bigint): void => {
      this.end = { how, at: watcher.now() };
      watcher.changed();
    };
    stream.listen({
      data: (bytes): void => {
        this.chunks.push({ bytes, at: watcher.now() });
        watcher.changed();
      },
      end: (): void => ended("fin"),
      reset: ended,
    });
    stream.resume();
  }

  get bytes(): Buffer {
    return Buffer.concat(this.chunks.map(({ bytes }) => bytes));
  }

  /** When the byte at `offset` arrived or, past the last one, the stream's end. */
  timeOf(offset: number): number | undefined {
    let length = 0;
    for (const { bytes, at } of this.chunks) {
      length += bytes.length;
      if (length > offset) return at;
    }
    return this.end?.at;
  }
}

/** One direction of a stream, at its sender. */
export class Outbound {
  stopped: { readonly code: bigint; readonly at: number } | undefined;

  constructor(
    readonly stream: SendStream,
    watcher: Watcher,
    readonly reply?: Inbound,
  ) {
    stream.listen({
      drain(): void {},
      finished(): void {},
      stopped: (code): void => {
        this.stopped = { code, at: watcher.now() };
        watcher.changed();
      },
    });
  }

  write(...parts: Uint8Array[]): void {
    for (const part of parts) if (part.length > 0) this.stream.write(part);
  }
}

export class Peer {
  /** The streams that the other end opened, until a case has accounted for them. */
  streams: Inbound[] = [];
  datagrams: Arrival[] = [];
  closed: CloseInfo | undefined;

  constructor(
    readonly connection: Connection,
    private readonly watcher: Watcher,
  ) {
    const announce = (stream: Inbound): void => {
      this.streams.push(stream);
      watcher.changed();
    };
    connection.listen({
      uniStream: (stream): void => announce(new Inbound(stream, watcher)),
      bidiStream: ({ send, receive }): void => announce(new Inbound(receive, watcher, new Outbound(send, watcher))),
      datagram: (bytes): void => {
        this.datagrams.push({ bytes, at: watcher.now() });
        watcher.changed();
      },
      streamsBlocked(): void {},
      closed: (info): void => {
        this.closed = info;
        watcher.changed();
      },
    });
  }

  openUni(): Outbound {
    return new Outbound(this.connection.openUni(), this.watcher);
  }

  openBidi(): Outbound {
    const { send, receive } = this.connection.openBidi();
    return new Outbound(send, this.watcher, new Inbound(receive, this.watcher));
  }

  /** Removes and returns the stream that holds exactly `bytes`. */
  take(bytes: Uint8Array): Inbound | undefined {
    const index = this.streams.findIndex((stream) => stream.bytes.equals(bytes));
    return index < 0 ? undefined : this.streams.splice(index, 1)[0];
  }
}
