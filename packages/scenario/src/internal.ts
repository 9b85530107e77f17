// For the proxy and the moqtap command alone. Not public API.

export { draftsToCheck, requireRunnable } from "./checking/check.js";
export { builtinSuite, builtinSuiteNames, type SuiteMember } from "./loading/builtin.js";
export { readDuration, readInline, readNetwork, readShaping } from "./loading/load.js";
export { RuleEditor } from "./runtime/editor.js";
export { ScenarioRun } from "./runtime/run.js";
export type { Fault } from "./runtime/verdict.js";
export type { Link } from "./syntax/conditions.js";
