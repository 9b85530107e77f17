export { type CheckOptions, checkScenario, type Finding } from "./checking/check.js";
export { builtinNames, builtinText } from "./loading/builtin.js";
export { type LoadOptions, loadScenario, type Scenario } from "./loading/load.js";
export { ScenarioError } from "./loading/problems.js";
export type { RuleReport } from "./runtime/rule.js";
export type { ExpectationReport, Verdict } from "./runtime/verdict.js";
