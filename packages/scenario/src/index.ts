export { builtinNames, builtinText } from "./builtin.js";
export { type CheckOptions, checkScenario, draftsToCheck, type Finding, requireRunnable } from "./check.js";
export { RuleEditor, type RuleListing } from "./editor.js";
export {
  type LoadOptions,
  loadScenario,
  readDuration,
  readInline,
  readNetwork,
  readShaping,
  type Scenario,
} from "./load.js";
export { ScenarioError } from "./problems.js";
export type { RuleReport } from "./runtime/rule.js";
export { type RunOptions, ScenarioRun } from "./runtime/run.js";
export type { ExpectationReport, Verdict } from "./runtime/verdict.js";
export type { Link } from "./syntax/conditions.js";
