import type { ReceiveListener, ReceiveStream } from "@moqtap/engine";
import { type CodeSpace, quicCodes, wireCode } from "./codes.js";
import { type FastCalls, ReadEnd, type WireReset } from "./hub.js";
import type { NativeConnection } from "./native.js";
import { Keeper, roomToRead } from "./slab.js";

/** What a receiving stream needs of its connection. */
export interface ReceiveHost {
  readonly native: NativeConnection;
  readonly fast: FastCalls;
  /** The connection has ended, and what had arrived is owed to the listeners. */
  readonly ignoresPauses: boolean;
  wantsToRead(stream: QuicReceiveStream): void;
  forgetReceiver(stream: QuicReceiveStream): void;
}

/** The receiving half of a stream. Unread bytes stay in QUIC, so they count against the peer's window. */
export class QuicReceiveStream implements ReceiveStream {
  codes: CodeSpace = quicCodes;
  /** The most bytes in the next `data` call, so that a prefix can be read without what follows it. */
  readLimit = Number.POSITIVE_INFINITY;
  /** How many of the first bytes are not the application's. A reset may have discarded them. */
  prefixLength = 0;
  /** Counts the prefix too. */
  bytesRead = 0;
  /** The host's own mark: a call of `work` is due. */
  listed = false;
  private readonly keeper = new Keeper();
  private listener: ReceiveListener | undefined;
  private paused = true;
  private mayHaveNews = true;
  private ending: "fin" | WireReset | undefined;
  private done = false;
  private stopCode: bigint | undefined;

  constructor(
    private readonly host: ReceiveHost,
    readonly wireId: number,
  ) {}

  get id(): bigint {
    return BigInt(this.wireId);
  }

  get unreadBytes(): number {
    const unread = typeof this.ending === "object" ? this.ending.discarded : this.host.native.unread(this.wireId);
    return Math.max(0, unread - Math.max(0, this.prefixLength - this.bytesRead));
  }

  get endArrived(): boolean {
    return this.ending !== undefined || this.host.native.endArrived(this.wireId);
  }

  get stopped(): boolean {
    return this.stopCode !== undefined;
  }

  private get held(): boolean {
    return this.paused && !this.host.ignoresPauses;
  }

  listen(listener: ReceiveListener): void {
    this.listener = listener;
    this.onReadable();
  }

  pause(): void {
    this.paused = true;
  }

  resume(): void {
    if (!this.paused) return;
    this.paused = false;
    this.onReadable();
  }

  stop(code: bigint, bare?: boolean): void {
    const wire = wireCode(code, this.codes, bare);
    if (this.done) return;
    this.done = true;
    this.stopCode = wire;
    this.sendStop();
    this.host.forgetReceiver(this);
  }

  /** Sends STOP_SENDING if it was asked for. QUIC ignores that until a stream opened here has credit. */
  sendStop(): void {
    if (this.stopCode === undefined) return;
    this.host.native.stop(this.wireId, this.stopCode);
    this.host.wantsToRead(this);
  }

  /** Makes the stream new again for its next listener, who will also hear any ending. */
  handOver(codes: CodeSpace): void {
    this.codes = codes;
    this.readLimit = Number.POSITIVE_INFINITY;
    this.listener = undefined;
    this.paused = true;
    this.done = false;
  }

  onReadable(): void {
    this.mayHaveNews = true;
    if (this.listener) this.host.wantsToRead(this);
  }

  /** Tells the listener everything that it may hear now. */
  work(): void {
    while (this.listener && !this.done && this.ending === undefined && this.mayHaveNews) this.read(this.listener);
    if (!this.listener || this.done || this.ending === undefined) return;
    if (this.ending === "fin" && this.held) return;
    this.done = true;
    this.host.forgetReceiver(this);
    if (this.ending === "fin") this.listener.end();
    else this.reportReset(this.listener, this.ending);
  }

  private reportReset(listener: ReceiveListener, reset: WireReset): void {
    const seen = this.codes.fromWire(reset.code);
    if (!seen) return;
    const reliableBytes = reset.reliableSize - this.prefixLength;
    listener.reset(seen.code, {
      unreadBytes: this.unreadBytes,
      ...(seen.bare && { bare: true }),
      ...(reliableBytes > 0 && { reliableBytes }),
    });
  }

  private read(listener: ReceiveListener): void {
    const limit = Math.min(this.readLimit, roomToRead());
    const result = this.host.fast.read(this.wireId, limit, this.held);
    if (typeof result !== "number") {
      this.ending = result;
      return;
    }
    const length = result >>> 2;
    if (result & ReadEnd.Fin) this.ending = "fin";
    this.mayHaveNews = length === limit || (result & ReadEnd.Reset) !== 0;
    this.bytesRead += length;
    if (length === 0) return;
    listener.data(this.keeper.takeRead(length));
    if (listener.spare?.()) this.keeper.giveBack(length);
  }
}
