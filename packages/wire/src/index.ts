export type * from "./codec.js";
export type * from "./data-plane.js";
export * from "./roles.js";
export { quicVarint } from "./varint.js";
