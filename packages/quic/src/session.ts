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
} from "@moqtap/engine";
import Denque from "denque";
import type { Allowances } from "./allowance.js";
import { type CodeSpace, quicCodes, wireCode } from "./codes.js";
import { type Link, LONGEST_TIMER_MS } from "./link.js";
import type { Loss } from "./native.js";
import { Keeper, roomToRead } from "./slab.js";
import type { IncomingStream, OutgoingStream } from "./stream-table.js";

/** What differs between raw QUIC and WebTransport once a session is open. */
export interface Dialect {
  readonly kind: ConnectionKind;
  readonly codes: CodeSpace;
  readonly prefixes: { readonly uni: Uint8Array; readonly bidi: Uint8Array; readonly datagram: Uint8Array };
  readonly allowances?: Allowances;
  /** Undefined for a datagram that is not this session's. */
  datagramPayload(datagram: Uint8Array): Uint8Array | undefined;
  /** Tells the peer, and in the end closes the link. */
  close(code: bigint, reason: Uint8Array, bare: boolean): void;
  signalDrain?(signal: DrainSignal): void;
  /** Why the link ended, where `close` was not the cause. */
  closeInfo(loss: Loss | undefined): CloseInfo;
}

/** WebTransport's limit, which also fits in the smallest QUIC packet. */
export const LONGEST_REASON = 1024;
const DEFAULT_DRAIN_MS = 100;
/** Longer than a peer delays its acknowledgements by default. */
const ACK_WAIT_MS = 30;

/** Cuts a reason to fit, between UTF-8 characters. */
export function cutReason(reason: Uint8Array): Uint8Array {
  let end = Math.min(reason.length, LONGEST_REASON);
  while (end > LONGEST_REASON - 3 && ((reason[end] ?? 0) & 0xc0) === 0x80) end--;
  return reason.subarray(0, end);
}

/** An ending below the application. */
export function transportClose(cause: string): CloseInfo {
  return { by: "transport", code: 0n, reason: new TextEncoder().encode(cause) };
}

/** The application's view of a link. */
export class Session implements Connection {
  readonly maxBareCode: bigint = quicCodes.max;
  private listener: ConnectionListener | undefined;
  /** Listener calls that wait for their turn. */
  private readonly notices = new Denque<(listener: ConnectionListener) => void>();
  private readonly datagrams = new Keeper();
  private closing: CloseInfo | undefined;
  /** Set while written data is given time to reach the peer. */
  private drainTimer: NodeJS.Timeout | undefined;
  private drainDeadline = Number.POSITIVE_INFINITY;
  private nudge: NodeJS.Timeout | undefined;
  /** `close` was called before the link ended in any other way. */
  private closedHere = false;
  private closeIsBare = false;
  private closeSent = false;
  private finalStats: ConnectionStats | undefined;

  constructor(
    private readonly link: Link,
    private readonly dialect: Dialect,
    readonly protocol: string | undefined,
  ) {}

  get kind(): ConnectionKind {
    return this.dialect.kind;
  }

  get maxErrorCode(): bigint {
    return this.dialect.codes.max;
  }

  get maxDatagramSize(): number {
    return Math.max(0, (this.link.datagrams.limit ?? 0) - this.dialect.prefixes.datagram.length);
  }

  get deliveredBytes(): number {
    this.link.streams.takeAcknowledgements();
    return this.link.streams.acknowledgedBytes + this.link.datagrams.sentBytes;
  }

  get unsentDatagramBytes(): number {
    return this.link.datagrams.unsentBytes;
  }

  /** Whether `close` has been called. */
  get isClosing(): boolean {
    return this.closing !== undefined;
  }

  /** How many announcements wait for a listener. */
  get backlog(): number {
    return this.listener ? 0 : this.notices.length;
  }

  listen(listener: ConnectionListener): void {
    this.listener = listener;
    this.link.wake();
  }

  openUni(): SendStream {
    return this.open("uni").send;
  }

  openBidi(): BidiStream {
    return this.open("bidi") as BidiStream;
  }

  sendDatagram(bytes: Uint8Array): DatagramResult {
    if (this.closing || this.link.closed) return "closed";
    return this.link.datagrams.send(this.dialect.prefixes.datagram, bytes);
  }

  flushed(): Promise<void> {
    return this.link.datagrams.flushed();
  }

