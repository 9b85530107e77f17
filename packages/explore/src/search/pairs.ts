// Which two faults are worth a try together: those that meet in time, most of all on one track.

import type { Candidate } from "./candidates.js";
import { isFinal, nounOf } from "./faults/fault.js";
import { clash, groupsApart, IN_A_WAIT, needsOwnRun, relationOf } from "./relations.js";
import { groupBy, sortBy } from "./traffic/lists.js";

export const MAX_RULES = 3;
/** Of the pairs that count as the same, so many are kept, to have a choice when a run is packed. */
const MAX_ALIKE = 4;

/** How much of a run it takes up, or how little it is likely to add to another fault. */
function costAlone(fault: Candidate): number {
  if (isFinal(fault)) return 2.5;
  if (fault.kind === "goaway") return 0.5;
  return fault.weight !== undefined || fault.kind === "delay" ? 1.5 : 0;
}

/**
 * Two faults are likeliest to need each other on one group, or where one keeps a window open for the other, or where
 * the same loss comes twice running, or in two sessions at once.
 */
function costOf([a, b]: readonly [Candidate, Candidate], relation: string): number {
  // A loss or an end is worth a run of its own where the peer is waiting for something.
  if (relation === IN_A_WAIT) return -1.5;
  // So is one while data lacks its SUBSCRIBE_OK, or has been overtaken by the end of its track.
  const isWithoutContext = a.until !== undefined && !a.site.stream !== !a.until.stream;
  if (isWithoutContext && b.harm === "group" && /^during( 0)?$/.test(relation)) return -1;
  const [first, second] = [a.site.stream, b.site.stream];
  const distance = groupsApart(a, b);
  const apart = distance === undefined ? undefined : Math.abs(distance);
  const isRepeat = a.name === b.name && a.harm === "group" && b.harm === "group" && a.target === b.target;
  if (isRepeat && apart === Number(first?.flow === second?.flow)) return -1.5;
  const isWindow = (a.kind === "order") !== (b.kind === "order");
  const isTwoSwaps = a.kind === "order" && !isWindow;
  if (apart === 0 && !isTwoSwaps) return costAlone(a) + costAlone(b) - 1;
  return (
    costAlone(a) + costAlone(b) + (relation.endsWith("elsewhere") || (apart ?? 0) > 1 ? 0.7 : 0) + (isWindow ? 0 : 0.4)
  );
}

/** What a pair is a case of. Pairs that need a run to themselves are told apart less finely. */
function sortOf(a: Candidate, b: Candidate, relation: string): string {
  if (b.closesAfterSite !== undefined) {
    const sides = [a, b].map(({ site }) => (site.stream ? "data" : "message"));
    return `${a.kind} ${sides} ${b.closesAfterSite === a.site.unit.session.id ? "here" : "elsewhere"}`;
  }
  if ([a, b].some(needsOwnRun)) return [a, b].map(({ kind, target, harm }) => `${kind} ${target} ${harm}`).join(" + ");
  const finely = ({ labels, kind, site, harm }: Candidate): string =>
    `${labels.family} ${kind === "order" ? nounOf(site) : harm}`;
  return `${finely(a)} + ${finely(b)} ${relation} ${b.harm === "group" && b.site.unit.subgroup}`;
}

export interface Pairing {
  readonly key: string;
  /** Any one of these covers it. */
  readonly choices: readonly (readonly Candidate[])[];
  /** Lower goes first. */
  readonly rank: number;
}

/** Each sort of pair comes once before any comes again with other variants. `chance` breaks ties. */
export function pairsOf(candidates: readonly Candidate[], chance: () => number): Pairing[] {
  const inTime = sortBy(candidates, ({ site, closesAfterSite }) => site.unit.event.seq + (closesAfterSite ? 0.5 : 0));
  const pairs = new Map<string, { key: string; sort: string; cost: number; choices: Candidate[][] }>();
  for (const [index, a] of inTime.entries()) {
    for (const b of inTime.slice(index + 1)) {
      const relation = relationOf(a, b);
      const rules = [a, b, ...a.setting.base].reduce((sum, { ruleCount }) => sum + ruleCount, 0);
      if (relation === undefined || rules > MAX_RULES || a.isOnlyForPairs || clash(a, b)) continue;
      if (isFinal(a) && relation !== IN_A_WAIT) continue;
      if (a.weight === "light" && b.weight === "light" && a.name !== b.name) continue;
      const key = `${a.labels.key} + ${b.labels.key} ${relation}`;
      const sort = sortOf(a, b, relation);
      const pair = pairs.get(key) ?? { key, sort, cost: costOf([a, b], relation), choices: [] };
      if (pair.choices.length < MAX_ALIKE) pair.choices.push([a, b]);
      pairs.set(key, pair);
    }
  }
  // The widest window is the likeliest to hold the other fault, and a middle group leaves the most to be seen after it.
  const promise = (faults: readonly Candidate[] = []): number =>
    faults.reduce(
      (sum, { site, variant, until }) =>
        sum +
        Number(site.phase !== "middle") +
        Number(until && !faults.some(isFinal) ? variant !== "behind a stream" : variant !== undefined) / 2,
      0,
    );
  return [...groupBy(pairs.values(), ({ sort }) => sort).values()].flatMap((alike) =>
    sortBy(alike, ({ choices, cost }) => cost + promise(choices[0]) + chance() / 2).map(
      ({ key, choices, cost }, turn) => ({
        key,
        choices,
        rank: cost + Math.log2(1 + turn) * (choices[0]?.some(needsOwnRun) ? 3 : 1.5) + chance() / 2,
      }),
    ),
  );
}
