// What the page and its server share. For @moqtap/proxy and the command alone.

export type * from "./shared/contract.js";
export { printable, trackLabel } from "./shared/text.js";
export { TraceBuilder } from "./trace/builder.js";
export { pack, type RecordedRun } from "./trace/packing.js";
