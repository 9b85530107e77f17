// What a proxy with no fault adds to the time from publisher to subscriber.

import { Contest } from "../contest.js";
import { AUDIO, type Load, TEN_MEGABITS } from "../load.js";
import { atLeast, atMost, type Findings } from "../report.js";
import { BUFFERING_HOOK, DIRECT, HOOK, OBSERVER, PLAIN, RUST_HOOK, RUST_PLAIN, type Side } from "../sides.js";
import { digits, median, percentile, ratioOf } from "../stats.js";

/** 500 kB in 200 ms. */
const SLOW_OBJECT: Load = { ...AUDIO, sizes: [500_000], pieceBytes: 2500, objectsPerStream: 1 };

export function latency(): Promise<Findings> {
  const sides = [DIRECT, PLAIN, HOOK, OBSERVER, RUST_PLAIN, RUST_HOOK];
  return Contest.among(sides, async (contest) => {
    await contest.warmUp(TEN_MEGABITS, 8);
    const results = await contest.measure(TEN_MEGABITS, 0.8, 5);
    const oneWay = (side: Side, percent: number): number[] =>
      results.of(side, (trial) => 1000 * percentile(trial.lastByteMs, percent));
    const added = (side: Side): number[] => oneWay(side, 50).map((time) => time - median(oneWay(DIRECT, 50)));
    const row = (percent: number): string[] => [`p${percent}`, ...sides.map((s) => digits(median(oneWay(s, percent))))];
    const heading = ["", ...sides.map(({ name }) => name)];
    return {
      verdicts: [
        atMost("Added latency, p50: no hook to Rust's", ratioOf(added(PLAIN), added(RUST_PLAIN)), 1, "×"),
        atMost("Added latency, p50: hook to Rust's hook", ratioOf(added(HOOK), added(RUST_HOOK)), 1, "×"),
      ],
      tables: [{ title: "One-way latency at 10 Mbit/s, in µs", rows: [heading, ...[50, 95, 99].map(row)] }],
    };
  });
}

export function firstByte(): Promise<Findings> {
  const sides = [DIRECT, HOOK, BUFFERING_HOOK, RUST_HOOK];
  return Contest.among(sides, async (contest) => {
    const results = await contest.measure(SLOW_OBJECT, 0.2, 7);
    const times = (side: Side): number[] => results.of(side, (trial) => median(trial.firstByteMs));
    const rows = [sides.map(({ name }) => name), sides.map((side) => digits(median(times(side))))];
    return {
      verdicts: [atLeast("First byte of 500 kB: Rust's hook to ours", ratioOf(times(RUST_HOOK), times(HOOK)), 10, "×")],
      tables: [{ title: "First byte of a 500 kB object sent at 20 Mbit/s, in ms", rows }],
    };
  });
}
