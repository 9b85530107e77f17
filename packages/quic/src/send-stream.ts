import type { SendListener, SendStream } from "@moqtap/engine";
import { type CodeSpace, checkCode, quicCodes } from "./codes.js";
import { type NativeConnection, Unsent } from "./native.js";
import { LARGE_CHUNK, WriteQueue } from "./write-queue.js";

/** What a sending stream needs of its connection. */
export interface SendHost {
  readonly native: NativeConnection;
  readonly closed: boolean;
  wantsToSend(stream: QuicSendStream): void;
  /** QUIC has new bytes to send. */
  wake(): void;
  wantsFlush(stream: QuicSendStream): void;
  forgetSender(stream: QuicSendStream): void;
}

interface Flush {
  readonly bytes: number;
  readonly withEnding: boolean;
  /** How many of QUIC's writes cover `bytes`, once it has them all. */
  writes?: number;
  readonly resolve: () => void;
}

const NO_PREFIX: Uint8Array = new Uint8Array(0);
/** What a stream may write after `drain` before those that waited with it have had their turn. */
const TURN_BYTES = 16 * 1024;
/** With this many writes unacknowledged, small ones gather until the end of the tick. QUIC scans its list of them. */
const EAGER_WRITES = 8;
let turnsTaken = 0;

/** The sending half of a stream. */
export class QuicSendStream implements SendStream {
  codes: CodeSpace = quicCodes;
  priority = 0;
  /** Orders streams by when QUIC last took bytes from them. */
  lastTurn = 0;
  private listener: SendListener | undefined;
  private readonly queue = new WriteQueue();
  /** Bytes taken from the caller, and how many of them QUIC has. */
  private written = 0;
  private handed = 0;
  /** Writes that QUIC has taken, how many the peer has acknowledged, and how many held the prefix. */
  private writes = 0;
  private acknowledgedWrites = 0;
  private prefixWrites = 0;
  private hasCredit = false;
  private blocked = false;
  private stalled = true;
  private allowance = Number.POSITIVE_INFINITY;
  /** FIN, or a reset's code as it goes on the wire. */
  private ending: "fin" | bigint | undefined;
  private endingHanded = false;
  private endedByCaller = false;
  private finishAcknowledged = false;
  /** What the listener has yet to hear: that the stream finished, or the wire code that stopped it. */
  private outcome: "finished" | bigint | undefined;
  private flushes: Flush[] = [];

  /** `prefix` goes first and, unlike other bytes, survives a reset. */
  constructor(
    private readonly host: SendHost,
    readonly id: number,
    private prefix: Uint8Array = NO_PREFIX,
  ) {}

  get writable(): boolean {
    return !this.stalled;
  }

  get copiedAll(): boolean {
    return this.queue.length === 0;
  }

  /** The peer has acknowledged every byte, and the stream has no ending under way. */
  get atRest(): boolean {
    const unsent = this.queue.length + this.prefix.length;
    return unsent === 0 && this.acknowledgedWrites === this.writes && this.ending === undefined;
  }

  listen(listener: SendListener): void {
    this.listener = listener;
    if (this.outcome !== undefined) this.host.wantsToSend(this);
  }

  write(bytes: Uint8Array): void {
    if (this.endedByCaller) throw new Error("write after the stream was finished or reset");
    if (this.ending !== undefined || this.host.closed || bytes.length === 0) return;
    const wasEmpty = this.queue.length === 0;
    this.queue.push(bytes);
    this.written += bytes.length;
    // Handing over now lets `writable` turn false for a caller that writes in a loop.
    const least = this.writes - this.acknowledgedWrites < EAGER_WRITES ? 1 : LARGE_CHUNK;
    while (!this.stalled && this.queue.length >= least) this.handOverPiece();
    this.allowance -= bytes.length;
    if (this.allowance <= 0) this.stalled = true;
    if ((wasEmpty && this.queue.length > 0) || this.allowance <= 0) this.host.wantsToSend(this);
    else this.host.wake();
  }

  finish(): void {
    this.endedByCaller = true;
    this.ending ??= "fin";
    this.host.wantsToSend(this);
  }

  reset(code: bigint): void {
    checkCode(code, this.codes);
    this.endedByCaller = true;
    if (this.ending === undefined) this.abandon(this.codes.toWire(code));
  }

  setPriority(priority: number): void {
    this.priority = Math.max(-(2 ** 31), Math.min(2 ** 31 - 1, Math.trunc(priority) || 0));
    if (this.hasCredit) this.host.native.setPriority(this.id, this.priority);
  }

