// The time of one run, and what can end it early.

import { VirtualClock } from "@moqtap/engine/memory";
import type { Time } from "@moqtap/proxy/internal/running";
import type { Work, World } from "./program.js";
import { RealWork } from "./real-work.js";

const STEP_MS = 20;

export class Stage implements World, Time {
  readonly #work = new RealWork();
  readonly #interruption = new AbortController();
  readonly clock = new VirtualClock({ realWork: () => this.#work.pending() });
  readonly interruption: AbortSignal = this.#interruption.signal;
  seed = 0n;
  /** Why the run cannot be simulated. */
  refusal: string | undefined;

  readonly interrupt = (): void => this.#interruption.abort();

  refuse(reason: string): void {
    this.refusal ??= reason;
    this.interrupt();
  }

  waitFor(work: Work): void {
    this.#work.add(work);
  }

  now(): number {
    return this.clock.now();
  }

  sleep(ms: number): Promise<void> {
    return this.clock.advance(ms);
  }

  async advanceUntil(condition: () => boolean, maxMs: number): Promise<void> {
    const deadline = this.now() + maxMs;
    await this.sleep(0);
    while (!condition() && this.now() < deadline) await this.sleep(STEP_MS);
  }

  /** For what needs time to pass before it can end. */
  async finish(promise: Promise<void>): Promise<void> {
    let isSettled = false;
    const settle = (): void => {
      isSettled = true;
    };
    promise.then(settle, settle);
    // Once no timer is left, it waits for something real, such as the recording's last write.
    await this.advanceUntil(() => isSettled || this.clock.pendingTimers === 0, Number.POSITIVE_INFINITY);
    return promise;
  }
}
