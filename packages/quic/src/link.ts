import type { Liveness } from "@moqtap/engine";
import { DatagramQueue } from "./datagram-queue.js";
import { EventKind, type Loss, type NativeConnection, Report, type Settings, Unsent } from "./native.js";
import { reclaim } from "./reclaim.js";
import { runAfter, schedule, type Task } from "./scheduler.js";
import { keepAliveFor } from "./settings.js";
import { type IncomingStream, StreamTable } from "./stream-table.js";

/** What a link needs of its socket. */
export interface LinkHome {
  /** The link has sent what it could. */
  transmitted(): void;
  /** The link will send and receive no more. */
  drained(): void;
}

/** The layer above a link. */
export interface LinkUser {
  opened(stream: IncomingStream): void;
  /** The streams have had their turn. */
  afterStreams(): void;
}

const EVENT_FIELDS = 4;
const MOST_EVENTS = 1024;
const events = new Float64Array(MOST_EVENTS * EVENT_FIELDS);
const report = new Float64Array(Object.keys(Report).length);
export const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** How long a link that closed stays to repeat its CONNECTION_CLOSE. QUIC's own period can run to seconds. */
const LINGER_MS = 250;
/** A burst of loss or a full queue takes every copy of a CONNECTION_CLOSE, so it is repeated at intervals. */
const CLOSE_REPEATS = 4;
const FASTEST_REPEAT_MS = 15;
const SLOWEST_REPEAT_MS = LINGER_MS / (CLOSE_REPEATS + 1);
/** The gap between two packets of audio. */
const NEAR_MS = 20;
/** A timer that is later than this was held up by other work. */
const STALL_MS = 2;
const FASTEST_KEEP_ALIVE_MS = 20;

/** Drives one QUIC connection: its events, its timer and its packets. It knows nothing of what is carried. */
export class Link implements Task {
  readonly streams: StreamTable;
  readonly datagrams: DatagramQueue;
  /** Resolves when the handshake is done, or with why it failed. */
  readonly handshake: Promise<Loss | undefined>;
  /** Resolves once the connection has ended and any CONNECTION_CLOSE is sent. */
  readonly ended: Promise<void>;
  user: LinkUser | undefined;
  /** Set when the peer or an error ends the connection. */
  loss: Loss | undefined;
  /** What the peer announced, once the handshake is done. */
  peerIdleTimeoutMs: number | undefined;
  hasDatagrams = false;
  /** Its packets pass through a PacketPath, which may hold them for a while. */
  diverted = false;
  lastRun = 0;
  private settleHandshake!: (loss: Loss | undefined) => void;
  private settleEnded!: () => void;
  private hasEvents = true;
  private scheduled = false;
  private drained = false;
  private released = false;
  private timer: NodeJS.Timeout | undefined;
  private linger: NodeJS.Timeout | undefined;
  private keepAlive: NodeJS.Timeout | undefined;
  private timerDue = Number.POSITIVE_INFINITY;
  private closeRepeat: NodeJS.Timeout | undefined;
  private acksReceived = 0;
  private otherFramesReceived = 0;
  private heardAt = performance.now();
  private activeAt = this.heardAt;

  constructor(
    readonly native: NativeConnection,
    isServer: boolean,
    private readonly settings: Settings,
    private readonly home: LinkHome,
  ) {
    this.streams = new StreamTable(native, isServer, () => this.wake());
    this.datagrams = new DatagramQueue(native, () => this.wake());
    this.handshake = new Promise((resolve) => {
      this.settleHandshake = resolve;
    });
    this.ended = new Promise((resolve) => {
      this.settleEnded = resolve;
    });
    this.wake();
  }

  get closed(): boolean {
    return this.streams.closed;
  }

  divert(diverted: boolean): void {
    this.diverted = diverted;
    this.native.divert(diverted);
  }

  /** Asks for a turn at the end of this tick. */
  wake(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    schedule(this);
  }

  /** A packet came, or the timer ran out. */
  stir(): void {
    this.hasEvents = true;
    this.wake();
  }

  liveness(): Liveness {
    const now = performance.now();
    return { idleTimeoutMs: this.peerIdleTimeoutMs, silentMs: now - this.heardAt, idleMs: now - this.activeAt };
  }

  ping(): void {
    if (this.closed) return;
    this.native.ping();
    this.wake();
  }

  /** Sends CONNECTION_CLOSE, unless the connection has ended. */
  close(code: bigint, reason: Uint8Array): void {
    if (this.closed) return;
    this.native.close(code, reason);
    this.streams.close();
    this.repeatClose(CLOSE_REPEATS);
    this.settleHandshake({ kind: "other", code, reason: Buffer.from(reason) });
    this.wake();
  }

  /** Nobody will read from the ended connection again. */
  release(): void {
    this.released = true;
    this.user = undefined;
    this.streams.clear();
    if (this.drained) reclaim(this.native);
  }

