// What a test can ask of a proxy that runs a scenario.

import type { ProxyEvent } from "@moqtap/engine";
import type { Verdict } from "@moqtap/scenario";
import type { ScenarioRun } from "@moqtap/scenario/internal";
import { OptionError } from "../options/errors.js";
import type { ClientReports } from "./client-reports.js";
import type { ScenarioControl } from "./scenario-control.js";

/** Each of these needs the `scenario` option. An empty scenario, `{}`, will do for `waitFor`. */
export interface ScenarioApi {
  /**
   * Takes what a scenario has under `expect`, and also sees the past. Resolves once that holds, with the last event
   * that counted, if any did. Rejects once it cannot hold, or when the proxy closes.
   */
  waitFor(selector: object): Promise<ProxyEvent | undefined>;
  /** How the run stands if it ends now. Once the proxy is closed, only a report changes it. */
  verdict(): Verdict;
  /**
   * Takes the client's own word: `{ received }`, `{ metric, value }` or `{ fail }`. A malformed report throws, and
   * the run can then no longer pass.
   */
  report(report: unknown): void;
  rule(name: string): { enable(): void; disable(): void };
  gate(name: string): { release(): void; close(): void };
}

export function scenarioApi(control: ScenarioControl | undefined): ScenarioApi {
  const needed = <Part>(part: Part | undefined): Part => {
    if (part) return part;
    throw new OptionError("This proxy runs no scenario. Give startProxy one; an empty one is `scenario: {}`.");
  };
  const run = (): ScenarioRun => needed(control?.run);
  const reports = (): ClientReports => needed(control?.reports);
  return {
    waitFor: async (selector) => run().waitFor(selector),
    verdict: () => reports().qualify(run().verdict()),
    report: (report) => reports().take(report, "proxy.report()"),
    rule(name) {
      run().rulebook.rule(name);
      const set = (enabled: boolean): void => control?.editRules((rules) => rules.setEnabled(name, enabled));
      return { enable: () => set(true), disable: () => set(false) };
    },
    gate(name) {
      const { rulebook } = run();
      rulebook.gate(name);
      return { release: () => rulebook.releaseGate(name), close: () => rulebook.closeGate(name) };
    },
  };
}
