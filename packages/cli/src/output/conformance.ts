// What the checker found, for a person.

import type { Conformance, CountedViolation } from "@moqtap/engine";
import { colors, printable } from "./text.js";

type Named = Pick<CountedViolation, "level" | "rule" | "draft" | "section" | "text" | "evidence">;

export const PAINT_OF_LEVEL = { must: colors.red, should: colors.yellow, suspect: colors.yellow };

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function describeViolation({ level, rule, draft, section, text, evidence }: Named): string {
  const events = evidence.length === 0 ? "" : ` See ${evidence.map((seq) => `#${seq}`).join(", ")}.`;
  return printable(`${level}: ${rule} (draft ${draft}, section ${section}): ${text}${events}`);
}

function headline({ violations, exercised }: Conformance): string {
  const counts = Object.keys(PAINT_OF_LEVEL).flatMap((level) => {
    const count = violations.reduce((sum, each) => sum + (each.level === level ? each.count : 0), 0);
    return count === 0 ? [] : `${count} ${level}`;
  });
  if (exercised.length === 0) return "Conformance: no rule was exercised.";
  return `Conformance: ${counts.join(", ") || "no violation"}, with ${plural(exercised.length, "rule")} exercised.`;
}

/** A headline, each kind of violation once, and what was not judged. `paint` is false for a file. */
export function conformanceLines(conformance: Conformance, paint = true): string[] {
  const { violations, notJudged, repeats } = conformance;
  const details = [
    ...violations.map((each) => {
      const times = each.count > 1 ? `, and ${each.count - 1} more like it` : "";
      return (paint ? PAINT_OF_LEVEL[each.level] : String)(`${describeViolation(each)} (s${each.sessionId}${times})`);
    }),
    ...(repeats > 0 ? [`Left out: ${plural(repeats, "repeat")} of these.`] : []),
    ...notJudged.map(({ reason, count }) => `Not judged: ${reason} (${plural(count, "time")}).`),
  ];
  return [headline(conformance), ...details.map((line) => `  ${line}`)];
}
