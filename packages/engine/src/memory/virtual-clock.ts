import timers from "node:timers";
import type { Clock, Timer } from "../contract/clock.js";

interface Entry {
  readonly time: number;
  readonly callback: () => void;
}

/** Taken now, since a test may fake it later. */
const realSetImmediate = timers.setImmediate;

/** A tick queued from a microtask runs only when no microtask is left, which is far cheaper than an event loop turn. */
async function settlePromises(): Promise<void> {
  await undefined;
  await new Promise((resolve) => process.nextTick(resolve));
}

/** Also settles chains that pass through `process.nextTick`, as Node's streams do. */
function settleEverything(): Promise<void> {
  return new Promise((resolve) => realSetImmediate(resolve));
}

/** A clock that moves only when told to. Promise chains settle after each timer, before the next one fires. */
export class VirtualClock implements Clock {
  #now = 0;
  /** Latest first, so the next timer to fire is the last. */
  readonly #timers: Entry[] = [];
  readonly #realWork: (() => Promise<unknown> | undefined) | undefined;

  /** `realWork` is asked before time moves on. While it returns promises, such as for a file's read, time waits. */
  constructor({ realWork }: { realWork?: () => Promise<unknown> | undefined } = {}) {
    this.#realWork = realWork;
  }

  /** Timers that have neither fired nor been cancelled. */
  get pendingTimers(): number {
    return this.#timers.length;
  }

  now(): number {
    return this.#now;
  }

  at(time: number, callback: () => void): Timer {
    if (Number.isNaN(time)) throw new RangeError("A timer's time is NaN");
    const entry: Entry = { time: Math.max(time, this.#now), callback };
    this.#timers.splice(this.#countAfter(entry.time), 0, entry);
    return {
      cancel: (): void => {
        const index = entry.time < this.#now ? -1 : this.#timers.indexOf(entry, this.#countAfter(entry.time));
        if (index >= 0) this.#timers.splice(index, 1);
      },
    };
  }

  deadline(time: number, callback: () => void): Timer {
    return this.at(time, callback);
  }

  /** Moves on by `ms`, firing every timer that is due by then. Rejects with what a timer throws. */
  async advance(ms: number, maxTimers = 1_000_000): Promise<void> {
    if (!(ms >= 0 && Number.isFinite(ms))) throw new RangeError(`Cannot advance by ${ms} ms`);
    const end = this.#now + ms;
    await this.#runUntil(end, maxTimers);
    this.#now = Math.max(this.#now, end);
  }

  /** Fires timers until none is left, and stays at the time of the last. Rejects after `maxTimers`. */
  runUntilIdle(maxTimers = 1_000_000): Promise<void> {
    return this.#runUntil(Number.MAX_VALUE, maxTimers);
  }

  async #runUntil(end: number, maxTimers: number): Promise<void> {
    for (let fired = 0; ; fired++) {
      await settlePromises();
      while (this.#timers.at(-1)?.time !== this.#now) {
        await settleEverything();
        const work = this.#realWork?.();
        if (work === undefined) break;
        await work;
      }
      const next = this.#timers.at(-1);
      if (next === undefined || next.time > end) return;
      if (fired === maxTimers) throw new Error(`Still busy after ${maxTimers} timers, at ${this.#now} ms`);
      this.#timers.pop();
      this.#now = next.time;
      next.callback();
    }
  }

  #countAfter(time: number): number {
    let low = 0;
    let high = this.#timers.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#timers[middle] as Entry).time > time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
