export interface Timer {
  cancel(): void;
}

/** A timer finer than `setTimeout`. It calls back after `ms`, and does not keep the process alive. */
export type Alarm = (ms: number, callback: () => void) => Timer;

/** Time in milliseconds, which may be fractional. */
export interface Clock {
  /** True where `at` is no more precise than `deadline`. */
  readonly coarse?: boolean;
  /** The same time, with an `at` that never polls and may be a millisecond late. For what falls due very often. */
  readonly relaxed?: Clock;
  now(): number;
  /** Calls back on a later tick, never before `time`. Equal times fire in the order they were set. */
  at(time: number, callback: () => void): Timer;
  /** As `at`, for a time limit: it may be some milliseconds late, and costs no CPU while it waits. */
  deadline(time: number, callback: () => void): Timer;
}
