import type { Writable } from "node:stream";

const MAX_BACKLOG_BYTES = 8 * 1024 * 1024;
/** A burst is written as it grows, or it would pass the backlog before the reader had been offered any of it. */
const MAX_BATCH_LENGTH = 64 * 1024;
/** While lines keep coming they gather for this long, which saves a write for each packet. */
const BUSY_BATCH_MS = 20;

/** Writes lines in batches. A slow reader never stalls traffic: past a backlog, lines are dropped and counted. */
export class LineWriter {
  private batch = "";
  private lost = 0;
  private batchedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly stream: Writable,
    private readonly describeLoss: (count: number) => string,
  ) {
    stream.on("drain", () => this.flush());
  }

  /** `line` is called only if its result will be written. It returns undefined for nothing. */
  write(line: () => string | undefined): void {
    if (this.lost > 0 || this.stream.writableLength + this.batch.length > MAX_BACKLOG_BYTES) {
      if (this.lost++ === 0) setImmediate(() => this.flush());
      return;
    }
    const text = line();
    if (text === undefined) return;
    if (this.batch === "") this.flushSoon();
    this.batch += `${text}\n`;
    if (this.batch.length >= MAX_BATCH_LENGTH) this.flush();
  }

  private flushSoon(): void {
    const now = performance.now();
    if (now - this.batchedAt > 2 * BUSY_BATCH_MS) setImmediate(() => this.flush());
    else setTimeout(() => this.flush(), BUSY_BATCH_MS);
    this.batchedAt = now;
  }

  /** `final` reports a loss without waiting for the reader to catch up. */
  flush(final = false): void {
    if (this.lost > 0 && (final || !this.stream.writableNeedDrain)) {
      this.batch += `${this.describeLoss(this.lost)}\n`;
      this.lost = 0;
    }
    if (this.batch !== "" && this.stream.writable) this.stream.write(this.batch);
    this.batch = "";
  }
}
