// Lets a bridge read the start of a connection, and then gives the engine that connection as if nobody had.

import type {
  BidiStream,
  CloseInfo,
  Connection,
  ConnectionListener,
  ReceiveListener,
  ReceiveStream,
  SendListener,
  SendStream,
} from "@moqtap/engine";

/** Keeps the calls to a listener, in order, until there is one. */
class Backlog<Listener> {
  private listener: Listener | undefined;
  private readonly calls: ((listener: Listener) => void)[] = [];

  send(call: (listener: Listener) => void): void {
    if (this.listener && this.calls.length === 0) call(this.listener);
    else this.calls.push(call);
  }

  listen(listener: Listener): void {
    this.listener = listener;
    // A transport never calls a listener from inside `listen`.
    queueMicrotask(() => {
      for (const call of this.calls.splice(0)) call(this.listener ?? listener);
    });
  }
}

/** A stream whose start can be read twice: by `peek`, and later by its listener. */
export class HeldStream implements ReceiveStream {
  readonly id: bigint;
  private readonly unread: (Uint8Array | "fin")[] = [];
  private readonly resets = new Backlog<ReceiveListener>();
  private listener: ReceiveListener | undefined;
  private peeker: ((bytes: Uint8Array | undefined) => void) | undefined;
  private paused = true;

  constructor(private readonly source: ReceiveStream) {
    this.id = source.id;
    source.listen({
      data: (bytes) => this.arrived(bytes),
      end: () => this.arrived("fin"),
      reset: (code) => {
        this.unread.length = 0;
        this.resets.send((listener) => listener.reset(code));
        this.peeker?.(undefined);
      },
    });
  }

  /** Shows each chunk, and undefined for the end, until `pause`. */
  peek(peeker: (bytes: Uint8Array | undefined) => void): void {
    this.peeker = peeker;
    this.source.resume();
  }

  listen(listener: ReceiveListener): void {
    this.listener = listener;
    this.resets.listen(listener);
  }

  pause(): void {
    this.paused = true;
    this.peeker = undefined;
    this.source.pause();
  }

  resume(): void {
    this.paused = false;
    if (this.unread.length === 0) this.source.resume();
    else queueMicrotask(() => this.replay());
  }

  stop(code: bigint): void {
    this.unread.length = 0;
    this.source.stop(code);
  }

  private arrived(item: Uint8Array | "fin"): void {
    if (this.peeker) {
      this.unread.push(item);
      this.peeker(item === "fin" ? undefined : item);
    } else {
      this.deliver(item);
    }
  }

  private deliver(item: Uint8Array | "fin"): void {
    if (item === "fin") this.listener?.end();
    else this.listener?.data(item);
  }

  private replay(): void {
    while (!this.paused && this.unread.length > 0) this.deliver(this.unread.shift() ?? "fin");
    if (!this.paused) this.source.resume();
  }
}

function holdSendStream(target: SendStream): SendStream {
  const backlog = new Backlog<SendListener>();
  target.listen({
    drain: () => backlog.send((listener) => listener.drain()),
    stopped: (code) => backlog.send((listener) => listener.stopped(code)),
    finished: () => backlog.send((listener) => listener.finished()),
  });
  return {
    get writable(): boolean {
      return target.writable;
    },
    listen: (listener) => backlog.listen(listener),
    write: (bytes) => target.write(bytes),
    finish: () => target.finish(),
    reset: (code) => target.reset(code),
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
    closed(info): void {
      if (held) watcher.closed(info);
      backlog.send((listener) => listener.closed(info));
    },
  });
  return {
    kind: source.kind,
    protocol: source.protocol,
    maxErrorCode: source.maxErrorCode,
    get maxDatagramSize(): number {
      return source.maxDatagramSize;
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
    stats: () => source.stats(),
    close: (code, reason, drainMs) => source.close(code, reason, drainMs),
  };
}
