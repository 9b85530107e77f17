// For moqtap's own packages. Not public API.

export { ChurnMap } from "./contract/churn-map.js";
export { EVENT_TYPES } from "./contract/events.js";
export { explainDiscard, explainImpairment } from "./contract/explain.js";
export { HeldBytes } from "./contract/held-bytes.js";
export { type HeldStream, holdConnection } from "./contract/held-connection.js";
export { requireHook } from "./decide/hook-checks.js";
export { NamedTrack } from "./hook/track.js";
export { Exchange, type Request } from "./protocol/request.js";
export { Requests } from "./protocol/requests.js";
export { hideSecretsInUrl, Redactor } from "./secrets/redactor.js";
