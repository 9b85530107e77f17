// Finds the rules that an earlier rule leaves nothing for, without comparing every pair.

import { isMap } from "../syntax/building-blocks.js";
import type { RuleSpec } from "../syntax/scenario.js";

/** A tree of conditions, in sorted order. `first` is the earliest rule that has just those on the way here. */
interface Branch {
  first?: number;
  readonly next: Map<string, Branch>;
}

const knownConditions = new WeakMap<RuleSpec, readonly string[]>();

/** The same text for equal values, whatever the order of their keys. */
function textOf(value: unknown): string {
  if (value instanceof Uint8Array) return `<${Buffer.from(value).toString("hex")}>`;
  if (Array.isArray(value)) return `[${value.map(textOf)}]`;
  if (isMap(value)) return `{${Object.entries(value).map(textOf).sort()}}`;
  return typeof value === "string" ? JSON.stringify(value) : `${typeof value} ${value}`;
}

function conditionsOf(rule: RuleSpec): readonly string[] {
  const conditions =
    knownConditions.get(rule) ??
    Object.entries({ on: rule.on, ...rule.match })
      .map(textOf)
      .sort();
  knownConditions.set(rule, conditions);
  return conditions;
}

function takesEverything({ skip, every = 1, probability = 1, times }: RuleSpec): boolean {
  return !skip && every === 1 && probability === 1 && times === undefined;
}

/** The earliest rule under `branch` that asks for nothing but some of `conditions`. */
function earliest(branch: Branch | undefined, conditions: readonly string[]): number {
  if (!branch) return Number.POSITIVE_INFINITY;
  const deeper = conditions.map((each, index) => earliest(branch.next.get(each), conditions.slice(index + 1)));
  return Math.min(branch.first ?? Number.POSITIVE_INFINITY, ...deeper);
}

export function whyShadowed({ name }: RuleSpec): string {
  return `could never match: "${name}" comes first and takes all of its units. Move it up.`;
}

/**
 * For each rule, the first earlier one that takes all of its units, if any does. One that is switched off neither has
 * nor is one, since rules may be meant to take turns.
 */
export function shadowsOf(
  rules: readonly RuleSpec[],
  isEnabled = (index: number): boolean => rules[index]?.enabled ?? true,
): (RuleSpec | undefined)[] {
  const root: Branch = { next: new Map() };
  return rules.map((rule, index) => {
    if (!rule.on || !isEnabled(index)) return undefined;
    const conditions = conditionsOf(rule);
    const shadow = rules[earliest(root, conditions)];
    if (!takesEverything(rule)) return shadow;
    let branch = root;
    for (const condition of conditions) {
      const next = branch.next.get(condition) ?? { next: new Map() };
      branch.next.set(condition, next);
      branch = next;
    }
    branch.first ??= index;
    return shadow;
  });
}
