import type { ReceiveListener, ReceiveStream } from "../contract/transport.js";
import type { Endpoint, Receiver } from "./endpoint.js";

/** What one half of a stream tells its connection. */
export interface HalfEvents {
  /** A frame of this stream has reached this end. */
  heard(): void;
  /** This half is over, so it no longer holds stream credit. */
  retired(): void;
}

export interface Stop {
  readonly code: bigint;
  readonly bare: boolean;
}

export interface Reset extends Stop {
  readonly reliableBytes: number;
}

/** The sending half at the other end. */
interface Remote {
  onCredit(bytes: number): void;
  onStop(stop: Stop): void;
}

/** Shortens `chunks` to its first `size` bytes, and returns how many it removed. */
export function truncate(chunks: Uint8Array[], size: number): number {
  let left = Math.max(size, 0);
  let removed = 0;
  for (const chunk of chunks.splice(0)) {
    const kept = Math.min(left, chunk.length);
    if (kept > 0) chunks.push(kept === chunk.length ? chunk : chunk.subarray(0, kept));
    left -= kept;
    removed += chunk.length - kept;
  }
  return removed;
}

export class MemoryReceive implements ReceiveStream, Receiver {
  #listener: ReceiveListener | undefined;
  readonly #unread: Uint8Array[] = [];
  #read = 0;
  /** What a reset took from `#unread`. */
  #lost = 0;
  #paused = true;
  #ending: "fin" | Reset | undefined;
  /** The listener hears nothing more. */
  #done = false;
  #open = false;
  #stopOnOpen: Stop | undefined;

  constructor(
    private readonly end: Endpoint,
    readonly id: bigint,
    private readonly remote: Remote,
    private readonly events: HalfEvents,
  ) {}

  get unreadBytes(): number {
    return this.#unread.reduce((sum, bytes) => sum + bytes.length, 0);
  }

  get endArrived(): boolean {
    return this.#ending !== undefined;
  }

  listen(listener: ReceiveListener): void {
    this.#listener = listener;
    this.#deliverLater();
  }

  pause(): void {
    this.#paused = true;
  }

  resume(): void {
    if (!this.#paused) return;
    this.#paused = false;
    this.#deliverLater();
  }

  stop(code: bigint, bare?: boolean): void {
    const stop = { code, bare: this.end.checkCode(code, bare) };
    if (this.#done) return;
    this.#done = true;
    this.end.holding.delete(this);
    this.#keepUnread(0);
    if (this.#ending !== undefined) this.events.retired();
    else if (this.#open) this.#sendStop(stop);
    else this.#stopOnOpen = stop;
  }

  /** Stream credit is there. */
  open(): void {
    this.#open = true;
    if (this.#stopOnOpen !== undefined) this.#sendStop(this.#stopOnOpen);
  }

  deliverAll(): void {
    this.#deliver(true);
  }

  onData(bytes: Uint8Array): void {
    this.events.heard();
    this.#unread.push(bytes);
    if (this.#done) this.#keepUnread(0);
    else this.#deliver();
  }

  onEnding(ending: "fin" | Reset): void {
    this.events.heard();
    if (this.#ending !== undefined) return;
    this.#ending = ending;
    if (ending !== "fin") this.#lost = this.#keepUnread(ending.reliableBytes - this.#read);
    if (this.#done) this.events.retired();
    else this.#deliver();
  }

  #sendStop(stop: Stop): void {
    this.end.transmitOwed(() => this.remote.onStop(stop));
  }

  #deliverLater(): void {
    if (this.#unread.length > 0 || this.#ending !== undefined) this.end.later.push(() => this.#deliver());
  }

  /** A pause does not hold back a reset, or the reliable bytes before it. */
  #deliver(despitePause = typeof this.#ending === "object"): void {
    if (this.#done) return;
    this.end.holding.add(this);
    const listener = this.#listener;
    if (listener === undefined) return;
    while (despitePause || !this.#paused) {
      const bytes = this.#unread.shift();
      if (bytes === undefined) break;
      this.#read += bytes.length;
      this.#returnCredit(bytes.length);
      listener.data(bytes);
    }
    const ending = this.#ending;
    if (this.#done || ending === undefined) return;
    if (ending === "fin" ? this.#paused && !despitePause : this.#read < ending.reliableBytes) return;
    this.#done = true;
    this.end.holding.delete(this);
    this.events.retired();
    if (ending === "fin") {
      listener.end();
      return;
    }
    const { code, bare, reliableBytes } = ending;
    listener.reset(code, {
      unreadBytes: this.#lost,
      ...(bare && { bare }),
      ...(reliableBytes > 0 && { reliableBytes }),
    });
  }

  /** Returns how many bytes it discarded. */
  #keepUnread(size: number): number {
    const discarded = truncate(this.#unread, size);
    if (discarded > 0) this.#returnCredit(discarded);
    return discarded;
  }

  #returnCredit(size: number): void {
    this.end.transmit(() => this.remote.onCredit(size));
  }
}
