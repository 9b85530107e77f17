import { ChurnMap } from "@moqtap/engine/internal";
import Denque from "denque";
import type { Allowance, Allowances } from "./allowance.js";
import { codeOf, EventKind, type FastCalls } from "./hub.js";
import type { NativeConnection } from "./native.js";
import { QuicReceiveStream, type ReceiveHost } from "./receive-stream.js";
import { QuicSendStream, type SendHost } from "./send-stream.js";
import { Turns } from "./turns.js";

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
  /** Each with the session's limit on such streams, if it counts against one. */
  readonly waiting: Map<OutgoingStream, Allowance | undefined>;
}

/** A connection's streams, and lists of those with work to do, so that a tick never visits the others. */
export class StreamTable implements SendHost, ReceiveHost {
  closed = false;
  ignoresPauses = false;
  acknowledgedBytes = 0;
  readonly turns = new Turns<QuicSendStream>();
  private readonly senders = new ChurnMap<number, QuicSendStream>();
  private readonly receivers = new ChurnMap<number, QuicReceiveStream>();
  private readonly incoming = new Denque<IncomingStream>();
  private readonly toRead = new Denque<QuicReceiveStream>();
  private readonly toWork = new Denque<QuicSendStream>();
  private readonly toFlush = new Set<QuicSendStream>();
  private readonly toAllow = new Set<QuicSendStream>();
  private readonly resetting = new Set<QuicSendStream>();
  private readonly bidi: Opener;
  private readonly uni: Opener;

  constructor(
    readonly native: NativeConnection,
    readonly fast: FastCalls,
    isServer: boolean,
    readonly wake: () => void,
  ) {
    this.bidi = { uni: false, nextId: isServer ? 1 : 0, waiting: new Map() };
    this.uni = { uni: true, nextId: isServer ? 3 : 2, waiting: new Map() };
  }

  /** Whether any stream has something for its listener. */
  get busy(): boolean {
    return !(this.incoming.isEmpty() && this.toRead.isEmpty() && this.toWork.isEmpty());
  }

  /** Whether any stream waits for room, for its bytes to leave or for an acknowledgement. QUIC has no event for those. */
  get waiting(): boolean {
    return this.turns.first !== undefined || this.toFlush.size > 0 || this.resetting.size > 0;
  }

  /** Whether the peer has acknowledged every byte, FIN and reset. Only a closing connection asks. */
  get atRest(): boolean {
    this.takeAcknowledgements();
    for (const stream of this.senders.values()) if (!stream.atRest) return false;
    for (const { receive } of this.bidi.waiting.keys()) if (receive?.stopped) return false;
    return this.native.unsettledStreams() <= this.senders.size - this.uni.waiting.size - this.bidi.waiting.size;
  }

  open(direction: "uni" | "bidi", prefix?: Uint8Array, allowances?: Allowances): OutgoingStream {
    const opener = this[direction];
    const id = opener.nextId;
    opener.nextId += 4;
    const stream = { send: this.addSender(id, prefix), receive: opener.uni ? undefined : this.addReceiver(id) };
    stream.send.allowance = allowances?.data;
    if (opener.waiting.size === 0 && this.takeCredit(opener, allowances?.[direction])) stream.send.onCredit(false);
    else opener.waiting.set(stream, allowances?.[direction]);
    return stream;
  }

  /** The peer has raised a limit of the session's. */
  onAllowance(): void {
    if (this.closed) return;
    if (this.toAllow.size > 0) this.turns.contested = true;
    for (const stream of this.toAllow) stream.onWritable();
    this.toAllow.clear();
    this.openWaiting(this.bidi);
    this.openWaiting(this.uni);
  }

  /** Notes an event of the binding. No listener runs until `work`. */
  onEvent(kind: number, id: number, codeHigh: number, codeLow: number): void {
    switch (kind) {
      case EventKind.Readable:
        this.receivers.get(id)?.onReadable();
        break;
      case EventKind.Writable:
        this.turns.contested = true;
        this.senders.get(id)?.onWritable();
        break;
      case EventKind.Finished:
        this.senders.get(id)?.onFinished();
        break;
      case EventKind.Stopped:
        this.senders.get(id)?.onStopped(codeOf(codeHigh, codeLow));
        break;
      case EventKind.Opened: {
        const send = id % 4 < 2 ? this.addSender(id) : undefined;
        send?.onCredit(false);
        this.incoming.push({ receive: this.addReceiver(id), send });
        break;
      }
      case EventKind.Available:
        this.openWaiting(this.bidi);
        this.openWaiting(this.uni);
    }
  }

