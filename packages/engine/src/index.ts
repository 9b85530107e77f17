export type * from "./clock.js";
export * from "./transport.js";
