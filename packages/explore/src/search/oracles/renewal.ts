// A subscription that a fault has ended, and that nobody makes again though it is still wanted.

import type { Fault } from "../faults/fault.js";
import { ms } from "../faults/fault.js";
import { isSubscription, type Request } from "../traffic/requests.js";
import type { Unit } from "../traffic/trace.js";
import type { Evidence, Oracle, Strike } from "./evidence.js";

/** Longer than a peer's first pause before it tries again, and shorter than a player's patience with silence. */
const PATIENCE_MS = 3000;
/** Time for a relay to act on a viewer's request. */
const RELAYING_MS = 500;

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
  if (ended?.endedBy !== "relay" || ended.endedAt - strike.time > RELAYING_MS) return undefined;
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

const namespaceOf = ({ track }: Unit): string => `${JSON.stringify(track?.namespace ?? []).slice(0, -1)}`;

/** From when a publisher stands ready to be asked for what `lost` was for, to the end of `spanMs` at least. */
function offeredFrom({ requests }: Evidence, lost: Request, spanMs: number): number | undefined {
  const starts = requests.flatMap(({ asked, units, endedAt, endedBy }) => {
    const isOffer = asked.role === "publish-namespace" && namespaceOf(lost.asked).startsWith(namespaceOf(asked));
    const acceptedAt = units.find(({ role }) => role === "request-ok")?.time;
    if (!isOffer || asked.from !== "client" || acceptedAt === undefined || endedBy === "relay") return [];
    const from = Math.max(acceptedAt, lost.endedAt);
    return endedAt > from + spanMs ? from : [];
  });
  return starts[0];
}

/** A relay has lost its subscription to a publisher that is there, and neither asks again nor tells its viewers. */
export const leftWaiting: Oracle = (evidence) => {
  const { trace, norm, strikes, requests } = evidence;
  // A refusal or a track's end may be final, but a reset or a lost session says nothing of the track.
  const strike = strikes.findLast(({ fault }) => fault.invitesRedial || fault.name === "reset-request");
  if (!strike) return undefined;
  for (const track of norm.tracks) {
    const { name } = track;
    const upstream = requests.filter((each) => isSubscription(each, "relay", name));
    const lost = upstream.find(
      ({ asked, endedAt }) => asked.session.id === strike.session && asked.time < strike.time && endedAt >= strike.time,
    );
    const from = lost && track.from === "relay" ? offeredFrom(evidence, lost, PATIENCE_MS) : undefined;
    if (!lost || from === undefined || lost.endedAt - strike.time > RELAYING_MS) continue;
    const until = from + PATIENCE_MS;
    const isServedBy = (time: number): boolean =>
      upstream.some(({ asked, endedAt }) => asked.time < time && endedAt > lost.endedAt);
    const viewers = requests.filter((each) => isSubscription(each, "client", name));
    const waiting = viewers.find(({ asked, endedAt }) => asked.time < strike.time && endedAt > until);
    const asking = viewers.find(({ asked }) => asked.time > until && asked.time + RELAYING_MS < trace.endedAt);
    const common = { kind: "loss", peer: "relay", expectsAfter: strike.fault } as const;
    const expected = { name: `the relay asks for ${name} again`, from: "relay", ...track.match };
    if (waiting && trace.endedAt > until && !isServedBy(until)) {
      const role = ["subscribe", "publish-done", "request-error", "unsubscribe"];
      return {
        ...common,
        detail: "a viewer is left waiting",
        words: `the relay neither asks the publisher for ${name} again, nor tells session ${waiting.asked.session.id}`,
        expect: [{ ...expected, name: `${expected.name}, or ends it`, role, within: ms(until - strike.time) }],
      };
    }
    const deadline = (asking?.asked.time ?? 0) + RELAYING_MS;
    if (asking && !isServedBy(deadline) && offeredFrom(evidence, lost, deadline - from) !== undefined) {
      return {
        ...common,
        detail: "never asked again",
        words: `the relay does not ask the publisher for ${name} again, though a viewer still asks ${PATIENCE_MS / 1000} s later`,
        expect: [{ ...expected, role: "subscribe", within: ms(deadline - strike.time) }],
      };
    }
  }
  return undefined;
};
