import { MODES, type Mode, nameOf, type Pairing, SCHEMES, type Scheme } from "../pairings.js";
import type { Outcome } from "../verdict.js";
import { nameOfCheck } from "../video/checks.js";
import type { VideoRow } from "../video/rows.js";
import { violationRows } from "../violations.js";
import { CHECKS } from "../webtransport/checks.js";
import { type Column, nameOfPair, ROUTES } from "../webtransport/pairs.js";

const KIND_NAMES: Readonly<Record<Scheme, string>> = { moqt: "QUIC", https: "WT" };

export interface Cell extends Outcome {
  readonly scheme: Scheme;
  readonly mode: Mode;
}

export type Row = { readonly pairing: Pairing } & ({ readonly cells: readonly Cell[] } | { readonly skipped: string });

/** Words each cell, and keeps the notes that they point to. */
class Verdicts {
  readonly notes: string[] = [];
  /** 1 for a failure, else 3 for something skipped, else 0. */
  exitCode = 0;

  skipped(why: string): string {
    this.exitCode ||= 3;
    return this.noted("skipped", why);
  }

  of(outcome: Outcome | undefined, name: string): string {
    if (!outcome) return "-";
    if (!outcome.failure) return outcome.remark ? this.noted("ok", outcome.remark) : "ok";
    this.exitCode = 1;
    return this.noted("FAILED", `${name}: ${outcome.failure}`);
  }

  private noted(verdict: string, note: string): string {
    if (!this.notes.includes(note)) this.notes.push(note);
    return `${verdict} (${this.notes.indexOf(note) + 1})`;
  }
}

function markdown(lines: readonly (readonly string[])[]): string {
  const [header = []] = lines;
  const widths = header.map((_, column) => Math.max(...lines.map((line) => line[column]?.length ?? 0)));
  const ruled = [header, widths.map((width) => "-".repeat(width)), ...lines.slice(1)];
  return ruled.map((line) => `| ${line.map((text, at) => text.padEnd(widths[at] ?? 0)).join(" | ")} |`).join("\n");
}

function moqtTable(rows: readonly Row[], verdicts: Verdicts): string {
  const columns = SCHEMES.flatMap((scheme) => MODES.map((mode) => ({ scheme, mode })));
  const body = rows.map((row) => {
    const { client, server, draft, carriage } = row.pairing;
    const cells = columns.map(({ scheme, mode }) => {
      if ("skipped" in row) return verdicts.skipped(row.skipped);
      const cell = row.cells.find((each) => each.scheme === scheme && each.mode === mode);
      return verdicts.of(cell, nameOf(row.pairing));
    });
    return [client, server, `${draft}`, carriage, ...cells];
  });
  const titles = columns.map(({ scheme, mode }) => `${KIND_NAMES[scheme]} ${mode}`);
  return markdown([["Client", "Server", "Draft", "Carriage", ...titles], ...body]);
}

function webTransportTable(columns: readonly Column[], verdicts: Verdicts): string {
  const body = CHECKS.map(({ name }) => {
    const cells = columns.flatMap((column) =>
      ROUTES.map((route) => {
        if ("skipped" in column) return verdicts.skipped(column.skipped);
        return verdicts.of(column.outcomes.get(`${name} ${route}`), nameOfPair(column.pair));
      }),
    );
    return [name, ...cells];
  });
  const titles = columns.flatMap(({ pair }) => ROUTES.map((route) => `${pair.title} ${route}`));
  return markdown([["Check", ...titles], ...body]);
}

function videoTable(rows: readonly VideoRow[], verdicts: Verdicts): string {
  const body = rows.map((row) => [
    row.check.name,
    "skipped" in row ? verdicts.skipped(row.skipped) : verdicts.of(row.outcome, nameOfCheck(row.check)),
  ]);
  return markdown([["Video", "Result"], ...body]);
}

/** The tables with their notes. */
export function report(
  rows: readonly Row[],
  columns: readonly Column[],
  video: readonly VideoRow[],
): { text: string; exitCode: number } {
  const verdicts = new Verdicts();
  const outcomes = [
    ...rows.flatMap((row) => ("cells" in row ? row.cells : [])),
    ...video.flatMap((row) => ("outcome" in row ? row.outcome : [])),
  ];
  const violations = outcomes.flatMap((outcome) => outcome.violations ?? []);
  const parts = [
    rows.length > 0 ? moqtTable(rows, verdicts) : "",
    columns.length > 0 ? webTransportTable(columns, verdicts) : "",
    video.length > 0 ? videoTable(video, verdicts) : "",
    verdicts.notes.map((note, index) => `${index + 1}. ${note}`).join("\n"),
    violations.length > 0 ? markdown(violationRows(violations)) : "",
  ];
  return { text: parts.filter(Boolean).join("\n\n"), exitCode: verdicts.exitCode };
}
