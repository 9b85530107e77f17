import type { Side } from "../hook/hook.js";
import type { Session } from "../session/session.js";
import type { SendStream } from "../transport.js";

/** Writes to the peer's stream. Neighbouring views of one chunk go as a single write, with no copy. */
export class Outlet {
  wroteAnything = false;
  private run: Uint8Array | undefined;
  private runLength = 0;
  private departing: (() => void)[] | undefined;
  private wasCut = false;

  constructor(
    private readonly session: Session,
    private readonly to: Side,
    readonly stream: SendStream,
  ) {}

  get writable(): boolean {
    return this.stream.writable;
  }

  get copiedAll(): boolean {
    return this.run === undefined && this.stream.copiedAll === true;
  }

  /** The bytes reach the transport at the next `commit` at the latest. */
  write(bytes: Uint8Array): void {
    const { run } = this;
    if (run && bytes.byteOffset === run.byteOffset + this.runLength && bytes.buffer === run.buffer) {
      this.runLength += bytes.length;
      return;
    }
    this.writeRun();
    this.run = bytes;
    this.runLength = bytes.length;
    this.wroteAnything = true;
  }

  /** Calls back once what has been written so far has left the socket, unless the stream is cut first. */
  whenLeft(callback: () => void): void {
    this.departing ??= [];
    this.departing.push(callback);
  }

  /** Calls back once what has been written so far has left the socket, or never can. */
  whenFlushed(callback: () => void): void {
    this.commit();
    void this.stream.flushed().then(this.session.guard(callback));
  }

  commit(): void {
    this.writeRun();
    const { departing } = this;
    if (!departing) return;
    this.departing = undefined;
    this.whenFlushed(() => {
      if (!this.wasCut && this.session.lifetime.reaches(this.to)) for (const callback of departing) callback();
    });
  }

  /** FIN or, with a code, a reset. */
  end(code: bigint | undefined, left: (() => void) | undefined): void {
    this.commit();
    if (code === undefined) this.stream.finish();
    else this.stream.reset(code);
    if (left) this.whenFlushed(() => this.session.lifetime.reaches(this.to) && left());
  }

  /** What has not left by now never will. */
  cut(): void {
    this.writeRun();
    this.wasCut = true;
  }

  private writeRun(): void {
    const { run, runLength } = this;
    if (!run) return;
    this.run = undefined;
    this.session.totals.bytesOut += runLength;
    this.stream.write(runLength === run.length ? run : new Uint8Array(run.buffer, run.byteOffset, runLength));
  }
}
