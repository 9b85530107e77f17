import { finished } from "node:stream/promises";
import { messageOf } from "../errors.js";
import { toJson } from "../json.js";
import type { EventLog } from "./event-log.js";
import { FORMAT, type RecordingHeader, VERSION } from "./format.js";
import { LogWriter } from "./log-writer.js";
import { createFile } from "./new-file.js";

/** Room for a session's whole window of payloads, in hex. */
const BACKLOG_BYTES = 128 * 1024 * 1024;

export interface RecordOptions {
  readonly path: string;
  /** Replaces a file that exists. Default false. */
  readonly overwrite?: boolean;
}

/** Writes the log to a file as it grows. Resolves with a function that writes the rest and closes the file. */
export async function startRecorder(
  log: EventLog,
  { path, overwrite }: RecordOptions,
  run: Pick<RecordingHeader, "startedAt" | "upstream">,
): Promise<() => Promise<void>> {
  const stream = (await createFile(path, overwrite)).createWriteStream({ highWaterMark: 4 * 1024 * 1024 });
  const closed = finished(stream).catch((error) => {
    console.error(`moqtap: the recording ${path} stops here, and traffic goes on: ${messageOf(error)}`);
  });
  stream.write(`${toJson({ format: FORMAT, version: VERSION, ...run })}\n`);
  const writer = new LogWriter(log, stream, { schedule: setImmediate, backlogBytes: BACKLOG_BYTES });
  return (): Promise<void> => {
    writer.finish();
    return closed;
  };
}
