// The tables of docs/contributing/explore-benchmark.md, from the trials that have run.

import { basename } from "node:path";
import { markdownOf, measuredOn, type Table } from "../report.js";
import { failuresIn, RERUNS, type Rerun } from "./common/moqtap.js";
import { MORE_RUNS, RUNS, type Searched } from "./common/searched.js";
import { witnessOf } from "./common/witness.js";
import { REAL_BUGS } from "./real/bugs.js";
import * as real from "./real/trials.js";
import { BUGS, type Bug, UNSEEN } from "./seeded/peers/bug.js";
import * as seeded from "./seeded/trials.js";

const NOT_RUN = "not run";
const MISSED = "missed";

function rerunCell(rerun: Rerun | undefined): string {
  return rerun ? `${failuresIn(rerun)} of ${RERUNS}, ${rerun.fixed.outcome}` : NOT_RUN;
}

function realBugs(): Table {
  const rows = REAL_BUGS.map((bug) => {
    const runs = real.SEEDS.map((seed) => {
      const findings = real.searchTrial({ player: bug.buggy, seed }).result?.findings;
      if (!findings) return Number.NaN;
      const hits = findings.filter((finding) => real.bugIn(finding, bug.buggy) === bug);
      return Math.min(...hits.map(({ confirmedAtRun }) => confirmedAtRun));
    });
    const median = runs.some(Number.isNaN) ? Number.NaN : [...runs].sort((a, b) => a - b)[runs.length >> 1];
    const cell = (run = Number.NaN): string => (Number.isFinite(run) ? `${run}` : run > 0 ? MISSED : NOT_RUN);
    return [witnessOf("real", bug.name).scenario.description, bug.buggy, ...runs.map(cell), cell(median)];
  });
  const heading = ["Bug", "Player", ...real.SEEDS.map((seed) => `Seed ${seed}`), "Median"];
  return { title: "Real bugs: the run at which each was confirmed", rows: [heading, ...rows] };
}

function realFindings(): Table {
  const rows = real.SEARCHES.flatMap((search) =>
    (real.searchTrial(search).result?.findings ?? []).map((finding) => [
      search.player,
      `${search.seed}`,
      basename(finding.scenario),
      real.bugIn(finding, search.player)?.name ?? "",
      `${finding.rules}`,
      rerunCell(real.rerunTrial(search, finding).result),
    ]),
  );
  const heading = ["Player", "Seed", "Finding", "Known bug", "Rules", "Fails, and the fixed peer"];
  return { title: "Findings against real players", rows: [heading, ...rows] };
}

/** The run that confirmed it, under the smallest budget that did. */
function huntCell(strategy: seeded.Strategy, bug: Bug): string {
  const [short, long] = [RUNS, MORE_RUNS].map((runs) => seeded.huntTrial(strategy, bug, runs).result);
  if (short?.hit) return `${short.hit.confirmedAtRun}`;
  if (long?.hit) return `${long.hit.confirmedAtRun} of ${MORE_RUNS}`;
  return long ? MISSED : short ? `${MISSED} in ${RUNS}` : NOT_RUN;
}

/** The fewest that are known to provoke it. A search may find a shorter way than the bug's own scenario. */
function faultsOf(bug: Bug): number {
  const found = [seeded.hitOf("search", bug), seeded.hitOf("random", bug)].flatMap((hit) => hit?.rules ?? []);
  return Math.min(witnessOf("seeded", bug).scenario.rules.length, ...found);
}

function seededBugs(): Table {
  const rows = BUGS.map((bug) => {
    const hit = seeded.hitOf("search", bug);
    const suite = seeded.suiteTrial(bug).result;
    return [
      witnessOf("seeded", bug).scenario.description + (UNSEEN.some((each) => each === bug) ? " †" : ""),
      seeded.subjectOf(bug),
      `${faultsOf(bug)}`,
      huntCell("search", bug),
      huntCell("random", bug),
      suite ? (suite.length > 0 ? "found" : MISSED) : NOT_RUN,
      hit ? `${hit.rules}` : "",
      hit ? rerunCell(seeded.rerunTrial(bug, hit).result) : "",
    ];
  });
  const heading = ["Bug", "In", "Faults", "Search", "Random", "Suite", "Rules", "Fails, and the sound peer"];
  return { title: "Each seeded bug", rows: [heading, ...rows] };
}

function seededScores(): Table {
  const sets: Record<string, readonly Bug[]> = {
    All: BUGS,
    "One fault": BUGS.filter((bug) => faultsOf(bug) === 1),
    "Two faults": BUGS.filter((bug) => faultsOf(bug) > 1),
    "Held out †": UNSEEN,
  };
  const within = (strategy: seeded.Strategy, runs: number) => (bug: Bug) => {
    const short = seeded.huntTrial(strategy, bug).result;
    const result = short?.hit ? short : seeded.huntTrial(strategy, bug, runs).result;
    return result && result.hit !== undefined;
  };
  const methods: Record<string, (bug: Bug) => boolean | undefined> = {
    [`Search, ${RUNS} runs`]: within("search", RUNS),
    [`Random, ${RUNS} runs`]: within("random", RUNS),
    [`Search, ${MORE_RUNS} runs`]: within("search", MORE_RUNS),
    [`Random, ${MORE_RUNS} runs`]: within("random", MORE_RUNS),
    "Built-in suite": (bug) => seeded.suiteTrial(bug).result?.some(Boolean),
  };
  const rows = Object.entries(methods).map(([method, finds]) => [
    method,
    ...Object.values(sets).map((bugs) => {
      const found = bugs.map(finds);
      return found.includes(undefined) ? NOT_RUN : `${found.filter(Boolean).length} of ${bugs.length}`;
    }),
  ]);
  return { title: "Seeded bugs found", rows: [["Method", ...Object.keys(sets)], ...rows] };
}

function alarms(): Table {
  const row = (peer: string, searched: Searched | undefined): string[] =>
    searched ? [peer, `${searched.runs}`, `${searched.findings.length}`, `${searched.flaky.length}`] : [peer, NOT_RUN];
  const rows = [
    ...seeded.SUBJECTS.map((subject) => row(`The sound test ${subject}`, seeded.soundTrial(subject).result)),
    ...real.SEARCHES.filter(real.isWhole).map((each) => row(each.player, real.searchTrial(each).result)),
  ];
  return { title: "Alarms", rows: [["Peer", "Runs", "Findings", "Flaky"], ...rows] };
}

export function tables(): string {
  const all = [realBugs(), seededScores(), alarms(), seededBugs(), realFindings()];
  return [measuredOn(), ...all.map(markdownOf)].join("\n\n");
}
