import { MODES, type Mode, nameOf, type Pairing, type Scheme } from "./pairings.js";
import type { Outcome } from "./verdict.js";

const KIND_NAMES: Readonly<Record<Scheme, string>> = { moqt: "QUIC", https: "WT" };

export const SCHEMES: readonly Scheme[] = ["moqt", "https"];

export interface Cell extends Outcome {
  readonly scheme: Scheme;
  readonly mode: Mode;
}

export type Row = { readonly pairing: Pairing } & ({ readonly cells: readonly Cell[] } | { readonly skipped: string });

function markdown(lines: readonly (readonly string[])[]): string {
  const [header = []] = lines;
  const widths = header.map((_, column) => Math.max(...lines.map((line) => line[column]?.length ?? 0)));
  const ruled = [header, widths.map((width) => "-".repeat(width)), ...lines.slice(1)];
  return ruled.map((line) => `| ${line.map((text, at) => text.padEnd(widths[at] ?? 0)).join(" | ")} |`).join("\n");
}

/** The table with its notes. The exit code is 1 for a failure, else 3 for a skipped row, else 0. */
export function report(rows: readonly Row[]): { text: string; exitCode: number } {
  const columns = SCHEMES.flatMap((scheme) => MODES.map((mode) => ({ scheme, mode })));
  const notes: string[] = [];
  const noted = (verdict: string, note: string): string => {
    if (!notes.includes(note)) notes.push(note);
    return `${verdict} (${notes.indexOf(note) + 1})`;
  };
  const verdictOf = (row: Row, scheme: Scheme, mode: Mode): string => {
    if ("skipped" in row) return noted("skipped", row.skipped);
    const cell = row.cells.find((each) => each.scheme === scheme && each.mode === mode);
    if (!cell) return "-";
    if (cell.failure) return noted("FAILED", `${nameOf(row.pairing)}: ${cell.failure}`);
    return cell.remark ? noted("ok", cell.remark) : "ok";
  };

  const header = ["Client", "Server", "Draft", "Carriage"];
  const body = rows.map((row) => {
    const { client, server, draft, carriage } = row.pairing;
    return [client, server, `${draft}`, carriage, ...columns.map(({ scheme, mode }) => verdictOf(row, scheme, mode))];
  });
  const table = markdown([[...header, ...columns.map(({ scheme, mode }) => `${KIND_NAMES[scheme]} ${mode}`)], ...body]);
  const text = [table, "", ...notes.map((note, index) => `${index + 1}. ${note}`)].join("\n");
  if (rows.some((row) => "cells" in row && row.cells.some((cell) => cell.failure))) return { text, exitCode: 1 };
  return { text, exitCode: rows.some((row) => "skipped" in row) ? 3 : 0 };
}
