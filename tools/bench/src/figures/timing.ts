// How exact a Delay is, and what waiting costs.

import { setTimeout as sleep } from "node:timers/promises";
import { Contest, cpuShare } from "../contest.js";
import { AUDIO } from "../load.js";
import { atLeast, atMost, type Findings } from "../report.js";
import { delaying, HOOK, RUST_HOOK, type Side } from "../sides.js";
import { digits, median, percentile, ratioOf, type Spread, spreadOf } from "../stats.js";

/** Not a whole number, so that the next object's arrival does not wake the proxy just in time. */
const DELAY_MS = 10.5;
const HOLD_MS = 3000;
const PRECISE = delaying(HOOK, DELAY_MS);
const COARSE: Side = { ...PRECISE, name: `${PRECISE.name}, coarse timer`, env: { MOQTAP_RELEASE_TIMER: "coarse" } };
const RUST = delaying(RUST_HOOK, DELAY_MS);

export function lateness(): Promise<Findings> {
  const sides = [PRECISE, COARSE, RUST];
  return Contest.among([...sides, HOOK], async (contest) => {
    const busy = await contest.measure(AUDIO, 1.2, 5);
    const calm = await contest.measure({ ...AUDIO, writesPerSecond: 100 }, 1);
    const arrival = (side: Side, percent: number): number[] =>
      busy.of(side, (trial) => percentile(trial.lastByteMs, percent) - (side.delayMs ?? 0));
    // Each proxy's own count runs from its start, so it includes the warm-up.
    const own = (side: Side, which: "p50" | "p95"): number[] => busy.of(side, ({ report }) => report?.[which] ?? 0);
    const row = (side: Side): string[] => [
      side.name,
      ...(["p50", "p95"] as const).map((which) => (side.delayMs ? digits(median(own(side, which))) : "")),
      ...[50, 95].map((percent) => digits(median(arrival(side, percent)))),
      ...[busy, calm].map((results) => `${digits(median(results.of(side, cpuShare)))}%`),
    ];
    const heading = ["", "At the write, p50", "p95", "At the subscriber, p50", "p95", "CPU at 1,000/s", "at 100/s"];
    const earliest = spreadOf(arrival(PRECISE, 0));
    const againstRust = (percent: number): Spread => ratioOf(arrival(PRECISE, percent), arrival(RUST, percent));
    return {
      verdicts: [
        atLeast("Lateness of Delay: least, at the subscriber", { ...earliest, value: earliest.least }, 0, " ms"),
        atMost("Lateness of Delay: p50, at the write", spreadOf(own(PRECISE, "p50")), 0.05, " ms"),
        atMost("Lateness of Delay: p95, at the write", spreadOf(own(PRECISE, "p95")), 0.25, " ms"),
        atMost("Lateness of Delay: p50 to Rust's, at the subscriber", againstRust(50), 1, "×"),
        atMost("Lateness of Delay: p95 to Rust's, at the subscriber", againstRust(95), 1, "×"),
      ],
      tables: [{ title: "Lateness in ms, and its cost", rows: [heading, ...[...sides, HOOK].map(row)] }],
    };
  });
}

export function idle(): Promise<Findings> {
  const holding = delaying(HOOK, HOLD_MS);
  return Contest.among([HOOK, holding], async (contest) => {
    await contest.warmUp({ ...AUDIO, sessions: 10 }, 0.1);
    const results = await contest.together((route) => route.run(route.side === holding ? 0.001 : 0, sleep(HOLD_MS)));
    return {
      verdicts: [
        atMost("CPU with ten idle sessions", spreadOf(results.of(HOOK, cpuShare)), 2, "%"),
        atMost("CPU holding an object for 3 s", spreadOf(results.of(holding, cpuShare)), 2, "%"),
      ],
      tables: [],
    };
  });
}
