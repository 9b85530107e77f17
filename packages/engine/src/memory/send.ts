import type { PeerLimit, ResetOptions, SendListener, SendStream } from "../contract/transport.js";
import type { Endpoint, Sender } from "./endpoint.js";
import { type HalfEvents, MemoryReceive, type Reset, type Stop, truncate } from "./receive.js";

/** How much may wait for a link with a rate before the stream is unwritable. */
const MAX_WAITING_BYTES = 4096;

/** Bytes, a FIN, or a `flushed()` call that waits for all before it. */
type Outgoing = Uint8Array | "fin" | (() => void);

export class MemorySend implements SendStream, Sender {
  priority = 0;
  heldBy: PeerLimit | undefined = "stream-credit";
  readonly remote: MemoryReceive;

  #listener: SendListener | undefined;
  readonly #queue: Outgoing[] = [];
  #written = 0;
  #unsent = 0;
  #acknowledged = 0;
  /** After a reset or a stop, only acknowledgements of this many first bytes count. */
  #reliableBytes: number | undefined;
  #credit: number;
  #open = false;
  #blocked = false;
  /** The caller has finished or reset. */
  #ended = false;
  /** Reset, stopped or acknowledged in full. */
  #over = false;
  #resetOnOpen: Reset | undefined;
  /** The ending, if it came before the stream was announced. */
  #missed: ((listener: SendListener) => void) | undefined;

  constructor(
    private readonly end: Endpoint,
    readonly streamId: bigint,
    window: number,
    private readonly events: HalfEvents,
    private readonly remoteEvents: HalfEvents,
  ) {
    this.#credit = window;
    this.remote = new MemoryReceive(end.peer, streamId, this, remoteEvents);
  }

  get writable(): boolean {
    return this.#open && !this.#blocked && !this.#ended && !this.#over && this.end.accepting;
  }

  get undeliveredBytes(): number {
    // Reliable bytes are not lost with a reset, only with the connection.
    return this.#written - Math.max(this.#acknowledged, this.end.alive ? (this.#reliableBytes ?? 0) : 0);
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
    this.#written += bytes.length;
    this.#unsent += bytes.length;
    this.end.unsent += bytes.length;
    if (this.#unsent > this.#credit || this.end.unsent > this.end.credit) {
      this.#blocked = true;
      this.heldBy ??= "flow-control";
    }
    if (this.end.hasRate && this.#unsent > MAX_WAITING_BYTES) this.#blocked = true;
    this.#enqueue(bytes);
  }

  finish(): void {
    if (this.#ended) return;
    this.#ended = true;
    if (!this.#over && this.end.accepting) this.#enqueue("fin");
  }

  reset(code: bigint, options: ResetOptions = {}): void {
    const bare = this.end.checkCode(code, options.bare);
    if (this.#ended) return;
    this.#ended = true;
    if (this.#over || !this.end.accepting) return;
    const reset = { code, bare, reliableBytes: Math.min(options.reliableBytes ?? 0, this.#written) };
    this.#discardAfter(reset.reliableBytes);
    if (this.#open) {
      this.#sendReset(reset);
    } else {
      this.#resetOnOpen = reset;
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
    if (!waited) this.heldBy = undefined;
    if (this.#resetOnOpen !== undefined) {
      this.#sendReset(this.#resetOnOpen);
    } else if (waited) {
      this.#blocked = true;
      this.end.schedule(this);
    }
  }

  sendNext(): "sent" | "idle" | "blocked" {
    if (!this.#open) return "idle";
    const next = this.#queue[0];
    if (next === undefined) {
      this.end.busy.delete(this);
      if (this.#blocked) this.end.later.push(() => this.#unblock());
      return "idle";
    }
    if (next instanceof Uint8Array) return this.#sendBytes(next);
    this.#queue.shift();
    if (next === "fin") this.#sendFin();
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

  onStop({ code, bare }: Stop): void {
    this.events.heard();
    if (this.#over) return;
    this.#discardAfter(0);
    this.#sendReset({ code, bare, reliableBytes: 0 });
    this.#tell((listener) => (bare ? listener.stopped(code, true) : listener.stopped(code)));
  }

  #tell(event: (listener: SendListener) => void): void {
    if (this.#listener === undefined) this.#missed = event;
    else event(this.#listener);
  }

  #unblock(): void {
    if (!this.#blocked || this.#unsent > 0) return;
    this.#blocked = false;
    const { heldBy } = this;
    this.heldBy = undefined;
    if (this.writable) this.#listener?.drain(heldBy);
  }

  #enqueue(item: Outgoing): void {
    this.#queue.push(item);
    this.end.busy.add(this);
    this.end.schedule(this);
  }

  #sendBytes(bytes: Uint8Array): "sent" | "idle" | "blocked" {
    if (this.#credit === 0) return "idle";
    const size = Math.min(bytes.length, this.#credit, this.end.credit, this.end.room);
    if (size === 0) return "blocked";
    const sent = size === bytes.length ? bytes : bytes.subarray(0, size);
    if (sent === bytes) this.#queue.shift();
    else this.#queue[0] = bytes.subarray(size);
    this.#credit -= size;
    this.end.credit -= size;
    this.#unsent -= size;
    this.end.unsent -= size;
    this.end.occupy(size);
    this.end.transmitOwed(
      () => this.remote.onData(sent),
      () => this.#onAcknowledged(size),
    );
    return "sent";
  }

  #onAcknowledged(size: number): void {
    this.end.deliveredBytes += size;
    const limit = this.#reliableBytes ?? this.#written;
    if (this.#acknowledged < limit) this.#acknowledged = Math.min(this.#acknowledged + size, limit);
  }

  #sendFin(): void {
    // The stream is announced first, so that a stop in answer to that precedes the FIN's acknowledgement.
    this.end.transmit(this.remoteEvents.heard);
    this.end.transmitOwed(
      () => this.remote.onEnding("fin"),
      () => {
        if (this.#over) return;
        this.#over = true;
        this.events.retired();
        this.#tell((listener) => listener.finished());
      },
    );
  }

  /** Leaves in the queue only what is unsent of the first `reliableBytes`, and then the `flushed()` calls. */
  #discardAfter(reliableBytes: number): void {
    this.#reliableBytes = reliableBytes;
    const items = this.#queue.splice(0);
    const chunks = items.filter((item) => item instanceof Uint8Array);
    const discarded = truncate(chunks, reliableBytes - (this.#written - this.#unsent));
    this.#unsent -= discarded;
    this.end.unsent -= discarded;
    for (const item of [...chunks, ...items.filter((each) => typeof each === "function")]) this.#queue.push(item);
  }

  #sendReset(reset: Reset): void {
    this.#over = true;
    if (this.#unsent === 0) this.abandon();
    else this.end.schedule(this);
    this.end.transmitOwed(() => this.remote.onEnding(reset));
    this.events.retired();
  }
}
