import { closeSync, openSync, readSync } from "node:fs";
import type { EventLine } from "../format/lines.js";
import { MAX_LINE_LENGTH, NEWLINE, parseEvent, RecordingError } from "./reader.js";

/** Enough for a line that has no payload. */
const FIRST_READ = 2048;
const GROWTH = 8;

/** Reads single events again, by the offsets that `Recording.read` gave. It blocks, so no time passes on any clock. */
export class EventFile {
  #descriptor: number | undefined;
  #buffer = Buffer.allocUnsafe(FIRST_READ);

  constructor(readonly path: string) {
    this.#descriptor = openSync(path, "r");
  }

  /** As the file has it: a version-1 line is not upgraded. */
  eventAt(offset: number): EventLine {
    const line = this.#lineAt(offset);
    try {
      return parseEvent(line);
    } catch (cause) {
      throw new RecordingError(`${this.path} has changed since it was opened.`, { cause });
    }
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }

  #lineAt(offset: number): string {
    if (this.#descriptor === undefined) throw new RecordingError(`${this.path} has been closed.`);
    for (let have = 0, wanted = FIRST_READ; ; wanted = Math.min(wanted * GROWTH, MAX_LINE_LENGTH + 1)) {
      if (this.#buffer.length < wanted) this.#buffer = Buffer.concat([this.#buffer], wanted);
      const read = readSync(this.#descriptor, this.#buffer, have, wanted - have, offset + have);
      const end = this.#buffer.subarray(0, have + read).indexOf(NEWLINE, have);
      have += read;
      if (end >= 0 || read === 0) return this.#buffer.toString("utf8", 0, end >= 0 ? end : have);
    }
  }
}
