import type {
  BidiStream,
  CloseInfo,
  Connection,
  ConnectionListener,
  ConnectionStats,
  DatagramResult,
  DrainSignal,
  Liveness,
  SendStream,
} from "@moqtap/engine";
import { checkedCode, MAX_CODE, type StreamHost } from "../streams.js";
import { Tasks } from "../tasks.js";
import type { NativeSession, NativeStream, SessionEvents } from "./native.js";
import { Receiver } from "./receiver.js";
import { Sender } from "./sender.js";

type Direction = "uni" | "bidi";
type ConnectionEvent = (listener: ConnectionListener) => void;

const MAX_REASON_BYTES = 1024;
/** Node fires a longer timer at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;
/** Datagrams have no flow control, so nothing else bounds what waits for `listen`. */
const MAX_HELD_FOR_DATAGRAMS = 4096;

/** The halves that a stream has at this end. */
interface Halves {
  readonly send?: Sender;
  readonly receive?: Receiver;
}

/** Routes the library's events for one stream to its halves. */
function attachHalves(native: NativeStream, { send, receive }: Halves, waited: boolean): void {
  native.jsobj = {
    getReadBuffer: ({ byteSize }) => ({ buffer: new Uint8Array(byteSize), readBytes: 0, fin: false }),
    commitReadBuffer: (filled) => receive?.onRead(filled) ?? { stopReading: false },
    onTurn: (limit) => send?.takeTurn(limit),
    onReset: (code, reliableSize) => receive?.onReset(code, reliableSize),
    onStopped: (code) => send?.onStopped(code),
    onStreamNetworkFinish: () => {},
  };
  send?.attach(native, waited);
  receive?.attach(native);
}

/** A `Connection` on one of the library's native sessions. */
export class SessionConnection implements Connection, SessionEvents, StreamHost {
  readonly kind = "webtransport";
  readonly maxErrorCode = MAX_CODE;
  readonly maxDatagramSize: number;
  readonly tasks = new Tasks();
  phase: StreamHost["phase"] = "open";
  readonly reading: StreamHost["reading"] = new Set();
  unsent = 0;
  acknowledged = 0;

  #listener: ConnectionListener | undefined;
  readonly #held: ConnectionEvent[] = [];
  readonly #busy = new Set<{ abandon(): void }>();
  readonly #drainSignals = new Set<DrainSignal>();
  /** Streams that were asked for and that the library has not opened yet. */
  readonly #ordered: Record<Direction, { halves: Halves; waited: boolean }[]> = { uni: [], bidi: [] };
  #nextBidiId: bigint;
  #closeCalled = false;
  #closeNow: (() => void) | undefined;
  #closeBy = Number.POSITIVE_INFINITY;
  #drainTimer: NodeJS.Timeout | undefined;
  #closeInfo: CloseInfo | undefined;

  constructor(
    private readonly native: NativeSession,
    readonly protocol: string | undefined,
    role: "client" | "server",
    private readonly onOver: (info: CloseInfo) => void,
  ) {
    native.jsobj = this;
    this.maxDatagramSize = native.getMaxDatagramSize();
    // The library gives the client the odd IDs.
    this.#nextBidiId = role === "client" ? 1n : 0n;
  }

  get state(): SessionEvents["state"] {
    return this.phase === "closed" ? "closed" : "connected";
  }

  get deliveredBytes(): number {
    return this.acknowledged + this.native.datagrams.sentBytes;
  }

  get unsentDatagramBytes(): number {
    return this.native.datagrams.unsentBytes;
  }

