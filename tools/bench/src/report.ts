import { cpus, release, type } from "node:os";
import { type Spread, show } from "./stats.js";

/** One row of the table of targets. */
export interface Verdict {
  readonly figure: string;
  readonly target: string;
  readonly measured: string;
  readonly met: boolean;
}

/** The first row is the heading. */
export interface Table {
  readonly title: string;
  readonly rows: readonly (readonly string[])[];
}

/** What measuring one figure gives. */
export interface Findings {
  readonly verdicts: readonly Verdict[];
  readonly tables: readonly Table[];
}

export function atMost(figure: string, measured: Spread, limit: number, unit: string): Verdict {
  return { figure, target: `≤ ${limit}${unit}`, measured: show(measured, unit), met: measured.value <= limit };
}

export function atLeast(figure: string, measured: Spread, limit: number, unit: string): Verdict {
  return { figure, target: `≥ ${limit}${unit}`, measured: show(measured, unit), met: measured.value >= limit };
}

export function markdownOf({ title, rows: [heading = [], ...body] }: Table): string {
  const lines = [heading, heading.map(() => "---"), ...body].map((cells) => `| ${cells.join(" | ")} |`);
  return [`### ${title}`, "", ...lines].join("\n");
}

export function measuredOn(): string {
  const machine = `${cpus().length} cores of ${cpus()[0]?.model}, ${type()} ${release().split(/[-+]/)[0]}`;
  return `Measured on ${machine}, with Node ${process.versions.node}.`;
}

/** The text that docs/contributing/performance.md carries. */
export function reportOf(findings: readonly Findings[]): string {
  const verdicts = findings.flatMap((found) => found.verdicts);
  const rows = verdicts.map(({ figure, target, measured, met }) => [figure, target, measured, met ? "yes" : "**no**"]);
  const targets = { title: "Targets", rows: [["Figure", "Target", "Measured", "Met"], ...rows] };
  const tables = [targets, ...findings.flatMap((found) => found.tables)];
  return [measuredOn(), ...tables.map(markdownOf)].join("\n\n");
}
