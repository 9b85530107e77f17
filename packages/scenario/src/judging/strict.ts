// What the peers' conformance adds to a verdict.

import type { Conformance } from "@moqtap/engine";
import type { Verdict } from "./verdict.js";

export const UNCHECKED: Conformance = { violations: [], exercised: [], notJudged: [], repeats: 0 };

/** A `must` is proven, so under `strict` it fails the run whatever else did or did not happen. */
export function withConformance(
  verdict: Omit<Verdict, "violations" | "conformance">,
  { violations, ...coverage }: Conformance,
  strict: boolean,
): Verdict {
  const listed = { ...verdict, violations, conformance: { ...coverage, strict } };
  if (!strict) return listed;
  const broken = violations
    .filter(({ level }) => level === "must")
    .map(({ rule, draft, section, text }) => `${rule} (draft ${draft}, section ${section}): ${text}`);
  if (broken.length > 0) {
    const reasons = [...broken, ...verdict.reasons];
    return { ...listed, outcome: "fail", reasons, decided: true, inapplicable: undefined };
  }
  if (verdict.outcome !== "pass" || coverage.exercised.length > 0) return listed;
  return { ...listed, outcome: "inconclusive", reasons: ["the run is strict, and no rule of a draft could be judged"] };
}
