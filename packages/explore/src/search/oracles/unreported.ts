// Media that the client was sent, and that never reached its application.

import { isFinal } from "../faults/fault.js";
import { groupWords } from "../traffic/group-words.js";
import { delivered, lanesOf } from "../traffic/norm.js";
import { belongsTo } from "../traffic/requests.js";
import { endOf, type Media, type Unit } from "../traffic/unit.js";
import { type Evidence, groupKey, type Oracle } from "./evidence.js";
import { groupMatch, keyOf, label, placeOf, SILENCE_MS, totalOf, windowOf } from "./media.js";

/** A client that has gone past a group, and then leaves, owes it only if it had it this long. */
const PASSED_MS = 100;
/** A client that is still there this long after an object has not given up. */
const STAYING_MS = 1000;

/**
 * A client may give up after some faults. If it stays subscribed, it owes the groups that start once all is calm again,
 * unless it lacks something that it may need to play them.
 */
function excusedByHarm(evidence: Evidence): (unit: Media) => boolean {
  const { trace, norm, strikes, requests } = evidence;
  const grave = strikes.filter(({ fault }) => isFinal(fault));
  const isAfterEnd = (unit: Media): boolean =>
    requests.some((request) => request.endedAt <= unit.time && belongsTo(unit, request));
  return (unit) =>
    grave.some(({ fault: { harm, site, isLawful, endsRequest }, session }) => {
      const isOwnTrack = site.unit.name === unit.name;
      if (harm === "track" ? !isOwnTrack : unit.session.id > Math.max(session, norm.sessions)) return false;
      const isNeeded = endsRequest ? !isOwnTrack : site.stream?.isDispensable === false && site.unit.stream !== "fetch";
      const staysMs = trace.leftAt(unit.session.id, "relay", unit.name) - (unit.leftAt ?? 0);
      return !isLawful || isNeeded || !evidence.isAfterFaults(unit) || staysMs < STAYING_MS || isAfterEnd(unit);
    });
}

export const unreported: Oracle = (evidence) => {
  const { trace, norm } = evidence;
  const isHarmed = excusedByHarm(evidence);
  // QUIC lets a receiver drop what it has not yet read of a stream that is reset.
  const cut = trace.units.filter((unit) => endOf(unit) === "Reset");
  const wasCut = (unit: Unit): boolean =>
    cut.some((end) => groupKey(end) === groupKey(unit) && (end.subgroup ?? 0n) <= (unit.subgroup ?? 0n));

  for (const track of norm.tracks) {
    const { reporting } = track;
    if (!reporting) continue;
    const media = delivered(trace, track);
    const furthest = media.reduce(
      (most, unit) => (unit.group > most && trace.wasReported(unit, "any") ? unit.group : most),
      -1n,
    );
    const leftAt = new Map(
      lanesOf(media).map(({ session = 0 }) => [session, trace.leftAt(session, "relay", media[0]?.name ?? "")]),
    );
    const hadTime = (unit: Media): boolean => {
      if (reporting.tailMs === undefined && evidence.leavesPossible()) return true;
      const needed = unit.group < furthest ? PASSED_MS : (reporting.tailMs ?? SILENCE_MS);
      return (leftAt.get(unit.session.id) ?? 0) - (unit.leftAt ?? 0) > needed;
    };
    const missed = media.filter(
      (unit) =>
        !trace.wasReported(unit, reporting.part) &&
        !(reporting.liveOnly && unit.liveIndex === undefined) &&
        !(evidence.isExcused(unit) || wasCut(unit) || isHarmed(unit)) &&
        hadTime(unit),
    );
    // A live group is there to be missed in the next run too, whatever the relay has in store by then.
    const first = missed.find(({ liveIndex }) => track.hasBacklog && liveIndex !== undefined) ?? missed[0];
    if (!first) continue;
    const key = keyOf(track, first);
    const isFirstOfGroup = media.find(({ group }) => group === first.group) === first;
    const match = { ...groupMatch(track, first), ...((reporting.part || !isFirstOfGroup) && { object: first.object }) };
    const name = `the client gets ${groupWords(first, key)} of ${label(track)}`;
    return {
      kind: "loss",
      peer: "client",
      words: `the client never reports ${placeOf(first, key)}${totalOf(missed.length)}, which it was sent`,
      at: furthest > first.group ? undefined : first.leftAt,
      unit: first,
      expect: [
        { name: "the group is delivered", to: "client", ...match, ...windowOf(evidence) },
        { name, received: match, strict: true },
      ],
    };
  }
  return undefined;
};
