// For moqtap's own packages. Not public API.

export { eventLine, messageOfLine, trackLine } from "./format/event-line.js";
export { headerLine } from "./format/header.js";
export { toHex, toJson } from "./format/json.js";
export { EventLog } from "./log/event-log.js";
export { LogWriter } from "./log/log-writer.js";
export { EventFile } from "./read/event-file.js";
export { eventsOf } from "./read/events.js";
