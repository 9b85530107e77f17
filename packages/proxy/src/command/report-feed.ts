// MOQTAP_REPORT: follows the file to which the command appends its reports.

import { closeSync, constants, fstatSync, openSync, readSync, writeFileSync } from "node:fs";
import { setImmediate as breathe } from "node:timers/promises";
import type { ClientReports } from "../faults/client-reports.js";
import { messageOf } from "../options/errors.js";

const NAME = "MOQTAP_REPORT";
const POLL_MS = 20;
/** Traffic waits while this much is read. */
const BATCH_BYTES = 64 * 1024;
const MAX_FILE_BYTES = 256 * 1024 * 1024;
const REMEMBERED_BYTES = 256;
const NEWLINE = 0x0a;
const NOTHING: Buffer = Buffer.alloc(0);

export class ReportFeed {
  private readonly timer = setInterval(() => this.readBatch(), POLL_MS);
  private offset = 0;
  private size = 0;
  private lines = 0;
  /** The last bytes that were read. If they are no longer there, the file was written over. */
  private latest = NOTHING;
  /** Cut just past the longest line that is taken. */
  private unfinished = NOTHING;
  private isBroken = false;

  constructor(
    readonly path: string,
    private readonly reports: ClientReports,
  ) {
    this.timer.unref();
    writeFileSync(path, "", { flag: "wx", mode: 0o600 });
  }

  /** Reads what is there now, with a last line that has no end, and then no more. */
  async finish(): Promise<void> {
    clearInterval(this.timer);
    let progressed = this.readBatch();
    for (const { size } = this; progressed && this.offset < size; progressed = this.readBatch()) await breathe();
    this.endLine();
  }

  /** False if there was nothing to read. */
  private readBatch(): boolean {
    if (this.isBroken) return false;
    let bytes: Buffer;
    try {
      bytes = this.read();
    } catch (error) {
      this.isBroken = true;
      this.unfinished = NOTHING;
      this.reports.refuse(NAME, messageOf(error));
      return false;
    }
    for (let start = 0; start < bytes.length; ) {
      const newline = bytes.indexOf(NEWLINE, start);
      const end = newline < 0 ? bytes.length : newline;
      const room = this.reports.maxLineBytes + 1 - this.unfinished.length;
      this.unfinished = Buffer.concat([this.unfinished, bytes.subarray(start, Math.min(end, start + room))]);
      if (newline >= 0) this.endLine();
      start = end + 1;
    }
    return bytes.length > 0;
  }

  /** Opens the file each time, since some programs replace a file to write it. */
  private read(): Buffer {
    const file = openSync(this.path, constants.O_RDONLY | (constants.O_NONBLOCK ?? 0));
    try {
      this.size = fstatSync(file).size;
      if (this.size > MAX_FILE_BYTES) throw new Error(`the file is larger than ${MAX_FILE_BYTES} bytes`);
      const known = this.latest.length;
      const buffer = Buffer.allocUnsafe(known + Math.min(BATCH_BYTES, Math.max(0, this.size - this.offset)));
      const bytes = buffer.subarray(0, readSync(file, buffer, 0, buffer.length, this.offset - known));
      if (!bytes.subarray(0, known).equals(this.latest)) {
        this.reports.refuse(NAME, "the file was written over, so reports may be lost. Append to it");
        [this.offset, this.lines, this.latest, this.unfinished] = [0, 0, NOTHING, NOTHING];
        return this.read();
      }
      this.offset += bytes.length - known;
      this.latest = bytes.subarray(-REMEMBERED_BYTES);
      return bytes.subarray(known);
    } finally {
      closeSync(file);
    }
  }

  private endLine(): void {
    this.reports.takeLine(this.unfinished, `${NAME}, line ${++this.lines}`);
    this.unfinished = NOTHING;
  }
}
