export type * from "./contract/codec.js";
export type * from "./contract/data-plane.js";
export type * from "./contract/editing.js";
export type {
  Filter,
  GroupOrder,
  Location,
  MessageFacts,
  MessageIntent,
  MessageRole,
  TrackFacts,
} from "./contract/roles.js";
export { RULE_NAMES, type RuleLevel, type RuleName } from "./contract/session-rules.js";
