export { explore } from "./search/explore.js";
export type { Coverage, Doubt, Explored, ExploreOptions, Finding, Progress } from "./search/options.js";
export * from "./simulate/index.js";
