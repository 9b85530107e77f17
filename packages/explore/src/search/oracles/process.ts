// How the client itself ended.

import { played } from "../traffic/norm.js";
import { belongsTo, type Request } from "../traffic/requests.js";
import type { Trace } from "../traffic/trace.js";
import { roleOf } from "../traffic/unit.js";
import type { Evidence, Oracle } from "./evidence.js";

/** A panic in Rust, and a shell's word for an abort, an illegal instruction, a bus error or a bad access. */
const CODES_OF_CRASHES: readonly unknown[] = [101, 132, 134, 135, 139];
/** How JavaScript, Python, Go and Java name a slip in the code. They exit as they do on any error. */
const SLIPS = [
  /Cannot (read|set|destructure) propert|is not (a function|iterable)|\bReferenceError\b/,
  /\b(Attribute|Index|Key|Name|UnboundLocal)Error\b|'NoneType' object/,
  /^panic: runtime error|\bNullPointerException\b/,
];

/** Longer than a client pauses before it asks again. */
const IDLE_MS = 5000;

/** The line of the client's output that is likeliest to say why it failed. */
function lastWords({ result: { output } }: Trace): string | undefined {
  const lines = output.map((line) => line.trim()).filter((line) => !/^(at |File "|Node\.js v)/.test(line));
  return lines.findLast((each) => /error|panic|exception|fail|assert/i.test(each)) ?? lines.at(-1);
}

/** How a client that failed ended, and why. */
export function failedExit(trace: Trace): string | undefined {
  const { exit } = trace.result;
  if (!exit || exit.code === 0) return undefined;
  const line = lastWords(trace);
  return `${exit.signal ? `is killed by ${exit.signal}` : `exits with ${exit.code}`}${line ? ` (${line})` : ""}`;
}

export const clientCrash: Oracle = ({ trace }) => {
  const detail = failedExit(trace);
  if (detail === undefined) return undefined;
  const { exit } = trace.result;
  const line = lastWords(trace) ?? "";
  const hasSlipped = SLIPS.some((slip) => slip.test(line));
  if (!hasSlipped && !exit?.signal && !CODES_OF_CRASHES.includes(exit?.code)) return undefined;
  return { kind: "crash", peer: "client", words: `the client ${detail}`, detail, isTelling: hasSlipped };
};

export const reportedFailure: Oracle = (evidence) => {
  const [detail] = evidence.trace.failures;
  if (detail === undefined || !evidence.leavesPossible()) return undefined;
  return { kind: "failure", peer: "client", words: `the client reports a failure: ${detail.slice(0, 300)}`, detail };
};

export const badExit: Oracle = (evidence) => {
  const detail = failedExit(evidence.trace);
  const isExcused = !evidence.leavesPossible() || (evidence.manner.failsOnLoss && evidence.hadLoss);
  return detail === undefined || isExcused
    ? undefined
    : { kind: "exit", peer: "client", words: `the client ${detail}`, detail };
};

/** Whether a watcher has no request open in any session, but for tracks that have no end and have come in full. */
function isIdle({ trace, norm, requests }: Evidence): boolean {
  const isOpen = (session: number): boolean => !trace.endedSessions.has(session);
  const isStarting = (session: number): boolean => {
    const setups = (run: Trace, id: number): number =>
      run.units.filter((unit) => unit.session.id === id && unit.role === "setup" && unit.leftAt !== undefined).length;
    return setups(trace, session) < setups(norm.traces[0], 1);
  };
  const isSatisfied = (request: Request): boolean => {
    const { asked } = request;
    const track = norm.tracks.find((each) => each.has({ from: "relay", name: asked.name }));
    const count = trace.media.filter((unit) => unit.leftAt !== undefined && belongsTo(unit, request)).length;
    return asked.role === "subscribe" && track?.ends === false && count >= track.pooled.count;
  };
  return (
    norm.tracks.length > 0 &&
    norm.tracks.every(({ from }) => from === "relay") &&
    ![...trace.sessions.keys()].filter(isOpen).some(isStarting) &&
    requests.every((request) => request.endedAt < trace.endedAt - IDLE_MS || isSatisfied(request))
  );
}

/** Whether the client has had all that its clean runs ended on, or has no session or request left to wait on. */
function hasNothingToWaitFor(evidence: Evidence): boolean {
  const { trace, norm, superseded, strikes } = evidence;
  if (trace.sessions.size === trace.endedSessions.size) return true;
  if (strikes.some(({ fault }) => !fault.isLawful)) return false;
  if (isIdle(evidence)) return true;
  if (!evidence.leavesPossible()) return false;
  if (!evidence.hadLoss) return true;
  return norm.tracks.every((track) => {
    if (!track.ends) return played(trace, track).length >= track.pooled.count && superseded.size === 0;
    const ends = trace.units.filter((unit) => track.has(unit) && roleOf(unit) === "publish-done");
    return ends.some(({ leftAt, session }) => leftAt !== undefined && !superseded.has(session.id));
  });
}

export const hang: Oracle = (evidence) => {
  const { trace, manner } = evidence;
  if (manner.watchMs !== undefined || trace.result.endedBy !== "timeout" || !hasNothingToWaitFor(evidence))
    return undefined;
  const isAlone = trace.sessions.size === trace.endedSessions.size;
  const how = isAlone
    ? " with no session"
    : isIdle(evidence)
      ? " with no request open"
      : ", where in a clean run it ends";
  return {
    kind: "hang",
    peer: "client",
    words: `the client hangs${how}`,
  };
};
