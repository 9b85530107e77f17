// The rules in force, the moments that they wait for, and the gates that they name.

import { type Clock, Gate } from "@moqtap/engine";
import type { RuleReport } from "../judging/verdict.js";
import type { Scenario } from "../loading/load.js";
import { ScenarioError } from "../loading/problems.js";
import { RecentMap } from "../matching/recent-map.js";
import type { Phase } from "../syntax/actions.js";
import { suggest } from "../syntax/building-blocks.js";
import { type Needs, needsOf } from "./hook.js";
import { Latch, Rule, WHOLE_RUN } from "./rule.js";

const MAX_REMOVED = 1024;

/** What the rulebook needs from the run. */
export interface RulebookContext {
  readonly clock: Clock;
  /** Zero before the first session. */
  elapsed(): number;
  sessionIds(): number[];
  /** The moment of a rule with no unit has come, for one session or for the whole run. */
  due(rule: Rule, scope: number): void;
}

export class Rulebook {
  rules: readonly Rule[] = [];
  /** What the enabled rules need. */
  needs: Needs = needsOf([], []);
  /** The required rules that were removed, and that no later one has taken the name of. */
  readonly removed = new RecentMap<string, RuleReport>(MAX_REMOVED);
  readonly gates = new Map<string, Gate>();
  /** The rules that wait for a rule or mark, by its name. */
  private followers = new Map<string, Rule[]>();
  private scenario!: Scenario;

  constructor(private readonly context: RulebookContext) {}

  /** Takes on a scenario's rules. One whose written form is the same object as before keeps its state. */
  adopt(scenario: Scenario): void {
    const { spec, data } = scenario;
    const before = new Map(this.rules.map((rule) => [rule.written, rule]));
    this.scenario = scenario;
    this.rules = spec.rules.map((ruleSpec, index) => {
      const written = (data.rules as Rule["written"][])[index] ?? {};
      return before.get(written) ?? new Rule(ruleSpec, written, spec.seed ?? 0n);
    });

    this.followers = new Map();
    for (const rule of this.rules) {
      const awaited = rule.trigger?.rule;
      if (awaited === undefined) continue;
      if (!this.followers.has(awaited)) this.followers.set(awaited, []);
      this.followers.get(awaited)?.push(rule);
    }

    const kept = new Set(this.rules);
    for (const rule of before.values()) if (!kept.has(rule)) this.retire(rule);
    for (const { spec: each } of this.rules) this.removed.delete(each.name);
    const named = new Set(this.rules.flatMap(({ trigger }) => trigger?.gate ?? []));
    for (const name of this.gates.keys()) if (!named.has(name)) this.gates.delete(name);
    for (const name of named) this.gates.set(name, this.gates.get(name) ?? new Gate());
    for (const rule of this.rules.filter(({ written }) => !before.has(written))) {
      for (const id of this.context.sessionIds()) this.arm(rule, id, this.context.elapsed());
    }
    this.refreshNeeds();
  }

  rule(name: string): Rule {
    const found = this.rules.find(({ spec }) => spec.name === name);
    if (found) return found;
    const names = this.rules.map(({ spec }) => spec.name);
    throw new ScenarioError(`No rule is named "${name}". ${suggest(name, names)}`);
  }

  gate(name: string): Gate {
    const found = this.gates.get(name);
    if (found) return found;
    throw new ScenarioError(`No gate is named "${name}". ${suggest(name, [...this.gates.keys()])}`);
  }

  setEnabled(name: string, enabled: boolean): void {
    this.rule(name).enabled = enabled;
    this.refreshNeeds();
  }

  releaseGate(name: string): void {
    const gate = this.gate(name);
    if (gate.released) return;
    gate.release();
    for (const { trigger, latches } of this.rules) {
      if (trigger?.gate === name) for (const latch of latches.values()) latch.tick();
    }
  }

  /** Closes a released gate, so that its rules wait for the next release. */
  closeGate(name: string): void {
    if (!this.gate(name).released) return;
    this.gates.set(name, new Gate());
    for (const rule of this.rules.filter(({ trigger }) => trigger?.gate === name)) {
      for (const latch of rule.latches.values()) latch.rewind();
      for (const id of this.context.sessionIds()) this.arm(rule, id, this.context.elapsed());
    }
  }

  /** `time` is in ms since the first session started. */
  sessionStarted(id: number, time: number): void {
    for (const rule of this.rules) this.arm(rule, id, time);
  }

  /** Drops what was kept for a session, or for the run. */
  forget(scope: number): void {
    for (const rule of this.rules) rule.forget(scope);
  }

  signalled(name: string, phase: Phase, sessionId: number): void {
    for (const rule of this.followers.get(name) ?? []) {
      if ((rule.trigger?.phase ?? "forwarded") === phase) rule.latches.get(rule.scopeOf(sessionId))?.tick();
    }
  }

  private arm(rule: Rule, sessionId: number, now: number): void {
    const { trigger, spec } = rule;
    const scope = rule.scopeOf(sessionId);
    if (!trigger || rule.latches.has(scope)) return;
    const wait = trigger.time === undefined ? 0 : trigger.time - now;
    const released = trigger.gate !== undefined && this.gate(trigger.gate).released;
    // A moment that passed before this session began is not its moment.
    if ((released || wait + (trigger.plus ?? 0) < 0) && scope !== WHOLE_RUN) return;

    const latch = new Latch(trigger, this.context.clock, () => {
      if (spec.when && rule.latches.has(scope)) this.context.due(rule, scope);
    });
    rule.latches.set(scope, latch);
    if (released || (trigger.rule === undefined && trigger.gate === undefined)) latch.tick(wait);
  }

  /** What a removed rule holds goes on. */
  private retire(rule: Rule): void {
    const report = rule.report();
    if (report.required) this.removed.set(report.name, report);
    for (const [scope, latch] of rule.latches) {
      rule.forget(scope);
      latch.gate.release();
    }
  }

  private refreshNeeds(): void {
    const enabled = this.rules.filter((rule) => rule.enabled).map(({ spec }) => spec);
    this.needs = needsOf(enabled, this.scenario.spec.marks);
  }
}
