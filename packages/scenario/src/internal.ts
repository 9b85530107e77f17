// For the proxy and the moqtap command alone. Not public API.

export { draftsToCheck, requireRunnable } from "./checking/check.js";
export { notesOn } from "./checking/notes.js";
export type { Fault } from "./judging/verdict.js";
export { builtinSuite, builtinSuiteNames, type SuiteMember } from "./loading/builtin.js";
export { parseSource, type Source } from "./loading/document.js";
export { declaredVariables, readDuration, readInline, readNetwork, readShaping } from "./loading/load.js";
export { type Observation, SessionView } from "./matching/observation.js";
export { RuleEditor } from "./runtime/editor.js";
export { ScenarioRun } from "./runtime/run.js";
export type { Link } from "./syntax/conditions.js";
