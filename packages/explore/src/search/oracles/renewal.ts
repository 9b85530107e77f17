// What a fault has ended, and the client does not ask for again.

import type { Fault } from "../faults/fault.js";
import { ms } from "../faults/fault.js";
import { isSubscription } from "../traffic/requests.js";
import { requestOf } from "../traffic/unit.js";
import type { Evidence, Oracle, Strike } from "./evidence.js";

/** Longer than a peer's first pause before it tries again, and shorter than a player's patience with silence. */
export const PATIENCE_MS = 3000;
/** Time for a peer to act on a message. */
export const REACTION_MS = 500;

/** A subscription of the client's that a fault has ended, and what the client did about it in that session. */
export interface Setback {
  readonly strike: Strike;
  /** The same for faults that the client could not tell apart by their sort and their track. */
  readonly sort: string;
  readonly name: string;
  /** Undefined if it never asked again. */
  readonly retryMs: number | undefined;
  readonly stayedMs: number;
}

const sortOf = ({ name, site }: Fault): string => `${name} ${site.unit.name}`;

export function setbackOf(evidence: Evidence): Setback | undefined {
  const { trace, strikes, requests } = evidence;
  const strike = strikes.find(({ fault }) => fault.endsRequest);
  const name = strike?.fault.site.unit.name;
  if (!strike || name === undefined) return undefined;
  const own = requests.filter(
    (each) => each.asked.session.id === strike.session && isSubscription(each, "client", name),
  );
  const ended = own.findLast(({ asked }) => asked.time <= strike.time);
  if (ended?.endedBy !== "relay" || ended.endedAt - strike.time > REACTION_MS) return undefined;
  const again = own.find(({ asked }) => asked.time > strike.time);
  const stayedMs = (trace.endedSessions.get(strike.session) ?? trace.endedAt) - strike.time;
  return { strike, sort: sortOf(strike.fault), name, retryMs: again && again.asked.time - strike.time, stayedMs };
}

/** A client may give up a track. One that has asked again after such a fault, and now stays on without it, has slipped. */
export const notAskedAgain: Oracle = (evidence) => {
  const setback = setbackOf(evidence);
  const usualMs = setback && evidence.manner.retries.get(setback.sort);
  if (!setback || usualMs === undefined) return undefined;
  const { strike, name, retryMs, stayedMs } = setback;
  const waitMs = PATIENCE_MS + 2 * usualMs;
  const track = evidence.norm.tracks.find((each) => each.has({ from: "relay", name }));
  if (!track || retryMs !== undefined || stayedMs < waitMs) return undefined;
  const again = { role: "subscribe", from: "client", ...track.match, within: ms(waitMs) };
  return {
    kind: "loss",
    peer: "client",
    detail: "not asked again",
    words: `the client stays on without ${name}, though at other times it asks again after such a fault`,
    expect: [{ name: `the client asks for ${name} again`, ...again }],
    expectsAfter: strike.fault,
  };
};

/** A client that has left its session for a new one, and asks for nothing there. */
export const idleRedial: Oracle = ({ trace, norm, strikes, requests }) => {
  const cause = strikes.find(({ fault }) => fault.invitesRedial);
  const usual = norm.traces[0].units.find(
    (unit) => unit.session.id === cause?.session && unit.from === "client" && requestOf(unit) !== undefined,
  );
  const leftAt = cause && trace.endedSessions.get(cause.session);
  if (!cause || !usual || leftAt === undefined) return undefined;
  const leadMs = usual.time - (norm.traces[0].sessions.get(cause.session)?.time ?? 0);
  const idle = [...trace.sessions.values()].find(({ session: { id }, time }) => {
    const until = Math.max(time, leftAt) + leadMs + PATIENCE_MS;
    const isUsed = requests.some(({ asked }) => asked.session.id === id && asked.time < until);
    const isSound = strikes.every(({ session }) => session !== id);
    return time > cause.time && isSound && !isUsed && (trace.endedSessions.get(id) ?? trace.endedAt) > until;
  });
  if (!idle) return undefined;
  const { id } = idle.session;
  return {
    kind: "loss",
    peer: "client",
    detail: "an idle session",
    words: `the client moves to session ${id}, and asks for nothing there`,
    expect: [{ name: "the client starts again in its new session", role: usual.role, from: "client", session: id }],
    expectsAfter: cause.fault,
  };
};
