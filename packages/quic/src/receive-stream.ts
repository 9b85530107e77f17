import type { ReceiveListener, ReceiveStream } from "@moqtap/engine";
import { type CodeSpace, checkCode, quicCodes } from "./codes.js";
import type { NativeConnection } from "./native.js";
import { inbox, Keeper, roomToRead } from "./slab.js";

/** What a receiving stream needs of its connection. */
export interface ReceiveHost {
  readonly native: NativeConnection;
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
  private readonly keeper = new Keeper();
  private listener: ReceiveListener | undefined;
  private paused = true;
  private mayHaveNews = true;
  /** FIN, or a reset's code as it was on the wire. */
  private ending: "fin" | bigint | undefined;
  private done = false;
  private stopCode: bigint | undefined;

  constructor(
    private readonly host: ReceiveHost,
    readonly wireId: number,
  ) {}

  get id(): bigint {
    return BigInt(this.wireId);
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

  stop(code: bigint): void {
    checkCode(code, this.codes);
    if (this.done) return;
    this.done = true;
    this.stopCode = this.codes.toWire(code);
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
    if (this.ending === "fin") {
      this.listener.end();
      return;
    }
    const code = this.codes.fromWire(this.ending);
    if (code !== undefined) this.listener.reset(code);
  }

  private read(listener: ReceiveListener): void {
    // A read of nothing still finds a reset.
    const limit = this.held ? 0 : Math.min(this.readLimit, roomToRead());
    const result = this.host.native.read(this.wireId, inbox.bytes, inbox.offset, limit);
    if (typeof result === "bigint") {
      this.ending = result;
      return;
    }
    const length = result >>> 1;
    if (result & 1) this.ending = "fin";
    this.mayHaveNews = length > 0 && length === limit;
    if (length === 0) return;
    listener.data(this.keeper.takeRead(length));
    if (listener.spare?.()) this.keeper.giveBack(length);
  }
}
