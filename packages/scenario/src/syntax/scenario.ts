// A whole scenario: its rules, marks and expectations.

import { z } from "zod";
import { action, nameOf, type Phase, phase, SESSION_ACTIONS, trigger } from "./actions.js";
import { atMostOne, BadValue, checked, exactlyOne, map, optional, options, scalar, word } from "./building-blocks.js";
import { network, shaping, transport } from "./conditions.js";
import { match, type Selector, selector, selectorKeys, site } from "./match.js";
import * as value from "./values.js";

const scope = word(["session", "run"]);
const name = checked(value.text, (given) => given.trim() === "" && "a name cannot be empty.");

const ruleMap = map({
  name,
  do: action,
  ...optional({
    on: site,
    when: trigger,
    match,
    skip: value.wholeNumber(0),
    every: value.wholeNumber(1),
    probability: value.probability,
    times: value.wholeNumber(1),
    scope,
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
  const stray = Object.keys(given.match ?? {}).find((key) => key !== "session" && key !== "time");
  return stray && `a rule with "when" has no unit, so it cannot match ${stray}. Put that in a mark.`;
}

export const rule = checked(ruleMap, ruleProblem);

function selectorProblem(given: Selector): string | undefined {
  return atMostOne(given, "from", "to") ?? atMostOne(given, "fired", "on", "event") ?? atMostOne(given, "fired", "to");
}

function repeatedKey({ match = {}, ...beside }: { readonly match?: Selector }): string | undefined {
  const key = Object.keys(match).find((each) => each in beside);
  return key && `${key} is both inside match and beside it. Keep one.`;
}

const checkedSelector = checked(selector, selectorProblem);

const mark = checked(
  checked(map({ name, ...optional({ ...selectorKeys, match: selector }) }), repeatedKey).transform(
    ({ name, match, ...rest }) => ({
      name,
      selector: { ...rest, ...match } as Selector,
    }),
  ),
  (given) => selectorProblem(given.selector) ?? ("fired" in given.selector && "use the rule's own name, not a mark."),
);

export type MarkSpec = z.output<typeof mark>;

/** A rule or mark reaching a phase. */
export interface Moment {
  readonly rule: string;
  readonly phase?: Phase;
}

const named = value.text.transform((rule): Moment => ({ rule }));
const moment = z.union([named, map({ rule: value.text, phase: phase.optional() })]);

const expectationMap = options({
  ...selectorKeys,
  name,
  match: selector,
  never: z.union([value.text.transform((fired): Selector => ({ fired })), checkedSelector]),
  order: z
    .array(z.union([value.text.transform((fired): Selector => ({ fired })), checkedSelector]))
    .min(2, "needs two or more."),
  atLeast: value.wholeNumber(0),
  atMost: value.wholeNumber(0),
  exactly: value.wholeNumber(0),
  after: moment,
  afterEach: moment,
  within: value.duration,
  for: value.duration,
  scope,
});

/** How often something must happen, or in what order, in each window of time. */
export interface ExpectationSpec {
  readonly name: string | undefined;
  /** One selector to count, or several whose first matches must come in this order. */
  readonly steps: readonly Selector[];
  readonly min: number;
  readonly max: number;
  readonly anchor: Moment | undefined;
  readonly repeats: boolean;
  readonly windowMs: number | undefined;
  readonly scope: "session" | "run";
}

export const expectation = expectationMap.transform((given, ctx): ExpectationSpec => {
  const { name, match, never, order, atLeast, atMost, exactly, after, afterEach, within, scope, ...rest } = given;
  const { for: lasting, ...inline } = rest;
  const own: Selector = { ...inline, ...match };
  const [ownKey] = Object.keys(own);
  const max = never ? 0 : (exactly ?? atMost ?? Number.POSITIVE_INFINITY);
  const min = exactly ?? atLeast ?? (Number.isFinite(max) ? 0 : 1);
  const message =
    atMostOne(given, "never", "order", "exactly", "atLeast") ??
    atMostOne(given, "never", "order", "exactly", "atMost") ??
    atMostOne(given, "after", "afterEach") ??
    atMostOne(given, "order", "afterEach") ??
    atMostOne(given, "within", "for") ??
    repeatedKey(given) ??
    selectorProblem(own) ??
    (never || order ? ownKey && `move ${ownKey} inside "${never ? "never" : "order"}".` : undefined) ??
    (!never && !order && !ownKey ? "says nothing to look for. Add fired, event or a match key." : undefined) ??
    (min > max ? "atLeast is more than atMost." : undefined);
  if (message) ctx.issues.push({ code: "custom", message, input: given });
  const [anchor, windowMs] = [after ?? afterEach, within ?? lasting];
  const steps = order ?? [never ?? own];
  return { name, steps, min, max, anchor, repeats: afterEach !== undefined, windowMs, scope: scope ?? "run" };
});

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
    drafts: value.ranges("a draft, or a range such as 14..20", (text) => value.readId(text.replace(/^draft-/i, ""))),
    vars: value.fields.nullable(),
    sessions: z.record(z.string(), map({ sends: value.messageType })),
    shaping,
    network,
    transport,
  }),
  marks: section(mark),
  rules: section(rule),
  expect: section(expectation),
});

export type ScenarioSpec = z.output<typeof scenario>;
