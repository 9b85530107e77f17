// For the view and export commands alone, which load it only when they run. Not public API.

export { servePage } from "../api/server.js";
export { recordingPage } from "./html.js";
export { recordingQlog } from "./qlog.js";
export { Recording } from "./reader.js";
