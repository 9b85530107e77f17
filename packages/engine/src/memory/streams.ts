import type { ReceiveListener, ReceiveStream, SendListener, SendStream } from "../transport.js";
import type { Endpoint, Sender } from "./endpoint.js";

/** What one half of a stream tells its connection. */
export interface HalfEvents {
  /** A frame of this stream has reached this end. */
  heard(): void;
  /** This half is over, so it no longer holds stream credit. */
  retired(): void;
}

/** Bytes, a FIN, or a `flushed()` call that waits for all before it. */
type Outgoing = Uint8Array | "fin" | (() => void);

export class MemorySend implements SendStream, Sender {
  priority = 0;
  readonly remote: MemoryReceive;

  #listener: SendListener | undefined;
  readonly #queue: Outgoing[] = [];
  #unsent = 0;
  #credit: number;
  #open = false;
  #blocked = false;
  /** The caller has finished or reset. */
  #ended = false;
  /** Reset, stopped or acknowledged in full. */
  #over = false;
  #resetOnOpen: bigint | undefined;
  /** The ending, if it came before the stream was announced. */
  #missed: ((listener: SendListener) => void) | undefined;

  constructor(
    private readonly end: Endpoint,
    id: bigint,
    window: number,
    private readonly events: HalfEvents,
    remoteEvents: HalfEvents,
  ) {
    this.#credit = window;
    this.remote = new MemoryReceive(end.peer, id, this, remoteEvents);
  }

  get writable(): boolean {
    return this.#open && !this.#blocked && !this.#ended && !this.#over && this.end.accepting;
  }

