// Which two faults are worth a try together: those that meet in time, most of all on one track.

import type { Candidate } from "./candidates.js";
import { nounOf } from "./faults/fault.js";
import { groupBy, sortBy } from "./traffic/lists.js";

export const MAX_RULES = 3;
/** Of the pairs that count as the same, so many are kept, to have a choice when a run is packed. */
const MAX_ALIKE = 4;
const NEAR_MS = 100;

export const isFinal = ({ harm }: Candidate): boolean => harm === "session" || harm === "track";
export const needsOwnRun = (fault: Candidate): boolean => isFinal(fault) || fault.weight === "sweeping";

/** Whether they cannot both happen: one rule takes a unit, and nothing can wait for what is lost or waits for it. */
export function clash(a: Candidate, b: Candidate): boolean {
  if (a.setting !== b.setting) return true;
  if (closesWaitOf(a, b) || closesWaitOf(b, a)) return false;
  if (a.site === b.site || (isFinal(a) && isFinal(b))) return true;
  const starves = (held: Candidate, lossy: Candidate): boolean =>
    lossy.harm === "group" &&
    lossy.target !== lossy.site.unit.from &&
    [held.until, held.site].some(
      (site) => site?.stream === lossy.site.stream && (site?.unit.event.seq ?? 0) >= lossy.site.unit.event.seq,
    );
  return starves(a, b) || starves(b, a) || (a.isUnique === true && a.name === b.name);
}

/** How many groups `b` comes after `a`, if both are on one track. Each session counts from the group at which it joined. */
function groupsApart({ site: a }: Candidate, { site: b }: Candidate): number | undefined {
  if (!a.stream || !b.stream || a.stream.flow.name !== b.stream.flow.name) return undefined;
  if (a.stream.flow === b.stream.flow) return b.stream.position - a.stream.position;
  return Number((b.unit.group ?? 0n) - (a.unit.group ?? 0n));
}

/** How `b`, which starts no earlier, stands to `a`. Undefined if they are too far apart to meet. */
function relationOf(a: Candidate, b: Candidate): string | undefined {
  if (b.closesAfterSite !== undefined) return closesWaitOf(a, b) ? "while it waits" : undefined;
  const [first, second] = [a.site.stream, b.site.stream];
  if (a.kind === "credit" && a.lasts) {
    // What a sender holds back for want of credit is a stream that starts in the wait, and is hit before that is over.
    const waits = second?.header && second.header.unit.time >= a.lasts[0] && b.span[0] < a.lasts[1];
    return waits && b.harm === "group" && b.target === a.target ? "while it waits" : undefined;
  }
  const overlap = b.span[0] <= a.span[1] ? "during" : "after";
  const distance = groupsApart(a, b);
  if (distance !== undefined) {
    const isAcross = a.site.unit.from !== b.site.unit.from;
    const side = isAcross ? " across the relay" : first?.flow === second?.flow ? "" : " in another session";
    return distance <= 1 || overlap === "during" ? `${overlap} ${distance}${side}` : undefined;
  }
  const reach = Math.max(NEAR_MS, (first ?? second)?.flow.periodMs ?? 0);
  if (b.span[0] > a.span[1] + reach) return undefined;
  return a.site.unit.name === b.site.unit.name ? overlap : `${overlap} elsewhere`;
}

/** Whether `b` closes a session that `a` keeps waiting: for a unit, for the time to ask again, or for a new session. */
function closesWaitOf(a: Candidate, b: Candidate): boolean {
  if (b.closesAfterSite === undefined || a.closesAfterSite !== undefined) return false;
  if (b.closesAfterSite !== a.site.unit.session.id) return a.site === b.site && a.kind === "delay" && a.harm === "none";
  if (a.site === b.site) return a.endsRequest !== undefined || a.kind === "goaway";
  if (b.site.stream && b.site !== b.site.stream.objects[0]) return false;
  const isMissing = a.harm === "group" && a.site.unit.site === "stream-header" && groupsApart(a, b) === 1;
  return isMissing || a.until === b.site;
}

/**
 * Two faults are likeliest to need each other on one group, or where one keeps a window open for the other, or where
 * the same loss comes twice running, or in two sessions at once.
 */
function costOf([a, b]: readonly [Candidate, Candidate], relation: string): number {
  // A loss or an end is worth a run of its own where the peer is waiting for something.
  if (relation === "while it waits") return -1.5;
  // So is one while data lacks its SUBSCRIBE_OK, or has been overtaken by the end of its track.
  const isWithoutContext = a.until !== undefined && !a.site.stream !== !a.until.stream;
  if (isWithoutContext && b.harm === "group" && /^during( 0)?$/.test(relation)) return -1;
  const own = (fault: Candidate): number =>
    isFinal(fault)
      ? 2.5
      : fault.kind === "goaway"
        ? 0.5
        : fault.weight !== undefined || fault.kind === "delay"
          ? 1.5
          : 0;
  const [first, second] = [a.site.stream, b.site.stream];
  const distance = groupsApart(a, b);
  const apart = distance === undefined ? undefined : Math.abs(distance);
  const isRepeat = a.name === b.name && a.harm === "group" && b.harm === "group" && a.target === b.target;
  if (isRepeat && apart === Number(first?.flow === second?.flow)) return -1.5;
  const isWindow = (a.kind === "order") !== (b.kind === "order");
  const isTwoSwaps = a.kind === "order" && !isWindow;
  if (apart === 0 && !isTwoSwaps) return own(a) + own(b) - 1;
  return own(a) + own(b) + (relation.endsWith("elsewhere") || (apart ?? 0) > 1 ? 0.7 : 0) + (isWindow ? 0 : 0.4);
}

/** What a pair is a case of. Pairs that need a run to themselves are told apart less finely. */
function sortOf(a: Candidate, b: Candidate, relation: string): string {
  if (b.closesAfterSite !== undefined)
    return `${a.kind} ${a.site.stream !== undefined} ${b.site.stream !== undefined} ${b.closesAfterSite === a.site.unit.session.id}`;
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
      if (isFinal(a) && relation !== "while it waits") continue;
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
