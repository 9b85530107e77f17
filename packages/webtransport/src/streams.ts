import type { ReceiveListener, ReceiveStream, SendListener, SendStream } from "@moqtap/engine";
import type { NativeStream, ReadBuffer, StreamEvents } from "./native.js";
import type { Tasks } from "./tasks.js";

export const MAX_CODE = 2n ** 32n - 1n;
/** What one stream may have waiting for the socket and still be writable. */
const WRITE_AHEAD_BYTES = 64 * 1024;

export function checkedCode(code: bigint): number {
  if (typeof code === "bigint" && code >= 0n && code <= MAX_CODE) return Number(code);
  throw new RangeError(`WebTransport carries codes from 0 to ${MAX_CODE}, not ${code}`);
}

/** What streams need of their connection. */
export interface StreamHost {
  readonly tasks: Tasks;
  /** "draining": `close` has been called, and earlier writes are still going out. */
  phase: "open" | "draining" | "closed";
  /** Bytes written to any stream and not yet sent. */
  unsent: number;
  setBusy(stream: Sender, busy: boolean): void;
  flushed(): Promise<void>;
}

/** Bytes, an ending, or a `flushed()` call that waits for all before it. */
type Outgoing = Uint8Array | "fin" | { readonly reset: number } | (() => void);

/** Hands the library one write at a time, so that a reset can still discard the rest. */
export class Sender implements SendStream {
  #native: NativeStream | undefined;
  #listener: SendListener | undefined;
  /** The first entry stays until the library has sent it. */
  readonly #queue: Outgoing[] = [];
  #writing = false;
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
    this.#count(bytes.length);
    const { stream = WRITE_AHEAD_BYTES, session = Infinity } = this.#native?.sendWindows?.() ?? {};
    if (this.#unsent > Math.min(stream, WRITE_AHEAD_BYTES) || this.host.unsent > session) this.#blocked = true;
    this.#enqueue(bytes);
  }