  listen(listener: SendListener): void {
    this.#listener = listener;
    const missed = this.#missed;
    this.#missed = undefined;
    if (missed !== undefined) this.end.later.push(() => this.#tell(missed));
  }

  write(bytes: Uint8Array): void {
    if (this.#ended) throw new Error("Cannot write to a stream after finish or reset");
    if (this.#over || !this.end.accepting || bytes.length === 0) return;
    this.#unsent += bytes.length;
    this.end.unsent += bytes.length;
    if (this.#unsent > this.#credit || this.end.unsent > this.end.credit) this.#blocked = true;
    this.#enqueue(bytes);
  }

  finish(): void {
    if (this.#ended) return;
    this.#ended = true;
    if (!this.#over && this.end.accepting) this.#enqueue("fin");
  }

  reset(code: bigint): void {
    this.end.checkCode(code);
    if (this.#ended) return;
    this.#ended = true;
    if (this.#over || !this.end.accepting) return;
    if (this.#open) {
      this.#sendReset(code);
    } else {
      this.abandon();
      this.#resetOnOpen = code;
      this.end.busy.add(this);
    }
  }

  setPriority(priority: number): void {
    this.priority = priority;
  }

  flushed(): Promise<void> {
    return this.end.busy.has(this) ? new Promise((resolve) => this.#queue.push(resolve)) : Promise.resolve();
  }

  /** Stream credit is there. `waited` says that the caller has seen the stream unwritable. */
  open(waited: boolean): void {
    this.#open = true;
    if (this.#resetOnOpen !== undefined) {
      this.#sendReset(this.#resetOnOpen);
    } else if (waited) {
      this.#blocked = true;
      this.end.schedule(this);
    }
  }

  sendNext(): "sent" | "idle" | "connection-blocked" {
    if (!this.#open) return "idle";
    const next = this.#queue[0];
    if (next === undefined) {
      this.end.busy.delete(this);
      if (this.#blocked) this.end.later.push(() => this.#unblock());
      return "idle";
    }
    if (next instanceof Uint8Array) return this.#sendBytes(next);
    this.#queue.shift();
    if (next === "fin") this.end.transmit(() => this.remote.onFin());
    else next();
    return "sent";
  }

  abandon(): void {
    for (const item of this.#queue.splice(0)) if (typeof item === "function") item();
    this.end.unsent -= this.#unsent;
    this.#unsent = 0;
    this.end.busy.delete(this);
  }

  onCredit(bytes: number): void {
    this.#credit += bytes;
    this.end.grant(bytes);
    if (this.#queue.length > 0) this.end.schedule(this);
  }

  onStop(code: bigint): void {
    this.events.heard();
    if (this.#over) return;
    this.#sendReset(code);
    this.#tell((listener) => listener.stopped(code));
  }

  onFinAcknowledged(): void {
    if (this.#over) return;
    this.#over = true;
    this.events.retired();
    this.#tell((listener) => listener.finished());
  }

  #tell(event: (listener: SendListener) => void): void {
    if (this.#listener === undefined) this.#missed = event;
    else event(this.#listener);
  }

  #unblock(): void {
    if (!this.#blocked || this.#unsent > 0) return;
    this.#blocked = false;
    if (this.writable) this.#listener?.drain();
  }

  #enqueue(item: Outgoing): void {
    this.#queue.push(item);
    this.end.busy.add(this);
    this.end.schedule(this);
  }

  #sendBytes(bytes: Uint8Array): "sent" | "idle" | "connection-blocked" {
    if (this.#credit === 0) return "idle";
    if (this.end.credit === 0) return "connection-blocked";
    const size = Math.min(bytes.length, this.#credit, this.end.credit);
    const sent = size === bytes.length ? bytes : bytes.subarray(0, size);
    if (sent === bytes) this.#queue.shift();
    else this.#queue[0] = bytes.subarray(size);
    this.#credit -= size;
    this.end.credit -= size;
    this.#unsent -= size;
    this.end.unsent -= size;
    this.end.transmit(() => this.remote.onData(sent));
    return "sent";
  }

  #sendReset(code: bigint): void {
    this.#over = true;
    this.abandon();
    this.end.transmit(() => this.remote.onReset(code));
    this.events.retired();
    // A close may be waiting for this stream alone.
    if (!this.end.accepting) this.end.schedule(this);
  }
}

export class MemoryReceive implements ReceiveStream {
  #listener: ReceiveListener | undefined;
  readonly #unread: Uint8Array[] = [];
  #paused = true;
  /** FIN, or a reset's code. */
  #ending: "fin" | bigint | undefined;
  /** The listener hears nothing more. */
  #done = false;
  #open = false;
  #stopOnOpen: bigint | undefined;

  constructor(
    private readonly end: Endpoint,
    readonly id: bigint,
    private readonly remote: MemorySend,
    private readonly events: HalfEvents,
  ) {}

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

  stop(code: bigint): void {
    this.end.checkCode(code);
    if (this.#done) return;
    this.#done = true;
    this.#discardUnread();
    if (this.#ending !== undefined) this.events.retired();
    else if (this.#open) this.#sendStop(code);
    else this.#stopOnOpen = code;
  }

  /** Stream credit is there. */
  open(): void {
    this.#open = true;
    if (this.#stopOnOpen !== undefined) this.#sendStop(this.#stopOnOpen);
  }

  onData(bytes: Uint8Array): void {
    this.events.heard();
    this.#unread.push(bytes);
    if (this.#done) this.#discardUnread();
    else this.#deliver();
  }

  onFin(): void {
    this.events.heard();
    this.end.transmit(() => this.remote.onFinAcknowledged());
    this.#onEnding("fin");
  }

  onReset(code: bigint): void {
    this.events.heard();
    if (this.#ending !== undefined) return;
    this.#discardUnread();
    this.#onEnding(code);
  }

  #onEnding(ending: "fin" | bigint): void {
    this.#ending = ending;
    if (this.#done) this.events.retired();
    else this.#deliver();
  }

  #sendStop(code: bigint): void {
    this.end.transmit(() => this.remote.onStop(code));
  }

  #deliverLater(): void {
    if (this.#unread.length > 0 || this.#ending !== undefined) this.end.later.push(() => this.#deliver());
  }

  #deliver(): void {
    const listener = this.#listener;
    if (listener === undefined) return;
    while (!this.#paused) {
      const bytes = this.#unread.shift();
      if (bytes === undefined) break;
      this.#returnCredit(bytes.length);
      listener.data(bytes);
    }
    const ending = this.#ending;
    if (this.#done || ending === undefined || (ending === "fin" && this.#paused)) return;
    this.#done = true;
    this.events.retired();
    if (ending === "fin") listener.end();
    else listener.reset(ending);
  }

  #discardUnread(): void {
    const size = this.#unread.splice(0).reduce((sum, bytes) => sum + bytes.length, 0);
    if (size > 0) this.#returnCredit(size);
  }

  #returnCredit(size: number): void {
    this.end.transmit(() => this.remote.onCredit(size));
  }
}