  withholdStreamCredit(withhold: boolean): boolean {
    this.link.native.withholdStreamCredit(withhold);
    this.link.wake();
    return true;
  }

  streamCreditSpent(direction: "uni" | "bidi"): boolean {
    return this.link.native.streamCreditSpent(direction === "uni");
  }

  stats(): ConnectionStats {
    return this.finalStats ?? this.link.native.stats();
  }

  liveness(): Liveness {
    return this.link.liveness();
  }

  ping(): void {
    this.link.ping();
  }

  signalDrain(signal: DrainSignal): boolean {
    if (!this.dialect.signalDrain || this.closing || this.link.closed) return false;
    this.dialect.signalDrain(signal);
    return true;
  }

  close(code: bigint, reason: Uint8Array, drainMs: number = DEFAULT_DRAIN_MS, bare = false): void {
    wireCode(code, this.dialect.codes, bare);
    if (!this.closing) {
      this.link.windingUp = true;
      this.closeIsBare = bare;
      this.closing = { by: "local", code, reason: cutReason(reason) };
      this.closedHere = !this.link.closed;
      void this.flushed().then(() => this.link.wake());
    }
    const waitMs = Math.min(drainMs, LONGEST_TIMER_MS);
    const deadline = performance.now() + waitMs;
    if (this.link.closed || this.closeSent || deadline >= this.drainDeadline) return;
    this.drainDeadline = deadline;
    clearTimeout(this.drainTimer);
    this.drainTimer = setTimeout(() => this.finishClosing(), waitMs);
  }

  /** Queues a stream of the peer's for the listener. */
  announce({ receive, send }: IncomingStream): void {
    this.notify((listener) => (send ? listener.bidiStream({ receive, send }) : listener.uniStream(receive)));
  }

  /** Queues the peer's signal for the listener. */
  announceDrain(signal: DrainSignal): void {
    this.notify((listener) => listener.draining?.(signal));
  }

  /** Tells the listener what is new, once the link's streams have had their turn. */
  afterStreams(): void {
    const { link, listener } = this;
    if (this.drainTimer && (link.closed || this.hasDrained())) this.finishClosing();
    if (!listener) return;
    for (let notice = this.notices.shift(); notice; notice = this.notices.shift()) notice(listener);
    while (link.hasDatagrams) this.readDatagram(listener);
    // What arrived before the end is delivered first. A busy link has another turn coming.
    if (link.closed && !this.closeSent) link.streams.ignorePauses();
    if (!link.closed || link.streams.busy) return;
    this.finalStats = link.native.stats();
    link.release();
    listener.closed((this.closedHere && this.closing) || this.dialect.closeInfo(link.loss));
  }

  private hasDrained(): boolean {
    const { datagrams, streams, native } = this.link;
    if (!datagrams.empty || !streams.atRest || !native.handshakeConfirmed()) return false;
    if (native.framesSettled()) return true;
    // Only an acknowledgement can settle them, and none comes if the last packet was a datagram that was lost.
    this.nudge ??= setInterval(() => this.link.ping(), 2 * native.stats().rttMs + ACK_WAIT_MS);
    return false;
  }

  private finishClosing(): void {
    clearTimeout(this.drainTimer);
    clearInterval(this.nudge);
    this.drainTimer = undefined;
    if (!this.closing || this.link.closed) return;
    this.closeSent = true;
    this.dialect.close(this.closing.code, this.closing.reason, this.closeIsBare);
  }

  private open(direction: "uni" | "bidi"): OutgoingStream {
    if (this.closing) throw new Error("cannot open a stream after close");
    const stream = this.link.streams.open(direction, this.dialect.prefixes[direction], this.dialect.allowances);
    stream.send.codes = this.dialect.codes;
    if (stream.receive) stream.receive.codes = this.dialect.codes;
    if (!stream.send.writable && !this.link.closed) this.notify((listener) => listener.streamsBlocked(direction));
    return stream;
  }

  private notify(notice: (listener: ConnectionListener) => void): void {
    this.notices.push(notice);
    this.link.wake();
  }

  private readDatagram(listener: ConnectionListener): void {
    roomToRead();
    const length = this.link.fast.readDatagram();
    this.link.hasDatagrams = length >= 0;
    const payload = length >= 0 && this.dialect.datagramPayload(this.datagrams.takeRead(length));
    if (payload) listener.datagram(payload);
  }
}
