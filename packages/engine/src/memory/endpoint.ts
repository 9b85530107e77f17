import type { Clock } from "../clock.js";
import { Lane } from "./lane.js";

/** A stream's sending half, as the scheduler sees it. */
export interface Sender {
  readonly priority: number;
  /** Sends one write or ending. "idle": it has nothing, or waits for something other than the connection's window. */
  sendNext(): "sent" | "idle" | "connection-blocked";
  /** The connection is gone. */
  abandon(): void;
}

/** What the streams at one end of a connection share: the way out, the connection's window, and turns at sending. */
export class Endpoint {
  /** Runs tasks at the peer, after the latency. */
  readonly wire: Lane;
  /** Runs tasks here, outside the caller's stack. */
  readonly later: Lane;
  /** Senders that have something unsent. */
  readonly busy = new Set<Sender>();
  /** Bytes written to any stream and not yet sent. */
  unsent = 0;
  /** False once either end has closed: new writes are ignored. */
  accepting = true;
  /** False once the peer can no longer be heard. */
  alive = true;
  /** Called when the last busy sender has sent everything. */
  onDrained: (() => void) | undefined;
  lastHeardAt: number;
  peer: Endpoint = this;

  readonly #ready = new Set<Sender>();
  #scheduled = false;

  constructor(
    readonly clock: Clock,
    latencyMs: number,
    readonly maxErrorCode: bigint,
    /** Bytes that the peer's connection window still allows. */
    public credit: number,
  ) {
    this.wire = new Lane(clock, latencyMs);
    this.later = new Lane(clock, 0);
    this.lastHeardAt = clock.now();
  }

  checkCode(code: bigint): void {
    if (typeof code !== "bigint" || code < 0n || code > this.maxErrorCode) {
      throw new RangeError(`The code ${code} is not a bigint from 0 to ${this.maxErrorCode}`);
    }
  }

  /** Has `arrive` run at the peer, unless that has closed by then. */
  transmit(arrive: () => void): void {
    if (!this.alive) return;
    this.wire.push(() => {
      if (!this.peer.alive) return;
      this.peer.lastHeardAt = this.clock.now();
      arrive();
    });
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
    for (const sender of this.busy) sender.abandon();
    this.#ready.clear();
  }

  #wake(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    this.later.push(() => {
      this.#scheduled = false;
      this.#sendAll();
      if (this.busy.size === 0) this.onDrained?.();
    });
  }

  #sendAll(): void {
    const priorities = new Set<number>();
    for (const sender of this.#ready) priorities.add(sender.priority);
    for (const priority of [...priorities].sort((a, b) => b - a)) {
      // A set visits what is added again, which makes this a round robin.
      for (const sender of this.#ready) {
        if (sender.priority !== priority) continue;
        const outcome = sender.sendNext();
        if (outcome !== "connection-blocked") this.#ready.delete(sender);
        if (outcome === "sent") this.#ready.add(sender);
      }
    }
  }
}
