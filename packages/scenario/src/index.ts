export { type CheckOptions, checkScenario, type Finding } from "./checking/check.js";
export type { MetricSummary } from "./judging/client-reports.js";
export type { DeliveryReport, Figures, Recovery } from "./judging/delivery.js";
export type { ExpectationReport, RuleReport, Verdict } from "./judging/verdict.js";
export { builtinNames, builtinText } from "./loading/builtin.js";
export { type LoadOptions, loadScenario, type Scenario } from "./loading/load.js";
export { ScenarioError } from "./loading/problems.js";
