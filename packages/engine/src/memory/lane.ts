import type { Clock, Timer } from "../contract/clock.js";

interface Entry {
  readonly due: number;
  readonly task: () => void;
}

/** Runs tasks in order, each a fixed delay after it was pushed and never in the same tick. It needs only one timer. */
export class Lane {
  readonly #entries: Entry[] = [];
  #timer: Timer | undefined;
  #closed = false;

  constructor(
    private readonly clock: Clock,
    private readonly delayMs: number,
  ) {}

  get idle(): boolean {
    return this.#entries.length === 0;
  }

  push(task: () => void): void {
    if (this.#closed) return;
    this.#entries.push({ due: this.clock.now() + this.delayMs, task });
    this.#arm();
  }

  /** Discards what is waiting and all that follows. */
  close(): void {
    this.#closed = true;
    this.#entries.length = 0;
    this.#timer?.cancel();
  }

  #arm(): void {
    const first = this.#entries[0];
    if (first !== undefined) this.#timer ??= this.clock.at(first.due, () => this.#run());
  }

  #run(): void {
    const now = this.clock.now();
    const count = this.#entries.length;
    let done = 0;
    try {
      while (done < count) {
        const entry = this.#entries[done];
        if (entry === undefined || entry.due > now) break;
        done++;
        entry.task();
      }
    } finally {
      this.#entries.splice(0, done);
      this.#timer = undefined;
      this.#arm();
    }
  }
}
