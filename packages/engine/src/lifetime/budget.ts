import type { Reporter } from "../report/reporter.js";
import type { Guard } from "./lifetime.js";

interface Sleeper {
  wake(): void;
}

/** Accounts for the bytes that a session holds, so that its readers can stop at the limit. */
export class Budget {
  readonly #limit: number;
  readonly #reporter: Reporter;
  readonly #wakeSoon: () => void;
  readonly #onDrained: () => void;
  readonly #busyQueues = new Set<object>();
  readonly #awaitingRoom = new Set<Sleeper>();
  #queuedBytes = 0;
  #bufferedBytes = 0;

  constructor(limit: number, reporter: Reporter, guard: Guard, onDrained: () => void) {
    this.#limit = limit;
    this.#reporter = reporter;
    this.#wakeSoon = (): void => queueMicrotask(guard(() => this.#wakeReaders()));
    this.#onDrained = onDrained;
  }

  get queuedBytes(): number {
    return this.#queuedBytes;
  }

  get full(): boolean {
    return this.#queuedBytes >= this.#limit;
  }

  /** Whether every queue is empty. */
  get drained(): boolean {
    return this.#busyQueues.size === 0;
  }

  queueStarted(queue: object): void {
    this.#busyQueues.add(queue);
  }

  queueEmptied(queue: object): void {
    if (this.#busyQueues.delete(queue) && this.drained) this.#onDrained();
  }

  /** `bytes` is negative for what has left a queue. */
  queued(bytes: number): void {
    const wasFull = this.full;
    this.#queuedBytes += bytes;
    if (wasFull && !this.full) this.#wakeSoon();
  }

  /** Wakes `reader` once, when the queues are below the limit again. */
  whenRoom(reader: Sleeper): void {
    this.#awaitingRoom.add(reader);
    this.#reporter.impairOnce(this, { kind: "EgressQueueFull", scope: "session" });
  }

  forget(reader: Sleeper): void {
    this.#awaitingRoom.delete(reader);
  }

  /** Claims room to buffer one object for the hook. False if the session's other objects leave none. */
  reserveBuffer(bytes: number): boolean {
    if (this.#bufferedBytes + bytes > this.#limit) {
      this.#reporter.impairOnce(this, { kind: "LimitReached", limit: "maxSessionPendingBytes", value: this.#limit });
      return false;
    }
    this.#bufferedBytes += bytes;
    return true;
  }

  releaseBuffer(bytes: number): void {
    this.#bufferedBytes -= bytes;
  }

  #wakeReaders(): void {
    for (const reader of this.#awaitingRoom) {
      if (this.full) return;
      this.#awaitingRoom.delete(reader);
      reader.wake();
    }
  }
}
