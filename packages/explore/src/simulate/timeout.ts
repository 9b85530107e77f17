// Node's timers, on a program's clock.

import type { Clock, Timer } from "@moqtap/engine";

const LONGEST_MS = 2 ** 31 - 1;

/** Far from the numbers of real timers. */
let nextNumber = 2 ** 40;
/** Only timers whose number someone has asked for. */
const numbered = new WeakMap<Clock, Map<number, VirtualTimeout>>();

/** A delay as Node reads it. */
export function delayOf(given: unknown): number {
  const ms = Number(given);
  return ms >= 1 && ms <= LONGEST_MS ? Math.trunc(ms) : 1;
}

/** What `setTimeout`, `setInterval` and `setImmediate` return. */
export class VirtualTimeout {
  #timer: Timer | undefined;
  #isClosed = false;
  #hasRef = true;
  #number: number | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly callback: () => void,
    private readonly ms: number,
    private readonly repeats = false,
  ) {
    this.refresh();
  }

  /** The timer that a `clearTimeout` means, if it is a virtual one. */
  static of(handle: unknown, clock: Clock | undefined): VirtualTimeout | undefined {
    return handle instanceof VirtualTimeout ? handle : clock && numbered.get(clock)?.get(Number(handle));
  }

  refresh(): this {
    this.#timer?.cancel();
    if (this.#isClosed) return this;
    this.#timer = this.clock.at(this.clock.now() + this.ms, () => {
      if (this.repeats) this.refresh();
      this.callback();
    });
    return this;
  }

  close(): this {
    this.#isClosed = true;
    return this.refresh();
  }

  ref(): this {
    this.#hasRef = true;
    return this;
  }

  unref(): this {
    this.#hasRef = false;
    return this;
  }

  hasRef(): boolean {
    return this.#hasRef;
  }

  [Symbol.dispose](): void {
    this.close();
  }

  [Symbol.toPrimitive](): number {
    this.#number ??= nextNumber++;
    numbered.set(this.clock, (numbered.get(this.clock) ?? new Map()).set(this.#number, this));
    return this.#number;
  }
}

/** As `setTimeout` of `node:timers/promises`. */
export function sleep<Value>(clock: Clock, ms: number, value: Value, signal: AbortSignal | undefined): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = (): void => {
      timer.cancel();
      const error = new Error("The operation was aborted", { cause: signal?.reason });
      reject(Object.assign(error, { name: "AbortError", code: "ABORT_ERR" }));
    };
    const timer = clock.at(clock.now() + ms, () => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    });
    if (signal?.aborted) abort();
    else signal?.addEventListener("abort", abort, { once: true });
  });
}
