// A whole scenario: its rules, marks and expectations.

import { z } from "zod";
import { action, nameOf, SESSION_ACTIONS, trigger } from "./actions.js";
import { BadValue, checked, exactlyOne, map, oneOrMore, optional, scalar, word } from "./building-blocks.js";
import { network, shaping, transport } from "./conditions.js";
import { expectation } from "./expectations.js";
import { match, repeatedKey, type Selector, selector, selectorKeys, selectorProblem, side, site } from "./match.js";
import * as value from "./values.js";

const ruleMap = map({
  name: value.name,
  do: action,
  ...optional({
    on: site,
    when: trigger,
    match,
    skip: value.wholeNumber(0),
    every: value.wholeNumber(1),
    probability: value.probability,
    times: value.wholeNumber(1),
    scope: value.scope,
    optional: value.flag,
    enabled: value.flag,
  }),
});

export type RuleSpec = z.output<typeof ruleMap>;

function ruleProblem(given: RuleSpec): string | undefined {
  const problem = exactlyOne(given, "on", "when");
  if (problem || !given.when) return problem;
  if (!SESSION_ACTIONS.includes(nameOf(given.do))) {
    return `${nameOf(given.do)} needs a unit. Use "on" in place of "when", or one of ${SESSION_ACTIONS.join(", ")}.`;
  }
  if (given.when.timeout !== undefined) return 'a timeout belongs to a hold. Remove it from "when".';
  const stray = Object.keys(given.match ?? {}).find((key) => !["session", "time", "after"].includes(key));
  return stray && `a rule with "when" has no unit, so it cannot match ${stray}. Put that in a mark.`;
}

export const rule = checked(ruleMap, ruleProblem);

const mark = checked(
  checked(map({ name: value.name, ...optional({ ...selectorKeys, match: selector }) }), repeatedKey).transform(
    ({ name, match, ...rest }) => ({
      name,
      selector: { ...rest, ...match } as Selector,
    }),
  ),
  (given) => selectorProblem(given.selector) ?? ("fired" in given.selector && "use the rule's own name, not a mark."),
);

export type MarkSpec = z.output<typeof mark>;

const version = scalar("1", (text) => {
  if (Number(text) !== 1) throw new BadValue(`this moqtap reads version 1, not ${text}.`);
  return 1;
});

/** A section whose entries are all commented out is empty, not wrong. */
function section<T>(item: z.ZodType<T, unknown>): z.ZodType<T[], unknown> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

export const scenario = map({
  ...optional({
    version,
    seed: value.id,
    drafts: value.draftRanges,
    vars: value.fields.nullable(),
    sessions: z.record(z.string(), map({ sends: oneOrMore(value.messageType) })),
    tests: side,
    giveUpAfter: value.duration,
    until: word(["exit", "decided"]),
    timeout: value.duration,
    exit: word(["success", "any", "optional"]),
    shaping,
    network,
    transport,
  }),
  marks: section(mark),
  rules: section(rule),
  expect: section(expectation),
});

export type ScenarioSpec = z.output<typeof scenario>;
