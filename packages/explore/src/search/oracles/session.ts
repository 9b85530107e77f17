// Sessions that end badly, and too many of them.

import { ms } from "../faults/fault.js";
import { highest } from "../traffic/lists.js";
import type { Close } from "../traffic/trace.js";
import type { Expectation, Manner, Oracle } from "./evidence.js";

/** More redials than this in one short run are a storm. */
const MAX_REDIALS = 20;
/** No player takes a silence this short for a dead session. */
const PLAYING_MS = 250;

/** Without a length, a `never` would keep a run open for ever. */
export function lasting({ watchMs }: Pick<Manner, "watchMs">): Expectation {
  return watchMs === undefined ? {} : { for: ms(watchMs) };
}

export function fewSessions(usual: number): Expectation {
  return { name: "the client does not redial in a storm", event: "SessionStarted", atMost: usual + MAX_REDIALS };
}

export const relayCrash: Oracle = ({ trace: { result, closes } }) => {
  const lost = closes.find(({ by, failed }) => by === "relay" && failed);
  const thrown =
    result.upstreamError === undefined ? undefined : result.reasons.find((each) => each.startsWith("the upstream"));
  const words = result.upstreamDeath ?? thrown ?? (lost && `the relay's connection is lost: ${lost.reason}`);
  if (words === undefined) return undefined;
  const never = { event: "SessionEnded", by: "relay", fields: { failed: true } };
  return {
    kind: "crash",
    peer: "relay",
    words,
    detail: words,
    isTelling: !lost && /[:;] /.test(words),
    expect: lost ? [{ name: "the relay stays up", never }] : [],
  };
};

export const badClose: Oracle = (evidence) => {
  const { trace, norm, superseded } = evidence;
  if (!evidence.leavesPossible()) return undefined;
  const isUsual = ({ by, code }: Close): boolean =>
    norm.traces.some(({ closes }) => closes.some((each) => each.by === by && each.code === code));
  const [first] = trace.closes.filter(({ session }) => !superseded.has(session.id));
  const close = trace.closes.find(
    (each) => each.code !== 0n && !each.failed && !isUsual(each) && !superseded.has(each.session.id),
  );
  // One peer's close may be its answer to the other's.
  if (!close || first?.by !== close.by) return undefined;
  const { by, code, reason, time, session } = close;
  const name = session.codec?.codes.termination.get(code) ?? `the code ${code}`;
  const detail = `${name}${reason ? `, ${JSON.stringify(reason.slice(0, 200))}` : ""}`;
  const expect = [
    { name: `the ${by} keeps its session`, never: { event: "SessionEnded", by, code }, ...lasting(evidence.manner) },
  ];
  return {
    kind: "close",
    peer: by,
    words: `the ${by} closes the session with ${detail}`,
    detail,
    isTelling: reason !== "",
    at: time,
    expect,
  };
};

export const storm: Oracle = (evidence) => {
  const { trace, norm } = evidence;
  if (trace.sessions.size <= norm.sessions + MAX_REDIALS) return undefined;
  const expect = [{ ...fewSessions(norm.sessions), ...lasting(evidence.manner) }];
  return { kind: "storm", peer: "client", words: `the client dials ${trace.sessions.size} times`, expect };
};

/** Once a client has moved to a new session and plays there, nothing that befalls the old one is a reason to move again. */
export const needlessRedial: Oracle = (evidence) => {
  const { trace, norm, strikes, requests } = evidence;
  if (norm.traces.some(({ media }) => media.some(({ from }) => from === "client"))) return undefined;
  const lastStruck = highest(strikes.map(({ session }) => session));
  const close = trace.closes.find(({ by, session, time }) => {
    const isPlaying = trace.media.some((unit) => unit.session === session && time - (unit.leftAt ?? 0) < PLAYING_MS);
    const wasEnded = requests.some(
      ({ asked, endedBy }) => asked.session === session && asked.role === "subscribe" && endedBy === "relay",
    );
    const redials = [...trace.sessions.values()].some((each) => each.time > time);
    return (
      by === "client" && session.id > lastStruck && session.id >= norm.sessions && isPlaying && !wasEnded && redials
    );
  });
  if (!close || strikes.length === 0 || norm.traces.some(({ sessions }) => sessions.size > close.session.id))
    return undefined;
  const { id } = close.session;
  return {
    kind: "close",
    peer: "client",
    detail: "a sound session",
    words: `the client closes session ${id}, which had no fault and was playing, and dials again`,
    at: close.time,
    expect: [
      { name: `the client stays in session ${id}`, event: "SessionStarted", atMost: id, ...lasting(evidence.manner) },
    ],
  };
};
