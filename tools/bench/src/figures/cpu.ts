// CPU time for each load, side and number of sessions.

import { Contest, cpuPerObject, type Results } from "../contest.js";
import { AUDIO, DATAGRAMS, type Load, STREAM_PER_OBJECT, VIDEO } from "../load.js";
import { atMost, type Findings, type Table, type Verdict } from "../report.js";
import type { Trial } from "../route.js";
import {
  BUFFERING_HOOK,
  HOOK,
  LTE,
  OBSERVER,
  PLAIN,
  QUIET_RUN,
  RUN,
  RUST_HOOK,
  RUST_PLAIN,
  type Side,
} from "../sides.js";
import { digits, median, ratioOf, type Spread } from "../stats.js";

const SIDES = [PLAIN, HOOK, OBSERVER, RUST_PLAIN, RUST_HOOK];
const SESSIONS = [1, 10, 100];
const WARM_UP_SECONDS = 8;
/** A new load makes V8 compile again, which takes this long at the usual rate and at the dense one. */
const SETTLE_SECONDS = 5;
const DENSE_SETTLE_SECONDS = 2.5;
const SMALL_OBJECT_SECONDS = 0.5;
/** Long enough for several of V8's full collections, which a median of shorter trials would hide. */
const VIDEO_SECONDS = 1.3;

type Cost = (trial: Trial) => number;
interface Row {
  readonly load: Load;
  readonly results: Results;
}

const nanosecondsPerByte: Cost = (trial) => (1e6 * trial.proxyCpuMs) / trial.payloadBytes;

async function bySessions(load: Load, measure: (load: Load) => Promise<Results>): Promise<Row[]> {
  const rows: Row[] = [];
  for (const sessions of SESSIONS) {
    rows.push({ load: { ...load, sessions }, results: await measure({ ...load, sessions }) });
  }
  return rows;
}

function tableOf(title: string, sides: readonly Side[], rows: readonly Row[], cost: Cost): Table {
  const body = rows.map(({ load, results }) => [
    String(load.sessions),
    digits(load.writesPerSecond),
    ...sides.map((side) => digits(median(results.of(side, cost)))),
    `${Math.round(results.most((trial) => (100 * trial.peersCpuMs) / trial.wallMs))}%`,
    `${Math.round(results.most((trial) => trial.lagMs))} ms`,
  ]);
  const heading = ["Sessions", "Objects a second", ...sides.map(({ name }) => name), "Peers' CPU", "Lag"];
  return { title, rows: [heading, ...body] };
}

function worst(ratios: readonly Spread[]): Spread {
  return ratios.reduce((most, ratio) => (ratio.value > most.value ? ratio : most));
}

function hookAgainst(other: Side, rows: readonly Row[], cost: Cost): Spread {
  return worst(rows.map(({ results }) => ratioOf(results.of(HOOK, cost), results.of(other, cost))));
}

function growth(name: string, rows: readonly Row[], cost: Cost): Verdict {
  const growthOf = (side: Side): Spread => {
    const [one = [], ten = [], hundred = []] = rows.map(({ results }) => results.of(side, cost));
    return worst([ratioOf(ten, one), ratioOf(hundred, ten)]);
  };
  const rust = Number(digits(growthOf(RUST_HOOK).value));
  return { ...atMost(`Ten times the sessions, ${name}`, growthOf(HOOK), rust, "×"), target: `≤ Rust's ${rust}×` };
}

export function video(): Promise<Findings> {
  const sides = [PLAIN, HOOK, BUFFERING_HOOK, OBSERVER, RUST_PLAIN, RUST_HOOK];
  return Contest.among(sides, async (contest) => {
    await contest.warmUp({ ...VIDEO, sessions: 10, writesPerSecond: 500 }, WARM_UP_SECONDS);
    const rows = await bySessions(VIDEO, (load) => contest.measure(load, VIDEO_SECONDS));
    return {
      verdicts: [
        atMost("CPU per byte, video: hook to Rust's hook", hookAgainst(RUST_HOOK, rows, nanosecondsPerByte), 0.9, "×"),
        atMost("CPU per byte, video: hook to no hook", hookAgainst(PLAIN, rows, nanosecondsPerByte), 1.15, "×"),
        growth("video", rows, nanosecondsPerByte),
      ],
      tables: [tableOf("Video: CPU in ns per byte", sides, rows, nanosecondsPerByte)],
    };
  });
}

