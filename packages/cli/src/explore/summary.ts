// How a search ended, for a person and for a CI server.

import type { Coverage, Doubt, Explored, Finding } from "@moqtap/explore";
import type { SuiteEntry } from "@moqtap/proxy/internal/running";
import { colors, formatTable, printable } from "../output/text.js";
import { junitOf } from "../run/junit.js";
import { timeInWords } from "./progress.js";

type Shown = Finding & { readonly rerun?: string };
type Result = Omit<Explored, "findings"> & { readonly findings: readonly Shown[] };

const STANDINGS = {
  forbidden: "The draft forbids what the PEER does.",
  fragile: "The PEER breaks no rule of the draft that moqtap checks: it is fragile.",
};

function countsOf({ withFault, without }: Doubt): string {
  return `It failed ${withFault.failed} of ${withFault.runs} runs with the fault, and ${without.failed} of ${without.runs} without.`;
}

export function linesOfFinding(finding: Shown, number: number): string[] {
  const { symptom, standing, peer, alsoAfter, scenario, recording, rerun } = finding;
  const lines = [
    `${countsOf(finding)} ${STANDINGS[standing].replace("PEER", peer)}`,
    ...alsoAfter.map((cause) => `Also when ${cause}.`),
    `Scenario   ${scenario}`,
    `Recording  ${recording}`,
    ...(rerun === undefined ? [] : [`Run again  ${rerun}`]),
  ];
  return [colors.bold(`${number}. ${printable(symptom)}`), ...lines.map((line) => `   ${printable(line)}`)];
}

function tableOf({ kinds, pairs }: Coverage): string[] {
  const rows = Object.entries({ ...kinds, "two together": pairs }).map(
    ([kind, { fired, notFired, setAside, notTried }]) => [kind, ...[fired, notFired, setAside, notTried].map(String)],
  );
  return rows.length < 2 ? [] : [formatTable([["Faults", "Fired", "Did not fire", "Set aside", "Not tried"], ...rows])];
}

export function totalOf({ findings: { length }, runs, durationMs, outcome }: Result): string {
  const found = length > 0 ? colors.red(`${length} finding${length === 1 ? "" : "s"}`) : colors.green("Nothing found");
  return `${outcome === "inconclusive" ? colors.yellow("Inconclusive") : found} in ${runs} run${runs === 1 ? "" : "s"} and ${timeInWords(durationMs)}.`;
}

export function summaryOfSearch(result: Result): string {
  const { findings, flaky, unconfirmed, fixed, coverage, reasons } = result;
  const paragraphs = [
    ...findings.map((finding, index) => linesOfFinding(finding, index + 1)),
    flaky.map((doubt) => printable(`Flaky, and no finding: ${doubt.symptom} ${countsOf(doubt)}`)),
    unconfirmed.map(({ symptom, scenario }) =>
      printable(`Not yet confirmed, and tried first next time as ${scenario}: ${symptom}`),
    ),
    fixed.map((path) => printable(`${path} passes now.`)),
    tableOf(coverage),
    coverage.notes.map((note) => printable(note)),
    [totalOf(result), ...reasons.map((reason) => `  ${printable(reason)}`)],
  ];
  return paragraphs
    .filter(({ length }) => length > 0)
    .map((lines) => `\n${lines.join("\n")}`)
    .join("\n");
}

export function junitOfSearch({
  findings,
  flaky,
  unconfirmed,
  fixed,
  outcome,
  reasons,
  runs,
  durationMs,
}: Result): Promise<string> {
  const entry = (scenario: string, outcome: SuiteEntry["outcome"], ...reasons: string[]): SuiteEntry => ({
    scenario,
    outcome,
    reasons,
  });
  const entries = [
    entry("search", outcome === "inconclusive" ? outcome : "pass", ...reasons, `${runs} runs`),
    ...findings.map((each) => entry(each.scenario, "fail", `${each.symptom} ${countsOf(each)}`, each.rerun ?? "")),
    ...fixed.map((path) => entry(path, "pass")),
    ...[...flaky, ...unconfirmed].map((each, index) =>
      entry(each.scenario ?? `flaky ${index + 1}`, "skipped", `${each.symptom} ${countsOf(each)}`),
    ),
  ];
  return junitOf("explore", entries, durationMs);
}
