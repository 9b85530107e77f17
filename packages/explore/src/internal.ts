// For moqtap's own benchmark. Not public API.

export { exploreAtRandom } from "./search/explore.js";
