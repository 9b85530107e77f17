// Changes the rules of a running scenario. Each change is checked as a file would be, and a bad one changes nothing.

import { stringify } from "yaml";
import { type CheckOptions, requireRunnable } from "../checking/check.js";
import type { RuleReport } from "../judging/verdict.js";
import { Expansion } from "../loading/expansion.js";
import { NOWHERE } from "../loading/load.js";
import { read, refuse } from "../loading/problems.js";
import { referenceProblems } from "../loading/references.js";
import { escapeReferences } from "../loading/variables.js";
import { rule as ruleSyntax } from "../syntax/scenario.js";
import type { Rule } from "./rule.js";
import type { ScenarioRun } from "./run.js";

/** A rule's tallies, with the rule as plain data. */
export interface RuleListing extends RuleReport {
  readonly rule: Readonly<Record<string, unknown>>;
}

function currentForm({ written: { enabled: _, ...rest }, enabled }: Rule): Record<string, unknown> {
  return enabled ? rest : { ...rest, enabled };
}

function listingOf(rule: Rule): RuleListing {
  return { ...rule.report(), rule: currentForm(rule) };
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
    return this.run.rulebook.rules.map(listingOf);
  }

  find(name: string): RuleListing | undefined {
    const rule = this.run.rulebook.rules.find(({ spec }) => spec.name === name);
    return rule && listingOf(rule);
  }

  setEnabled(name: string, enabled: boolean): void {
    this.run.rulebook.setEnabled(name, enabled);
  }

  /** By default the rule goes last. */
  add(rule: unknown, position = Number.POSITIVE_INFINITY): string[] {
    return this.splice(position, 0, structuredClone(rule));
  }

  /** The new rule starts with no hits. What the old one holds goes on. */
  replace(name: string, rule: unknown): string[] {
    return this.splice(this.positionOf(name), 1, structuredClone(rule));
  }

  remove(name: string): void {
    this.splice(this.positionOf(name), 1);
  }

  gates(): { name: string; released: boolean }[] {
    return [...this.run.rulebook.gates].map(([name, { released }]) => ({ name, released }));
  }

  releaseGate(name: string): void {
    this.run.rulebook.releaseGate(name);
  }

  /** The scenario as it stands, with `overrides` in place of its own top-level keys. */
  toYaml(overrides: object = {}): string {
    const rules = this.run.rulebook.rules.map(currentForm);
    const data = { version: 1, ...this.run.scenario.data, rules, ...overrides };
    const escaping = (_: unknown, value: unknown): unknown =>
      typeof value === "string" ? escapeReferences(value) : value;
    return stringify(data, escaping, { aliasDuplicateObjects: false });
  }

  private positionOf(name: string): number {
    const { rulebook } = this.run;
    return rulebook.rules.indexOf(rulebook.rule(name));
  }

  private splice(position: number, removed: number, ...added: unknown[]): string[] {
    const { rulebook, scenario } = this.run;
    const rules = rulebook.rules.map((rule): unknown => rule.written).toSpliced(position, removed, ...added);
    new Expansion(this.maxBytes).addData(rules);
    const path = ["rules", Math.min(position, rulebook.rules.length)];
    const specs = added.map((rule) => read(ruleSyntax, rule, NOWHERE, path));
    const spec = {
      ...scenario.spec,
      rules: rulebook.rules.map(({ spec }) => spec).toSpliced(position, removed, ...specs),
    };
    refuse(referenceProblems(spec), NOWHERE);
    const changed = { spec, data: { ...scenario.data, rules }, locate: NOWHERE };
    const warnings = requireRunnable(changed, this.checks);
    rulebook.adopt(changed);
    return warnings;
  }
}
