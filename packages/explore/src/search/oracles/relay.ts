// What a relay was given, beside what it passed on.

import { isFinal, ms } from "../faults/fault.js";
import { groupWords } from "../traffic/group-words.js";
import { groupBy, highest, sortBy } from "../traffic/lists.js";
import { delivered, laneOf, lanesOf, played, type TrackNorm } from "../traffic/norm.js";
import { factsOf } from "../traffic/sites.js";
import type { Trace } from "../traffic/trace.js";
import { endOf, type Media, requestOf, roleOf, type Unit } from "../traffic/unit.js";
import { Evidence, type Expectation, groupKey, type Oracle, type Symptom } from "./evidence.js";
import { placeOf, totalOf, windowOf } from "./media.js";
import { lasting } from "./session.js";

/** A relay that has had an object this long has had time to pass it on. */
const RELAYING_MS = 500;
/** A viewer has been held up if a gap in its track is this much longer than in any clean run. */
const HELD_UP_MS = 1000;

/** Which objects the relay's answer places before the start of a subscription. */
function pastOf(asked: Unit, answers: readonly Unit[]): (unit: Media) => boolean {
  const answer = answers.find((unit) => unit.role === "subscribe-ok" && requestOf(unit) === requestOf(asked));
  const largest = answer && factsOf(answer)?.largest;
  const startsInGroup = factsOf(asked)?.filter?.start === "next-object";
  return ({ group, object = 0n }) =>
    largest !== undefined &&
    (group < largest.group || (group === largest.group && (!startsInGroup || object <= largest.object)));
}

/** What a viewer was subscribed to, and the relay was given, and the viewer was not. */
function notPassedOn(evidence: Evidence): { unit: Media; viewer: number }[] {
  const { trace, strikes } = evidence;
  const grave = strikes.filter(({ fault }) => isFinal(fault));
  const harmed = new Set(grave.flatMap(({ fault, session }) => (fault.lasts ? [] : session)));
  // A subscription that outlives a stall or an outage is owed what comes after it.
  const stalled = new Set(grave.map(({ session }) => session));
  const given = trace.media.filter(
    ({ from, leftAt, session }) => from === "client" && leftAt !== undefined && !harmed.has(session.id),
  );
  const subscriptions = trace.units.filter(
    ({ role, from, session }) => role === "subscribe" && from === "client" && !harmed.has(session.id),
  );
  const mayEnd = grave.length > 0 || evidence.superseded.size > 0;

  return subscriptions.flatMap((asked) => {
    const { session, name = "", leftAt: since, time } = asked;
    const own = trace.units.filter((unit) => unit.session === session && unit.from === "relay" && unit.name === name);
    const ended = own.find((unit) => unit.time > time && /^(publish-done|request-error)$/.test(roleOf(unit) ?? ""));
    if (since === undefined || (ended && roleOf(ended) === "request-error") || evidence.superseded.has(session.id))
      return [];
    const isPast = pastOf(asked, own);
    const passed = new Set(own.map(({ group, object }) => `${group}/${object}`));
    const stopped = own.filter(
      ({ event }) => event.type === "StreamEnded" && event.end.kind !== "Fin" && event.end.kind !== "Reset",
    );
    const unread = own.filter(({ site, leftAt }) => site === "stream-header" && leftAt === undefined);
    const declined = new Set([...stopped, ...unread].map(({ group }) => group));
    const left = Math.min(
      trace.leftAt(session.id, "relay", name),
      mayEnd && ended ? ended.time : Number.POSITIVE_INFINITY,
    );
    // A viewer that leaves because the relay has ended the track has had all that it will get.
    const until = ended && !mayEnd && ended.time <= left ? Number.POSITIVE_INFINITY : left - RELAYING_MS;
    const groups = [
      ...groupBy(
        given.filter((unit) => unit.name === name),
        ({ group }) => group,
      ).values(),
    ];
    return groups
      .filter(([first]) => first.time > since && !declined.has(first.group))
      .flat()
      .filter((unit) => !evidence.isExcused(unit) && !isPast(unit))
      .filter((unit) => evidence.isAfterFaults(unit) || !(stalled.has(session.id) || stalled.has(unit.session.id)))
      .filter((unit) => (unit.leftAt ?? 0) < until && !passed.has(`${unit.group}/${unit.object}`))
      .map((unit) => ({ unit, viewer: session.id }));
  });
}

const passesAllOn = new WeakMap<object, boolean>();