  finish(): void {
    if (this.#ended) return;
    this.#ended = true;
    if (!this.#ignoring) this.#enqueue("fin");
  }

  reset(code: bigint): void {
    const reset = checkedCode(code);
    if (this.#ended) return;
    this.#ended = true;
    if (this.#ignoring) return;
    this.#discard();
    this.#enqueue({ reset });
  }

  setPriority(priority: number): void {
    this.#priority = priority;
    if (!this.#ignoring) this.#native?.updateSendOrderAndGroup({ sendOrder: priority, sendGroupId: 0n });
  }

  async flushed(): Promise<void> {
    if (this.#queue.length > 0) await new Promise<void>((resolve) => this.#queue.push(resolve));
    await this.host.flushed();
  }

  /** The stream has its credit. `waited` says that the caller has seen it unwritable. */
  attach(native: NativeStream, waited: boolean): void {
    this.#native = native;
    this.#blocked = waited;
    if (this.#priority !== 0) native.updateSendOrderAndGroup({ sendOrder: this.#priority, sendGroupId: 0n });
    this.#advance();
  }

  onWritten(): void {
    if (!this.#writing) return;
    this.#writing = false;
    this.#count(-(this.#queue.shift() as Uint8Array).length);
    // At once, so that a writer who waits for `drain` keeps its turn among the other streams.
    this.host.tasks.now(() => this.#advance());
  }

  onStopped(code: bigint): void {
    if (this.#over) return;
    this.abandon();
    if (this.#listener === undefined) this.#missedStop = code;
    else this.host.tasks.now(() => this.#listener?.stopped(code));
  }

  abandon(): void {
    this.#over = true;
    this.#discard();
    this.host.setBusy(this, false);
  }

  #count(bytes: number): void {
    this.#unsent += bytes;
    this.host.unsent += bytes;
  }

  #discard(): void {
    for (const item of this.#queue.splice(0)) if (typeof item === "function") item();
    this.#count(-this.#unsent);
    this.#writing = false;
  }

  #enqueue(item: Outgoing): void {
    this.#queue.push(item);
    this.host.setBusy(this, true);
    this.#advance();
  }

  #advance(): void {
    const native = this.#native;
    if (native === undefined || this.#writing || this.#over) return;
    while (typeof this.#queue[0] === "function") (this.#queue.shift() as () => void)();
    const next = this.#queue[0];
    if (next instanceof Uint8Array) {
      this.#writing = true;
      native.writeChunk(next);
    } else if (next === "fin") {
      native.streamFinal();
      this.host.tasks.later(() => this.#listener?.finished());
      this.abandon();
    } else if (typeof next === "object") {
      native.resetStream(next.reset);
      this.abandon();
    } else {
      this.host.setBusy(this, false);
      if (this.#blocked) this.host.tasks.later(() => this.#unblock());
    }
  }

  #unblock(): void {
    if (!this.#blocked || this.#unsent > 0) return;
    this.#blocked = false;
    if (this.writable) this.#listener?.drain();
  }
}

/** Leaves unread bytes with the library, which then gives the peer no more window. */
export class Receiver implements ReceiveStream {
  #native: NativeStream | undefined;
  #listener: ReceiveListener | undefined;
  /** What the library had already handed over when a pause began. */
  readonly #unread: Uint8Array[] = [];
  #paused = true;
  /** FIN, or a reset's code. */
  #ending: "fin" | bigint | undefined;
  /** The listener hears nothing more. */
  #done = false;
  #stopCode: number | undefined;

  constructor(
    private readonly host: StreamHost,
    readonly id: bigint,
  ) {}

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
    this.#unread.length = 0;
    this.#stopCode = stopCode;
    if (this.#ending === undefined && this.host.phase !== "closed") this.#native?.stopSending(stopCode);
  }

  attach(native: NativeStream): void {
    this.#native = native;
    if (this.#stopCode !== undefined) native.stopSending(this.#stopCode);
    else if (!this.#paused) this.host.tasks.later(() => this.#read());
  }

  onRead({ buffer, readBytes = 0, fin }: ReadBuffer): { stopReading: boolean } {
    if (this.#done || this.#ending !== undefined) return { stopReading: false };
    if (buffer !== undefined && readBytes > 0) this.#unread.push(buffer.subarray(0, readBytes));
    if (fin) this.#ending = "fin";
    this.host.tasks.now(() => this.#deliver());
    return { stopReading: this.#paused && !this.#done };
  }

  onReset(code: bigint): void {
    if (this.#ending !== undefined) return;
    this.#ending = code;
    this.#unread.length = 0;
    this.host.tasks.now(() => this.#deliver());
  }

  #read(): void {
    this.#deliver();
    if (!this.#paused && !this.#done && this.#listener !== undefined) this.#native?.startReading();
  }

  #deliver(): void {
    const listener = this.#listener;
    if (listener === undefined) return;
    while (!this.#paused && this.#unread.length > 0) listener.data(this.#unread.shift() as Uint8Array);
    const ending = this.#ending;
    if (this.#done || ending === undefined || (ending === "fin" && this.#paused)) return;
    this.#done = true;
    if (ending === "fin") listener.end();
    else listener.reset(ending);
  }
}

/** The halves that a stream has at this end. */
export interface Halves {
  readonly send?: Sender;
  readonly receive?: Receiver;
}

/** Routes the library's events for one stream to its halves. */
export function attachHalves(native: NativeStream, { send, receive }: Halves, waited: boolean): void {
  native.jsobj = {
    getReadBuffer: ({ byteSize }) => ({ buffer: new Uint8Array(byteSize), readBytes: 0, fin: false }),
    commitReadBuffer: (filled) => receive?.onRead(filled) ?? { stopReading: false },
    onStreamWrite: () => send?.onWritten(),
    onStreamRecvSignal: ({ nettask, code }) =>
      nettask === "resetStream" ? receive?.onReset(BigInt(code)) : send?.onStopped(BigInt(code)),
    onStreamNetworkFinish: () => {},
  } satisfies StreamEvents;
  send?.attach(native, waited);
  receive?.attach(native);
}
