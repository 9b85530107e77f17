// The real clock. No sleep ends on time, so a precise release sleeps until just before it is due and then polls
// between turns of the event loop, which keeps I/O running. An alarm can sleep much closer than `setTimeout`.

import TinyQueue from "tinyqueue";
import type { Alarm, Clock, Timer } from "./contract/clock.js";

/** `setTimeout` can fire a millisecond or two either side of its time. */
const POLL_WINDOW_MS = 1;
/** How long a sleeping thread takes to wake differs between machines, so it is learnt, within these bounds. */
const WAKE_MS = { least: 0.05, most: 0.3 };
/** These steps settle where four wakes in five are in time. */
const WAKE_STEP_MS = { late: 0.004, inTime: -0.001 };
/** `setTimeout` fires at once when given more. */
const LONGEST_SLEEP_MS = 2 ** 31 - 1;

interface Release {
  readonly time: number;
  readonly order: number;
  callback: (() => void) | undefined;
}

function sleep(wholeMs: number, callback: () => void): Timer {
  const timeout = setTimeout(callback, Math.min(Math.max(1, wholeMs), LONGEST_SLEEP_MS)).unref();
  return { cancel: (): void => clearTimeout(timeout) };
}

/** A Clock that starts at zero, never fires early, and does not keep the process alive. */
export class ReleaseTimer implements Clock {
  /** Plain timers only: less CPU, and later releases. */
  readonly coarse: boolean;
  private origin = performance.now();
  private readonly releases = new TinyQueue<Release>([], (a, b) => a.time - b.time || a.order - b.order);
  private scheduled = 0;
  private sleep: { readonly until: number; readonly timer: Timer } | undefined;
  private polling = false;
  private wakeMs = WAKE_MS.least;
  private twin: ReleaseTimer | undefined;

  constructor(
    backend: string | undefined = process.env.MOQTAP_RELEASE_TIMER,
    private readonly alarm?: Alarm,
  ) {
    if (backend && backend !== "coarse" && backend !== "precise") {
      throw new RangeError(`MOQTAP_RELEASE_TIMER must be "precise" or "coarse", not "${backend}".`);
    }
    this.coarse = backend === "coarse";
  }

  get relaxed(): Clock {
    if (this.coarse) return this;
    this.twin ??= new ReleaseTimer("coarse");
    this.twin.origin = this.origin;
    return this.twin;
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
      else timer = sleep(Math.ceil(time - this.now()), check);
    };
    let timer = sleep(Math.ceil(time - this.now()), check);
    return { cancel: (): void => timer.cancel() };
  }

  private next(): Release | undefined {
    while (this.releases.length > 0 && !this.releases.peek()?.callback) this.releases.pop();
    return this.releases.peek();
  }

  private arm(): void {
    const next = this.next();
    if (!next || this.polling || (this.sleep && this.sleep.until <= next.time)) return;
    this.sleep?.timer.cancel();
    const timer = this.startSleep(next.time - this.now());
    this.sleep = timer && { until: next.time, timer };
    if (timer) return;
    // Not unref'd: the event loop would then block in its I/O poll, and fire this very late.
    this.polling = true;
    setImmediate(this.fire);
  }

  /** Undefined if a release in `ms` is too near to sleep. */
  private startSleep(ms: number): Timer | undefined {
    if (this.coarse) return sleep(Math.ceil(ms), this.fire);
    if (this.alarm) return ms > this.wakeMs ? this.alarm(ms - this.wakeMs, this.woke) : undefined;
    const wholeMs = Math.floor(ms - POLL_WINDOW_MS);
    return wholeMs >= 1 ? sleep(wholeMs, this.fire) : undefined;
  }

  private readonly woke = (): void => {
    const step = this.sleep && this.now() > this.sleep.until ? WAKE_STEP_MS.late : WAKE_STEP_MS.inTime;
    this.wakeMs = Math.min(Math.max(this.wakeMs + step, WAKE_MS.least), WAKE_MS.most);
    this.fire();
  };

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