export const unforwarded: Oracle = (evidence) => {
  const { norm, manner } = evidence;
  const isWhole = (clean: Trace): boolean => notPassedOn(new Evidence(clean, norm, manner, [])).length === 0;
  if (!passesAllOn.has(norm)) passesAllOn.set(norm, norm.traces.every(isWhole));
  const missed = passesAllOn.get(norm) ? notPassedOn(evidence) : [];
  // The track that has lost the most makes the plainest finding.
  const [lost = []] = sortBy(groupBy(missed, ({ unit }) => unit.name).values(), ({ length }) => -length);
  // The first loss may race with its fault, and one in a later group does not.
  const worst = lost.find(({ unit }) => unit.group !== lost[0]?.unit.group) ?? lost[0];
  const track = norm.tracks.find((each) => each.has({ from: "relay", name: worst?.unit.name }));
  if (!worst || !track) return undefined;
  const { unit: first, viewer } = worst;
  const got = evidence.trace.media.filter(
    (unit) => track.has(unit) && unit.group === first.group && unit.object === first.object,
  );
  // Viewers that start together get their numbers by chance, so they are counted, unless a redial adds to the count.
  const isCounted = evidence.trace.sessions.size <= norm.sessions;
  const match = {
    ...track.match,
    group: first.group,
    object: first.object,
    ...(isCounted ? got.length > 0 && { atLeast: got.length + 1 } : { session: viewer }),
  };
  return {
    kind: "loss",
    peer: "relay",
    words: `the relay never passes on ${placeOf(first, "group")}${totalOf(missed.length)}, which it was sent`,
    unit: first,
    expect: [{ name: `the relay passes on group ${first.group}`, from: "relay", ...match, ...windowOf(evidence) }],
    expectsAfter: viewer > norm.sessions ? evidence.strikes[0]?.fault : undefined,
  };
};

/** FIN tells a viewer that it has the whole subgroup, so it must not follow the publisher's reset. */
export const finishedInPart: Oracle = (evidence) => {
  const { trace, norm, strikes } = evidence;
  for (const { fault, unit: cut } of strikes) {
    if (fault.harm !== "group" || fault.target !== "relay" || cut?.from !== "client" || cut.site !== "object") continue;
    const isAlike = (unit: Unit): boolean =>
      unit.from === "relay" && groupKey(unit) === groupKey(cut) && unit.subgroup === cut.subgroup;
    const relayed = trace.units.filter((unit) => unit.stream === "subgroup" && isAlike(unit));
    const end = relayed.find((unit) => endOf(unit) === "Fin");
    const track = norm.tracks.find((each) => end && each.has(end));
    const isLost = trace.media.some((unit) => unit === cut) && !relayed.some(({ object }) => object === cut.object);
    if (!end || !track || !isLost) continue;
    const key = track.groupKey === "group" ? "group" : "groupIndex";
    const group = key === "group" ? { group: end.group } : { session: end.session.id, groupIndex: end.groupIndex };
    const never = { from: "relay", ...track.match, ...group, subgroup: end.subgroup, end: "fin" };
    return {
      kind: "loss",
      peer: "relay",
      detail: "FIN after a reset",
      isTelling: true,
      isForbidden: end.session.codec?.traits.objectIds !== "by-position",
      words: `the relay ends ${groupWords(end, key)} of ${end.name} with FIN, as if it were whole, though it lacks object ${cut.object}`,
      at: end.time,
      unit: end,
      expect: [{ name: "the relay passes on the reset", never, ...lasting(evidence.manner) }],
      expectsAfter: fault,
    };
  }
  return undefined;
};

/** For each viewer's first subscription to a track, how long its first object took. */
function joinsOf(trace: Trace, track: TrackNorm): { session: number; waitMs: number }[] {
  const asks = trace.units.filter(
    ({ role, from, name }) => role === "subscribe" && from === "client" && name === track.name,
  );
  return [...groupBy(asks, ({ session }) => session.id)].flatMap(([session, [{ time }]]) => {
    const first = delivered(trace, track).find((unit) => unit.session.id === session);
    return first ? { session, waitMs: first.time - time } : [];
  });
}

/** Faults on one viewer's path are no reason to keep another viewer waiting. */
export const heldUp: Oracle = (evidence) => {
  const { trace, norm, strikes } = evidence;
  const struck = new Set(strikes.map(({ session }) => session));
  const given = trace.media.filter(({ from }) => from === "client");
  if (struck.size === 0 || given.some(({ session }) => struck.has(session.id))) return undefined;
  for (const track of norm.tracks.filter(({ from, name }) => from === "relay" && name !== undefined)) {
    const published = given.filter(({ name, leftAt }) => name === track.name && leftAt !== undefined);
    if (published.length === 0) continue;
    const isBystander = (session = 0): boolean => !struck.has(session) && session <= norm.sessions;
    const waiting = (session = 0, waitMs: number, figure: Expectation): Symptom => ({
      kind: "loss",
      peer: "relay",
      detail: "another viewer waits",
      words: `the relay sends session ${session}, which had no fault, nothing of ${track.name} for ${ms(waitMs)}`,
      expect: [{ name: "the other viewer plays on", ...figure, session, ...track.match }],
    });
    const bound = highest([laneOf(published), ...track.lanes].map(({ longestGapMs }) => longestGapMs)) + HELD_UP_MS;
    const lane = lanesOf(played(trace, track)).find(
      ({ session, longestGapMs }) => isBystander(session) && longestGapMs > bound,
    );
    if (lane) return waiting(lane.session, lane.longestGapMs, { longestGap: ms(bound), ...lasting(evidence.manner) });
    const usualJoins = norm.traces.flatMap((clean) => joinsOf(clean, track));
    // A viewer that joins may have to wait for the next group.
    const starts = [...groupBy(published, ({ group }) => group).values()].map(([first]) => first);
    const joinBound = highest(usualJoins.map(({ waitMs }) => waitMs)) + laneOf(starts).longestGapMs + HELD_UP_MS;
    const join = joinsOf(trace, track).find(({ session, waitMs }) => isBystander(session) && waitMs > joinBound);
    if (join) return waiting(join.session, join.waitMs, { firstObject: ms(joinBound) });
  }
  return undefined;
};
