// For moqtap's own packages. Not public API.

export { EVENT_TYPES } from "./contract/events.js";
export { explainDiscard, explainImpairment } from "./contract/explain.js";
export { requireHook } from "./decide/hook-checks.js";
export { hideSecretsInUrl } from "./secrets/redactor.js";
