// Changes the rules of a running scenario. Each change is checked as a file would be, and a bad one changes nothing.

import { Document, isMap, stringify } from "yaml";
import { type CheckOptions, requireRunnable } from "../checking/check.js";
import { shadowsOf, whyShadowed } from "../checking/shadows.js";
import type { RuleReport } from "../judging/verdict.js";
import { Expansion } from "../loading/expansion.js";
import { NOWHERE } from "../loading/load.js";
import { type Locate, type Path, type Problem, read, refuse } from "../loading/problems.js";
import { referenceProblems } from "../loading/references.js";
import { escapeReferences } from "../loading/variables.js";
import { type RuleSpec, rule as ruleSyntax } from "../syntax/scenario.js";
import type { Rule } from "./rule.js";
import { warningsOn } from "./rule-warnings.js";
import type { ScenarioRun } from "./run.js";

/** A rule's tallies, with the rule as plain data. */
export interface RuleListing extends RuleReport {
  readonly rule: Readonly<Record<string, unknown>>;
  /** Why it can do nothing, as things stand. */
  readonly warnings: readonly string[];
}

function currentForm({ written: { enabled: _, ...rest }, enabled }: Rule): Record<string, unknown> {
  return enabled ? rest : { ...rest, enabled };
}

/** Places a problem in the rule at `position` as its writer sees it, alone, and one in another rule by that rule's name. */
function locator(rules: readonly RuleSpec[], position: number | undefined, inSource: Locate): Locate {
  const locate = (problem: Problem): string => {
    const [key, index, ...path] = problem.path;
    if (key !== "rules" || path.length === 0) return "";
    return index === position ? inSource({ ...problem, path }) : `rule "${rules[Number(index)]?.name}"`;
  };
  return Object.assign(locate, { shorten: (path: Path): Path => (path[0] === "rules" ? path.slice(2) : path) });
}

/** Its methods throw a ScenarioError. Those that change a rule return warnings about some of the drafts. */
export class RuleEditor {
  /** `maxBytes` is the limit on a scenario file, which also bounds the rules that are added. */
  constructor(
    private readonly run: ScenarioRun,
    private readonly checks: CheckOptions,
    private readonly maxBytes?: number,
  ) {}

  list(): RuleListing[] {
    return this.listings(() => true);
  }

  find(name: string): RuleListing | undefined {
    return this.listings(({ spec }) => spec.name === name)[0];
  }

  /** The rules as plain data. */
  written(): Record<string, unknown>[] {
    return this.run.rulebook.rules.map(currentForm);
  }

  yamlOf(name: string): string {
    return stringify(currentForm(this.run.rulebook.rule(name)), { aliasDuplicateObjects: false });
  }

  setEnabled(name: string, enabled: boolean): void {
    this.run.rulebook.setEnabled(name, enabled);
  }

  /** By default the rule goes last. `locate` finds a place in the text that it was read from. */
  add(rule: unknown, position = Number.POSITIVE_INFINITY, locate = NOWHERE): string[] {
    return this.splice(position, 0, [structuredClone(rule)], locate);
  }

  /** The new rule starts with no hits. What the old one holds goes on. */
  replace(name: string, rule: unknown, locate = NOWHERE): string[] {
    return this.splice(this.positionOf(name), 1, [structuredClone(rule)], locate);
  }

  remove(name: string): void {
    this.splice(this.positionOf(name), 1, [], NOWHERE);
  }

  /** The rule keeps its tallies, and what it holds. */
  move(name: string, position: number): void {
    const { rulebook } = this.run;
    const rule = rulebook.rule(name);
    rulebook.rules = rulebook.rules.filter((each) => each !== rule).toSpliced(position, 0, rule);
  }

  gates(): { name: string; released: boolean }[] {
    return [...this.run.rulebook.gates].map(([name, { released }]) => ({ name, released }));
  }

  releaseGate(name: string): void {
    this.run.rulebook.releaseGate(name);
  }

  closeGate(name: string): void {
    this.run.rulebook.closeGate(name);
  }

  /** The scenario as it stands, with `overrides` in place of its own top-level keys. */
  toYaml(overrides: object = {}): string {
    // A file may not have a rule that is on and could never match.
    const shadows = this.shadows();
    const rules = this.written().map((rule, index) => (shadows[index] ? { ...rule, enabled: false } : rule));
    const data = { version: 1, ...this.run.scenario.data, rules, ...overrides };
    const escaping = (_: unknown, value: unknown): unknown =>
      typeof value === "string" ? escapeReferences(value) : value;
    const document = new Document(data, escaping, { aliasDuplicateObjects: false });
    for (const [index, shadow] of shadows.entries()) {
      const node = shadow && document.getIn(["rules", index]);
      if (shadow && isMap(node)) node.commentBefore = ` Switched off, because it ${whyShadowed(shadow)}`;
    }
    return document.toString();
  }

  private shadows(): (RuleSpec | undefined)[] {
    const { rules } = this.run.rulebook;
    return shadowsOf(
      rules.map(({ spec }) => spec),
      (index) => rules[index]?.enabled === true,
    );
  }

  private listings(wanted: (rule: Rule) => boolean): RuleListing[] {
    const shadows = this.shadows();
    const situation = this.run.situation();
    return this.run.rulebook.rules.flatMap((rule, index) => {
      if (!wanted(rule)) return [];
      const shadow = shadows[index];
      const warnings = [...(shadow ? [`It ${whyShadowed(shadow)}`] : []), ...warningsOn(rule, situation)];
      return { ...rule.report(), rule: currentForm(rule), warnings };
    });
  }

  private positionOf(name: string): number {
    const { rulebook } = this.run;
    return rulebook.rules.indexOf(rulebook.rule(name));
  }

  private splice(wanted: number, removed: number, added: unknown[], inSource: Locate): string[] {
    const { rulebook, scenario } = this.run;
    const position = Math.min(wanted, rulebook.rules.length);
    const spliced = <Item>(of: (rule: Rule) => Item, items: readonly Item[]): Item[] =>
      rulebook.rules.map(of).toSpliced(position, removed, ...items);
    const rules = spliced((rule): unknown => rule.written, added);
    new Expansion(this.maxBytes).addData(rules);
    const specs = added.map((rule) => read(ruleSyntax, rule, locator([], position, inSource), ["rules", position]));
    const spec = { ...scenario.spec, rules: spliced((rule) => rule.spec, specs) };
    const locate = locator(spec.rules, added.length > 0 ? position : undefined, inSource);
    refuse(referenceProblems(spec), locate);
    const changed = { spec, data: { ...scenario.data, rules }, locate };
    const warnings = requireRunnable(changed, { ...this.checks, ignoresOrder: true }).map(({ message }) => message);

    // What a switch or a move has brought about is a warning on its rule, and no reason to refuse this edit.
    const enabled = spliced(
      (rule) => rule.enabled,
      specs.map((each) => each.enabled ?? true),
    );
    const before = this.shadows();
    const wasShadowed = before.toSpliced(
      position,
      removed,
      ...specs.map(() => (removed ? before[position] : undefined)),
    );
    const problems = shadowsOf(spec.rules, (index) => enabled[index] === true).flatMap((shadow, index) =>
      shadow && !wasShadowed[index]
        ? { path: [], message: `rule "${spec.rules[index]?.name}" ${whyShadowed(shadow)}` }
        : [],
    );
    refuse(problems, NOWHERE);
    rulebook.adopt(changed);
    return warnings;
  }
}
