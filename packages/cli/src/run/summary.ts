// A result for a person.

import type { Verdict } from "@moqtap/proxy";
import { LINES_IN_REASON, quote } from "@moqtap/proxy/internal";
import type { RunReport, SuiteEntry, SuiteReport } from "@moqtap/proxy/internal/running";
import { conformanceLines, describeViolation, PAINT_OF_LEVEL } from "../output/conformance.js";
import { colors, formatTable, printable } from "../output/text.js";

type Outcome = SuiteEntry["outcome"];
type Delivery = Verdict["delivery"][number];
type Figures = Delivery["arrival"];

const PAINT = { pass: colors.green, fail: colors.red, inconclusive: colors.yellow, skipped: colors.dim };
const MAX_TRACKS = 12;
const MAX_RECOVERIES = 4;
const MAX_REASON_IN_TABLE = 160;

function tableOf(heading: readonly string[], rows: readonly (readonly unknown[])[]): string {
  return rows.length === 0
    ? ""
    : formatTable([heading, ...rows.map((row) => row.map((cell) => printable(String(cell))))]);
}

function indented(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${printable(line)}`);
}

function conclusion(outcome: Outcome, reasons: readonly string[]): string {
  return [PAINT[outcome](outcome.toUpperCase()), ...indented(reasons)].join("\n");
}

/** What a rule fired on, and its notes. */
export function remarksOf({ units, fired, notes }: Verdict["rules"][number]): string[] {
  return units.length === 0 ? [...notes] : [`hit ${units.join(", ")}${fired > units.length ? ", ..." : ""}`, ...notes];
}

function milliseconds(ms: number | undefined, otherwise = "-"): string {
  return ms === undefined ? otherwise : `${Math.round(ms)} ms`;
}

function cellsOf({ firstObjectMs, longestGapMs, recoveries }: Figures): string[] {
  const named = recoveries.slice(0, MAX_RECOVERIES).map(({ rule, ms }) => `${rule}: ${milliseconds(ms, "never")}`);
  if (recoveries.length > MAX_RECOVERIES) named.push(`and ${recoveries.length - MAX_RECOVERIES} more`);
  return [milliseconds(firstObjectMs), milliseconds(longestGapMs), named.join(", ")];
}

function deliveryOf(delivery: readonly Delivery[]): string {
  if (delivery.length === 0) return "";
  const busiest = new Set([...delivery].sort((a, b) => b.objects - a.objects).slice(0, MAX_TRACKS));
  const rows = delivery
    .filter((each) => busiest.has(each))
    .flatMap(({ session, from, track, objects, arrival, departure }) => [
      [`s${session} ${track}`, objects, `from ${from}`, ...cellsOf(arrival)],
      ["", "", `to ${from === "relay" ? "client" : "relay"}`, ...cellsOf(departure)],
    ]);
  return [
    "Delivery is what the wire allowed, not what was painted.",
    tableOf(["track", "objects", "", "first object", "longest gap", "recovery"], rows),
    ...(delivery.length > MAX_TRACKS ? [`${delivery.length - MAX_TRACKS} more tracks are in --report.`] : []),
  ].join("\n");
}

/** Left out where a reason has it all. */
function outputOf({ outcome, output, reasons }: RunReport): string {
  const isQuoted = output.length <= LINES_IN_REASON && reasons.some((each) => each.endsWith(quote(output)));
  return outcome !== "fail" || isQuoted ? "" : ["The command's last lines:", ...indented(output)].join("\n");
}

function sections(...parts: readonly string[]): string {
  return `\n${parts.filter(Boolean).join("\n\n")}`;
}

export function summaryOf(report: RunReport, outcome: Outcome = report.outcome): string {
  const { rules, expectations, metrics, delivery, reasons } = report;
  return sections(
    tableOf(
      ["rule", "hits", "fired", "refused", "missed", ""],
      rules.map((rule) => [rule.name, rule.hits, rule.fired, rule.refused, rule.missed, remarksOf(rule).join("; ")]),
    ),
    deliveryOf(delivery),
    tableOf(
      ["client's metric", "reports", "least", "most", "last"],
      Object.entries(metrics).map(([name, { count, min, max, last }]) => [name, count, min, max, last]),
    ),
    formatTable(
      expectations.map(({ name, detail, outcome: own, skipped }) => {
        const shown = skipped ? "skipped" : own;
        return [PAINT[shown](shown), printable(`${name}: ${detail}`)];
      }),
    ),
    report.sessions > 0 ? conformanceLines({ violations: report.violations, ...report.conformance }).join("\n") : "",
    outputOf(report),
    conclusion(outcome, reasons),
  );
}

/** Each kind of violation once, with the first scenario that showed it. */
function violationsOf(scenarios: readonly SuiteEntry[]): string {
  const lines = new Map<string, string>();
  for (const { scenario, run } of scenarios) {
    for (const each of run?.violations ?? []) {
      const kind = `${each.by} ${each.rule} ${each.level} ${each.draft}`;
      const line = `${describeViolation(each)} (first in ${printable(scenario)})`;
      if (!lines.has(kind)) lines.set(kind, PAINT_OF_LEVEL[each.level](line));
    }
  }
  return [...lines.values()].join("\n");
}

export function suiteSummaryOf({ outcome, reasons, scenarios }: SuiteReport): string {
  const rows = scenarios.map(({ scenario, outcome, reasons: [reason = ""], run }) => [
    PAINT[outcome](outcome),
    printable(scenario),
    run ? `${(run.durationMs / 1000).toFixed(1)} s` : "",
    printable(reason.length > MAX_REASON_IN_TABLE ? `${reason.slice(0, MAX_REASON_IN_TABLE)}...` : reason),
  ]);
  const counts = Object.entries({
    pass: "passed",
    fail: "failed",
    inconclusive: "inconclusive",
    skipped: "skipped",
  }).map(([kind, word]) => `${scenarios.filter((each) => each.outcome === kind).length} ${word}`);
  return sections(formatTable(rows), violationsOf(scenarios), counts.join(", "), conclusion(outcome, reasons));
}
