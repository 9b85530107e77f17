// A result for a CI server.

import type { RunReport, SuiteEntry } from "@moqtap/proxy/internal/running";
import { conformanceLines } from "../output/conformance.js";
import { printable } from "../output/text.js";
import { remarksOf } from "./summary.js";

interface TestCase {
  readonly name: string;
  readonly outcome: SuiteEntry["outcome"];
  readonly detail: string;
  readonly output?: readonly string[] | undefined;
}

/** What is inconclusive is an error and not a skip, since CI servers show a skip as green. */
const ELEMENTS = { fail: "failure", inconclusive: "error" };
/** What XML forbids even as an entity, beyond the control characters that `printable` spells out. */
const NOT_XML = /[\p{Surrogate}\ufffe\uffff]/gu;

function testCasesOf({ outcome, reasons, run }: SuiteEntry): TestCase[] {
  const verdict = { name: "verdict", outcome, detail: reasons.join("; "), output: run?.output };
  if (!run || outcome === "skipped") return [verdict];
  const ofRules = run.rules.map((rule): TestCase => {
    const { name, required, hits, fired, refused, missed } = rule;
    const detail = [`${hits} hits, ${fired} fired, ${refused} refused, ${missed} missed`, ...remarksOf(rule)].join(
      "; ",
    );
    return { name: `rule ${name}`, outcome: required && fired === 0 ? "inconclusive" : "pass", detail };
  });
  const expected = run.expectations.map((each): TestCase => (each.skipped ? { ...each, outcome: "skipped" } : each));
  return [verdict, ...ofRules, ...expected, conformanceCase(run)];
}

function conformanceCase({ violations, conformance }: RunReport): TestCase {
  const [detail = "", ...output] = conformanceLines({ violations, ...conformance }, false);
  const fails = conformance.strict && violations.some(({ level }) => level === "must");
  return { name: "conformance", outcome: fails ? "fail" : "pass", detail, output };
}

function totalsOf(name: string, cases: readonly TestCase[], durationMs = 0): object {
  const count = (outcome: TestCase["outcome"]): number => cases.filter((each) => each.outcome === outcome).length;
  return {
    name: printable(name),
    tests: cases.length,
    failures: count("fail"),
    errors: count("inconclusive"),
    ...(count("skipped") > 0 && { skipped: count("skipped") }),
    time: (durationMs / 1000).toFixed(3),
  };
}

function elementOf(scenario: string, { name, outcome, detail, output = [] }: TestCase): object {
  const attributes = { classname: printable(scenario), name: printable(name) };
  const message = printable(detail);
  const lines = output.map((line) => printable(line));
  if (outcome === "pass") return { attributes, "system-out": [message, ...lines].join("\n") };
  const problem =
    outcome === "skipped"
      ? { skipped: { attributes: { message } } }
      : { [ELEMENTS[outcome]]: { attributes: { type: outcome, message }, "#text": message } };
  return { attributes, ...problem, ...(lines.length > 0 && { "system-out": lines.join("\n") }) };
}

export async function junitOf(title: string, entries: readonly SuiteEntry[], durationMs: number): Promise<string> {
  const { default: XmlBuilder } = await import("fast-xml-builder");
  const testsuite = entries.map((entry) => {
    const cases = testCasesOf(entry);
    const testcase = cases.map((each) => elementOf(entry.scenario, each));
    return { attributes: totalsOf(entry.scenario, cases, entry.run?.durationMs), testcase };
  });
  const builder = new XmlBuilder({
    format: true,
    ignoreAttributes: false,
    attributesGroupName: "attributes",
    attributeNamePrefix: "",
    // Otherwise a name or message that reads "true" would lose its value.
    suppressBooleanAttributes: false,
  });
  const attributes = totalsOf(title, entries.flatMap(testCasesOf), durationMs);
  const xml = builder.build({ testsuites: { attributes, testsuite } });
  return `<?xml version="1.0" encoding="UTF-8"?>\n${xml.replace(NOT_XML, "\ufffd")}`;
}
