import { rm } from "node:fs/promises";
import { finished } from "node:stream/promises";
import type { RecordingHeader } from "@moqtap/recording";
import type { EventLog } from "@moqtap/recording/internal";
import { headerLine, LogWriter } from "@moqtap/recording/internal";
import { cannotWrite, createFile } from "./new-file.js";
import { messageOf } from "./options/errors.js";
import type { RecordOptions } from "./options/options.js";

/** Room for a session's whole window of payloads, in hex. */
const BACKLOG_BYTES = 128 * 1024 * 1024;

/** Writes the log to a file as it grows. Resolves with a function that writes the rest and closes the file. */
export async function startRecorder(
  log: EventLog,
  { path, overwrite, onFailure = (message): void => console.error(`moqtap: ${message}`) }: RecordOptions,
  run: Pick<RecordingHeader, "startedAt" | "upstream">,
): Promise<() => Promise<void>> {
  const file = await createFile(path, overwrite);
  try {
    await file.writeFile(headerLine(run));
  } catch (cause) {
    await file.close();
    if (!overwrite) await rm(path, { force: true });
    throw cannotWrite(path, cause);
  }
  const stream = file.createWriteStream({ highWaterMark: 4 * 1024 * 1024 });
  const closed = finished(stream).catch((error) => {
    onFailure(`the recording ${path} stops here, and traffic goes on: ${messageOf(error)}`);
  });
  const writer = new LogWriter(log, stream, { schedule: setImmediate, backlogBytes: BACKLOG_BYTES });
  return (): Promise<void> => {
    writer.finish();
    return closed;
  };
}
