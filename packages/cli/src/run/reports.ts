// A run's result for a person, for a CI server, and for a program.

import type { Verdict } from "@moqtap/proxy";
import { colors, formatTable, printable } from "../output/text.js";
import type { Exit } from "./client-command.js";

/** What `--report` writes, and the last line under `--json`. */
export interface RunReport extends Verdict {
  readonly type: "Verdict";
  readonly scenario: string;
  readonly durationMs: number;
  readonly endedBy: "exit" | "decided" | "timeout" | "interrupt" | "upstream";
  /** Undefined unless the command ended by itself. */
  readonly exit: Exit | undefined;
}

const PAINT = { pass: colors.green, fail: colors.red, inconclusive: colors.yellow };

export function summaryOf({ outcome, reasons, rules, expectations }: RunReport): string {
  const ruleRows = rules.map(({ name, hits, fired, refused, missed, notes }) =>
    [name, hits, fired, refused, missed, notes.join("; ")].map((cell) => printable(String(cell))),
  );
  const expectationRows = expectations.map((each) => [
    PAINT[each.outcome](each.outcome),
    printable(`${each.name}: ${each.detail}`),
  ]);
  const sections = [
    rules.length > 0 ? formatTable([["rule", "hits", "fired", "refused", "missed", ""], ...ruleRows]) : "",
    formatTable(expectationRows),
    [PAINT[outcome](outcome.toUpperCase()), ...reasons.map((reason) => `  ${printable(reason)}`)].join("\n"),
  ];
  return `\n${sections.filter(Boolean).join("\n\n")}`;
}

interface TestCase {
  readonly name: string;
  readonly outcome: Verdict["outcome"];
  readonly detail: string;
}

function testCasesOf({ outcome, reasons, rules, expectations }: RunReport): TestCase[] {
  const ofRules = rules.map(({ name, required, hits, fired, refused, missed, notes }): TestCase => {
    const detail = [`${hits} hits, ${fired} fired, ${refused} refused, ${missed} missed`, ...notes].join("; ");
    return { name: `rule ${name}`, outcome: required && fired === 0 ? "inconclusive" : "pass", detail };
  });
  return [{ name: "verdict", outcome, detail: reasons.join("; ") }, ...ofRules, ...expectations];
}

/** What XML forbids even as an entity, beyond the control characters that `printable` spells out. */
const NOT_XML = /[\p{Surrogate}\ufffe\uffff]/gu;

/** What is inconclusive is an error and not a skip, since CI servers show a skip as green. */
export async function junitOf(report: RunReport): Promise<string> {
  const { default: XmlBuilder } = await import("fast-xml-builder");
  const cases = testCasesOf(report);
  const name = printable(report.scenario);
  const count = (outcome: Verdict["outcome"]): number => cases.filter((each) => each.outcome === outcome).length;
  const time = (report.durationMs / 1000).toFixed(3);
  const totals = { name, tests: cases.length, failures: count("fail"), errors: count("inconclusive"), time };

  const testcase = cases.map((each) => {
    const attributes = { classname: name, name: printable(each.name) };
    const message = printable(each.detail);
    if (each.outcome === "pass") return { attributes, "system-out": message };
    const problem = { attributes: { type: each.outcome, message }, "#text": message };
    return { attributes, [each.outcome === "fail" ? "failure" : "error"]: problem };
  });
  const builder = new XmlBuilder({
    format: true,
    ignoreAttributes: false,
    attributesGroupName: "attributes",
    attributeNamePrefix: "",
    // Otherwise a name or message that reads "true" would lose its value.
    suppressBooleanAttributes: false,
  });
  const xml = builder.build({ testsuites: { attributes: totals, testsuite: { attributes: totals, testcase } } });
  return `<?xml version="1.0" encoding="UTF-8"?>\n${xml.replace(NOT_XML, "\ufffd")}`;
}
