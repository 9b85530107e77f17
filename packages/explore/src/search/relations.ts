// How two faults stand to each other: whether both can happen, and whether they meet.

import type { Candidate } from "./candidates.js";
import { isFinal } from "./faults/fault.js";

const NEAR_MS = 100;
/** The relation of a fault to one that keeps a peer waiting at the time. */
export const IN_A_WAIT = "while it waits";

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
export function groupsApart({ site: a }: Candidate, { site: b }: Candidate): number | undefined {
  if (!a.stream || !b.stream || a.stream.flow.name !== b.stream.flow.name) return undefined;
  if (a.stream.flow === b.stream.flow) return b.stream.position - a.stream.position;
  return Number((b.unit.group ?? 0n) - (a.unit.group ?? 0n));
}

/** How `b`, which starts no earlier, stands to `a`. Undefined if they are too far apart to meet. */
export function relationOf(a: Candidate, b: Candidate): string | undefined {
  if (b.closesAfterSite !== undefined) return closesWaitOf(a, b) ? IN_A_WAIT : undefined;
  const [first, second] = [a.site.stream, b.site.stream];
  if (a.kind === "credit" && a.lasts) {
    // What a sender holds back for want of credit is a stream that starts in the wait, and is hit before that is over.
    const waits = second?.header && second.header.unit.time >= a.lasts[0] && b.span[0] < a.lasts[1];
    return waits && b.harm === "group" && b.target === a.target ? IN_A_WAIT : undefined;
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
