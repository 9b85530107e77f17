export { quicVarint } from "./bytes/varint.js";
export type * from "./contract/codec.js";
export type * from "./contract/data-plane.js";
export * from "./contract/roles.js";