  /** Closes and leaves the socket at once, without waiting to hear from the peer. */
  abort(reason: string): void {
    this.close(0n, Buffer.from(reason));
    this.transmit();
    this.drain();
  }

  process(): void {
    this.scheduled = false;
    if (this.hasEvents && !this.drained) this.takeEvents();
    const user = this.user;
    if (!user) return;
    this.streams.work(user);
    user.afterStreams();
  }

  transmit(): void {
    if (this.drained) return;
    if (!this.closed) this.datagrams.handOver();
    if (!this.native.transmit(report)) {
      // QUIC has failed within, which its next event says.
      this.stir();
      return;
    }
    const now = performance.now();
    const unsent = report[Report.Unsent] as number;
    this.noteArrivals(now);
    this.setTimer(report[Report.DueInMs] as number, now);
    this.datagrams.transmitted(report, now);
    if (!(unsent & Unsent.Anything)) this.streams.refill(report[Report.Batch] as number);
    this.home.transmitted();
    this.settle(unsent);
    if (this.closed && !this.diverted) this.linger ??= setTimeout(() => this.drain(), this.loss ? 0 : LINGER_MS);
  }

  private noteArrivals(now: number): void {
    const acks = report[Report.AcksReceived] as number;
    const others = report[Report.OtherFramesReceived] as number;
    if (others > this.otherFramesReceived) this.activeAt = now;
    if (others > this.otherFramesReceived || acks > this.acksReceived) this.heardAt = now;
    this.acksReceived = acks;
    this.otherFramesReceived = others;
  }

  private settle(unsent: number): void {
    this.streams.settleFlushes(unsent);
    if (!this.closed) return;
    this.datagrams.clear();
    this.settleEnded();
  }

  private repeatClose(times: number): void {
    const gapMs = Math.min(Math.max(this.native.stats().rttMs / 2, FASTEST_REPEAT_MS), SLOWEST_REPEAT_MS);
    this.closeRepeat = setTimeout(() => {
      if (!this.native.repeatClose()) return;
      this.wake();
      if (times > 1) this.repeatClose(times - 1);
    }, gapMs);
  }

  private takeEvents(): void {
    this.hasEvents = false;
    let count: number;
    do {
      count = this.native.poll(events);
      for (let at = 0; at < count * EVENT_FIELDS; at += EVENT_FIELDS) this.takeEvent(at);
    } while (count === MOST_EVENTS);
  }

  private takeEvent(at: number): void {
    const kind = events[at] as number;
    if (kind === EventKind.Datagram) this.hasDatagrams = true;
    else if (kind === EventKind.Connected) this.connect();
    else if (kind === EventKind.Lost) this.lose();
    else if (kind === EventKind.Drained) this.drain();
    else this.streams.onEvent(kind, events[at + 1] as number, events[at + 2] as number, events[at + 3] as number);
  }

  private connect(): void {
    this.peerIdleTimeoutMs = this.native.peerIdleTimeoutMs() || undefined;
    this.datagrams.limit = this.native.datagramLimit() ?? undefined;
    this.settleHandshake(undefined);
    // quinn's own keep-alive is fixed before the peer's idle timeout is known.
    const period = keepAliveFor(this.peerIdleTimeoutMs ?? Number.POSITIVE_INFINITY);
    if (!this.settings.keepAliveFollowsPeer || period >= this.settings.keepAliveMs) return;
    this.keepAlive = setInterval(() => this.ping(), Math.max(period, FASTEST_KEEP_ALIVE_MS));
  }

  private lose(): void {
    if (this.closed) return;
    this.loss = this.native.loss();
    this.streams.close();
    this.settleHandshake(this.loss);
  }

  private drain(): void {
    if (this.drained) return;
    this.drained = true;
    this.lose();
    this.settle(0);
    clearTimeout(this.timer);
    clearTimeout(this.linger);
    clearTimeout(this.closeRepeat);
    clearInterval(this.keepAlive);
    this.native.detach();
    if (this.released) reclaim(this.native);
    this.home.drained();
  }

  /** Nearly every packet moves the deadline later. The timer follows only when it is near, to save a needless wake. */
  private setTimer(dueInMs: number, now: number): void {
    const delay = Math.min(Math.ceil(dueInMs), LONGEST_TIMER_MS);
    const due = now + delay;
    const mayStay = due < this.timerDue + 1 || this.timerDue > now + NEAR_MS;
    if (due >= this.timerDue && mayStay) return;
    clearTimeout(this.timer);
    this.timerDue = due;
    this.timer = setTimeout(this.ring, delay);
  }

  private readonly ring = (): void => {
    const stalled = performance.now() > this.timerDue + STALL_MS;
    this.timerDue = Number.POSITIVE_INFINITY;
    // After a stall, read the socket first: the acknowledgement that this timer waits for may be there.
    if (stalled) setImmediate(() => this.stir());
    else runAfter(() => this.stir());
  };
}
