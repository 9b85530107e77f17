// This proxy beside the one in another checkout, to show what a change has cost.

import { Contest, cpuPerObject } from "../contest.js";
import { AUDIO, DATAGRAMS, ENDLESS, type Load, STREAM_PER_OBJECT, TEN_MEGABITS, VIDEO } from "../load.js";
import type { Table } from "../report.js";
import type { Trial } from "../route.js";
import { BUFFERING_HOOK, delaying, HOOK, OBSERVER, PLAIN, type Side } from "../sides.js";
import { digits, mean, median, ratioOfTotals, show } from "../stats.js";
import { listeningMs } from "./start.js";

/** Two processes of one program can differ by several percent for as long as they live. */
const PROCESSES = 2;
const ROUNDS = 8;
const TRIAL_SECONDS = 0.5;
const WARM_UP_SECONDS = 5;
const LIGHT_RATE = 1000;
const LIGHT_TRIAL_SECONDS = 2;
const STARTS = 15;
const DELAY_MS = 10.5;

interface Case {
  /** The figure that selects it. */
  readonly figure: string;
  readonly title: string;
  readonly load: Load;
  readonly sides: readonly Side[];
  readonly cost: (trial: Trial) => number;
}

function cpuCase(figure: string, load: Load, writesPerSecond: number, sides = [PLAIN, HOOK, OBSERVER]): Case {
  const title = `${figure}, ${digits(writesPerSecond)} a second: CPU in µs per object`;
  return { figure, title, load: { ...load, writesPerSecond }, sides, cost: cpuPerObject };
}

function timeCase(figure: string, load: Load, sides: readonly Side[], delayMs = 0): Case {
  const cost = (trial: Trial): number => 1000 * (median(trial.lastByteMs) - delayMs);
  return { figure, title: `${figure}: p50 at the subscriber, in µs`, load, sides, cost };
}

const onTen = (load: Load): Load => ({ ...load, sessions: 10 });

const CASES: readonly Case[] = [
  timeCase("lateness", AUDIO, [delaying(HOOK, DELAY_MS)], DELAY_MS),
  timeCase("latency", TEN_MEGABITS, [PLAIN, HOOK, OBSERVER]),
  cpuCase("video", onTen(VIDEO), 2000, [PLAIN, HOOK, BUFFERING_HOOK, OBSERVER]),
  ...[LIGHT_RATE, 50_000].map((rate) => cpuCase("audio", onTen(AUDIO), rate)),
  ...[LIGHT_RATE, 25_000].map((rate) => cpuCase("datagrams", onTen(DATAGRAMS), rate)),
  ...[LIGHT_RATE, 10_000].map((rate) => cpuCase("stream-per-object", onTen(STREAM_PER_OBJECT), rate)),
  cpuCase("open-streams", { ...ENDLESS, streams: 2000 }, 10_000, [HOOK]),
  cpuCase("queued-units", { ...ENDLESS, streams: 10 }, 10_000, [delaying(HOOK, 200)]),
];

export const COMPARED: readonly string[] = [...new Set(CASES.map(({ figure }) => figure)), "start"];

function rowOf(title: string, side: string, here: readonly number[], there: readonly number[]): string[] {
  return [title, side, digits(mean(here)), digits(mean(there)), show(ratioOfTotals(here, there), "×")];
}

/** V8 compiles what has run often, so a light load starts with a burst. Only a light one can run on both sides at once. */
async function warmUp(contest: Contest, load: Load): Promise<void> {
  if (load.writesPerSecond > LIGHT_RATE) {
    await contest.measure(load, WARM_UP_SECONDS, 0);
    return;
  }
  await contest.warmUp({ ...load, writesPerSecond: 4 * load.writesPerSecond }, WARM_UP_SECONDS);
  await contest.warmUp(load, 2 * WARM_UP_SECONDS);
}

async function compare({ title, load, cost }: Case, side: Side, checkout: string): Promise<string[]> {
  const other = { ...side, checkout };
  const [here, there]: [number[], number[]] = [[], []];
  for (let started = 0; started < PROCESSES; started++) {
    await Contest.among(started % 2 === 0 ? [side, other] : [other, side], async (contest) => {
      await warmUp(contest, load);
      // At once, a change in the machine's speed falls on both alike. Only CPU time is blind to the wait for a core.
      const results = await (cost === cpuPerObject && load.writesPerSecond <= LIGHT_RATE
        ? contest.together((route) => route.run(LIGHT_TRIAL_SECONDS), ROUNDS)
        : contest.takeTurns(TRIAL_SECONDS, ROUNDS));
      here.push(...results.of(side, cost));
      there.push(...results.of(other, cost));
    });
  }
  return rowOf(title, side.name, here, there);
}

async function compareStarts(checkout: string): Promise<string[]> {
  const [here, there]: [number[], number[]] = [[], []];
  for (let round = 0; round <= STARTS; round++) {
    here.push(await listeningMs("here"));
    there.push(await listeningMs("there", checkout));
  }
  // The first start makes a certificate.
  return rowOf("start: to listening, in ms", "`moqtap proxy`", here.slice(1), there.slice(1));
}

export async function against(checkout: string, figures: readonly string[]): Promise<Table> {
  const rows = [["Figure", "Side", "Here", "There", "Ratio"]];
  const add = (row: string[]): void => {
    console.error(`==> ${row.join(" | ")}`);
    rows.push(row);
  };
  for (const each of CASES.filter(({ figure }) => figures.includes(figure))) {
    for (const side of each.sides) add(await compare(each, side, checkout));
  }
  if (figures.includes("start")) add(await compareStarts(checkout));
  return { title: "Against the other checkout", rows };
}
