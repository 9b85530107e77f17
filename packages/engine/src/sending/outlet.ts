import type { PeerLimit, ResetOptions, SendListener, SendStream } from "../contract/transport.js";
import type { Guard, Lifetime } from "../lifetime/lifetime.js";
import type { Reporter } from "../report/reporter.js";
import type { Handover, Reading } from "../report/waits.js";
import type { EndCode } from "./codes.js";

/** Is told that something has left the socket, and on which stream. */
export type OnLeft = (toStreamId: bigint | undefined, handover?: Handover) => void;

export interface OutletParts {
  readonly guard: Guard;
  readonly lifetime: Lifetime;
  readonly reporter: Reporter;
}

/** Hears what a `SendListener` does. It may throw. */
export interface OutletListener {
  outletDrained(heldBy: PeerLimit | undefined): void;
  outletStopped(stop: EndCode): void;
  outletFinished(): void;
}

/** Writes to the peer's stream. Neighbouring views of one chunk go as a single write, with no copy. */
export class Outlet implements SendListener {
  readonly #stream: SendStream;
  readonly #parts: OutletParts;
  readonly #listener: OutletListener;
  #writtenBytes = 0;
  #run: Uint8Array | undefined;
  #runLength = 0;
  /** A new object for each time that the stream has gone on after meeting a limit of the peer's. */
  #lastHeld: { readonly by: PeerLimit } | undefined;
  /** What ends at or past this byte, and has not left, never will. */
  #cutAt: number | undefined;

  constructor(stream: SendStream, parts: OutletParts, listener: OutletListener) {
    this.#stream = stream;
    this.#parts = parts;
    this.#listener = listener;
  }

  get id(): bigint | undefined {
    return this.#stream.streamId;
  }

  get writtenBytes(): number {
    return this.#writtenBytes;
  }

  get undeliveredBytes(): number {
    return this.#stream.undeliveredBytes ?? 0;
  }

  get writable(): boolean {
    return this.#stream.writable;
  }

  get heldBy(): PeerLimit | undefined {
    return this.#stream.heldBy;
  }

  get copiedAll(): boolean {
    return this.#run === undefined && this.#stream.copiedAll === true;
  }

  setPriority(priority: number): void {
    this.#stream.setPriority(priority);
  }

  drain(heldBy?: PeerLimit): void {
    if (heldBy) this.#lastHeld = { by: heldBy };
    try {
      this.#listener.outletDrained(heldBy);
    } catch (error) {
      this.#parts.lifetime.crashed(error);
    }
  }

  stopped(code: bigint, bare?: boolean): void {
    try {
      this.#listener.outletStopped({ code, bare });
    } catch (error) {
      this.#parts.lifetime.crashed(error);
    }
  }

  finished(): void {
    try {
      this.#listener.outletFinished();
    } catch (error) {
      this.#parts.lifetime.crashed(error);
    }
  }

  /** The bytes reach the transport at the next `commit` at the latest. */
  write(bytes: Uint8Array): void {
    const run = this.#run;
    this.#writtenBytes += bytes.length;
    if (run && bytes.byteOffset === run.byteOffset + this.#runLength && bytes.buffer === run.buffer) {
      this.#runLength += bytes.length;
      return;
    }
    this.#writeRun();
    this.#run = bytes;
    this.#runLength = bytes.length;
  }

  /** Calls back once what has been written so far has left the socket, unless the stream is cut first. */
  whenLeft(left: OnLeft, reading?: Reading): void {
    this.commit();
    const endsAt = this.#writtenBytes;
    const heldBefore = this.#lastHeld;
    const heldAtFirst = this.heldBy;
    this.whenFlushed(() => {
      if (this.#cutAt !== undefined && endsAt >= this.#cutAt) return;
      const heldSince = this.#lastHeld === heldBefore ? this.heldBy : this.#lastHeld?.by;
      left(this.id, reading && { reading, cause: heldAtFirst ?? heldSince ?? "network" });
    });
  }

  /** Calls back once what has been written so far has left the socket, or never can. */
  whenFlushed(callback: () => void): void {
    this.commit();
    void this.#stream.flushed().then(this.#parts.guard(callback));
  }

  commit(): void {
    this.#writeRun();
  }

  finish(): void {
    this.commit();
    this.#stream.finish();
  }

  reset(code: bigint, options: ResetOptions): void {
    this.commit();
    this.#stream.reset(code, options);
  }

  /** What has not left by now never will, except for the first `reliableBytes`. */
  cut(reliableBytes = 0): void {
    this.#writeRun();
    this.#cutAt = reliableBytes > 0 ? reliableBytes + 1 : 0;
  }

  #writeRun(): void {
    const run = this.#run;
    if (!run) return;
    const length = this.#runLength;
    this.#run = undefined;
    this.#parts.reporter.totals.bytesOut += length;
    this.#stream.write(length === run.length ? run : new Uint8Array(run.buffer, run.byteOffset, length));
  }
}
