// Small whole numbers are much quicker to write, compress and read as JSON than long decimals are.

import type { DraftInfo } from "../shared/contract.js";
import type { Trace } from "./trace.js";

/** What an exported page holds. */
export interface RecordedRun {
  readonly name: string;
  readonly startedAt: string;
  readonly upstream: string;
  readonly warnings: readonly string[];
  readonly drafts: readonly DraftInfo[];
  /** Packed. */
  readonly trace: Trace;
}

/** Turns the growing columns into steps, and times into microseconds, in place. */
export function pack({ sessions }: Trace): void {
  for (const { seq, arrival, end } of sessions.map(({ objects }) => objects)) {
    for (let index = seq.length - 1; index >= 0; index--) {
      const arrived = arrival[index] as number;
      end[index] = Math.round(((end[index] as number) - arrived) * 1000);
      arrival[index] = Math.round((arrived - (arrival[index - 1] ?? 0)) * 1000);
      seq[index] = (seq[index] as number) - (seq[index - 1] ?? 0);
    }
  }
}

/** Undoes `pack`, in place. */
export function unpack({ sessions }: Trace): void {
  for (const { seq, arrival, end } of sessions.map(({ objects }) => objects)) {
    let micros = 0;
    for (let index = 0; index < seq.length; index++) {
      micros += arrival[index] as number;
      arrival[index] = micros / 1000;
      end[index] = (micros + (end[index] as number)) / 1000;
      seq[index] = (seq[index] as number) + (seq[index - 1] ?? 0);
    }
  }
}
