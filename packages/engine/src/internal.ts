// For moqtap's own packages. Not public API.

export { EVENT_TYPES } from "./events.js";
export { explainImpairment } from "./explain.js";
export { hideSecretsInUrl } from "./secrets/redactor.js";
export { requireHook } from "./session/executor.js";