  takeAcknowledgements(): void {
    for (let id = this.fast.nextAcknowledged(); id >= 0; id = this.fast.nextAcknowledged()) {
      this.senders.get(id)?.onAcknowledged();
    }
  }

  /** Announces, reads and writes. Each entry leaves its list first, since a listener may throw. */
  work(user: { opened(stream: IncomingStream): void }): void {
    for (let stream = this.incoming.shift(); stream; stream = this.incoming.shift()) user.opened(stream);
    for (let stream = this.toRead.shift(); stream; stream = this.toRead.shift()) {
      stream.listed = false;
      stream.work();
    }
    for (let stream = this.toWork.shift(); stream; stream = this.toWork.shift()) {
      stream.listed = false;
      stream.work();
    }
    this.sendInTurns();
  }

  /** Highest priority first, while there is room. Equals take turns. */
  private sendInTurns(): void {
    const { turns } = this;
    turns.contested = true;
    for (let stream = turns.first; stream; stream = turns.first) {
      const room = this.closed ? 0 : turns.roomFor(stream);
      if (room === 0) return;
      const drained = stream.takeTurn(room);
      // Its writer may be reading from another connection. That gets to run before a less urgent stream has the room.
      if (drained && turns.first && turns.first.priority < stream.priority) {
        this.wake();
        return;
      }
    }
    turns.contested = false;
  }

  /** QUIC has sent all that it had, and should be given `batch` bytes more. */
  refill(batch: number): void {
    this.turns.refill(batch);
    if (this.turns.first && !this.closed) this.wake();
  }

  /** Has every stream deliver what it holds, paused or not. */
  ignorePauses(): void {
    if (this.ignoresPauses) return;
    this.ignoresPauses = true;
    for (const stream of this.receivers.values()) stream.onReadable();
  }

  /** Resolves the flushes that are done, given the bits of `Unsent`. */
  settleFlushes(unsent: number): void {
    if (this.toFlush.size === 0) return;
    for (const stream of this.toFlush) if (!stream.settleFlushes(unsent)) this.toFlush.delete(stream);
  }

  /** The connection has ended: nothing more can leave. */
  close(): void {
    this.closed = true;
    for (const stream of this.senders.values()) this.toFlush.add(stream);
  }

  /** Drops every stream. No listener hears anything more. */
  clear(): void {
    this.close();
    this.settleFlushes(0);
    const { senders, receivers, incoming, toRead, toWork, turns, uni, bidi } = this;
    this.toAllow.clear();
    this.resetting.clear();
    for (const list of [senders, receivers, incoming, toRead, toWork, turns, uni.waiting, bidi.waiting]) list.clear();
  }

  wantsToRead(stream: QuicReceiveStream): void {
    if (!stream.listed) this.toRead.push(stream);
    stream.listed = true;
    this.wake();
  }

  wantsWork(stream: QuicSendStream): void {
    if (!stream.listed) this.toWork.push(stream);
    stream.listed = true;
    this.wake();
  }

  wantsFlush(stream: QuicSendStream): void {
    this.toFlush.add(stream);
    this.wake();
  }

  wantsAllowance(stream: QuicSendStream): void {
    this.toAllow.add(stream);
  }

  wantsAcknowledgements(stream: QuicSendStream): void {
    if (this.senders.has(stream.id)) this.resetting.add(stream);
  }

  forgetSender(stream: QuicSendStream): void {
    this.resetting.delete(stream);
    this.toAllow.delete(stream);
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

  private takeCredit(opener: Opener, allowance: Allowance | undefined): boolean {
    if (allowance?.fit(1) === 0 || !this.fast.open(opener.uni)) return false;
    if (allowance) allowance.used++;
    return true;
  }

  private openWaiting(opener: Opener): void {
    for (const [stream, allowance] of opener.waiting) {
      if (!this.takeCredit(opener, allowance)) return;
      opener.waiting.delete(stream);
      stream.send.onCredit(true);
      stream.receive?.sendStop();
    }
  }
}
