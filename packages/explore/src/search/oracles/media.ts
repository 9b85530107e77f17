// Media that was owed, and was not delivered.

import type { Side } from "@moqtap/engine";
import { ms } from "../faults/fault.js";
import { type GroupKey, groupWords } from "../traffic/group-words.js";
import { groupBy, sortBy } from "../traffic/lists.js";
import { delivered, type Lane, laneOf, lanesOf, played, playedMatch, type TrackNorm } from "../traffic/norm.js";
import type { Match } from "../traffic/sites.js";
import { endOf, type Media, other, roleOf, type Unit } from "../traffic/unit.js";
import { type Evidence, type Expectation, groupKey, type Oracle, type Symptom } from "./evidence.js";

/** Playing has stopped if less than this share of a clean run's objects came, in less than this share of its time. */
const PLAYED_SHARE = 0.7;
export const SILENCE_MS = 500;

export const label = ({ name }: TrackNorm): string => name ?? "its track";
export const placeOf = (unit: Media, key: GroupKey): string =>
  `object ${unit.object} of ${groupWords(unit, key)} of ${unit.name}`;
export const totalOf = (count: number): string => (count > 1 ? `, and ${count - 1} more` : "");

export const keyOf = (track: TrackNorm, unit: Media): GroupKey =>
  track.groupKey ?? (unit.liveIndex === undefined || track.ends ? "groupIndex" : "liveIndex");

export function groupMatch(track: TrackNorm, unit: Media): Match {
  const key = keyOf(track, unit);
  return { ...track.match, [key]: unit[key] };
}

/** A window keeps a run from waiting for ever, but a client that exits inside it leaves it undecided. */
export function windowOf({ manner: { watchMs }, trace }: Evidence): Expectation {
  return watchMs === undefined || trace.result.endedBy === "exit" ? {} : { within: ms(2 * watchMs) };
}

/** How many objects of a track the faults may have cost one session. */
function allowance({ excused, norm }: Evidence, track: TrackNorm): number {
  const groups = [...groupBy(delivered(norm.traces[0], track), (unit) => `${unit.session.id} ${unit.group}`).values()];
  const size = Math.max(0, ...groups.slice(0, 64).map(({ length }) => length));
  return size * [...excused.keys()].filter((key) => track.name === undefined || key.endsWith(` ${track.name}`)).length;
}

/** That the main track goes on for about as long as in a clean run. Undefined if the faults leave none owed. */
export function goesOn(evidence: Evidence): Expectation | undefined {
  const track = evidence.norm.tracks.findLast(({ from }, index, all) => from !== all[index - 1]?.from);
  if (!track || !evidence.leavesPossible(track.name)) return undefined;
  const atLeast = Math.floor(0.9 * track.pooled.count) - track.lanes.length * allowance(evidence, track);
  const expectation = { name: `${label(track)} goes on`, to: other(track.from), ...playedMatch(track), atLeast };
  return atLeast > 0 ? { ...expectation, ...windowOf(evidence) } : undefined;
}

/** Who stopped a track, and how. Undefined if a fault leaves that to them. */
function culpritOf(
  { trace, superseded, strikes, excused }: Evidence,
  track: TrackNorm,
  lane: Lane,
  usual: Lane,
): [Side, string] | undefined {
  const [sender, receiver] = [track.from, other(track.from)];
  const isOwn = (unit: Unit): boolean =>
    !superseded.has(unit.session.id) && (track.name === undefined || unit.name === track.name);
  const units = trace.units.filter(isOwn);
  const HOW: Readonly<Record<string, string>> = {
    unsubscribe: "unsubscribes",
    "publish-done": "ends the track",
    "request-error": "refuses the request",
  };
  const isStuck = units.some(
    (unit) =>
      unit.from === sender &&
      unit.group !== undefined &&
      unit.leftAt === undefined &&
      unit.site !== "stream-end" &&
      !excused.has(groupKey(unit)),
  );
  const acts = units.flatMap((unit) => {
    const how = HOW[roleOf(unit) ?? ""];
    return how && !(isStuck && roleOf(unit) === "publish-done")
      ? { by: (unit.cancel ?? unit).from, time: unit.time, how, unit }
      : [];
  });
  const closes = trace.closes.flatMap(({ by, time, session }) =>
    superseded.has(session.id) ? [] : { by, time, how: "closes the session", unit: undefined },
  );
  const exits =
    trace.result.endedBy === "exit"
      ? [{ by: "client" as Side, time: trace.endedAt, how: "exits", unit: undefined }]
      : [];
  const [act] = sortBy([...acts, ...closes, ...exits], ({ time }) => time);

  const isSent = (unit: Unit): boolean => unit.from === sender && unit.group !== undefined && unit.time > lane.lastAt;
  const asked = units.some((unit) => unit.role === "subscribe" && unit.from === receiver && unit.leftAt !== undefined);
  const since = Math.max(lane.lastAt, ...strikes.map(({ time }) => time), lane.count === 0 ? usual.lastAt / 2 : 0);
  const wasSilent = (act?.time ?? trace.endedAt) - since > Math.max(SILENCE_MS, 3 * usual.longestGapMs);
  // After a move to a new session, the other peer may have nothing left to give.
  const mayEnd = superseded.size > 0;
  if (wasSilent && !units.some(isSent) && !isStuck) {
    if (!asked) return [receiver, "does not subscribe"];
    return mayEnd ? undefined : [sender, "sends nothing more"];
  }
  if (!act) return wasSilent ? [receiver, "takes nothing more"] : undefined;
  // A relay may refuse what its publisher has not yet been allowed to offer.
  const wasEarly =
    act.unit && roleOf(act.unit) === "request-error" && strikes.some(({ session }) => session !== act.unit.session.id);
  return wasEarly || (mayEnd && act.by === "relay" && act.unit) ? undefined : [act.by, act.how];
}

