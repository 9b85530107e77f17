/** Keeps one connection's events in order, and out of its caller's stack. */
export class Tasks {
  readonly #queue: (() => void)[] = [];
  #running = false;
  #scheduled = false;
  #ended = false;

  /** For use inside the connection's methods. */
  later(task: () => void): void {
    if (this.#ended) return;
    this.#queue.push(task);
    if (this.#scheduled) return;
    this.#scheduled = true;
    queueMicrotask(() => {
      this.#scheduled = false;
      this.#run();
    });
  }

  /** For the library's events. What a listener asks for is done before the library reads its next capsule. */
  now(task: () => void): void {
    if (this.#ended) return;
    this.#queue.push(task);
    this.#run();
  }

  /** Runs `task` once nothing else is left, and nothing after it. */
  last(task: () => void): void {
    this.later(() => {
      if (this.#queue.length > 0) return this.last(task);
      this.#ended = true;
      task();
    });
  }

  #run(): void {
    if (this.#running) return;
    this.#running = true;
    try {
      for (let task = this.#queue.shift(); task !== undefined; task = this.#queue.shift()) task();
    } finally {
      this.#running = false;
      // A listener has thrown.
      if (this.#queue.length > 0) this.later(() => {});
    }
  }
}
