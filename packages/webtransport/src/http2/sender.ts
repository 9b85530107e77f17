import type { PeerLimit, ResetOptions, SendListener, SendStream } from "@moqtap/engine";
import { checkedCode, keepFirst, type StreamHost } from "../streams.js";
import type { NativeStream } from "./native.js";

/** What one stream may have waiting for the link and still be writable. */
const WRITE_AHEAD_BYTES = 16 * 1024;

/** Bytes, an ending, or a `flushed()` call that waits for all before it. */
type Outgoing = Uint8Array | "fin" | { readonly code: number; readonly reliableBytes: number } | (() => void);

/** Keeps what is written until its turn on the link comes, so that a reset can still discard it. */
export class Sender implements SendStream {
  #native: NativeStream | undefined;
  #listener: SendListener | undefined;
  #queue: Outgoing[] = [];
  #written = 0;
  #acknowledged = 0;
  /** After a reset or a stop: how many of the first bytes still count as delivered once they arrive. */
  #kept: number | undefined;
  heldBy: PeerLimit | undefined = "stream-credit";
  #unsent = 0;
  #blocked = false;
  #priority = 0;
  /** The caller has finished or reset. */
  #ended = false;
  /** Nothing more will be sent. */
  #over = false;
  /** A stop that came before the stream was announced. */
  #missedStop: bigint | undefined;

  constructor(private readonly host: StreamHost) {}

  get writable(): boolean {
    return this.#native !== undefined && !this.#blocked && !this.#ended && !this.#ignoring;
  }

  get undeliveredBytes(): number {
    // What went ahead of a reset is lost only if the connection is.
    const certain = this.host.phase === "closed" ? 0 : (this.#kept ?? 0);
    return this.#written - Math.max(this.#acknowledged, certain);
  }

  get #ignoring(): boolean {
    return this.#over || this.host.phase !== "open";
  }

  listen(listener: SendListener): void {
    this.#listener = listener;
    const code = this.#missedStop;
    this.#missedStop = undefined;
    if (code !== undefined) this.host.tasks.later(() => this.#listener?.stopped(code));
  }

  write(bytes: Uint8Array): void {
    if (this.#ended) throw new Error("Cannot write to a stream after finish or reset");
    if (this.#ignoring || bytes.length === 0) return;
    this.#written += bytes.length;
    this.#count(bytes.length);
    const { stream = WRITE_AHEAD_BYTES, session = Infinity } = this.#native?.sendWindows() ?? {};
    if (this.#unsent > Math.min(stream, WRITE_AHEAD_BYTES) || this.host.unsent > session) this.#blocked = true;
    if (this.#native && (this.#unsent > stream || this.host.unsent > session)) this.heldBy ??= "flow-control";
    this.#enqueue(bytes);
  }

  finish(): void {
    if (this.#ended) return;
    this.#ended = true;
    if (!this.#ignoring) this.#enqueue("fin");
  }

  reset(code: bigint, options: ResetOptions = {}): void {
    const resetCode = checkedCode(code);
    if (this.#ended) return;
    this.#ended = true;
    if (this.#ignoring) return;
    const reliableBytes = Math.min(options.reliableBytes ?? 0, this.#written);
    const sent = this.#written - this.#unsent;
    this.#kept = Math.max(sent, reliableBytes);
    this.#count(this.#kept - this.#written);
    const chunks = this.#queue.filter((item) => item instanceof Uint8Array);
    const flushes = this.#queue.filter((item) => typeof item === "function");
    this.#queue = [...keepFirst(chunks, reliableBytes - sent), { code: resetCode, reliableBytes }, ...flushes];
    // It may wait long for stream credit, and must not keep its user's state alive meanwhile.
    if (this.#unsent === 0) this.#listener = undefined;
    this.host.setBusy(this, true);
    this.#advance();
  }

  setPriority(priority: number): void {
    this.#priority = priority;
    if (!this.#ignoring) this.#native?.setPriority(priority);
  }

  async flushed(): Promise<void> {
    if (this.#queue.length > 0) await new Promise<void>((resolve) => this.#queue.push(resolve));
    await this.host.socketFlushed();
  }

  /** The stream has its credit. `waited` says that the caller has seen it unwritable. */
  attach(native: NativeStream, waited: boolean): void {
    this.#native = native;
    this.#blocked = waited;
    if (!waited) this.heldBy = undefined;
    native.setPriority(this.#priority);
    this.#advance();
  }

  /** Its turn has come: it sends `limit` bytes at most. */
  takeTurn(limit: number): void {
    const next = this.#queue[0];
    if (!(next instanceof Uint8Array)) return;
    const size = Math.min(next.length, limit);
    if (size < next.length) this.#queue[0] = next.subarray(size);
    else this.#queue.shift();
    this.#count(-size);
    this.#native?.sendData(next.subarray(0, size), () => this.#onAcknowledged(size));
    // At once, so that a writer who waits for `drain` keeps its turn among the other streams.
    this.host.tasks.now(() => this.#advance());
  }

  onStopped(code: bigint): void {
    if (this.#over) return;
    // TCP delivers what has been sent, and a stop often overtakes the answer to the PING that would show it.
    this.#kept = this.#written - this.#unsent;
    this.abandon();
    if (this.#listener === undefined) this.#missedStop = code;
    else this.host.tasks.now(() => this.#listener?.stopped(code));
  }

  abandon(): void {
    this.#over = true;
    for (const item of this.#queue.splice(0)) if (typeof item === "function") item();
    this.#count(-this.#unsent);
    this.host.setBusy(this, false);
  }

  #count(bytes: number): void {
    this.#unsent += bytes;
    this.host.unsent += bytes;
  }

  #onAcknowledged(size: number): void {
    if (this.host.phase === "closed") return;
    this.host.acknowledged += size;
    this.#acknowledged = Math.min(this.#acknowledged + size, this.#kept ?? this.#written);
  }

  #enqueue(item: Outgoing): void {
    this.#queue.push(item);
    this.host.setBusy(this, true);
    this.#advance();
  }

  #advance(): void {
    const native = this.#native;
    if (native === undefined || this.#over) return;
    while (typeof this.#queue[0] === "function") (this.#queue.shift() as () => void)();
    const next = this.#queue[0];
    if (next instanceof Uint8Array) {
      native.requestTurn();
    } else if (next === "fin") {
      native.sendFin(() => {
        if (this.host.phase !== "closed") this.host.tasks.now(() => this.#listener?.finished());
      });
      this.abandon();
    } else if (typeof next === "object") {
      native.sendReset(next.code, next.reliableBytes);
      this.abandon();
    } else {
      this.host.setBusy(this, false);
      if (this.#blocked) this.host.tasks.later(() => this.#unblock());
    }
  }

  #unblock(): void {
    if (!this.#blocked || this.#unsent > 0) return;
    this.#blocked = false;
    const { heldBy } = this;
    this.heldBy = undefined;
    if (this.writable) this.#listener?.drain(heldBy);
  }
}
