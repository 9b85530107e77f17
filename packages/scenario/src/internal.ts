// For the proxy and the moqtap command alone. Not public API.

export { draftsToCheck, requireRunnable } from "./check.js";
export { RuleEditor } from "./editor.js";
export { readDuration, readInline, readNetwork, readShaping } from "./load.js";
export { ScenarioRun } from "./runtime/run.js";
export type { Fault } from "./runtime/verdict.js";
export type { Link } from "./syntax/conditions.js";
