// For moqtap's own packages. Not public API.

export * from "./draft-outline.js";
export { explainPrecondition, explainRefusal } from "./explain.js";
export { type Protocol, protocolOf } from "./protocol.js";
export { REFUSAL_SOURCES } from "./vocabulary.js";
