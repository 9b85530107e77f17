// `waitFor`: an expectation that is shown the recent past, and then the future until it is decided.

import type { ProxyEvent } from "@moqtap/engine";
import { HeldBytes } from "@moqtap/engine/internal";
import Denque from "denque";
import { Counting, type CountingContext } from "../judging/counting.js";
import type { Observation } from "../matching/observation.js";
import type { ExpectationSpec } from "../syntax/expectations.js";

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
  readonly spec: ExpectationSpec;
  readonly expectation: Counting;
  readonly description: string;
  resolve(event: ProxyEvent | undefined): void;
  reject(error: Error): void;
}

/** The latest observations, each with its place among all. */
class Past {
  private readonly held = new HeldBytes();
  private readonly seen = new Denque<Observation>();
  private readonly positions = new Denque<number>();

  add(position: number, seen: Observation): void {
    this.held.add(seen.event);
    this.seen.push(seen);
    this.positions.push(position);
    while (this.seen.length > (this.held.total > REMEMBERED_BYTES ? 1 : REMEMBERED)) {
      this.held.remove((this.seen.shift() as Observation).event);
      this.positions.shift();
    }
  }

  entries(): [number, Observation][] {
    return this.seen.toArray().map((seen, index) => [this.positions.peekAt(index) as number, seen]);
  }
}

export class Waiters {
  private readonly media = new Past();
  private readonly others = new Past();
  private readonly waiting = new Set<Waiter>();
  private position = 0;
  private stopped = false;

  /** `elapsed` is the time since the first session started. */
  constructor(
    private readonly context: CountingContext,
    private readonly elapsed: () => number,
    private readonly whyBlind: (spec: ExpectationSpec) => string | undefined,
  ) {}

  observe(seen: Observation): void {
    (MEDIA.has(seen.event.type) ? this.media : this.others).add(this.position++, seen);
    for (const waiter of this.waiting) {
      waiter.expectation.observe(seen);
      this.review(waiter, seen.time);
    }
  }

  add(spec: ExpectationSpec, description: string): Promise<ProxyEvent | undefined> {
    return new Promise((resolve, reject) => {
      const wakeAt: CountingContext["wakeAt"] = (time, callback) =>
        this.context.wakeAt(time, (now) => {
          callback(now);
          if (this.waiting.has(waiter)) this.review(waiter, now);
        });
      const expectation = new Counting(spec, { ...this.context, wakeAt }, false);
      const waiter: Waiter = { spec, expectation, description, resolve, reject };
      const past = [...this.media.entries(), ...this.others.entries()].sort(([a], [b]) => a - b);
      for (const [, seen] of past) expectation.observe(seen);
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
    if (!decided && !this.stopped) return;
    this.waiting.delete(waiter);
    const blind = outcome === "pass" && !expectation.lastMatch && this.whyBlind(waiter.spec);
    if (blind) waiter.reject(new Error(`waitFor ${description}: ${blind}`));
    else if (outcome === "pass") waiter.resolve(expectation.lastMatch?.event);
    else waiter.reject(new Error(`waitFor ${description}: ${decided ? "" : "the proxy closed; "}${detail}`));
  }
}
