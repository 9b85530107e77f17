// For moqtap's own packages. Not public API.

export * from "./draft-outline.js";
export { explainPrecondition, explainRefusal } from "./explain.js";
export * from "./injection.js";
export * from "./names.js";
export { type Protocol, protocolOf } from "./protocol.js";
export { codecFor, installedDrafts } from "./registry.js";
export { ACTION_KINDS, REFUSAL_SOURCES, SITES } from "./vocabulary.js";
