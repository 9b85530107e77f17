// A MUST of the draft that a peer keeps in its clean runs, and breaks after a fault.

import type { Norm } from "../traffic/norm.js";
import type { Trace } from "../traffic/trace.js";
import type { Oracle } from "./evidence.js";
import { lasting } from "./session.js";

type Violation = Trace["result"]["violations"][number];

export function newViolation({ result }: Trace, { traces }: Norm): Violation | undefined {
  const usual = traces.flatMap((clean) => clean.result.violations);
  return result.violations.find(
    ({ level, by, rule }) =>
      level === "must" && !usual.some((each) => each.by === by && each.rule === rule && each.level === level),
  );
}

export const violation: Oracle = (evidence) => {
  const found = newViolation(evidence.trace, evidence.norm);
  if (!found) return undefined;
  const { by, rule, level, section, text } = found;
  const never = { event: "Violation", by, fields: { rule, level } };
  return {
    kind: "violation",
    peer: by,
    words: `the ${by} breaks the rule ${rule} of section ${section} (${text.replace(/\.$/, "")})`,
    detail: rule,
    isTelling: true,
    expect: [{ name: `the ${by} keeps to ${rule}`, never, ...lasting(evidence.manner) }],
  };
};
