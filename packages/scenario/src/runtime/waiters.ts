// `waitFor`: an expectation that is shown the recent past, and then the future until it is decided.

import type { Clock, ProxyEvent, Timer } from "@moqtap/engine";
import type { Observation } from "../matching/observation.js";
import { RecentObservations } from "../matching/recent-observations.js";
import type { ExpectationSpec } from "../syntax/scenario.js";
import { Expectation } from "./expectation.js";

/** Kept of media, and again of everything else, so that media never pushes out a control message. */
const REMEMBERED = 10_000;
const REMEMBERED_BYTES = 16 * 1024 * 1024;

const MEDIA: ReadonlySet<string> = new Set([
  "StreamOpened",
  "StreamHeader",
  "Object",
  "Datagram",
  "StreamEnded",
  "StreamWaitEnded",
  "Discarded",
  "Shaped",
  "ActionApplied",
]);

interface Waiter {
  readonly expectation: Expectation;
  readonly description: string;
  resolve(event: ProxyEvent | undefined): void;
  reject(error: Error): void;
  timer?: Timer;
  deadline?: number;
}

export class Waiters {
  private readonly media = new RecentObservations(REMEMBERED, REMEMBERED_BYTES);
  private readonly others = new RecentObservations(REMEMBERED, REMEMBERED_BYTES);
  private readonly waiting = new Set<Waiter>();
  private position = 0;
  private started = false;
  private stopped = false;

  /** `elapsed` is the time since the first session started. */
  constructor(
    private readonly clock: Clock,
    private readonly elapsed: () => number,
  ) {}

  observe(seen: Observation): void {
    this.started ||= seen.event.type === "SessionStarted";
    (MEDIA.has(seen.event.type) ? this.media : this.others).add(this.position++, seen);
    for (const waiter of this.waiting) {
      waiter.expectation.observe(seen);
      this.review(waiter, seen.time);
    }
  }

  add(spec: ExpectationSpec, description: string): Promise<ProxyEvent | undefined> {
    const expectation = new Expectation(spec);
    const past = [...this.media.entries(), ...this.others.entries()].sort(([a], [b]) => a - b);
    for (const [, seen] of past) expectation.observe(seen);
    return new Promise((resolve, reject) => {
      const waiter = { expectation, description, resolve, reject };
      this.waiting.add(waiter);
      this.review(waiter, this.elapsed());
    });
  }

  stop(): void {
    this.stopped = true;
    for (const waiter of this.waiting) this.review(waiter, this.elapsed());
  }

  private review(waiter: Waiter, now: number): void {
    const { expectation, description } = waiter;
    const { outcome, decided, detail } = expectation.judge(now);
    if (!decided && !this.stopped) {
      this.wakeAtDeadline(waiter);
      return;
    }
    waiter.timer?.cancel();
    this.waiting.delete(waiter);
    if (outcome === "pass") waiter.resolve(expectation.lastMatch?.event);
    else waiter.reject(new Error(`waitFor ${description}: ${decided ? "" : "the proxy closed; "}${detail}`));
  }

  private wakeAtDeadline(waiter: Waiter): void {
    const deadline = waiter.expectation.nextDeadline;
    if (!this.started || deadline === waiter.deadline || !Number.isFinite(deadline)) return;
    waiter.timer?.cancel();
    waiter.deadline = deadline;
    waiter.timer = this.clock.deadline(this.clock.now() + deadline - this.elapsed(), () => {
      waiter.deadline = undefined;
      this.review(waiter, Math.max(deadline, this.elapsed()));
    });
  }
}
