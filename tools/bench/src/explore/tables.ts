// The tables of docs/contributing/explore-benchmark.md, from the trials that have run.

import { basename } from "node:path";
import { markdownOf, measuredOn, type Table } from "../report.js";
import { failuresIn, RERUNS, type Rerun } from "./common/moqtap.js";
import { type Finding, MORE_RUNS, RUNS, type Searched } from "./common/searched.js";
import { witnessOf } from "./common/witness.js";
import { REAL_BUGS } from "./real/bugs.js";
import * as real from "./real/trials.js";
import { BUGGY, SOUND } from "./seeded/subjects.js";
import type { Bug } from "./seeded/trials.js";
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

/** One row for the findings of one name against one player, since seeds mostly agree. */
function realFindings(): Table {
  const found = new Map<string, { search: real.Search; finding: Finding }[]>();
  for (const search of real.SEARCHES) {
    for (const finding of real.searchTrial(search).result?.findings ?? []) {
      const key = `${search.player} ${basename(finding.scenario, ".yaml")}`;
      found.set(key, [...(found.get(key) ?? []), { search, finding }]);
    }
  }
  const rows = [...found].map(([key, alike]) => [
    ...key.split(" "),
    `${Math.max(...alike.map(({ finding }) => finding.rules))}`,
    ...real.SEEDS.map((seed) => {
      const one = alike.find(({ search }) => search.seed === seed);
      return one ? rerunCell(real.rerunTrial(one.search, one.finding).result) : "";
    }),
  ]);
  const heading = ["Player", "Finding", "Rules", ...real.SEEDS.map((seed) => `Rerun, seed ${seed}`)];
  return { title: "Findings against real players", rows: [heading, ...rows] };
}

/** The run that confirmed it, under the smallest budget that did. */
function huntCell(strategy: seeded.Strategy, bug: Bug): string {
  const [short, long] = [RUNS, MORE_RUNS].map((runs) => seeded.huntTrial(strategy, bug, runs).result);
  if (short?.hit) return `${short.hit.confirmedAtRun}`;
  if (long?.hit) return `${MISSED} (${long.hit.confirmedAtRun} of ${MORE_RUNS})`;
  return long ? `${MISSED} in ${MORE_RUNS}` : short ? MISSED : NOT_RUN;
}

/** The fewest that are known to provoke it. A search may find a shorter way than the bug's own scenario. */
function faultsOf(bug: Bug): number {
  const found = [seeded.hitOf("search", bug), seeded.hitOf("random", bug)].flatMap((hit) => hit?.rules ?? []);
  return Math.min(witnessOf(bug.family, bug.bug).scenario.rules.length, ...found);
}

function seededBugs(): Table {
  const rows = BUGGY.map((bug) => {
    const hit = seeded.hitOf("search", bug);
    const suite = seeded.suiteTrial(bug).result;
    return [
      witnessOf(bug.family, bug.bug).scenario.description,
      `${bug.family} ${bug.role}`,
      `${faultsOf(bug)}`,
      huntCell("search", bug),
      huntCell("random", bug),
      suite ? (suite.length > 0 ? "found" : MISSED) : NOT_RUN,
      hit ? `${hit.rules}` : "",
      hit ? rerunCell(seeded.rerunTrial(bug, hit).result) : "",
    ];
  });
  const heading = ["Bug", "In", "Faults", "Search", "Random", "Suite", "Rules", "Rerun"];
  return { title: "Each seeded bug", rows: [heading, ...rows] };
}

function seededScores(): Table {
  const sets: Record<string, readonly Bug[]> = {
    All: BUGGY,
    "One fault": BUGGY.filter((bug) => faultsOf(bug) === 1),
    "Two faults": BUGGY.filter((bug) => faultsOf(bug) > 1),
    Broadcast: BUGGY.filter(({ family }) => family === "broadcast"),
    Conference: BUGGY.filter(({ family }) => family === "conference"),
  };
  const hunted = (strategy: seeded.Strategy) => (bug: Bug) => {
    const { result } = seeded.huntTrial(strategy, bug);
    return result && result.hit !== undefined;
  };
  const methods: Record<string, (bug: Bug) => boolean | undefined> = {
    Search: hunted("search"),
    "Random faults": hunted("random"),
    "Built-in suite": (bug) => seeded.suiteTrial(bug).result?.some(Boolean),
  };
  const rows = Object.entries(methods).map(([method, finds]) => [
    method,
    ...Object.values(sets).map((bugs) => {
      const found = bugs.map(finds);
      return found.includes(undefined) ? NOT_RUN : `${found.filter(Boolean).length} of ${bugs.length}`;
    }),
  ]);
  return { title: `Seeded bugs found in ${RUNS} runs`, rows: [["Method", ...Object.keys(sets)], ...rows] };
}

function alarms(): Table {
  const row = (peer: string, searched: Searched | undefined): string[] =>
    searched
      ? [peer, `${searched.runs}`, `${searched.findings.length}`, `${searched.flaky.length}`]
      : [peer, NOT_RUN, "", ""];
  const rows = [
    ...SOUND.map((subject) => row(`The sound ${subject.family} ${subject.role}`, seeded.soundTrial(subject).result)),
    ...real.SEARCHES.filter(real.isWhole).map((each) => row(each.player, real.searchTrial(each).result)),
  ];
  return { title: "Alarms", rows: [["Peer", "Runs", "Findings", "Flaky"], ...rows] };
}

export function tables(): string {
  const all = [realBugs(), seededScores(), alarms(), seededBugs(), realFindings()];
  return [measuredOn(), ...all.map(markdownOf)].join("\n\n");
}
