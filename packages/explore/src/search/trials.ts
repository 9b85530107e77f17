// Runs some faults and judges the run.

import type { Side } from "@moqtap/engine";
import { type Candidate, candidatesIn, type Setting, written } from "./candidates.js";
import { datagram } from "./faults/datagram.js";
import { SIDES } from "./faults/fault.js";
import { reset } from "./faults/reset.js";
import type { Pace } from "./learn.js";
import type { Activity } from "./options.js";
import { Evidence, type Symptom } from "./oracles/evidence.js";
import { judge } from "./oracles/judge.js";
import { setbackOf } from "./oracles/renewal.js";
import type { Runner } from "./runner.js";
import { sortBy } from "./traffic/lists.js";
import type { Trace } from "./traffic/trace.js";

export interface Trial {
  readonly setting: Setting;
  /** Without the setting's own. */
  readonly faults: readonly Candidate[];
  /** Those that took effect. */
  readonly fired: ReadonlySet<Candidate>;
  readonly evidence: Evidence;
  readonly symptom: Symptom | undefined;
}

export interface Failure extends Trial {
  readonly symptom: Symptom;
}

export const isFailure = (trial: Trial): trial is Failure => trial.symptom !== undefined;

export class Trials {
  /** Undefined until a run makes it matter. */
  failsOnLoss: boolean | undefined;
  readonly #retries = new Map<string, number>();

  constructor(
    private readonly runner: Runner,
    readonly pace: Pace,
    private readonly tests: Side | undefined,
  ) {}

  async attempt(activity: Activity, setting: Setting, faults: readonly Candidate[]): Promise<Trial> {
    const { byRule, rules, ...parts } = written([...setting.base, ...faults]);
    const { limits, expect } = this.pace;
    const { drafts } = setting.sites;
    // A run with a rule that never fires would never be decided.
    const scenario = {
      ...(drafts.length > 0 && { drafts }),
      ...limits,
      ...parts,
      rules: rules.map((rule) => ({ ...rule, optional: true })),
      expect,
    };
    const trace = await this.runner.run({ scenario });
    const trial = this.judged(trace, setting, faults);
    const { sort, retryMs } = setbackOf(trial.evidence) ?? {};
    if (sort !== undefined && retryMs !== undefined) this.#retries.set(sort, retryMs);
    this.runner.tell(activity, faults, trial.symptom?.words);
    if (trial.symptom?.kind !== "exit" || !trial.evidence.hadLoss || this.failsOnLoss !== undefined) return trial;
    await this.#tryPlainLoss(setting);
    return this.judged(trace, setting, faults);
  }

  judged(trace: Trace, setting: Setting, faults: readonly Candidate[]): Trial {
    const { byRule } = written([...setting.base, ...faults]);
    const strikes = trace.hits.flatMap((hit) => {
      const fault = byRule.get(hit.rule);
      // The setting's own runs show what its faults leave possible.
      return fault
        ? {
            ...hit,
            fault: setting.base.includes(fault) && fault.harm !== "group" ? { ...fault, harm: "none" as const } : fault,
          }
        : [];
    });
    const fired = new Set(trace.result.rules.flatMap(({ name, fired }) => (fired > 0 && byRule.get(name)) || []));
    const evidence = new Evidence(
      trace,
      setting.norm,
      { watchMs: this.pace.watchMs, failsOnLoss: this.failsOnLoss, retries: this.#retries },
      strikes,
    );
    return { setting, faults, fired, evidence, symptom: judge(evidence, this.tests) };
  }

  /** A command that checks for every object fails after any loss. Only a failure beyond that is news. */
  async #tryPlainLoss(setting: Setting): Promise<void> {
    this.failsOnLoss = false;
    const losses = candidatesIn(setting, [reset, datagram], SIDES).filter(({ harm }) => harm === "group");
    const [plain] = sortBy(losses, ({ site, target }) => Number(site.phase !== "middle") + Number(target !== "client"));
    if (plain) this.failsOnLoss = (await this.attempt("shrinking", setting, [plain])).symptom?.kind === "exit";
  }
}
