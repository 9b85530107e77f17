// npm run bench:explore [-- PART...]: measures the search, for the tables of docs/contributing/explore-benchmark.md.
// npm run bench:explore -- with PEER ARGS...: runs `moqtap ARGS` on a real player or a seeded bug.

import { parseArgs } from "node:util";
import pMap from "p-map";
import { type Peer, shown } from "./common/moqtap.js";
import { RESULTS, type Trial } from "./common/results.js";
import { MORE_RUNS } from "./common/searched.js";
import { REAL_BUGS } from "./real/bugs.js";
import { install, PLAYERS, type PlayerName, realPeer } from "./real/players.js";
import * as real from "./real/trials.js";
import { seededPeer } from "./seeded/over-sockets.js";
import { BUGGY, nameOf, SOUND, subjectNamed } from "./seeded/subjects.js";
import * as seeded from "./seeded/trials.js";
import { tables } from "./tables.js";

function longerHunts(): Trial<unknown>[] {
  const missed = BUGGY.filter((bug) => {
    const { result } = seeded.huntTrial("search", bug);
    return result && !result.hit;
  });
  return missed.map((bug) => seeded.huntTrial("search", bug, MORE_RUNS));
}

function* reruns(): Iterable<Trial<unknown>> {
  for (const bug of BUGGY) {
    const hit = seeded.hitOf("search", bug);
    if (hit) yield seeded.rerunTrial(bug, hit);
  }
  for (const search of real.SEARCHES) {
    for (const finding of real.searchTrial(search).result?.findings ?? []) yield real.rerunTrial(search, finding);
  }
}

/** Trials over sockets mostly wait, so several can run at once. Simulations would gain nothing. */
const PARTS: Record<string, { sockets?: true; trials(): Iterable<Trial<unknown>> }> = {
  witnesses: { trials: () => [...BUGGY.map(seeded.witnessTrial), ...REAL_BUGS.map(real.witnessTrial)] },
  real: { sockets: true, trials: () => real.SEARCHES.map(real.searchTrial) },
  search: { trials: () => BUGGY.map((bug) => seeded.huntTrial("search", bug)) },
  random: { trials: () => BUGGY.map((bug) => seeded.huntTrial("random", bug)) },
  longer: { trials: longerHunts },
  suite: { trials: () => BUGGY.map(seeded.suiteTrial) },
  sound: { trials: () => SOUND.map(seeded.soundTrial) },
  reruns: { sockets: true, trials: reruns },
  tables: { trials: () => [] },
};

function refuse(cause: string): never {
  console.error(cause);
  process.exit(2);
}

function peerNamed(name: string | undefined): Peer {
  if (name !== undefined && Object.hasOwn(PLAYERS, name)) return realPeer(name as PlayerName);
  const subject = subjectNamed(name);
  const names = [...Object.keys(PLAYERS), ...[...SOUND, ...BUGGY].map(nameOf)].join(", ");
  return subject ? seededPeer(subject) : refuse(`There is no peer "${name}". The peers are ${names}.`);
}

async function attempt(trial: Trial<unknown>): Promise<void> {
  console.error(`==> ${trial.name} (at ${Math.round(process.uptime())} s)`);
  try {
    await trial.run();
  } catch (error) {
    console.error(`${trial.name} failed: ${(error as Error).message}`);
    process.exitCode = 1;
  }
}

if (process.argv[2] === "with") {
  const [name, ...args] = process.argv.slice(3);
  process.exit(await shown(peerNamed(name), args));
}

const { values, positionals: asked } = parseArgs({
  allowPositionals: true,
  options: { jobs: { type: "string", default: "3" }, only: { type: "string", default: "" } },
});
const unknown = asked.find((name) => !Object.hasOwn(PARTS, name));
if (unknown) refuse(`There is no part "${unknown}". The parts are ${Object.keys(PARTS).join(", ")}.`);

const only = new RegExp(values.only);
for (const [name, { sockets, trials }] of Object.entries(PARTS)) {
  if (asked.length > 0 && !asked.includes(name)) continue;
  if (sockets) for (const player of Object.keys(PLAYERS)) install(player as PlayerName);
  const due = (trial: Trial<unknown>): boolean => only.test(trial.name) && trial.result === undefined;
  await pMap(trials(), (trial) => (due(trial) ? attempt(trial) : undefined), {
    concurrency: sockets ? Number(values.jobs) : 1,
  });
}
console.log(tables());
console.error(`The results are kept in ${RESULTS}. Remove it to measure again.`);