  flushed(): Promise<void> {
    if (this.host.closed || this.finishAcknowledged) return Promise.resolve();
    return new Promise((resolve) => {
      this.flushes.push({ bytes: this.written, withEnding: this.ending !== undefined, resolve });
      this.host.wantsFlush(this);
    });
  }

  /** QUIC has opened the stream, at once or after a wait for credit. */
  onCredit(waited: boolean): void {
    this.hasCredit = true;
    this.stalled = waited;
    if (this.priority !== 0) this.setPriority(this.priority);
    if (waited || this.prefix.length > 0) this.host.wantsToSend(this);
  }

  onWritable(): void {
    this.blocked = false;
    this.host.wantsToSend(this);
  }

  onAcknowledged(): void {
    this.acknowledgedWrites++;
    if (typeof this.ending === "bigint") this.host.wantsToSend(this);
  }

  onFinished(): void {
    this.finishAcknowledged = true;
    this.conclude("finished");
  }

  onStopped(code: bigint): void {
    if (typeof this.ending === "bigint") return;
    this.abandon(code);
    this.prefix = NO_PREFIX;
    this.prefixWrites = 0;
    this.handOverEnding();
    this.conclude(code);
  }

  /** Hands one piece to QUIC, or tells the listener what is new. Returns whether it wants another turn. */
  work(hasRivals: boolean): boolean {
    if (this.outcome !== undefined) {
      this.reportOutcome(this.outcome);
      return false;
    }
    if (!this.hasCredit || this.endingHanded) return false;
    if (!this.blocked && this.queue.length + this.prefix.length > 0) this.handOverPiece();
    if (this.queue.length + this.prefix.length > 0) return !this.blocked;
    if (this.ending !== undefined) {
      // A reset discards what is unacknowledged, and without its prefix a stream belongs to no session.
      if (this.ending === "fin" || this.acknowledgedWrites >= this.prefixWrites) this.handOverEnding();
    } else if (this.stalled) {
      this.stalled = false;
      this.allowance = hasRivals ? TURN_BYTES : Number.POSITIVE_INFINITY;
      this.listener?.drain();
    }
    return false;
  }

  /** Resolves the flushes that are done, given the bits of `Unsent`. Returns whether any still wait. */
  settleFlushes(unsent: number): boolean {
    this.flushes = this.flushes.filter((flush) => {
      if (!this.hasLeft(flush, unsent)) return true;
      flush.resolve();
      return false;
    });
    return this.flushes.length > 0;
  }

  private hasLeft(flush: Flush, unsent: number): boolean {
    if (this.host.closed || this.finishAcknowledged) return true;
    if (typeof this.ending === "bigint") return this.endingHanded && !(unsent & Unsent.ControlFrames);
    if (this.handed < flush.bytes || (flush.withEnding && !this.endingHanded)) return false;
    if (!(unsent & Unsent.Anything)) return true;
    // QUIC does not say whose bytes it holds back, so on a congested connection only an acknowledgement tells.
    flush.writes ??= this.writes;
    return !flush.withEnding && this.acknowledgedWrites >= flush.writes;
  }

  private handOverPiece(): void {
    const isPrefix = this.prefix.length > 0;
    const piece = isPrefix ? this.prefix : this.queue.peek();
    const taken = this.host.native.write(this.id, piece);
    if (taken > 0) {
      this.writes++;
      this.lastTurn = ++turnsTaken;
    }
    if (taken < piece.length) {
      this.blocked = true;
      this.stalled = true;
    }
    if (isPrefix) {
      this.prefix = piece.subarray(taken);
      this.prefixWrites = this.writes;
    } else {
      this.queue.consume(taken);
      this.handed += taken;
    }
  }

  private handOverEnding(): void {
    this.endingHanded = true;
    if (typeof this.ending === "bigint") {
      this.host.native.reset(this.id, this.ending);
      this.host.forgetSender(this);
    } else {
      this.host.native.finish(this.id);
    }
  }

  private abandon(wireCode: bigint): void {
    this.ending = wireCode;
    this.queue.clear();
    this.host.wantsToSend(this);
  }

  private conclude(outcome: "finished" | bigint): void {
    this.outcome = outcome;
    this.host.forgetSender(this);
    this.host.wantsToSend(this);
  }

  private reportOutcome(outcome: "finished" | bigint): void {
    if (!this.listener) return;
    this.outcome = undefined;
    if (outcome === "finished") {
      this.listener.finished();
      return;
    }
    const code = this.codes.fromWire(outcome);
    if (code !== undefined) this.listener.stopped(code);
  }
}
