// What a test can ask of a proxy that runs a scenario.

import type { ProxyEvent } from "@moqtap/engine";
import type { Verdict } from "@moqtap/scenario";
import type { ScenarioRun } from "@moqtap/scenario/internal";
import { OptionError } from "../options/errors.js";
import type { ScenarioControl } from "./scenario-control.js";

/** Each of these needs the `scenario` option. An empty scenario, `{}`, will do for `waitFor`. */
export interface ScenarioApi {
  /**
   * Takes what a scenario has under `expect`, and also sees the past. Resolves once that holds, with the last event
   * that counted, if any did. Rejects once it cannot hold, or when the proxy closes.
   */
  waitFor(selector: object): Promise<ProxyEvent | undefined>;
  /** How the run stands if it ends now. It no longer changes once the proxy is closed. */
  verdict(): Verdict;
  rule(name: string): { enable(): void; disable(): void };
  gate(name: string): { release(): void };
}

export function scenarioApi(control: ScenarioControl | undefined): ScenarioApi {
  const run = (): ScenarioRun => {
    if (control?.run) return control.run;
    throw new OptionError("This proxy runs no scenario. Give startProxy one; an empty one is `scenario: {}`.");
  };
  return {
    waitFor: async (selector) => run().waitFor(selector),
    verdict: () => run().verdict(),
    rule(name) {
      run().rulebook.rule(name);
      const set = (enabled: boolean): void => control?.editRules((rules) => rules.setEnabled(name, enabled));
      return { enable: () => set(true), disable: () => set(false) };
    },
    gate(name) {
      const { rulebook } = run();
      rulebook.gate(name);
      return { release: () => rulebook.releaseGate(name) };
    },
  };
}
