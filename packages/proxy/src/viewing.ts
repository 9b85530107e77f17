// For the view and export commands alone, which load it only when they run. Not public API.

export { servePage } from "./api/server.js";
export { recordingPage } from "./page/html.js";
