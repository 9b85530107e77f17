import type { ReceiveListener, ReceiveStream, ResetDetails } from "@moqtap/engine";
import { checkedCode, keepFirst, type StreamHost } from "../streams.js";
import type { NativeStream, ReadBuffer } from "./native.js";

/** Leaves unread bytes with the library, which then gives the peer no more window. */
export class Receiver implements ReceiveStream {
  #native: NativeStream | undefined;
  #listener: ReceiveListener | undefined;
  /** What the library had already handed over when a pause began. */
  #unread: Uint8Array[] = [];
  #received = 0;
  #delivered = 0;
  #paused = true;
  #ending: "fin" | { readonly code: bigint; readonly details: ResetDetails } | undefined;
  /** The listener hears nothing more. */
  #done = false;
  #stopCode: number | undefined;

  constructor(
    private readonly host: StreamHost,
    readonly id: bigint,
  ) {}

  get endArrived(): boolean {
    return this.#native?.endArrived ?? false;
  }

  listen(listener: ReceiveListener): void {
    this.#listener = listener;
    this.host.tasks.later(() => this.#read());
  }

  pause(): void {
    this.#paused = true;
    if (!this.#done && this.host.phase !== "closed") this.#native?.stopReading();
  }

  resume(): void {
    if (!this.#paused) return;
    this.#paused = false;
    this.host.tasks.later(() => this.#read());
  }

  stop(code: bigint): void {
    const stopCode = checkedCode(code);
    if (this.#done) return;
    this.#done = true;
    this.host.reading.delete(this);
    this.#unread.length = 0;
    this.#stopCode = stopCode;
    if (this.#ending === undefined && this.host.phase !== "closed") this.#native?.stopSending(stopCode);
  }

  attach(native: NativeStream): void {
    this.#native = native;
    if (!this.#done) this.host.reading.add(this);
    if (this.#stopCode !== undefined) native.stopSending(this.#stopCode);
    else if (!this.#paused) this.host.tasks.later(() => this.#read());
  }

  onRead({ buffer, readBytes = 0, fin }: ReadBuffer): { stopReading: boolean } {
    if (this.#done || this.#ending !== undefined) return { stopReading: false };
    if (buffer !== undefined && readBytes > 0) this.#unread.push(buffer.subarray(0, readBytes));
    this.#received += readBytes;
    if (fin) this.#ending = "fin";
    this.host.tasks.now(() => this.#deliver());
    return { stopReading: this.#paused && !this.#done };
  }

  /** The library has handed over all that it held. */
  onReset(code: bigint, reliableSize: number): void {
    if (this.#ending !== undefined) return;
    const reliableBytes = Math.min(reliableSize, this.#received);
    const unreadBytes = this.#received - Math.max(this.#delivered, reliableBytes);
    this.#ending = { code, details: reliableBytes > 0 ? { unreadBytes, reliableBytes } : { unreadBytes } };
    this.#unread = keepFirst(this.#unread, reliableBytes - this.#delivered);
    this.host.tasks.now(() => this.#deliver());
  }

  /** Delivers what has arrived, paused or not. */
  deliverAll(): void {
    this.#native?.drainReads();
    this.#deliver(true);
  }

  #read(): void {
    this.#deliver();
    if (!this.#paused && !this.#done && this.#listener !== undefined) this.#native?.startReading();
  }

  /** A pause does not hold back a reset, or the reliable bytes before it. */
  #deliver(despitePause = typeof this.#ending === "object"): void {
    const listener = this.#listener;
    if (listener === undefined) return;
    while ((despitePause || !this.#paused) && this.#unread.length > 0) {
      const bytes = this.#unread.shift() as Uint8Array;
      this.#delivered += bytes.length;
      listener.data(bytes);
    }
    const ending = this.#ending;
    if (this.#done || ending === undefined || (this.#paused && !despitePause)) return;
    this.#done = true;
    this.host.reading.delete(this);
    if (ending === "fin") listener.end();
    else listener.reset(ending.code, ending.details);
  }
}
