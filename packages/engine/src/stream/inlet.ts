// The reading end of a pipe. A transport delivers some things even to a paused stream: what had arrived when its
// connection ended, and the reliable part of a reset stream. The inlet keeps those in line until there is room.

import Denque from "denque";
import type { ReceiveListener, ReceiveStream, ResetDetails } from "../contract/transport.js";
import type { Lifetime } from "../lifetime/lifetime.js";
import type { EndCode } from "../sending/codes.js";
import type { Reset } from "../sending/steps.js";

/** "gone": the connection has ended, and the stream had not. */
export type SourceEnd = { readonly kind: "fin" | "gone" } | { readonly kind: "reset"; readonly reset: Reset };

export interface InletListener {
  /** Returns true if it has kept no view of `chunk`. */
  receive(chunk: Uint8Array): boolean;
  /** Something has joined the line. */
  wake(): void;
}

const FIN: SourceEnd = { kind: "fin" };

export class Inlet implements ReceiveListener {
  readonly #source: ReceiveStream;
  readonly #lifetime: Lifetime;
  readonly #listener: InletListener;
  #line: Denque<Uint8Array> | undefined;
  #end: SourceEnd | undefined;
  #open = true;
  #flowing = false;
  #spare = false;
  #bytes = 0;
  #lostToReset = 0;

  constructor(source: ReceiveStream, lifetime: Lifetime, listener: InletListener) {
    this.#source = source;
    this.#lifetime = lifetime;
    this.#listener = listener;
    source.listen(this);
  }

  /** False once the pipe has dealt with the source's end, or has given the source up. */
  get open(): boolean {
    return this.#open;
  }

  /** How much has arrived. */
  get bytes(): number {
    return this.#bytes;
  }

  /** Whether a chunk or the end is in line. */
  get hasNext(): boolean {
    return this.#open && (this.#end !== undefined || Boolean(this.#line?.length));
  }

  /** Whether the sender has ended the stream, even if that has not been read yet. */
  get endArrived(): boolean {
    return this.#end !== undefined || this.#source.endArrived === true;
  }

  get pendingReset(): Reset | undefined {
    return this.#open && this.#end?.kind === "reset" ? this.#end.reset : undefined;
  }

  data(chunk: Uint8Array): void {
    this.#spare = false;
    this.#bytes += chunk.length;
    if (!this.#flowing || this.#line?.length) {
      this.#line ??= new Denque();
      this.#line.push(chunk);
      return;
    }
    try {
      this.#spare = this.#listener.receive(chunk);
    } catch (error) {
      this.#lifetime.crashed(error);
    }
  }

  spare(): boolean {
    return this.#spare;
  }

  end(): void {
    this.#ended(FIN);
  }

  reset(code: bigint, { bare, reliableBytes, unreadBytes = 0 }: ResetDetails = {}): void {
    this.#lostToReset = unreadBytes;
    this.#bytes += unreadBytes;
    this.#ended({ kind: "reset", reset: { code, bare, reliableBytes } });
  }

  next(): Uint8Array | SourceEnd | undefined {
    return this.#line?.shift() ?? this.#end;
  }

  setFlowing(flowing: boolean): void {
    if (flowing === this.#flowing || !this.#open) return;
    this.#flowing = flowing;
    if (this.#end) return;
    if (flowing) this.#source.resume();
    else this.#source.pause();
  }

  connectionEnded(): void {
    this.#end ??= { kind: "gone" };
  }

  /** Reads no more. Returns how much had arrived and was never read. */
  close(): number {
    if (!this.#open) return 0;
    this.#open = false;
    const inTransport = this.#end ? this.#lostToReset : (this.#source.unreadBytes ?? 0);
    const line = this.#line?.toArray();
    this.#line = undefined;
    if (!this.#end) this.#source.pause();
    return line?.reduce((sum, chunk) => sum + chunk.length, inTransport) ?? inTransport;
  }

  stop({ code, bare }: EndCode): void {
    this.#source.stop(code, bare);
  }

  #ended(end: SourceEnd): void {
    this.#end ??= end;
    try {
      this.#listener.wake();
    } catch (error) {
      this.#lifetime.crashed(error);
    }
  }
}
