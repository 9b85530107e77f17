export * from "./index.js";
export { type LoadOptions, loadInstalledDrafts } from "./load.js";
