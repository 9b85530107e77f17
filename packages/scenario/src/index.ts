export { builtinNames, builtinText } from "./builtin.js";
export { type CheckOptions, checkScenario, type Finding } from "./check.js";
export { type LoadOptions, loadScenario, type Scenario } from "./load.js";
export { ScenarioError } from "./problems.js";
export type { RuleReport } from "./runtime/rule.js";
export type { ExpectationReport, Verdict } from "./runtime/verdict.js";