interface Shortfall {
  readonly lane: Lane;
  readonly usual: Lane;
  readonly words: string;
  readonly expect: Expectation;
  readonly unit?: Unit;
  /** The client may also be sent it just before it leaves, and then lose it in silence. */
  readonly received?: Expectation;
}

function stoppedEarly(evidence: Evidence, track: TrackNorm): Shortfall | undefined {
  const { trace, norm } = evidence;
  const media = played(trace, track);
  const isPooled = trace.sessions.size > norm.sessions || evidence.superseded.size > 0 || track.lanes.length < 2;
  const lanes = isPooled ? [laneOf(media)] : lanesOf(media);
  const excused = allowance(evidence, track) * (isPooled ? track.lanes.length : 1);
  for (const [rank, usual] of (isPooled ? [track.pooled] : track.lanes).entries()) {
    const lane = lanes[rank] ?? laneOf([]);
    const atLeast = Math.ceil(PLAYED_SHARE * usual.count) - excused;
    if (lane.count >= atLeast || lane.lastAt >= PLAYED_SHARE * usual.lastAt) continue;
    const match = { ...(!isPooled && { session: lane.session ?? usual.session }), ...playedMatch(track) };
    const words = `after ${lane.count} ${track.hasBacklog ? "live " : ""}objects of ${label(track)}, where a clean run has ${usual.count}`;
    return {
      lane,
      usual,
      words,
      expect: { name: `${label(track)} goes on`, to: other(track.from), ...match, atLeast },
    };
  }
  return undefined;
}

function missedTheEnd({ trace, norm, excused }: Evidence, track: TrackNorm): Shortfall | undefined {
  const media = delivered(trace, track);
  const key = track.groupKey ?? "group";
  const own = trace.units.filter(track.has);
  const seen = new Set(own.map(groupKey));
  const wasLostEarlier = (unit: Unit): boolean =>
    track.has({ from: track.from, name: unit.name }) && excused.has(groupKey(unit)) && !seen.has(groupKey(unit));
  // A new session counts its groups anew, and a group that a relay never got is not counted.
  if (key === "groupIndex" && (trace.sessions.size > norm.sessions || trace.units.some(wasLostEarlier)))
    return undefined;
  const groups = groupBy(own, (unit) => unit[key]);
  const unitsOf = ({ last }: TrackNorm["groupEnds"][number]): readonly Unit[] => groups.get(last[key]) ?? [];
  const isExcused = (each: TrackNorm["groupEnds"][number]): boolean =>
    (key === "group" ? [each.last] : unitsOf(each)).some((unit) => excused.has(groupKey(unit)));
  const possible = track.groupEnds.filter((each) => !isExcused(each));
  // A sender may skip an earlier group. One that was on its way when the receiver left is owed like the last.
  const wasOnItsWay = (units: readonly Unit[]): boolean =>
    units.some(({ leftAt, site }) => leftAt === undefined && site !== "stream-end") &&
    !units.some((unit) => endOf(unit) === "Reset");
  const owed = possible
    .filter((each) => each === possible.at(-1) || wasOnItsWay(unitsOf(each)))
    .findLast(
      ({ last, copies }) =>
        media.filter((unit) => unit[key] === last[key] && unit.object === last.object).length < copies,
    );
  if (!owed) return undefined;
  const { last, copies } = owed;
  const match = { ...groupMatch(track, last), object: last.object };
  const reportsIt = track.reporting && track.reporting.tailMs === undefined && !track.reporting.part;
  return {
    lane: laneOf(media),
    usual: track.pooled,
    unit: last,
    words: `before object ${last.object} of ${groupWords(last, key)} of ${label(track)} is delivered`,
    expect: {
      name: `${label(track)} is delivered in full`,
      to: other(track.from),
      ...match,
      ...(copies > 1 && { atLeast: copies }),
    },
    ...(reportsIt && { received: { name: "the client gets that object", received: match, strict: true } }),
  };
}

function shortfallOf(evidence: Evidence, track: TrackNorm): Shortfall | undefined {
  const [early, end] = [stoppedEarly(evidence, track), missedTheEnd(evidence, track)];
  // The end leaves more room for a slow machine than a count does.
  return early && end && track.groupKey === "group"
    ? { ...early, expect: end.expect, received: end.received }
    : (early ?? end);
}

export const cutShort: Oracle = (evidence) => {
  for (const track of evidence.norm.tracks) {
    const shortfall = evidence.leavesPossible(track.name) ? shortfallOf(evidence, track) : undefined;
    if (!shortfall) continue;
    const { lane, usual, words, expect, unit, received } = shortfall;
    const [peer, how] = culpritOf(evidence, track, lane, usual) ?? [];
    if (!peer) return undefined;
    const symptom: Symptom = { kind: "loss", peer, words: `the ${peer} ${how} ${words}`, at: lane.lastAt, unit };
    return { ...symptom, expect: [{ ...expect, ...windowOf(evidence) }, ...(received ? [received] : [])] };
  }
  return undefined;
};
