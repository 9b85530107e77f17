// The same traffic, directly and through a proxy with no rules. What the direct peer is sure to get, the proxied one
// gets too; nothing is changed or added; and whatever else the proxy loses, it reports.

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { cases } from "../support/differential/plan.js";
import { differences } from "../support/differential/run.js";
import { describeUnless, noQuic, ROUTES } from "../support/rig.js";

const RUNS = Number(process.env.MOQTAP_FUZZ_RUNS ?? 300);
/** A case on sockets mostly waits, so several series of them run at once. */
const SERIES = [0, 1, 2, 3, 4];
const SHRINK_FOR_MS = 120_000;
const CASE_TIMEOUT_MS = 120_000;

async function check(route, numRuns, series = 0) {
  let shrinkUntil = Number.POSITIVE_INFINITY;
  const property = fc.asyncProperty(cases(route), async (plan) => {
    if (performance.now() > shrinkUntil) return;
    const found = await differences(plan);
    if (found.length === 0) return;
    shrinkUntil = Math.min(shrinkUntil, performance.now() + SHRINK_FOR_MS);
    throw new Error(found.join("\n"));
  });
  const seed = fc.readConfigureGlobal().seed + 1000 * series + Object.keys(ROUTES).indexOf(route);
  const { failed, counterexample, errorInstance, numShrinks } = await fc.check(property, {
    numRuns,
    seed,
    unbiased: true,
  });
  if (!failed) return;
  const line = `MOQTAP_CASE='${JSON.stringify(counterexample[0])}' npx vitest run tools/tests/e2e/differential.test.ts`;
  throw new Error(`${errorInstance.message}\n\nShrunk ${numShrinks} times. To run this case again:\n${line}\n`);
}

function timeoutFor(numRuns) {
  return numRuns * 2000 + SHRINK_FOR_MS + 2 * CASE_TIMEOUT_MS;
}

if (process.env.MOQTAP_CASE) {
  test("the case in MOQTAP_CASE", { timeout: CASE_TIMEOUT_MS }, async () => {
    expect(await differences(JSON.parse(process.env.MOQTAP_CASE))).toEqual([]);
  });
} else {
  describe("in memory", () => {
    test("the proxy makes no difference", { timeout: timeoutFor(RUNS) }, () => check("memory", 2 * RUNS));
  });

  const numRuns = Math.ceil(RUNS / 50);
  for (const route of ["raw", "h3", "h2"]) {
    describeUnless(route !== "h2" && noQuic, ROUTES[route].name, () => {
      test.concurrent.for(SERIES)(
        "the proxy makes no difference: series %i",
        { timeout: timeoutFor(numRuns) },
        (series) => check(route, numRuns, series),
      );
    });
  }
}
