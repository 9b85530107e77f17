// For moqtap's own packages. Not public API.

export { requireHook } from "./decide/hook-checks.js";
export { EVENT_TYPES } from "./events.js";
export { explainDiscard, explainImpairment } from "./explain.js";
export { hideSecretsInUrl } from "./secrets/redactor.js";
