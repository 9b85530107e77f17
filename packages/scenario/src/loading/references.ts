// The names by which the parts of a scenario refer to each other.

import type { Trigger } from "../syntax/actions.js";
import { suggest } from "../syntax/building-blocks.js";
import type { ExpectationSpec } from "../syntax/expectations.js";
import type { Selector } from "../syntax/match.js";
import type { RuleSpec, ScenarioSpec } from "../syntax/scenario.js";
import { lazyProblem, type Path, type Problem } from "./problems.js";

/** What a rule waits for, before it acts or before it lets its unit go. */
export function triggerOf({ when, do: action }: RuleSpec): Trigger | undefined {
  return when ?? action.hold?.until ?? action.openWhen;
}

/** The rule or mark that a rule depends on. */
export function targetOf(rule: RuleSpec): string | undefined {
  return triggerOf(rule)?.rule ?? rule.do.serializeAfter;
}

interface Names {
  /** Of rules and marks. */
  readonly parts: ReadonlySet<string>;
  readonly sessions: ReadonlySet<string>;
}

function namesIn({ marks, rules, sessions = {} }: ScenarioSpec): Names {
  return { parts: new Set([...marks, ...rules].map(({ name }) => name)), sessions: new Set(Object.keys(sessions)) };
}

function unknownName(what: string, name: string | undefined, known: ReadonlySet<string>, path: Path): Problem[] {
  if (name === undefined || known.has(name)) return [];
  return [lazyProblem(path, () => `no ${what} is named "${name}". ${suggest(name, [...known])}`)];
}

function selectorProblems({ parts, sessions }: Names, { fired, session = [] }: Selector, path: Path): Problem[] {
  return [
    ...unknownName("rule or mark", fired, parts, path),
    ...session.flatMap((each) => (typeof each === "string" ? unknownName("session", each, sessions, path) : [])),
  ];
}

export function expectationProblems(
  spec: ScenarioSpec,
  { steps, anchor }: ExpectationSpec,
  path: Path,
  names = namesIn(spec),
): Problem[] {
  return [
    ...steps.flatMap((step) => selectorProblems(names, step, path)),
    ...unknownName("rule or mark", anchor?.rule, names.parts, path),
  ];
}

/** Names that are used twice, or that name nothing. */
export function referenceProblems(spec: ScenarioSpec): Problem[] {
  const names = namesIn(spec);
  const taken = new Set<string>();
  const repeated = (name: string, path: Path): Problem[] => {
    if (taken.has(name)) return [{ path, message: `"${name}" already names a rule or mark. Choose another.` }];
    taken.add(name);
    return [];
  };
  return [
    ...spec.marks.flatMap(({ name, selector }, index) => [
      ...repeated(name, ["marks", index, "name"]),
      ...selectorProblems(names, selector, ["marks", index]),
    ]),
    ...spec.rules.flatMap((rule, index) => [
      ...repeated(rule.name, ["rules", index, "name"]),
      ...selectorProblems(names, rule.match ?? {}, ["rules", index, "match"]),
      ...unknownName("rule or mark", rule.match?.after, names.parts, ["rules", index, "match", "after"]),
      ...unknownName("rule or mark", targetOf(rule), names.parts, ["rules", index, rule.when ? "when" : "do"]),
    ]),
    ...spec.expect.flatMap((each, index) => expectationProblems(spec, each, ["expect", index], names)),
  ];
}
