// What the page and its server share. For @moqtap/proxy and the command alone.

export type * from "./contract.js";
export { printable, trackLabel } from "./text.js";
export { TraceBuilder } from "./trace/builder.js";
export { pack } from "./trace/packing.js";
