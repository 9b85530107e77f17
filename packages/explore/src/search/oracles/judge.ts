import type { Evidence, Oracle, Symptom } from "./evidence.js";
import { cutShort, unforwarded, unreported } from "./media.js";
import { badExit, clientCrash, failedExit, hang, reportedFailure } from "./process.js";
import { badClose, relayCrash, storm } from "./session.js";
import { violation } from "./violation.js";

/** Causes come before what follows from them. */
const ORACLES: readonly Oracle[] = [
  relayCrash,
  clientCrash,
  violation,
  badClose,
  storm,
  unforwarded,
  cutShort,
  unreported,
  reportedFailure,
  badExit,
  hang,
];

/** The first thing that a peer did wrong, if any. */
export function judge(evidence: Evidence): Symptom | undefined {
  for (const oracle of ORACLES) {
    const symptom = oracle(evidence);
    if (!symptom) continue;
    const exit = failedExit(evidence.trace);
    if (exit === undefined || symptom.peer !== "client" || symptom.words.includes(exit)) return symptom;
    return { ...symptom, words: `${symptom.words}; it ${exit}`, detail: symptom.detail ?? exit };
  }
  return undefined;
}
