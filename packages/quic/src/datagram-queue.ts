// Datagrams on their way out. quinn refuses one that is larger than the MTU that it has found so far, and silently
// drops those that it holds when the MTU falls. So each is kept here until it has left. quinn also sends datagrams
// before any stream, so it gets them a batch at a time, and a flood of them cannot silence the control stream.
import type { DatagramResult } from "@moqtap/engine";
import { type FastCalls, Report, Unsent } from "./hub.js";
import type { NativeConnection } from "./native.js";

interface Datagram {
  readonly serial: number;
  readonly prefix: Uint8Array;
  readonly bytes: Uint8Array;
}

const MOST_HELD_BYTES = 2 ** 20;
/** What a datagram counts for beside its bytes, so that empty ones are bounded too. */
const OVERHEAD = 32;
/** MTU discovery is over when no probe has gone for this long, plus a few round trips. */
const PROBE_GAP_MS = 1000;
const PROBE_GAP_RTTS = 4;

function wireSize({ prefix, bytes }: Datagram): number {
  return prefix.length + bytes.length;
}

/** One connection's outgoing datagrams. */
export class DatagramQueue {
  /** The largest that is taken, with its prefix. Undefined if the peer takes none. */
  limit: number | undefined;
  sentBytes = 0;
  /** Of those that are held, and of those that were given up. */
  unsentBytes = 0;
  private waiting: Datagram[] = [];
  /** Those that need a larger MTU. Smaller ones pass them. */
  private oversized: Datagram[] = [];
  /** Those that QUIC has, in its order. */
  private handed: Datagram[] = [];
  private heldBytes = 0;
  private serials = 0;
  private sentCount = 0;
  private room = 0;
  private fits = 0;
  private probes = 0;
  private probedAt = performance.now();
  private patience: NodeJS.Timeout | undefined;
  private readonly flushes: { readonly serial: number; readonly resolve: () => void }[] = [];

  constructor(
    private readonly native: NativeConnection,
    private readonly fast: FastCalls,
    private readonly wake: () => void,
  ) {}

  get empty(): boolean {
    return this.heldBytes === 0;
  }

  send(prefix: Uint8Array, bytes: Uint8Array): DatagramResult {
    if (this.limit === undefined) return "unsupported";
    if (prefix.length + bytes.length > this.limit) return "too-large";
    if (this.heldBytes + bytes.length + OVERHEAD > MOST_HELD_BYTES) return "queue-full";
    this.heldBytes += bytes.length + OVERHEAD;
    this.unsentBytes += bytes.length;
    this.waiting.push({ serial: ++this.serials, prefix, bytes });
    this.wake();
    return "sent";
  }

  /** Resolves once those taken so far have left or never can. */
  flushed(): Promise<void> {
    if (this.empty) return Promise.resolve();
    return new Promise((resolve) => this.flushes.push({ serial: this.serials, resolve }));
  }

  /** Gives QUIC what it has room for. Call it straight before `transmit`. */
  handOver(): void {
    let count = 0;
    while (count < this.waiting.length && this.room > 0) {
      const datagram = this.waiting[count++] as Datagram;
      if (this.fast.sendDatagram(datagram.prefix, datagram.bytes)) {
        this.handed.push(datagram);
        this.room -= wireSize(datagram) + OVERHEAD;
      } else {
        this.oversized.push(datagram);
      }
    }
    if (count > 0) this.waiting.splice(0, count);
  }

  /** Takes the report of a `transmit`. */
  transmitted(report: Float64Array): void {
    const idle = !((report[Report.Unsent] as number) & Unsent.Anything);
    if (idle) this.room = report[Report.Batch] as number;
    if (report[Report.Probes] !== this.probes) this.probedAt = performance.now();
    this.probes = report[Report.Probes] as number;
    if (report[Report.DatagramFits] !== this.fits) this.resize(report[Report.DatagramFits] as number);
    if (this.empty) return;

    for (const datagram of this.handed.splice(0, (report[Report.DatagramsSent] as number) - this.sentCount)) {
      this.heldBytes -= datagram.bytes.length + OVERHEAD;
      this.unsentBytes -= datagram.bytes.length;
      this.sentBytes += datagram.bytes.length;
    }
    this.sentCount = report[Report.DatagramsSent] as number;
    if (this.oversized.length > 0) this.awaitProbes(performance.now());
    if (this.waiting.length > 0 && this.room > 0) this.wake();
    if (this.flushes.length > 0) this.settleFlushes();
  }

  /** The connection has ended. What is held stays counted as unsent. */
  clear(): void {
    clearTimeout(this.patience);
    this.waiting = [];
    this.oversized = [];
    this.handed = [];
    this.heldBytes = 0;
    this.settleFlushes();
  }

  /** Takes back what QUIC has dropped, and tries again what it had refused. */
  private resize(fits: number): void {
    this.fits = fits;
    const dropped = this.handed.filter((datagram) => wireSize(datagram) > fits);
    this.handed = this.handed.filter((datagram) => wireSize(datagram) <= fits);
    this.waiting = [...dropped, ...this.oversized, ...this.waiting].sort((a, b) => a.serial - b.serial);
    this.oversized = [];
  }

  private awaitProbes(now: number): void {
    const left = this.probedAt + PROBE_GAP_MS + PROBE_GAP_RTTS * this.native.stats().rttMs - now;
    if (left <= 0) {
      for (const { bytes } of this.oversized.splice(0)) this.heldBytes -= bytes.length + OVERHEAD;
      return;
    }
    // quinn has no timer for its next search. It starts one when it is asked to transmit.
    this.patience ??= setTimeout(
      () => {
        this.patience = undefined;
        this.wake();
      },
      Math.min(left, PROBE_GAP_MS / 4),
    );
  }

  private settleFlushes(): void {
    let oldest = Math.min(this.waiting[0]?.serial ?? Infinity, this.oversized[0]?.serial ?? Infinity);
    for (const { serial } of this.handed) oldest = Math.min(oldest, serial);
    const pending = this.flushes.findIndex((flush) => flush.serial >= oldest);
    for (const { resolve } of this.flushes.splice(0, pending < 0 ? this.flushes.length : pending)) resolve();
  }
}
