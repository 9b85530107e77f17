export type { DraftId } from "@moqtap/wire";
export { Capabilities, type StreamShape } from "./capabilities.js";
export { classify } from "./classify.js";
export { type MatcherKey, type MatchKind, supportsMatcher, type UnsupportedMatcherKey } from "./matcher-keys.js";
export { defaultDraft, draftIsCompiled, registerDraft } from "./registry.js";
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