/** At the usual rate each object wakes the proxy. At `denseRate` they share packets, and the work on each counts. */
function smallObjects(name: string, load: Load, denseRate: number, limit?: number): Promise<Findings> {
  return Contest.among(SIDES, async (contest) => {
    const denseLoad = { ...load, sessions: 10, writesPerSecond: denseRate };
    await contest.warmUp({ ...load, sessions: 10, writesPerSecond: 2000 }, WARM_UP_SECONDS);
    await contest.measure(denseLoad, DENSE_SETTLE_SECONDS, 0);
    const dense = { load: denseLoad, results: await contest.takeTurns(SMALL_OBJECT_SECONDS) };
    const sparse = await bySessions(load, async (sparseLoad) => {
      await contest.warmUp(sparseLoad, SETTLE_SECONDS);
      return contest.takeTurns(SMALL_OBJECT_SECONDS);
    });
    const rows = [...sparse, dense];
    const figure = `CPU per object, ${name}: hook to Rust's hook`;
    const againstRust = limit ? [atMost(figure, hookAgainst(RUST_HOOK, rows, cpuPerObject), limit, "×")] : [];
    return {
      verdicts: [...againstRust, growth(name, sparse, cpuPerObject)],
      tables: [tableOf(`${name[0]?.toUpperCase()}${name.slice(1)}: CPU in µs per object`, SIDES, rows, cpuPerObject)],
    };
  });
}

export const audio = (): Promise<Findings> => smallObjects("audio", AUDIO, 50_000, 1.2);
export const datagrams = (): Promise<Findings> => smallObjects("datagrams", DATAGRAMS, 25_000, 1.2);
export const streamPerObject = (): Promise<Findings> => smallObjects("a stream per object", STREAM_PER_OBJECT, 10_000);

const RUN_LOADS: readonly (readonly [string, Load])[] = [
  ["video", { ...VIDEO, sessions: 10, writesPerSecond: 500 }],
  ["audio", { ...AUDIO, sessions: 10 }],
  ["datagrams", { ...DATAGRAMS, sessions: 10 }],
  ["a stream per object", { ...STREAM_PER_OBJECT, sessions: 10 }],
];

export function run(): Promise<Findings> {
  const sides = [HOOK, QUIET_RUN, RUN];
  return Contest.among(sides, async (contest) => {
    const [verdicts, rows]: [Verdict[], string[][]] = [[], []];
    for (const [name, load] of RUN_LOADS) {
      await contest.warmUp(load, WARM_UP_SECONDS);
      const results = await contest.takeTurns(SMALL_OBJECT_SECONDS, 5);
      const costs = (side: Side): number[] => results.of(side, cpuPerObject);
      verdicts.push(atMost(`\`run\` to our hook, ${name}`, ratioOf(costs(RUN), costs(HOOK)), 1.3, "×"));
      rows.push([name, digits(load.writesPerSecond), ...sides.map((side) => digits(median(costs(side))))]);
    }
    const heading = ["Load, on ten sessions", "Objects a second", ...sides.map(({ name }) => name)];
    return { verdicts, tables: [{ title: "`moqtap run`: CPU in µs per object", rows: [heading, ...rows] }] };
  });
}

/** 2 Mbit/s to each session, which the preset's losses leave room for. */
const MOBILE_VIDEO: Load = { ...VIDEO, sessions: 5, writesPerSecond: 150, sizes: [60_000, ...Array(29).fill(6500)] };

export function network(): Promise<Findings> {
  const sides = [HOOK, LTE];
  return Contest.among(sides, async (contest) => {
    await contest.warmUp(MOBILE_VIDEO, WARM_UP_SECONDS);
    const results = await contest.takeTurns(2);
    const costs = (side: Side): number[] => results.of(side, nanosecondsPerByte);
    const rows = [sides.map(({ name }) => name), sides.map((side) => digits(median(costs(side))))];
    return {
      verdicts: [atMost("CPU per byte, video: `--network lte` to none", ratioOf(costs(LTE), costs(HOOK)), 2, "×")],
      tables: [{ title: "Five sessions of 2 Mbit/s: CPU in ns per byte", rows }],
    };
  });
}
