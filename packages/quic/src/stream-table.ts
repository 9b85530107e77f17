import { EventKind, type NativeConnection } from "./native.js";
import { QuicReceiveStream, type ReceiveHost } from "./receive-stream.js";
import { QuicSendStream, type SendHost } from "./send-stream.js";

/** A stream that the peer opened. It has `send` if it is bidirectional. */
export interface IncomingStream {
  readonly receive: QuicReceiveStream;
  readonly send: QuicSendStream | undefined;
}

/** A stream that was opened here. It has `receive` if it is bidirectional. */
export interface OutgoingStream {
  readonly send: QuicSendStream;
  readonly receive: QuicReceiveStream | undefined;
}

/** One direction's streams that are opened here. */
interface Opener {
  readonly uni: boolean;
  nextId: number;
  readonly waiting: Set<OutgoingStream>;
}

/** A connection's streams, and lists of those with work to do, so that a tick never visits the others. */
export class StreamTable implements SendHost, ReceiveHost {
  closed = false;
  private readonly senders = new Map<number, QuicSendStream>();
  private readonly receivers = new Map<number, QuicReceiveStream>();
  private readonly incoming = new Set<IncomingStream>();
  private readonly toRead = new Set<QuicReceiveStream>();
  /** By priority. */
  private readonly toSend = new Map<number, Set<QuicSendStream>>();
  private readonly toFlush = new Set<QuicSendStream>();
  private windowOpened = false;
  private readonly bidi: Opener;
  private readonly uni: Opener;

  constructor(
    readonly native: NativeConnection,
    isServer: boolean,
    readonly wake: () => void,
  ) {
    this.bidi = { uni: false, nextId: isServer ? 1 : 0, waiting: new Set() };
    this.uni = { uni: true, nextId: isServer ? 3 : 2, waiting: new Set() };
  }

  /** Whether any stream has something for its listener. */
  get busy(): boolean {
    return this.incoming.size + this.toRead.size + this.toSend.size > 0;
  }

  /** Whether the peer has acknowledged every byte, FIN and reset. Only a closing connection asks. */
  get atRest(): boolean {
    for (const stream of this.senders.values()) if (!stream.atRest) return false;
    return this.native.unsettledStreams() <= this.senders.size - this.uni.waiting.size - this.bidi.waiting.size;
  }

  open(direction: "uni" | "bidi", prefix?: Uint8Array): OutgoingStream {
    const opener = this[direction];
    const id = opener.nextId;
    opener.nextId += 4;
    const stream = { send: this.addSender(id, prefix), receive: opener.uni ? undefined : this.addReceiver(id) };
    if (opener.waiting.size === 0 && this.native.open(opener.uni)) stream.send.onCredit(false);
    else opener.waiting.add(stream);
    return stream;
  }

  /** Notes an event of the binding. No listener runs until `work`. */
  onEvent(kind: number, id: number, codeHigh: number, codeLow: number): void {
    switch (kind) {
      case EventKind.Readable:
        this.receivers.get(id)?.onReadable();
        break;
      case EventKind.Acknowledged:
        this.senders.get(id)?.onAcknowledged();
        break;
      case EventKind.Writable:
        this.windowOpened = true;
        this.senders.get(id)?.onWritable();
        break;
      case EventKind.Finished:
        this.senders.get(id)?.onFinished();
        break;
      case EventKind.Stopped:
        this.senders.get(id)?.onStopped((BigInt(codeHigh) << 32n) | BigInt(codeLow));
        break;
      case EventKind.Opened: {
        const send = id % 4 < 2 ? this.addSender(id) : undefined;
        send?.onCredit(false);
        this.incoming.add({ receive: this.addReceiver(id), send });
        break;
      }
      case EventKind.Available:
        this.openWaiting(this.bidi);
        this.openWaiting(this.uni);
    }
  }

  /** Announces, reads and writes. Each entry leaves its list first, since a listener may throw. */
  work(user: { opened(stream: IncomingStream): void }): void {
    if (!this.busy) return;
    for (const stream of this.incoming) {
      this.incoming.delete(stream);
      user.opened(stream);
    }
    for (const stream of this.toRead) {
      this.toRead.delete(stream);
      stream.work();
    }
    this.sendInTurns();
  }

  /** Highest priority first. Equals take turns, so that they share a scarce connection window. */
  private sendInTurns(): void {
    if (this.windowOpened) {
      this.windowOpened = false;
      for (const [priority, streams] of this.toSend) {
        if (streams.size > 1) this.toSend.set(priority, new Set([...streams].sort((a, b) => a.lastTurn - b.lastTurn)));
      }
    }
    while (this.toSend.size > 0) {
      const priority = Math.max(...this.toSend.keys());
      const streams = this.toSend.get(priority) as Set<QuicSendStream>;
      const hasRivals = streams.size > 1;
      for (const stream of streams) {
        streams.delete(stream);
        if (stream.work(hasRivals)) streams.add(stream);
      }
      this.toSend.delete(priority);
    }
  }

  /** Resolves the flushes that are done, given the bits of `Unsent`. */
  settleFlushes(unsent: number): void {
    for (const stream of this.toFlush) if (!stream.settleFlushes(unsent)) this.toFlush.delete(stream);
  }

  /** Drops every stream. No listener hears anything more. */
  clear(): void {
    this.closed = true;
    this.settleFlushes(0);
    const { senders, receivers, incoming, toRead, toSend, uni, bidi } = this;
    for (const list of [senders, receivers, incoming, toRead, toSend, uni.waiting, bidi.waiting]) list.clear();
  }

  wantsToRead(stream: QuicReceiveStream): void {
    this.toRead.add(stream);
    this.wake();
  }

  wantsToSend(stream: QuicSendStream): void {
    const streams = this.toSend.get(stream.priority);
    if (streams) streams.add(stream);
    else this.toSend.set(stream.priority, new Set([stream]));
    this.wake();
  }

  wantsFlush(stream: QuicSendStream): void {
    this.toFlush.add(stream);
    this.wake();
  }

  forgetSender(stream: QuicSendStream): void {
    this.senders.delete(stream.id);
  }

  forgetReceiver(stream: QuicReceiveStream): void {
    this.receivers.delete(stream.wireId);
  }

  private addSender(id: number, prefix?: Uint8Array): QuicSendStream {
    const stream = new QuicSendStream(this, id, prefix);
    this.senders.set(id, stream);
    return stream;
  }

  private addReceiver(id: number): QuicReceiveStream {
    const stream = new QuicReceiveStream(this, id);
    this.receivers.set(id, stream);
    return stream;
  }

  private openWaiting(opener: Opener): void {
    for (const stream of opener.waiting) {
      if (!this.native.open(opener.uni)) return;
      opener.waiting.delete(stream);
      stream.send.onCredit(true);
      stream.receive?.sendStop();
    }
  }
}
