export type { RecordingHeader } from "./format/header.js";
export type { EventLine, EventOf, EventsLost, Json, TrackLine } from "./format/lines.js";
export { recordingQlog } from "./qlog/qlog.js";
export { Recording, RecordingError } from "./read/reader.js";
