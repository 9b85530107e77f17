// For moqtap's own packages. Not public API.

export { EVENT_TYPES } from "./events.js";
export { explainImpairment } from "./explain.js";
export { requireHook } from "./session/executor.js";
export { redactPath } from "./session/redaction.js";
