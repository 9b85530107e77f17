import type { Clock, Timer } from "../contract/clock.js";
import type { ConnectionKind } from "../contract/transport.js";
import { IdleWatch } from "./idle.js";
import { Lane } from "./lane.js";

/** A stream's sending half, as the scheduler sees it. */
export interface Sender {
  readonly priority: number;
  /** Sends one write or ending. "blocked": it waits for the connection's window or the link. "idle": for anything else. */
  sendNext(): "sent" | "idle" | "blocked";
  /** The connection is gone. */
  abandon(): void;
}

/** A stream's receiving half, as the connection sees it. */
export interface Receiver {
  /** Delivers what has arrived, paused or not. */
  deliverAll(): void;
}

const MAX_CODE: Record<ConnectionKind, bigint> = { quic: 2n ** 62n - 1n, webtransport: 2n ** 32n - 1n };
/** On a link with a rate, writes are cut to this size, so that streams can take turns. */
const PACKET_BYTES = 1200;
const MAX_UNSENT_DATAGRAM_BYTES = 2 ** 20;

/** A datagram, or a `flushed()` call that waits for all before it. */
type WaitingDatagram = { readonly size: number; readonly arrive: () => void } | (() => void);

/** What the streams at one end of a connection share: the way out, the connection's window, and turns at sending. */
export class Endpoint {
  /** Runs tasks here, outside the caller's stack. */
  readonly later: Lane;
  readonly idle: IdleWatch;
  readonly maxErrorCode: bigint;
  /** Senders that have something unsent. */
  readonly busy = new Set<Sender>();
  /** Receivers that have something undelivered. */
  readonly holding = new Set<Receiver>();
  /** Bytes written to any stream and not yet sent. */
  unsent = 0;
  unsentDatagramBytes = 0;
  deliveredBytes = 0;
  /** False once either end has closed: new writes are ignored. */
  accepting = true;
  /** False once the peer can no longer be heard. */
  alive = true;
  /** Called when `drained` has become true. */
  onDrained: (() => void) | undefined;
  peer: Endpoint = this;

  /** Runs tasks at the peer, after the latency. */
  readonly #wire: Lane;
  readonly #ready = new Set<Sender>();
  readonly #datagrams: WaitingDatagram[] = [];
  #scheduled = false;
  #unacknowledged = 0;
  #bytesPerSecond = Number.POSITIVE_INFINITY;
  #linkFreeAt = Number.NEGATIVE_INFINITY;
  #linkTimer: Timer | undefined;

  constructor(
    readonly clock: Clock,
    latencyMs: number,
    private readonly kind: ConnectionKind,
    /** Bytes that the peer's connection window still allows. */
    public credit: number,
  ) {
    this.#wire = new Lane(clock, latencyMs);
    this.later = new Lane(clock, 0);
    this.idle = new IdleWatch(clock);
    this.maxErrorCode = MAX_CODE[kind];
  }

  /** True if the peer has acknowledged all that it is owed. */
  get drained(): boolean {
    return this.busy.size === 0 && this.#datagrams.length === 0 && this.#unacknowledged === 0;
  }

