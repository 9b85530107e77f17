// Thins the cases for sockets, where two TLS handshakes cost as much as ten cases. No cell of the table is left out.

import { type Case, cellKeyOf } from "./cases.js";
import { endsSession, outcomeOf } from "./outcome.js";
import { Trial } from "./trial.js";

/** Of the cases that are not always kept, each draft takes one in this many. */
const ROTATION = 14;

/**
 * Keeps the first case of each cell that gives each sort of report, and each plain action on every shape where that
 * needs no session of its own. `turn` picks a different share of the rest for each draft.
 */
export function sample(cases: readonly Case[], turn: number): Case[] {
  const seen = new Set<string>();
  let others = turn;
  return cases.filter((testCase) => {
    const outcome = outcomeOf(testCase);
    const [report] = outcome.reports;
    const sort = [cellKeyOf(testCase), report?.type, report?.site, report?.refusal?.kind].join();
    const isFirst = !seen.has(sort);
    seen.add(sort);
    const { inner, code, cut, payloads } = testCase;
    const isPlain =
      report?.type === "ActionApplied" && [inner, code, cut, payloads].every((option) => option === undefined);
    const isCheap = !endsSession(testCase, outcome) && !Trial.needsNewStage(testCase);
    return isFirst || (isPlain && isCheap) || others++ % ROTATION === 0;
  });
}
