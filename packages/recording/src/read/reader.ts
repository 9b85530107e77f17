import { createReadStream } from "node:fs";
import { FORMAT, type RecordingHeader, VERSION } from "../format/header.js";
import type { EventLine } from "../format/lines.js";
import { version1Upgrader } from "./version-1.js";

export const MAX_LINE_LENGTH = 64 * 1024 * 1024;
const HEADER_START = `{"format":"${FORMAT}"`;
export const NEWLINE = 0x0a;

interface Line {
  readonly text: string;
  /** Of its first byte in the file. */
  readonly offset: number;
}

type Convert<Result> = (event: EventLine, offset: number) => Result;

/** A file that cannot be read as a recording. */
export class RecordingError extends Error {
  override readonly name = "RecordingError";
}

/** A file's lines, a batch at a time, since an await for each would take longer than parsing it. */
async function* linesOf(path: string): AsyncGenerator<Line[]> {
  let rest: Buffer[] = [];
  let offset = 0;
  let read = 0;
  try {
    for await (const chunk of createReadStream(path, { highWaterMark: 256 * 1024 }) as AsyncIterable<Buffer>) {
      const lines: Line[] = [];
      let start = 0;
      for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
        const text = start > 0 ? chunk.toString("utf8", start, end) : Buffer.concat([...rest, chunk.subarray(0, end)]);
        lines.push({ text: text.toString(), offset });
        start = end + 1;
        offset = read + start;
      }
      if (start > 0) rest = [];
      rest.push(chunk.subarray(start));
      read += chunk.length;
      if (read - offset > MAX_LINE_LENGTH) throw new Error("it has a line of more than 64 MiB, so it is no recording");
      if (lines.length > 0) yield lines;
    }
  } catch (cause) {
    const why =
      (cause as NodeJS.ErrnoException).code === "ENOENT" ? "there is no such file." : (cause as Error).message;
    throw new RecordingError(`Cannot read ${path}: ${why}`, { cause });
  }
  if (read > offset) yield [{ text: Buffer.concat(rest).toString(), offset }];
}

function parseHeader(path: string, line = ""): RecordingHeader {
  let header: RecordingHeader | undefined;
  try {
    // Trimming takes a byte order mark too.
    header = JSON.parse(line.trim());
  } catch {
    header = undefined;
  }
  if (header?.format !== FORMAT || !Number.isInteger(header.version) || header.version < 1) {
    throw new RecordingError(`${path} is not a moqtap recording: its first line is no header. Make one with --record.`);
  }
  if (header.version > VERSION) {
    throw new RecordingError(
      `${path} is a recording of version ${header.version}, and this moqtap reads up to ${VERSION}. Update moqtap.`,
    );
  }
  return header;
}

export function parseEvent(line: string): EventLine {
  const event = JSON.parse(line);
  const placed = event.type === "EventsLost" ? [event.count] : [event.seq, event.time, event.sessionId];
  if (typeof event.type !== "string" || !placed.every(Number.isFinite)) throw new TypeError("not an event");
  return event;
}

/** A recording that is open to be read, once. */
export class Recording {
  readonly #firstLines: Line[];
  readonly #laterLines: AsyncGenerator<Line[]>;
  readonly #upgrade: ((event: EventLine) => EventLine[]) | undefined;
  #lineNumber = 1;
  #lost = 0;
  readonly #damaged = { count: 0, first: 0 };

  private constructor(
    readonly path: string,
    readonly header: RecordingHeader,
    firstLines: Line[],
    laterLines: AsyncGenerator<Line[]>,
  ) {
    this.#firstLines = firstLines;
    this.#laterLines = laterLines;
    this.#upgrade = header.version === 1 ? version1Upgrader() : undefined;
  }

  /** Rejects with an error that names the cause if the file is no recording, or too new. */
  static async open(path: string): Promise<Recording> {
    const batches = linesOf(path);
    const lines: Line[] = (await batches.next()).value ?? [];
    try {
      return new Recording(path, parseHeader(path, lines.shift()?.text), lines, batches);
    } catch (error) {
      await batches.return(undefined);
      throw error;
    }
  }

  /**
   * Yields what `convert` makes of the events, in batches. It is also given the byte offset of each one's line.
   * A line that is no event is skipped, with a warning.
   */
  async *read<Result>(convert: Convert<Result>): AsyncGenerator<Result[]> {
    yield this.#convert(this.#firstLines, convert);
    for await (const lines of this.#laterLines) yield this.#convert(lines, convert);
  }

  /** What is missing from the events that have been read. */
  warnings(): string[] {
    const { count, first } = this.#damaged;
    const warnings = this.#lost > 0 ? [`${this.#lost} events were not recorded, because the disk fell behind.`] : [];
    if (count === 1 && first === this.#lineNumber) warnings.push("The last line is cut short, and was left out.");
    else if (count > 0) warnings.push(`Damaged lines were left out: ${count}, from line ${first} on.`);
    return warnings;
  }

  #joined(): RecordingError {
    const line = this.#lineNumber;
    return new RecordingError(
      `${this.path} holds more than one recording: another starts at line ${line}. Each numbers its sessions afresh, ` +
        `so open them one at a time. "head -n ${line - 1}" gives the first.`,
    );
  }

  #convert<Result>(lines: readonly Line[], convert: Convert<Result>): Result[] {
    const results: Result[] = [];
    for (const { text: line, offset } of lines) {
      this.#lineNumber++;
      if (line === "" || line === "\r") continue;
      try {
        const event = parseEvent(line);
        if (event.type === "EventsLost") this.#lost += event.count;
        if (this.#upgrade) for (const each of this.#upgrade(event)) results.push(convert(each, offset));
        else results.push(convert(event, offset));
      } catch {
        // It need not start its line, since the recording before it may have been cut short.
        if (line.includes(HEADER_START)) throw this.#joined();
        if (this.#damaged.count++ === 0) this.#damaged.first = this.#lineNumber;
      }
    }
    return results;
  }
}
