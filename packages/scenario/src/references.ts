// The names by which the parts of a scenario refer to each other.

import type { Path, Problem } from "./problems.js";
import type { Trigger } from "./syntax/actions.js";
import { suggest } from "./syntax/building-blocks.js";
import type { Selector } from "./syntax/match.js";
import type { ExpectationSpec, RuleSpec, ScenarioSpec } from "./syntax/scenario.js";

/** What a rule waits for, before it acts or before it lets its unit go. */
export function triggerOf({ when, do: action }: RuleSpec): Trigger | undefined {
  return when ?? action.hold?.until ?? action.openWhen;
}

/** The rule or mark that a rule depends on. */
export function targetOf(rule: RuleSpec): string | undefined {
  return triggerOf(rule)?.rule ?? rule.do.serializeAfter;
}

function namesIn({ marks, rules }: ScenarioSpec): string[] {
  return [...marks, ...rules].map(({ name }) => name);
}

function unknownName(what: string, name: string | undefined, known: readonly string[], path: Path): Problem[] {
  if (name === undefined || known.includes(name)) return [];
  return [{ path, message: `no ${what} is named "${name}". ${suggest(name, known)}` }];
}

function selectorProblems(spec: ScenarioSpec, { fired, session = [] }: Selector, path: Path): Problem[] {
  const sessions = Object.keys(spec.sessions ?? {});
  return [
    ...unknownName("rule or mark", fired, namesIn(spec), path),
    ...session.flatMap((each) => (typeof each === "string" ? unknownName("session", each, sessions, path) : [])),
  ];
}

export function expectationProblems(spec: ScenarioSpec, { steps, anchor }: ExpectationSpec, path: Path): Problem[] {
  return [
    ...steps.flatMap((step) => selectorProblems(spec, step, path)),
    ...unknownName("rule or mark", anchor?.rule, namesIn(spec), path),
  ];
}

/** Names that are used twice, or that name nothing. */
export function referenceProblems(spec: ScenarioSpec): Problem[] {
  const names = namesIn(spec);
  const repeated = (name: string, position: number, path: Path): Problem[] =>
    names.indexOf(name) < position
      ? [{ path, message: `"${name}" already names a rule or mark. Choose another.` }]
      : [];
  return [
    ...spec.marks.flatMap(({ name, selector }, index) => [
      ...repeated(name, index, ["marks", index, "name"]),
      ...selectorProblems(spec, selector, ["marks", index]),
    ]),
    ...spec.rules.flatMap((rule, index) => [
      ...repeated(rule.name, spec.marks.length + index, ["rules", index, "name"]),
      ...selectorProblems(spec, rule.match ?? {}, ["rules", index, "match"]),
      ...unknownName("rule or mark", targetOf(rule), names, ["rules", index, rule.when ? "when" : "do"]),
    ]),
    ...spec.expect.flatMap((each, index) => expectationProblems(spec, each, ["expect", index])),
  ];
}
