import type { Liveness } from "@moqtap/engine";
import { DatagramQueue } from "./datagram-queue.js";
import { EVENT_FIELDS, EventKind, FastCalls, MOST_EVENTS, Report, results, Unsent } from "./hub.js";
import type { Loss, NativeConnection, Settings } from "./native.js";
import { reclaim } from "./reclaim.js";
import { schedule, type Task } from "./scheduler.js";
import { keepAliveFor } from "./settings.js";
import { type IncomingStream, StreamTable } from "./stream-table.js";

/** What a link needs of its socket. */
export interface LinkHome {
  /** A diverted link has sent what it could. */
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

export const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** How long a link that closed stays to repeat its CONNECTION_CLOSE. QUIC's own period can run to seconds. */
const LINGER_MS = 250;
/** A burst of loss or a full queue takes every copy of a CONNECTION_CLOSE, so it is repeated at intervals. */
const CLOSE_REPEATS = 4;
const FASTEST_REPEAT_MS = 15;
const SLOWEST_REPEAT_MS = LINGER_MS / (CLOSE_REPEATS + 1);
const FASTEST_KEEP_ALIVE_MS = 20;

/** Drives one QUIC connection: its events and its packets. It knows nothing of what is carried. */
export class Link implements Task {
  readonly fast: FastCalls;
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
  /** Its user waits for all that was sent to settle, and needs a turn after each packet. */
  windingUp = false;
  lastRun = 0;
  private settleHandshake!: (loss: Loss | undefined) => void;
  private settleEnded!: () => void;
  private hasEvents = true;
  private scheduled = false;
  private drained = false;
  private released = false;
  private attended = true;
  private linger: NodeJS.Timeout | undefined;
  private keepAlive: NodeJS.Timeout | undefined;
  private closeRepeat: NodeJS.Timeout | undefined;
  private heardAt = performance.now();
  private activeAt = this.heardAt;

  constructor(
    readonly native: NativeConnection,
    isServer: boolean,
    private readonly settings: Settings,
    private readonly home: LinkHome,
  ) {
    this.fast = new FastCalls(native);
    this.streams = new StreamTable(native, this.fast, isServer, () => this.wake());
    this.datagrams = new DatagramQueue(native, this.fast, () => this.wake());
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

  /** QUIC may have events. */
  stir(): void {
    this.hasEvents = true;
    this.wake();
  }

  liveness(): Liveness {
    const now = this.noteArrivals();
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
    this.noteArrivals();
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
    if (!this.fast.transmit()) {
      // QUIC has failed within, which its next event says.
      this.stir();
      return;
    }
    const { streams, datagrams } = this;
    const unsent = results[Report.Unsent] as number;
    datagrams.transmitted(results);
    if (!(unsent & Unsent.Anything)) streams.refill(results[Report.Batch] as number);
    streams.takeAcknowledgements();
    if (this.diverted) this.home.transmitted();
    this.settle(unsent);
    if (this.closed && !this.diverted) this.linger ??= setTimeout(() => this.drain(), this.loss ? 0 : LINGER_MS);
    // Otherwise the binding deals with packets and timers by itself, and stirs this link only for an event.
    const attended = streams.waiting || !datagrams.empty || this.windingUp || this.closed;
    if (attended !== this.attended) this.native.attend(attended);
    this.attended = attended;
  }

  /** Returns the time. */
  private noteArrivals(): number {
    const now = performance.now();
    const silences = this.native.silences();
    if (silences) [this.heardAt, this.activeAt] = [now - silences[0], now - silences[1]];
    return now;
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
    // A stream is forgotten at its end, so its acknowledgements go first.
    this.streams.takeAcknowledgements();
    do {
      count = this.fast.poll();
      for (let at = 0; at < count * EVENT_FIELDS; at += EVENT_FIELDS) this.takeEvent(at);
    } while (count === MOST_EVENTS);
  }

  private takeEvent(at: number): void {
    const kind = results[at] as number;
    if (kind === EventKind.Datagram) this.hasDatagrams = true;
    else if (kind === EventKind.Connected) this.connect();
    else if (kind === EventKind.Lost) this.lose();
    else if (kind === EventKind.Drained) this.expire();
    else this.streams.onEvent(kind, results[at + 1] as number, results[at + 2] as number, results[at + 3] as number);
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

  /** After a stall, a packet path may still owe the CONNECTION_CLOSE, which it would drop. Its timer goes first. */
  private expire(): void {
    if (this.diverted) setImmediate(() => this.drain());
    else this.drain();
  }

  private drain(): void {
    if (this.drained) return;
    this.drained = true;
    this.lose();
    this.settle(0);
    clearTimeout(this.linger);
    clearTimeout(this.closeRepeat);
    clearInterval(this.keepAlive);
    this.native.detach();
    if (this.released) reclaim(this.native);
    this.home.drained();
  }
}
