import type { Timer } from "../contract/clock.js";
import type {
  BidiStream,
  CloseInfo,
  Connection,
  ConnectionKind,
  ConnectionListener,
  ConnectionStats,
  DatagramResult,
  DrainSignal,
  Liveness,
  SendStream,
} from "../contract/transport.js";
import type { Endpoint } from "./endpoint.js";
import type { HalfEvents } from "./receive.js";
import { MemorySend } from "./send.js";

type Direction = "uni" | "bidi";
type ConnectionEvent = (listener: ConnectionListener) => void;

const MAX_REASON_BYTES = 1024;
const UNWATCHED: HalfEvents = { heard(): void {}, retired(): void {} };

export interface ConnectionSettings {
  readonly kind: ConnectionKind;
  readonly protocol: string | undefined;
  readonly role: "client" | "server";
  readonly latencyMs: number;
  readonly maxDatagramSize: number;
  /** Whether the connection has `liveness` and `ping`. */
  readonly liveness: boolean;
  readonly peerIdleTimeoutMs: number | undefined;
  /** The window of each stream that this end receives. */
  readonly streamWindow: number;
  /** How many streams the peer lets this end open. */
  readonly streamCredit: Readonly<Record<Direction, number>>;
}

/** The streams of one direction that one end has opened. */
class OpenedStreams {
  count = 0;
  /** How many the peer knows of. */
  announced = 0;
  /** Credit that the peer is withholding. */
  withheld = 0;
  /** All the credit that the peer has sent, arrived or not. */
  granted: number;
  readonly unannounced: ConnectionEvent[] = [];
  readonly waiting: ((waited: boolean) => void)[] = [];

  constructor(public credit: number) {
    this.granted = credit;
  }
}

export class MemoryConnection implements Connection {
  readonly kind: ConnectionKind;
  readonly protocol: string | undefined;
  readonly maxErrorCode: bigint;
  readonly maxBareCode: bigint = 2n ** 62n - 1n;
  readonly maxDatagramSize: number;
  readonly liveness?: () => Liveness;
  readonly ping?: () => void;
  peer: MemoryConnection = this;
  /** Called once this end neither sends nor hears. */
  onShutDown: (() => void) | undefined;

  readonly #opened: Record<Direction, OpenedStreams>;
  readonly #drainSignalsSent = new Set<DrainSignal>();
  #listener: ConnectionListener | undefined;
  /** Events that wait for the listener. Undefined once they have been handed over. */
  #held: ConnectionEvent[] | undefined = [];
  #withholding = false;
  #closeCalled = false;
  #closeBy = Number.POSITIVE_INFINITY;
  #drainTimer: Timer | undefined;
  #closeInfo: CloseInfo | undefined;

  constructor(
    readonly end: Endpoint,
    private readonly settings: ConnectionSettings,
  ) {
    this.kind = settings.kind;
    this.protocol = settings.protocol;
    this.maxErrorCode = end.maxErrorCode;
    this.maxDatagramSize = settings.maxDatagramSize;
    const { uni, bidi } = settings.streamCredit;
    this.#opened = { uni: new OpenedStreams(uni), bidi: new OpenedStreams(bidi) };
    if (settings.liveness) {
      const { idle } = end;
      this.liveness = () => ({
        idleTimeoutMs: settings.peerIdleTimeoutMs,
        silentMs: idle.silentMs,
        idleMs: idle.idleMs,
      });
      this.ping = () => end.transmit(() => {});
    }
  }

  get deliveredBytes(): number {
    return this.end.deliveredBytes;
  }

  get unsentDatagramBytes(): number {
    return this.end.unsentDatagramBytes;
  }

  listen(listener: ConnectionListener): void {
    this.#listener = listener;
    if (this.#held?.length === 0 && this.#closeInfo === undefined) {
      this.#held = undefined;
      return;
    }
    this.end.later.push(() => {
      const held = this.#held ?? [];
      this.#held = undefined;
      for (const event of held) event(listener);
      this.#reportClose();
    });
  }

