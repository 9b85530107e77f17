export type * from "./contract/codec.js";
export type * from "./contract/data-plane.js";
export type { GroupOrder, Location, MessageFacts, MessageIntent, MessageRole } from "./contract/roles.js";
