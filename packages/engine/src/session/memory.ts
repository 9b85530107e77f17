import type { Session } from "./session.js";

/** Accounts for the bytes that a session holds, so that its readers can stop at the limit. */
export class SessionMemory {
  queuedBytes = 0;
  private bufferedBytes = 0;
  private readonly busyQueues = new Set<object>();
  private readonly awaitingRoom = new Set<() => void>();

  constructor(private readonly session: Session) {}

  get full(): boolean {
    return this.queuedBytes >= this.session.limits.maxSessionPendingBytes;
  }

  /** Whether every queue is empty. */
  get drained(): boolean {
    return this.busyQueues.size === 0;
  }

  queueStarted(queue: object): void {
    this.busyQueues.add(queue);
  }

  queueEmptied(queue: object): void {
    if (this.busyQueues.delete(queue) && this.drained) this.session.lifetime.checkDrained();
  }

  /** `bytes` is negative for what has left a queue. */
  queued(bytes: number): void {
    const wasFull = this.full;
    this.queuedBytes += bytes;
    if (wasFull && !this.full) queueMicrotask(this.session.guard(() => this.wakeReaders()));
  }

  /** Calls `resume` once, when the queues are below the limit again. */
  whenRoom(resume: () => void): void {
    this.awaitingRoom.add(resume);
    this.session.reporter.impairOnce(this, { kind: "EgressQueueFull", scope: "session" });
  }

  forget(resume: () => void): void {
    this.awaitingRoom.delete(resume);
  }

  /** Claims room to buffer one object for the hook. False if the session's other objects leave none. */
  reserveBuffer(bytes: number): boolean {
    const limit = this.session.limits.maxSessionPendingBytes;
    if (this.bufferedBytes + bytes > limit) {
      this.session.reporter.impairOnce(this, { kind: "LimitReached", limit: "maxSessionPendingBytes", value: limit });
      return false;
    }
    this.bufferedBytes += bytes;
    return true;
  }

  releaseBuffer(bytes: number): void {
    this.bufferedBytes -= bytes;
  }

  private wakeReaders(): void {
    for (const resume of this.awaitingRoom) {
      if (this.full) return;
      this.awaitingRoom.delete(resume);
      resume();
    }
  }
}
