// Sessions that end badly, and too many of them.

import { ms } from "../faults/fault.js";
import type { Close } from "../traffic/trace.js";
import type { Evidence, Expectation, Oracle } from "./evidence.js";

/** More redials than this in one short run are a storm. */
const MAX_REDIALS = 20;

/** Without a length, a `never` would keep a run open for ever. */
export function lasting({ manner: { watchMs } }: Pick<Evidence, "manner">): Expectation {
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
    { name: `the ${by} keeps its session`, never: { event: "SessionEnded", by, code }, ...lasting(evidence) },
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
  const expect = [{ ...fewSessions(norm.sessions), ...lasting(evidence) }];
  return { kind: "storm", peer: "client", words: `the client dials ${trace.sessions.size} times`, expect };
};
