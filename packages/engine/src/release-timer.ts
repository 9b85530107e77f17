// The real clock. `setTimeout` can fire a millisecond or two either side of its time, so a precise release sleeps
// until just before it is due and then polls between turns of the event loop, which keeps I/O running.

import TinyQueue from "tinyqueue";
import type { Clock, Timer } from "./clock.js";

const POLL_WINDOW_MS = 1;
/** `setTimeout` fires at once when given more. */
const LONGEST_SLEEP_MS = 2 ** 31 - 1;

interface Release {
  readonly time: number;
  readonly order: number;
  callback: (() => void) | undefined;
}

/** A Clock that starts at zero, never fires early, and does not keep the process alive. */
export class ReleaseTimer implements Clock {
  /** Plain timers only: less CPU, and later releases. */
  readonly coarse: boolean;
  private readonly origin = performance.now();
  private readonly releases = new TinyQueue<Release>([], (a, b) => a.time - b.time || a.order - b.order);
  private scheduled = 0;
  private sleep: { readonly until: number; readonly timeout: NodeJS.Timeout } | undefined;
  private polling = false;

  constructor(backend: string | undefined = process.env.MOQTAP_RELEASE_TIMER) {
    if (backend && backend !== "coarse" && backend !== "precise") {
      throw new RangeError(`MOQTAP_RELEASE_TIMER must be "precise" or "coarse", not "${backend}".`);
    }
    this.coarse = backend === "coarse";
  }

  now(): number {
    return performance.now() - this.origin;
  }

  at(time: number, callback: () => void): Timer {
    const release: Release = { time, order: this.scheduled++, callback };
    this.releases.push(release);
    this.arm();
    return {
      cancel(): void {
        release.callback = undefined;
      },
    };
  }

  deadline(time: number, callback: () => void): Timer {
    const check = (): void => {
      if (this.now() >= time) callback();
      else timeout = this.sleepUntil(time, check);
    };
    let timeout = this.sleepUntil(time, check);
    return { cancel: (): void => clearTimeout(timeout) };
  }

  private sleepUntil(time: number, callback: () => void): NodeJS.Timeout {
    return setTimeout(callback, Math.min(Math.max(1, Math.ceil(time - this.now())), LONGEST_SLEEP_MS)).unref();
  }

  private next(): Release | undefined {
    while (this.releases.length > 0 && !this.releases.peek()?.callback) this.releases.pop();
    return this.releases.peek();
  }

  private arm(): void {
    const next = this.next();
    if (!next || this.polling || (this.sleep && this.sleep.until <= next.time)) return;
    clearTimeout(this.sleep?.timeout);
    this.sleep = undefined;

    const wholeMsToSleep = Math.floor(next.time - this.now() - POLL_WINDOW_MS);
    if (this.coarse) {
      this.sleep = { until: next.time, timeout: this.sleepUntil(next.time, this.fire) };
    } else if (wholeMsToSleep >= 1) {
      const timeout = setTimeout(this.fire, Math.min(wholeMsToSleep, LONGEST_SLEEP_MS)).unref();
      this.sleep = { until: next.time, timeout };
    } else {
      // Not unref'd: the event loop would then block in its I/O poll, and fire this very late.
      this.polling = true;
      setImmediate(this.fire);
    }
  }

  private readonly fire = (): void => {
    this.polling = false;
    this.sleep = undefined;
    // A release that a callback schedules waits for the next turn, so that I/O is not starved.
    const scheduledBefore = this.scheduled;
    try {
      for (let due = this.next(); due && due.time <= this.now() && due.order < scheduledBefore; due = this.next()) {
        this.releases.pop();
        due.callback?.();
      }
    } finally {
      this.arm();
    }
  };
}
