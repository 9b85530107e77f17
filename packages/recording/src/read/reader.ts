import { createReadStream } from "node:fs";
import { FORMAT, type RecordingHeader, VERSION } from "../format/header.js";
import type { EventLine } from "../format/lines.js";
import { version1Upgrader } from "./version-1.js";

const MAX_LINE_LENGTH = 64 * 1024 * 1024;

/** A file that cannot be read as a recording. */
export class RecordingError extends Error {
  override readonly name = "RecordingError";
}

/** A file's lines, a batch at a time, since an await for each would take longer than parsing it. */
async function* linesOf(path: string): AsyncGenerator<string[]> {
  let rest = "";
  try {
    for await (const chunk of createReadStream(path, { encoding: "utf8", highWaterMark: 256 * 1024 })) {
      const lines = (chunk as string).split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      if (rest.length > MAX_LINE_LENGTH) throw new Error("it has a line of more than 64 MiB, so it is no recording");
      if (lines.length > 0) yield lines;
    }
  } catch (cause) {
    const why =
      (cause as NodeJS.ErrnoException).code === "ENOENT" ? "there is no such file." : (cause as Error).message;
    throw new RecordingError(`Cannot read ${path}: ${why}`, { cause });
  }
  if (rest !== "") yield [rest];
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

function parseEvent(line: string): EventLine {
  const event = JSON.parse(line);
  const placed = event.type === "EventsLost" ? [event.count] : [event.seq, event.time, event.sessionId];
  if (typeof event.type !== "string" || !placed.every(Number.isFinite)) throw new TypeError("not an event");
  return event;
}

/** A recording that is open to be read, once. */
export class Recording {
  readonly #firstLines: string[];
  readonly #laterLines: AsyncGenerator<string[]>;
  readonly #upgrade: ((event: EventLine) => EventLine[]) | undefined;
  #lineNumber = 1;
  #lost = 0;
  readonly #damaged = { count: 0, first: 0 };

  private constructor(
    readonly path: string,
    readonly header: RecordingHeader,
    firstLines: string[],
    laterLines: AsyncGenerator<string[]>,
  ) {
    this.#firstLines = firstLines;
    this.#laterLines = laterLines;
    this.#upgrade = header.version === 1 ? version1Upgrader() : undefined;
  }

  /** Rejects with an error that names the cause if the file is no recording, or too new. */
  static async open(path: string): Promise<Recording> {
    const batches = linesOf(path);
    const lines: string[] = (await batches.next()).value ?? [];
    try {
      return new Recording(path, parseHeader(path, lines.shift()), lines, batches);
    } catch (error) {
      await batches.return(undefined);
      throw error;
    }
  }

  /** Yields what `convert` makes of the events, in batches. A line that is no event is skipped, with a warning. */
  async *read<Result>(convert: (event: EventLine) => Result): AsyncGenerator<Result[]> {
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

  #convert<Result>(lines: readonly string[], convert: (event: EventLine) => Result): Result[] {
    const results: Result[] = [];
    for (const line of lines) {
      this.#lineNumber++;
      if (line === "" || line === "\r") continue;
      try {
        const event = parseEvent(line);
        if (event.type === "EventsLost") this.#lost += event.count;
        if (this.#upgrade) for (const each of this.#upgrade(event)) results.push(convert(each));
        else results.push(convert(event));
      } catch {
        if (this.#damaged.count++ === 0) this.#damaged.first = this.#lineNumber;
      }
    }
    return results;
  }
}
