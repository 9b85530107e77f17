export { type CheckedEvent, Checker, type CheckerOptions, violationsIn } from "./checker.js";
export type { Coverage, Violation } from "./findings/findings.js";
export { type DraftRule, RULES, type Rule, rulesOf } from "./findings/rules.js";
export { Tally } from "./findings/tally.js";
