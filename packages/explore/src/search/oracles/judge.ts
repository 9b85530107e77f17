import type { Side } from "@moqtap/engine";
import type { Evidence, Oracle, Symptom } from "./evidence.js";
import { cutShort } from "./media.js";
import { badExit, clientCrash, failedExit, hang, reportedFailure } from "./process.js";
import { finishedInPart, heldUp, unforwarded } from "./relay.js";
import { idleRedial, notAskedAgain } from "./renewal.js";
import { badClose, needlessRedial, relayCrash, storm } from "./session.js";
import { unreported } from "./unreported.js";
import { leftWaiting, neverAsksAgain } from "./upstream.js";
import { violation } from "./violation.js";

/** Causes come before what follows from them. */
const ORACLES: readonly Oracle[] = [
  relayCrash,
  clientCrash,
  violation,
  badClose,
  storm,
  needlessRedial,
  leftWaiting,
  neverAsksAgain,
  notAskedAgain,
  idleRedial,
  unforwarded,
  finishedInPart,
  heldUp,
  cutShort,
  unreported,
  reportedFailure,
  badExit,
  hang,
];

function firstSymptom(evidence: Evidence): Symptom | undefined {
  for (const oracle of ORACLES) {
    const symptom = oracle(evidence);
    if (!symptom) continue;
    const exit = failedExit(evidence.trace);
    if (exit === undefined || symptom.peer !== "client" || symptom.words.includes(exit)) return symptom;
    return { ...symptom, words: `${symptom.words}; it ${exit}`, detail: symptom.detail ?? exit };
  }
  return undefined;
}

/** Where the relay alone is under test, the command is its checker, and the command's failing is its word on the relay. */
function isWordOnRelay({ kind }: Symptom, evidence: Evidence): boolean {
  const { trace, strikes } = evidence;
  if (!evidence.leavesPossible()) return false;
  if (kind === "failure" || kind === "exit" || kind === "hang") return true;
  const hasFailed = trace.failures.length > 0 || failedExit(trace) !== undefined;
  return kind === "loss" && hasFailed && strikes.every(({ fault }) => fault.target === "relay");
}

/** The first thing that a peer did wrong, if any. */
export function judge(evidence: Evidence, tests: Side | undefined): Symptom | undefined {
  const symptom = firstSymptom(evidence);
  return symptom && tests === "relay" && isWordOnRelay(symptom, evidence) ? { ...symptom, peer: "relay" } : symptom;
}
