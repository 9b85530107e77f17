// The trials on other people's players. All use the moqtap command, over sockets.

import { basename } from "node:path";
import { failuresIn, lastLine, RERUNS, type Rerun, rerun } from "../common/moqtap.js";
import { Trial } from "../common/results.js";
import { type Finding, RUNS, type Searched, SOUND_RUNS } from "../common/searched.js";
import { witnessOf } from "../common/witness.js";
import { CONTROL, REAL_BUGS, type RealBug, shows } from "./bugs.js";
import { PLAYERS, type PlayerName, realPeer } from "./players.js";

export const SEEDS = [1, 2, 3];

export interface Search {
  readonly player: PlayerName;
  readonly seed: number;
}

const BUGGY = [...new Set(REAL_BUGS.map(({ buggy }) => buggy))];
const OTHERS = [...new Set(REAL_BUGS.map(({ fixed }) => fixed))].filter((player) => !BUGGY.includes(player));

export const SEARCHES: readonly Search[] = [
  ...OTHERS.map((player) => ({ player, seed: 1 })),
  ...SEEDS.flatMap((seed) => BUGGY.map((player) => ({ player, seed }))),
];

export function witnessTrial({ name, buggy, fixed }: RealBug): Trial<Rerun> {
  return new Trial(`witness/${name}`, async () => {
    const result = await rerun(witnessOf("real", name).path, { buggy: realPeer(buggy), fixed: realPeer(fixed) });
    if (failuresIn(result) === RERUNS && result.fixed.outcome === "pass") return result;
    throw new Error(`its scenario does not tell the players apart: ${JSON.stringify(result)}`);
  });
}

/** One search of each fixed release, and of the control, goes to its end. The others stop at their last known bug. */
export function isWhole({ player, seed }: Search): boolean {
  return seed === 1 && REAL_BUGS.some(({ fixed }) => fixed === player);
}

export function searchTrial(search: Search): Trial<Searched> {
  const { player, seed } = search;
  const runs = player === CONTROL ? SOUND_RUNS : RUNS;
  return new Trial(`real/${player}-seed-${seed}`, (out) => {
    const wanted = new Set<RealBug | undefined>(REAL_BUGS.filter(({ buggy }) => buggy === player));
    const isEnough = (line: object): boolean => {
      if ("confirmedAtRun" in line) wanted.delete(bugIn(line as Finding, player));
      return wanted.size === 0 && !isWhole(search);
    };
    return lastLine(realPeer(player), ["explore", "--runs", `${runs}`, "--seed", `${seed}`, "--out", out], isEnough);
  });
}

export function bugIn(finding: Finding, player: PlayerName): RealBug | undefined {
  return REAL_BUGS.find((bug) => bug.buggy === player && shows(finding, bug));
}

/** A finding that is none of the known bugs is compared with the control. */
export function rerunTrial({ player, seed }: Search, finding: Finding): Trial<Rerun> {
  return new Trial(`rerun/${player}-seed-${seed}-${basename(finding.scenario, ".yaml")}`, () => {
    const control = PLAYERS[player].draft === 18 ? "aiomoqt-0.13.3-draft-18" : CONTROL;
    const fixed = bugIn(finding, player)?.fixed ?? control;
    return rerun(finding.scenario, { buggy: realPeer(player), fixed: realPeer(fixed) });
  });
}
