// Records all that a connection tells its listeners, and notes each breach of the rules that hold in every case.

import type {
  BidiStream,
  CloseInfo,
  Connection,
  DrainSignal,
  ReceiveStream,
  ResetDetails,
  SendStream,
} from "@moqtap/engine";

/** Where probes report. */
export interface Watcher {
  readonly breaches: string[];
  changed(): void;
}

export class Writer {
  written = 0;
  drains = 0;
  /** "finished", or the code of a stop. */
  outcome: "finished" | bigint | undefined;
  stoppedBare = false;
  onDrain: (() => void) | undefined;
  onOutcome: (() => void) | undefined;
  readonly stream: SendStream;

  constructor(end: End, stream: SendStream) {
    this.stream = end.guard(stream);
    const conclude = (outcome: "finished" | bigint): void => {
      if (this.outcome !== undefined) end.breach(`${outcome} came after ${this.outcome}`);
      this.outcome = outcome;
      this.onOutcome?.();
    };
    this.stream.listen({
      drain: end.listener("drain", () => {
        if (!stream.writable) end.breach("drain came while unwritable");
        this.drains++;
        this.onDrain?.();
      }),
      stopped: end.listener("stopped", (code: bigint, bare?: boolean) => {
        this.stoppedBare = bare ?? false;
        conclude(code);
      }),
      finished: end.listener("finished", () => conclude("finished")),
    });
  }

  write(bytes: Uint8Array): this {
    this.written += bytes.length;
    this.stream.write(bytes);
    return this;
  }

  /** Writes `bytes` in pieces, only while the stream is writable, and then finishes. */
  pour(bytes: Uint8Array, pieceSize = 4096): this {
    this.onDrain = (): void => {
      while (this.stream.writable && this.written < bytes.length) {
        this.write(bytes.subarray(this.written, this.written + pieceSize));
      }
      if (this.written === bytes.length) this.stream.finish();
    };
    this.onDrain();
    return this;
  }
}

export class Reader {
  readonly chunks: Uint8Array[] = [];
  size = 0;
  /** "fin", or the code of a reset. */
  ending: "fin" | bigint | undefined;
  resetDetails: ResetDetails | undefined;
  /** Whether something came while paused, which only a close or a reliable reset excuses. */
  overranPause = false;
  onEvent: (() => void) | undefined;
  readonly stream: ReceiveStream;
  #paused = true;
  #stopped = false;

  constructor(end: End, stream: ReceiveStream) {
    this.stream = end.guard(stream);
    end.allReaders.push(this);
    const hear = (what: string, allowedWhilePaused: boolean, record: () => void): void => {
      if (this.#stopped || this.ending !== undefined) end.breach(`${what} came after the stream was over`);
      if (this.#paused && !allowedWhilePaused) this.overranPause = true;
      record();
      this.onEvent?.();
    };
    const keep = (bytes: Uint8Array): void => {
      if (bytes.length === 0) end.breach("data was empty");
      this.chunks.push(bytes);
      this.size += bytes.length;
    };
    const conclude = (ending: "fin" | bigint): void => {
      this.ending = ending;
    };
    this.stream.listen({
      data: end.listener("data", (bytes: Uint8Array) => hear("data", false, () => keep(bytes))),
      end: end.listener("end", () => hear("end", false, () => conclude("fin"))),
      reset: end.listener("reset", (code: bigint, details?: ResetDetails) => {
        this.resetDetails = details;
        if (this.size <= (details?.reliableBytes ?? 0)) this.overranPause = false;
        hear("reset", true, () => conclude(code));
      }),
    });
  }

  /** Joined only now, so that a transport which reuses its buffers is caught. */
  get bytes(): Buffer {
    return Buffer.concat(this.chunks);
  }

  get text(): string {
    return this.bytes.toString();
  }

  pause(): void {
    this.#paused = true;
    this.stream.pause();
  }

  resume(): this {
    this.#paused = false;
    this.stream.resume();
    return this;
  }

  stop(code: bigint, bare?: boolean): void {
    this.stream.stop(code, bare);
    this.#stopped = true;
  }
}

export interface Duplex {
  readonly writer: Writer;
  readonly reader: Reader;
}

export type Direction = "uni" | "bidi";

/** One end of a connection. */
export class End {
  /** The peer's streams of both directions, as announced. */
  readonly readers: Reader[] = [];
  /** Those, and the way back on its own bidirectional streams. */
  readonly allReaders: Reader[] = [];
  /** The way back on the peer's bidirectional streams. */
  readonly replies: Writer[] = [];
  readonly datagrams: Uint8Array[] = [];
  readonly blocked: Direction[] = [];
  readonly drainSignals: DrainSignal[] = [];
  closed: CloseInfo | undefined;
  /** What to do with a stream of the peer's. By default it is read. */
  onStream: (reader: Reader, reply?: Writer) => void = (reader) => reader.resume();
  readonly connection: Connection;
  #callDepth = 0;

  constructor(
    connection: Connection,
    private readonly watcher: Watcher,
  ) {
    this.connection = this.guard(connection);
  }

  listen(): this {
    const announce = (reader: Reader, reply?: Writer): void => {
      this.readers.push(reader);
      if (reply !== undefined) this.replies.push(reply);
      this.onStream(reader, reply);
    };
    this.connection.listen({
      uniStream: this.listener("uniStream", (stream: ReceiveStream) => announce(new Reader(this, stream))),
      bidiStream: this.listener("bidiStream", ({ send, receive }: BidiStream) =>
        announce(new Reader(this, receive), new Writer(this, send)),
      ),
      datagram: this.listener("datagram", (bytes: Uint8Array) => this.datagrams.push(bytes)),
      streamsBlocked: this.listener("streamsBlocked", (direction: Direction) => this.blocked.push(direction)),
      draining: this.listener("draining", (signal: DrainSignal) => this.drainSignals.push(signal)),
      closed: this.listener("closed", (info: CloseInfo) => {
        this.closed = info;
        if (info.by !== "local") for (const reader of this.allReaders) reader.overranPause = false;
      }),
    });
    return this;
  }

  /** Leaves the peer's streams paused, as they start. */
  readNothing(): void {
    this.onStream = (): void => {};
  }

  openUni(): Writer {
    return new Writer(this, this.connection.openUni());
  }

  openBidi(): Duplex {
    const { send, receive } = this.connection.openBidi();
    return { writer: new Writer(this, send), reader: new Reader(this, receive).resume() };
  }

  open(direction: Direction): Writer {
    return direction === "uni" ? this.openUni() : this.openBidi().writer;
  }

  breach(rule: string): void {
    this.watcher.breaches.push(rule);
  }

  /** `target`, with its method calls counted while they run. */
  guard<T extends object>(target: T): T {
    return new Proxy(target, {
      get: (_, name): unknown => {
        const value: unknown = Reflect.get(target, name);
        if (typeof value !== "function") return value;
        return (...args: unknown[]): unknown => {
          this.#callDepth++;
          try {
            return value.apply(target, args);
          } finally {
            this.#callDepth--;
          }
        };
      },
    });
  }

  listener<Args extends unknown[]>(name: string, handle: (...args: Args) => void): (...args: Args) => void {
    return (...args): void => {
      if (this.#callDepth > 0) this.breach(`${name} was called from inside a method`);
      if (this.closed !== undefined) this.breach(`${name} came after closed`);
      handle(...args);
      this.watcher.changed();
    };
  }
}
