export { Capabilities, type StreamShape } from "./capabilities.js";
export { classify } from "./classify.js";
export * from "./draft-outline.js";
export { explainPrecondition, explainRefusal } from "./explain.js";
export * from "./matcher-keys.js";
export * from "./registry.js";
export type {
  ActionKind,
  CapCtx,
  Instead,
  NotAttemptable,
  Precondition,
  Refusal,
  Site,
  StreamRole,
  Support,
} from "./vocabulary.js";
export { ACTION_KINDS, REFUSAL_SOURCES, SITES } from "./vocabulary.js";
