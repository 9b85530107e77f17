// Lets one part read the start of a connection, and then gives another that connection as if nobody had.

import type {
  BidiStream,
  CloseInfo,
  Connection,
  ConnectionListener,
  ReceiveListener,
  ReceiveStream,
  SendListener,
  SendStream,
} from "./transport.js";

/** Keeps the calls to a listener, in order, until there is one. */
class Backlog<Listener> {
  #listener: Listener | undefined;
  readonly #calls: ((listener: Listener) => void)[] = [];

  send(call: (listener: Listener) => void): void {
    if (this.#listener && this.#calls.length === 0) call(this.#listener);
    else this.#calls.push(call);
  }

  listen(listener: Listener): void {
    this.#listener = listener;
    // A transport never calls a listener from inside `listen`.
    queueMicrotask(() => {
      for (const call of this.#calls.splice(0)) call(this.#listener ?? listener);
    });
  }
}

/** A stream whose start can be read twice: by `peek`, and later by its listener. */
export class HeldStream implements ReceiveStream {
  readonly id: bigint;
  readonly #source: ReceiveStream;
  readonly #backlog = new Backlog<ReceiveListener>();
  #peeker: ((bytes: Uint8Array | undefined) => void) | undefined;

  /** What was peeked at is delivered even while the stream is paused. The engine keeps it in line. */
  constructor(source: ReceiveStream) {
    this.id = source.id;
    this.#source = source;
    source.listen({
      data: (bytes) => this.#arrived((listener) => listener.data(bytes), bytes),
      end: () => this.#arrived((listener) => listener.end()),
      reset: (code, details) => this.#arrived((listener) => listener.reset(code, details)),
    });
  }

  get unreadBytes(): number | undefined {
    return this.#source.unreadBytes;
  }

  get endArrived(): boolean | undefined {
    return this.#source.endArrived;
  }

  /** Shows each chunk, and undefined for the end, until `pause`. */
  peek(peeker: (bytes: Uint8Array | undefined) => void): void {
    this.#peeker = peeker;
    this.#source.resume();
  }

  listen(listener: ReceiveListener): void {
    this.#backlog.listen(listener);
  }

  pause(): void {
    this.#peeker = undefined;
    this.#source.pause();
  }

  resume(): void {
    this.#source.resume();
  }

  stop(code: bigint, bare?: boolean): void {
    this.#source.stop(code, bare);
  }

  #arrived(call: (listener: ReceiveListener) => void, bytes?: Uint8Array): void {
    this.#backlog.send(call);
    this.#peeker?.(bytes);
  }
}

function holdSendStream(target: SendStream): SendStream {
  const backlog = new Backlog<SendListener>();
  target.listen({
    drain: () => backlog.send((listener) => listener.drain()),
    stopped: (code, bare) => backlog.send((listener) => listener.stopped(code, bare)),
    finished: () => backlog.send((listener) => listener.finished()),
  });
  return {
    get writable(): boolean {
      return target.writable;
    },
    get streamId(): bigint | undefined {
      return target.streamId;
    },
    get undeliveredBytes(): number | undefined {
      return target.undeliveredBytes;
    },
    listen: (listener) => backlog.listen(listener),
    write: (bytes) => target.write(bytes),
    finish: () => target.finish(),
    reset: (code, options) => target.reset(code, options),
    setPriority: (priority) => target.setPriority(priority),
    flushed: () => target.flushed(),
  };
}

/** What happens on a connection until its listener takes over. */
export interface Watcher {
  stream(stream: HeldStream, direction: "uni" | "bidi"): void;
  tooManyDatagrams(): void;
  closed(info: CloseInfo): void;
}

/** Shows `watcher` what arrives on `source`. Whoever listens to the result later gets all of it, in order. */
export function holdConnection(source: Connection, maxDatagrams: number, watcher: Watcher): Connection {
  const backlog = new Backlog<ConnectionListener>();
  let held = true;
  let datagrams = 0;
  const holdStream = (stream: ReceiveStream, direction: "uni" | "bidi"): ReceiveStream => {
    const result = new HeldStream(stream);
    watcher.stream(result, direction);
    return result;
  };
  const holdBidi = ({ send, receive }: BidiStream): BidiStream => ({
    send: holdSendStream(send),
    receive: holdStream(receive, "bidi"),
  });
  source.listen({
    uniStream(arrived): void {
      const stream = held ? holdStream(arrived, "uni") : arrived;
      backlog.send((listener) => listener.uniStream(stream));
    },
    bidiStream(arrived): void {
      const stream = held ? holdBidi(arrived) : arrived;
      backlog.send((listener) => listener.bidiStream(stream));
    },
    datagram(bytes): void {
      if (held && ++datagrams > maxDatagrams) watcher.tooManyDatagrams();
      else backlog.send((listener) => listener.datagram(bytes));
    },
    streamsBlocked: (direction) => backlog.send((listener) => listener.streamsBlocked(direction)),
    draining: (signal) => backlog.send((listener) => listener.draining?.(signal)),
    closed(info): void {
      if (held) watcher.closed(info);
      // After the backlogs of the streams that were announced before it.
      backlog.send((listener) => queueMicrotask(() => listener.closed(info)));
    },
  });
  return {
    kind: source.kind,
    protocol: source.protocol,
    maxErrorCode: source.maxErrorCode,
    get maxDatagramSize(): number {
      return source.maxDatagramSize;
    },
    maxBareCode: source.maxBareCode,
    get deliveredBytes(): number | undefined {
      return source.deliveredBytes;
    },
    get unsentDatagramBytes(): number | undefined {
      return source.unsentDatagramBytes;
    },
    listen(listener): void {
      held = false;
      backlog.listen(listener);
    },
    openUni: () => source.openUni(),
    openBidi: () => source.openBidi(),
    sendDatagram: (bytes) => source.sendDatagram(bytes),
    flushed: () => source.flushed(),
    withholdStreamCredit: (withhold) => source.withholdStreamCredit(withhold),
    streamCreditSpent: source.streamCreditSpent?.bind(source),
    stats: () => source.stats(),
    liveness: source.liveness?.bind(source),
    ping: source.ping?.bind(source),
    signalDrain: source.signalDrain?.bind(source),
    close: (...args) => source.close(...args),
  };
}
