// States as events what only the judging knows, so that the page and a recording need not work it out again.

import type { Clock, Engine, Judgement, ProxyEvent, Timer } from "@moqtap/engine";
import type { ScenarioRun } from "@moqtap/scenario/internal";

const INTERVAL_MS = 1000;

type Fact = Parameters<Engine["reportChange"]>[0];

export interface BulletinContext {
  readonly clock: Clock;
  report(fact: Fact): void;
  configured(): Fact;
}

export class Bulletin {
  readonly #run: ScenarioRun;
  readonly #context: BulletinContext;
  #timer: Timer | undefined;
  #started = false;
  #concluded = false;

  constructor(run: ScenarioRun, context: BulletinContext) {
    this.#run = run;
    this.#context = context;
  }

  /** It reports later, since an event that is made inside another would overtake it. */
  observe({ sessionId }: ProxyEvent): void {
    if (this.#timer || sessionId === 0 || this.#concluded) return;
    this.#schedule();
    if (this.#started) return;
    this.#started = true;
    queueMicrotask(() => this.#context.report(this.#context.configured()));
  }

  /** The last word. Only the first call counts. */
  conclude(judgement: Judgement | undefined): void {
    if (this.#concluded) return;
    this.#concluded = true;
    this.#timer?.cancel();
    this.#reportGaps();
    if (judgement) this.#context.report({ type: "Judged", ...judgement });
  }

  #schedule(): void {
    const { clock } = this.#context;
    this.#timer = clock.deadline(clock.now() + INTERVAL_MS, () => {
      this.#timer = undefined;
      if (this.#reportGaps()) this.#schedule();
    });
  }

  /** Returns whether time alone could bring more. */
  #reportGaps(): boolean {
    const { gaps, awaitsMore } = this.#run.takeGaps();
    for (const gap of gaps) this.#context.report({ type: "LongestGap", ...gap });
    return awaitsMore;
  }
}