  openUni(): SendStream {
    const { id, remoteEvents } = this.#nextStream("uni");
    const send = new MemorySend(this.end, id, this.peer.settings.streamWindow, UNWATCHED, remoteEvents);
    this.#opened.uni.unannounced.push((listener) => listener.uniStream(send.remote));
    this.#openWithCredit("uni", remoteEvents, (waited) => {
      send.remote.open();
      send.open(waited);
    });
    return send;
  }

  openBidi(): BidiStream {
    const { id, remoteEvents } = this.#nextStream("bidi");
    const send = new MemorySend(this.end, id, this.peer.settings.streamWindow, UNWATCHED, remoteEvents);
    const back = new MemorySend(this.peer.end, id, this.settings.streamWindow, remoteEvents, UNWATCHED);
    this.#opened.bidi.unannounced.push((listener) => listener.bidiStream({ send: back, receive: send.remote }));
    this.#openWithCredit("bidi", remoteEvents, (waited) => {
      send.remote.open();
      back.open(false);
      send.open(waited);
      back.remote.open();
    });
    return { send, receive: back.remote };
  }

  sendDatagram(bytes: Uint8Array): DatagramResult {
    if (!this.end.accepting) return "closed";
    if (this.maxDatagramSize === 0) return "unsupported";
    if (bytes.length > this.maxDatagramSize) return "too-large";
    const arrive = (): void => this.peer.#emit((listener) => listener.datagram(bytes));
    return this.end.sendDatagram(bytes.length, arrive) ? "sent" : "queue-full";
  }

  flushed(): Promise<void> {
    return this.end.datagramsFlushed();
  }

  withholdStreamCredit(withhold: boolean): boolean {
    this.#withholding = withhold;
    this.#returnStreamCredit("uni");
    this.#returnStreamCredit("bidi");
    return true;
  }

  streamCreditSpent(direction: Direction): boolean {
    const { announced, granted } = this.peer.#opened[direction];
    return announced >= granted;
  }

  stats(): ConnectionStats {
    return { rttMs: 2 * this.settings.latencyMs, sentPackets: undefined, lostPackets: undefined };
  }

  signalDrain(signal: DrainSignal): boolean {
    if (this.kind !== "webtransport" || !this.end.accepting) return false;
    if (this.#drainSignalsSent.has(signal)) return true;
    this.#drainSignalsSent.add(signal);
    this.end.transmitOwed(() => this.peer.#emit((listener) => listener.draining?.(signal)));
    return true;
  }

  close(code: bigint, reason: Uint8Array, drainMs = 100, bare?: boolean): void {
    const { end } = this;
    const goesBare = end.checkCode(code, bare);
    this.#closeCalled = true;
    if (!end.alive) return;
    end.accepting = false;
    // The first call's code and reason stand.
    end.onDrained ??= (): void => {
      const info = { code, reason: reason.subarray(0, MAX_REASON_BYTES), ...(goesBare && { bare: true }) };
      end.transmit(() => this.peer.shutDown({ by: "peer", ...info }));
      this.shutDown({ by: "local", code, reason });
    };
    const deadline = end.clock.now() + drainMs;
    if (end.drained || drainMs <= 0) {
      end.onDrained();
    } else if (deadline < this.#closeBy) {
      this.#closeBy = deadline;
      this.#drainTimer?.cancel();
      this.#drainTimer = end.clock.deadline(deadline, end.onDrained);
    }
  }

  /** Ends this side without telling the peer. */
  shutDown(info: CloseInfo): void {
    if (!this.end.alive) return;
    this.end.shutDown();
    this.#drainTimer?.cancel();
    this.#closeInfo = info;
    this.onShutDown?.();
    if (this.#held === undefined) this.#reportClose();
  }

  /** Waits for a tick of its own with nothing else queued, so that streams being read get what has arrived. */
  #reportClose(): void {
    const info = this.#closeInfo;
    if (info === undefined) return;
    const { clock, later } = this.end;
    clock.at(clock.now(), () => {
      if (!later.idle) return this.#reportClose();
      if (info.by !== "local") for (const receiver of this.end.holding) receiver.deliverAll();
      later.close();
      this.#listener?.closed(info);
    });
  }

  #emit(event: ConnectionEvent): void {
    if (this.#held !== undefined) this.#held.push(event);
    else if (this.#listener !== undefined) event(this.#listener);
  }

  #nextStream(direction: Direction): { id: bigint; remoteEvents: HalfEvents } {
    if (this.#closeCalled) throw new Error("Cannot open a stream after close");
    const opened = this.#opened[direction];
    const index = opened.count++;
    const typeBits = (direction === "uni" ? 2 : 0) + (this.settings.role === "server" ? 1 : 0);
    let liveHalves = direction === "uni" ? 1 : 2;
    const remoteEvents: HalfEvents = {
      // As in QUIC, a frame of one stream also opens all earlier ones.
      heard: (): void => {
        while (opened.announced <= index) {
          opened.announced++;
          this.peer.#emit(opened.unannounced.shift() as ConnectionEvent);
        }
      },
      retired: (): void => {
        if (--liveHalves > 0) return;
        opened.withheld++;
        this.peer.#returnStreamCredit(direction);
      },
    };
    return { id: BigInt(index * 4 + typeBits), remoteEvents };
  }

  #openWithCredit(direction: Direction, remoteEvents: HalfEvents, openHalves: (waited: boolean) => void): void {
    if (!this.end.alive) return;
    const opened = this.#opened[direction];
    const open = (waited: boolean): void => {
      opened.credit--;
      // WebTransport's stream prefix shows a stream at once; raw QUIC has none.
      if (this.kind === "webtransport") this.end.transmit(remoteEvents.heard);
      openHalves(waited);
    };
    if (opened.credit > 0) {
      open(false);
    } else {
      opened.waiting.push(open);
      this.end.later.push(() => this.#emit((listener) => listener.streamsBlocked(direction)));
    }
  }

  #returnStreamCredit(direction: Direction): void {
    const opened = this.peer.#opened[direction];
    const count = opened.withheld;
    if (this.#withholding || count === 0) return;
    opened.withheld = 0;
    opened.granted += count;
    this.end.transmit(() => {
      opened.credit += count;
      for (const open of opened.waiting.splice(0, opened.credit)) open(true);
    });
  }
}
