// Where a session is in its life. It only moves forward, and a blackhole can fall at any stage:
//
//   forwarding -> closing (queues drain) -> stopped (the legs are being closed)

import type { Clock, Timer } from "../contract/clock.js";
import { Gate } from "../hook/gate.js";
import type { Side } from "../hook/hook.js";
import { SIDES } from "../hook/sides.js";

/** The session termination code INTERNAL_ERROR, the same on every draft. */
export const INTERNAL_ERROR = 1n;

/** Wraps a callback from outside, so that an exception in it goes to `Lifetime.crashed`. */
export type Guard = <Args extends unknown[]>(callback: (...args: Args) => void) => (...args: Args) => void;

export interface Ending {
  readonly by: Side | "proxy";
  readonly code: bigint;
  readonly bare?: boolean;
  readonly reason: Uint8Array | string;
  readonly failed: boolean;
}

export interface LifetimeListener {
  closing(ending: Ending): void;
  blackholeEnded(): void;
}

export class Lifetime {
  /** Released when closing starts. Holds let go then. */
  readonly teardown = new Gate();
  readonly #clock: Clock;
  readonly #listener: LifetimeListener;
  readonly #connected = new Set<Side>(SIDES);
  readonly #timers = new Set<Timer>();
  #ending: Ending | undefined;
  #stopped = false;
  #blackhole: { readonly until: number; readonly timer: Timer | undefined } | undefined;
  #afterBlackhole: (() => void)[] = [];

  constructor(clock: Clock, listener: LifetimeListener) {
    this.#clock = clock;
    this.#listener = listener;
  }

  /** While true, nothing is forwarded and nothing is closed. */
  get blackholed(): boolean {
    return this.#blackhole !== undefined;
  }

  get blackholedForEver(): boolean {
    return this.#blackhole?.until === Number.POSITIVE_INFINITY;
  }

  get closing(): boolean {
    return this.#ending !== undefined;
  }

  /** Whether new traffic is still queued. What a peer sent before its own close is, and nothing after the proxy's. */
  get accepting(): boolean {
    return !this.#stopped && this.#ending?.by !== "proxy";
  }

  /** Whether anything may still be opened or written toward `side`. */
  reaches(side: Side): boolean {
    return !this.#stopped && this.#connected.has(side);
  }

  /** Whether what has been written toward `side` can still get there. */
  isConnected(side: Side): boolean {
    return this.#connected.has(side);
  }

  /** A deadline that is cancelled when the session stops. */
  after(ms: number, callback: () => void): Timer {
    const timer = this.#clock.deadline(this.#clock.now() + ms, () => {
      this.#timers.delete(timer);
      callback();
    });
    this.#timers.add(timer);
    return {
      cancel: (): void => {
        this.#timers.delete(timer);
        timer.cancel();
      },
    };
  }

  blackhole(ms: number): void {
    const until = this.#clock.now() + ms;
    if (this.#blackhole && this.#blackhole.until >= until) return;
    this.#blackhole?.timer?.cancel();
    this.#blackhole = { until, timer: Number.isFinite(ms) ? this.after(ms, () => this.#endBlackhole()) : undefined };
  }

  /** Runs `act` now or, in a blackhole, when that ends. */
  outsideBlackhole(act: () => void): void {
    if (this.blackholed) this.#afterBlackhole.push(act);
    else act();
  }

  /** The first call wins. */
  close(ending: Ending): void {
    if (this.#ending) return;
    this.#ending = ending;
    this.teardown.release();
    this.#listener.closing(ending);
  }

  /** Gives up on the session, and tells both peers why. */
  fail(cause: string): void {
    this.close({ by: "proxy", code: INTERNAL_ERROR, reason: `moqtap: ${cause}`, failed: true });
  }

  /** An exception in a callback from outside closes this session and no other. */
  crashed(error: unknown): void {
    this.fail(`internal error: ${error instanceof Error ? error.message : error}`);
  }

  disconnect(side: Side): void {
    this.#connected.delete(side);
  }

  stop(): void {
    this.#stopped = true;
    this.#afterBlackhole = [];
    for (const timer of this.#timers) timer.cancel();
    this.#timers.clear();
  }

  #endBlackhole(): void {
    this.#blackhole = undefined;
    for (const act of this.#afterBlackhole.splice(0)) this.outsideBlackhole(act);
    this.#listener.blackholeEnded();
  }
}