  listen(listener: ConnectionListener): void {
    this.tasks.later(() => {
      this.#listener = listener;
      for (const event of this.#held.splice(0)) event(listener);
      this.#reportClose();
    });
  }

  openUni(): SendStream {
    const send = new Sender(this);
    this.#order("uni", { send });
    return send;
  }

  openBidi(): BidiStream {
    const halves = { send: new Sender(this), receive: new Receiver(this, this.#nextBidiId) };
    this.#nextBidiId += 4n;
    this.#order("bidi", halves);
    return halves;
  }

  sendDatagram(bytes: Uint8Array): DatagramResult {
    if (this.phase !== "open") return "closed";
    if (bytes.length > this.maxDatagramSize) return "too-large";
    return this.native.datagrams.add(bytes) ? "sent" : "queue-full";
  }

  async flushed(): Promise<void> {
    await new Promise<void>((resolve) => this.native.datagrams.whenWritten(resolve));
    await this.socketFlushed();
  }

  socketFlushed(): Promise<void> {
    return new Promise((resolve) => this.native.link.whenLeft(() => resolve()));
  }

  withholdStreamCredit(withhold: boolean): boolean {
    this.native.withholdStreamCredit(withhold);
    return true;
  }

  streamCreditSpent(direction: Direction): boolean {
    return this.native.streamCreditSpent(direction);
  }

  stats(): ConnectionStats {
    return { rttMs: this.native.link.rttMs, sentPackets: undefined, lostPackets: undefined };
  }

  liveness(): Liveness {
    return this.native.liveness();
  }

  ping(): void {
    if (this.phase !== "closed") this.native.link.probe();
  }

  signalDrain(signal: DrainSignal): boolean {
    if (this.phase === "open") this.native.signalDrain(signal);
    return this.phase === "open";
  }

  close(code: bigint, reason: Uint8Array, drainMs = 100): void {
    const closeCode = checkedCode(code);
    this.#closeCalled = true;
    if (this.phase === "open") {
      this.phase = "draining";
      this.#closeNow = (): void => {
        // Decoding as a stream leaves out a character that the cut has split.
        const text = new TextDecoder().decode(reason.subarray(0, MAX_REASON_BYTES), { stream: true });
        this.native.close({ code: closeCode, reason: text });
        this.#end({ by: "local", code, reason });
      };
      if (this.#busy.size === 0) this.#closeOnceAcknowledged();
    }
    const deadline = performance.now() + drainMs;
    if (drainMs <= 0) this.#closeNow?.();
    if (this.#closeNow === undefined || deadline >= this.#closeBy) return;
    this.#closeBy = deadline;
    clearTimeout(this.#drainTimer);
    this.#drainTimer = setTimeout(this.#closeNow, Math.min(drainMs, MAX_TIMER_MS));
  }

  /** Ends the connection for a cause below MoQT. */
  fail(cause: string): void {
    this.#end({ by: "transport", code: 0n, reason: Buffer.from(cause) });
  }

  setBusy(stream: { abandon(): void }, busy: boolean): void {
    if (busy) this.#busy.add(stream);
    else if (this.#busy.delete(stream) && this.#busy.size === 0) this.#closeOnceAcknowledged();
  }

  onReady(): void {}

  onGoAwayReceived(): void {
    this.onDrainSignal("session");
  }

  onDrainSignal(signal: DrainSignal): void {
    if (this.phase === "closed" || this.#drainSignals.has(signal)) return;
    this.#drainSignals.add(signal);
    this.tasks.now(() => this.#emit((listener) => listener.draining?.(signal)));
  }

  onStream({ stream, bidirectional, incoming }: Parameters<SessionEvents["onStream"]>[0]): void {
    if (incoming) {
      this.#announce(stream, bidirectional);
      return;
    }
    const ordered = this.#ordered[bidirectional ? "bidi" : "uni"].shift();
    attachHalves(stream, ordered?.halves ?? {}, ordered?.waited ?? false);
  }

  onDatagramReceived({ datagram }: { datagram: Uint8Array }): void {
    if (this.#held.length >= MAX_HELD_FOR_DATAGRAMS) return;
    const bytes = new Uint8Array(datagram);
    this.tasks.now(() => this.#emit((listener) => listener.datagram(bytes)));
  }

  onClose({ errorcode, error }: { errorcode: number; error: string }): void {
    this.#end({ by: "peer", code: BigInt(errorcode >>> 0), reason: Buffer.from(error) });
  }

  #closeOnceAcknowledged(): void {
    if (this.phase !== "draining") return;
    const { datagrams, link } = this.native;
    datagrams.whenWritten(() => link.whenAcknowledged(() => this.#closeNow?.()));
  }

  #announce(stream: NativeStream, bidirectional: boolean): void {
    const receive = new Receiver(this, stream.streamid);
    const send = bidirectional ? new Sender(this) : undefined;
    attachHalves(stream, { send, receive }, false);
    this.tasks.now(() =>
      this.#emit((listener) => (send ? listener.bidiStream({ send, receive }) : listener.uniStream(receive))),
    );
  }

  #order(direction: Direction, halves: Halves): void {
    if (this.#closeCalled) throw new Error("Cannot open a stream after close");
    if (this.phase === "closed") return;
    const order = (waitUntilAvailable: boolean): boolean =>
      this.native[direction === "uni" ? "orderUnidiStream" : "orderBidiStream"]({
        sendGroup: null,
        sendOrder: 0,
        waitUntilAvailable,
      });
    const ordered = { halves, waited: false };
    this.#ordered[direction].push(ordered);
    if (!order(false)) {
      order(true);
      this.tasks.later(() => this.#emit((listener) => listener.streamsBlocked(direction)));
    }
    // Matters only if the stream was not opened within those calls.
    ordered.waited = true;
  }

  #emit(event: ConnectionEvent): void {
    if (this.#listener === undefined) this.#held.push(event);
    else event(this.#listener);
  }

  #end(info: CloseInfo): void {
    if (this.phase === "closed") return;
    this.phase = "closed";
    this.#closeInfo = info;
    this.#closeNow = undefined;
    clearTimeout(this.#drainTimer);
    for (const sender of this.#busy) sender.abandon();
    this.native.datagrams.abandon();
    this.onOver(info);
    this.#reportClose();
  }

  #reportClose(): void {
    const [listener, info] = [this.#listener, this.#closeInfo];
    if (listener === undefined || info === undefined) return;
    // A turn of the event loop lets readers that work through promises take what has arrived.
    setImmediate(() => {
      if (info.by !== "local") for (const receiver of this.reading) this.tasks.later(() => receiver.deliverAll());
      this.tasks.last(() => listener.closed(info));
    });
  }
}
