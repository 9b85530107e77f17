import { rm } from "node:fs/promises";
import { finished } from "node:stream/promises";
import { messageOf } from "../errors.js";
import { toJson } from "../json.js";
import type { EventLog } from "./event-log.js";
import { FORMAT, type RecordingHeader, VERSION } from "./format.js";
import { LogWriter } from "./log-writer.js";
import { cannotWrite, createFile } from "./new-file.js";

/** Room for a session's whole window of payloads, in hex. */
const BACKLOG_BYTES = 128 * 1024 * 1024;

export interface RecordOptions {
  readonly path: string;
  /** Replaces a file that exists. Default false. */
  readonly overwrite?: boolean;
  /** Called if the recording stops early, as on a full disk. Default: prints the message on standard error. */
  readonly onFailure?: (message: string) => void;
}

/** Writes the log to a file as it grows. Resolves with a function that writes the rest and closes the file. */
export async function startRecorder(
  log: EventLog,
  { path, overwrite, onFailure = (message): void => console.error(`moqtap: ${message}`) }: RecordOptions,
  run: Pick<RecordingHeader, "startedAt" | "upstream">,
): Promise<() => Promise<void>> {
  const file = await createFile(path, overwrite);
  try {
    await file.writeFile(`${toJson({ format: FORMAT, version: VERSION, ...run })}\n`);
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