  get hasRate(): boolean {
    return Number.isFinite(this.#bytesPerSecond);
  }

  /** How many bytes the link takes now. */
  get room(): number {
    if (this.#linkTimer !== undefined || this.clock.now() < this.#linkFreeAt) return 0;
    return this.hasRate ? PACKET_BYTES : Number.POSITIVE_INFINITY;
  }

  /** It applies from the next packet. */
  setRate(bytesPerSecond: number): void {
    if (!(bytesPerSecond > 0)) throw new RangeError(`A link's rate must be above zero, not ${bytesPerSecond}`);
    this.#bytesPerSecond = bytesPerSecond;
  }

  /** Throws if `code` cannot be carried. Returns whether it goes out bare. */
  checkCode(code: bigint, bare = false): boolean {
    const max = bare ? MAX_CODE.quic : this.maxErrorCode;
    if (typeof code !== "bigint" || code < 0n || code > max) {
      throw new RangeError(`The code ${code} is not a bigint from 0 to ${max}`);
    }
    return bare && this.kind === "webtransport";
  }

  /** Has `arrive` run at the peer, unless that has closed by then, and `acknowledged` here a round trip from now. */
  transmit(arrive: () => void, acknowledged?: () => void): void {
    if (!this.alive) return;
    const { peer } = this;
    this.idle.sent();
    this.#wire.push(() => {
      if (!peer.alive) return;
      peer.idle.heard("frame");
      peer.#wire.push(() => {
        if (!this.alive) return;
        this.idle.heard("acknowledgement");
        acknowledged?.();
      });
      arrive();
    });
  }

  /** As `transmit`, for what a close waits for. */
  transmitOwed(arrive: () => void, acknowledged?: () => void): void {
    this.#unacknowledged++;
    this.transmit(arrive, () => {
      this.#unacknowledged--;
      acknowledged?.();
      if (this.onDrained !== undefined) this.#wake();
    });
  }

  /** Keeps the link busy for as long as `size` bytes take. */
  occupy(size: number): void {
    if (this.hasRate) this.#linkFreeAt = this.clock.now() + (1000 * size) / this.#bytesPerSecond;
  }

  /** Returns false if too many are waiting already. */
  sendDatagram(size: number, arrive: () => void): boolean {
    if (this.unsentDatagramBytes + size > MAX_UNSENT_DATAGRAM_BYTES) return false;
    this.unsentDatagramBytes += size;
    this.#datagrams.push({ size, arrive });
    if (this.#datagrams.length === 1) this.#sendDatagrams();
    if (this.#datagrams.length > 0) this.#wake();
    return true;
  }

  datagramsFlushed(): Promise<void> {
    return this.#datagrams.length === 0 ? Promise.resolve() : new Promise((resolve) => this.#datagrams.push(resolve));
  }

  /** Gives `sender` a turn on a later tick, so that a reset in this one still finds its bytes unsent. */
  schedule(sender: Sender): void {
    this.#ready.add(sender);
    this.#wake();
  }

  grant(bytes: number): void {
    this.credit += bytes;
    if (this.#ready.size > 0) this.#wake();
  }

  /** Stops all sending and hearing. What is already on the wire still arrives. */
  shutDown(): void {
    this.accepting = false;
    this.alive = false;
    this.onDrained = undefined;
    this.idle.stop();
    this.#linkTimer?.cancel();
    for (const sender of this.busy) sender.abandon();
    for (const waiting of this.#datagrams.splice(0)) if (typeof waiting === "function") waiting();
    this.#ready.clear();
  }

  #wake(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    this.later.push(() => {
      this.#scheduled = false;
      // As in QUIC stacks, datagrams go ahead of streams.
      this.#sendDatagrams();
      this.#sendStreams();
      this.#awaitLink();
      if (this.drained) this.onDrained?.();
    });
  }

  #awaitLink(): void {
    const waiting = this.#datagrams.length > 0 || (this.#ready.size > 0 && this.credit > 0);
    if (!waiting) return;
    this.#linkTimer ??= this.clock.at(this.#linkFreeAt, () => {
      this.#linkTimer = undefined;
      this.#wake();
    });
  }

  #sendDatagrams(): void {
    for (let next = this.#datagrams[0]; next !== undefined; next = this.#datagrams[0]) {
      if (typeof next === "function") {
        next();
      } else {
        if (this.room === 0) return;
        this.unsentDatagramBytes -= next.size;
        this.deliveredBytes += next.size;
        this.occupy(next.size);
        this.transmitOwed(next.arrive);
      }
      this.#datagrams.shift();
    }
  }

  #sendStreams(): void {
    const priorities = new Set<number>();
    for (const sender of this.#ready) priorities.add(sender.priority);
    for (const priority of [...priorities].sort((a, b) => b - a)) {
      // A set visits what is added again, which makes this a round robin.
      for (const sender of this.#ready) {
        if (sender.priority !== priority) continue;
        const outcome = sender.sendNext();
        if (outcome !== "blocked") this.#ready.delete(sender);
        if (outcome === "sent") this.#ready.add(sender);
      }
    }
  }
}
