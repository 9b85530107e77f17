// Prints runs for a person: the table as it was observed, then a line for each run.

import { ACTION_KINDS } from "@moqtap/capability/internal";
import { failuresOf, type Run } from "./run.js";
import type { Cell } from "./sweep.js";

const MOST_FAILURES_SHOWN = 20;
const LONGEST_FAILURE_SHOWN = 600;
const MARKS = { Yes: "yes", No: "no", Conditional: "if", NotAttemptable: ".", Unreachable: "never" };
const LEGEND = `yes  carried out             no     refused          .      cannot be asked for
if   run on both sides       never  hook not called  FAIL   a mismatch`;

/** Pads each column to its widest text. */
function align(rows: readonly (readonly string[])[]): string[][] {
  const widthOf = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return rows.map((row) => row.map((text, column) => text.padEnd(widthOf(column))));
}

function columnOf({ site, stream, lateOpen }: Cell): string {
  if (site === "StreamHeader" || site === "StreamOpen")
    return `${site.replace("Stream", "")} ${lateOpen ? "late" : ""}`;
  const data = stream === "subgroup" || stream === "fetch";
  return site === "StreamEnd" ? `End ${data ? "data" : stream}` : `${site} ${stream ?? ""}`;
}

/** One grid for all of `cells`. Where drafts differ, a place shows each of their verdicts. */
export function formatGrid(title: string, cells: readonly Cell[]): string {
  const columns = [...new Set(cells.map(columnOf))];
  const rows = ACTION_KINDS.map((action) => {
    const row = cells.filter((cell) => cell.action === action);
    const marks = columns.map((column) => {
      const here = row.filter((cell) => columnOf(cell) === column);
      if (here.some(({ mismatches }) => mismatches.length > 0)) return "FAIL";
      return [...new Set(here.map(({ support }) => MARKS[support.kind]))].join("/") || ".";
    });
    return [action, ...marks];
  });
  const headings = [0, 1].map((word) => ["", ...columns.map((column) => column.split(" ")[word] ?? "")]);
  const lines = align([...headings, ...rows]).map((row) => row.join("  ").trimEnd());
  return [title, "", ...lines, "", LEGEND, ""].join("\n");
}

export function formatRun(run: Run): string {
  const { name, cells, seconds } = run;
  const failures = failuresOf(run);
  const cases = cells.flatMap(({ results }) => Object.values(results)).reduce((sum, count) => sum + count, 0);
  const drafts = new Set(cells.map(({ draft }) => draft)).size;
  const figures = `${drafts} drafts, ${cells.length} cells, ${cases} cases, ${seconds.toFixed(1)} s`;
  const lines = failures.slice(0, MOST_FAILURES_SHOWN).map((line) => line.slice(0, LONGEST_FAILURE_SHOWN));
  if (failures.length > lines.length) lines.push(`and ${failures.length - lines.length} more, in the JSON`);
  const heading = `${(failures.length > 0 ? "FAIL" : "ok").padEnd(7)}  ${name.padEnd(24)}  ${figures}`;
  return [heading, ...lines].join("\n         ");
}
