import type { PeerLimit, ResetOptions, SendListener, SendStream } from "@moqtap/engine";
import type { Allowance } from "./allowance.js";
import { type CodeSpace, quicCodes, wireCode } from "./codes.js";
import { type FastCalls, Unsent } from "./hub.js";
import type { NativeConnection } from "./native.js";
import type { Turns } from "./turns.js";
import { LARGE_CHUNK, WriteQueue } from "./write-queue.js";

/** What a sending stream needs of its connection. */
export interface SendHost {
  readonly native: NativeConnection;
  readonly fast: FastCalls;
  readonly closed: boolean;
  readonly turns: Turns<QuicSendStream>;
  acknowledgedBytes: number;
  /** Calls `onAcknowledged` for the writes that QUIC has not yet told of. */
  takeAcknowledgements(): void;
  /** Asks to hear of acknowledgements as they come, until `forgetSender`. */
  wantsAcknowledgements(stream: QuicSendStream): void;
  /** Asks for a call of `work`. */
  wantsWork(stream: QuicSendStream): void;
  /** QUIC has new bytes to send. */
  wake(): void;
  wantsFlush(stream: QuicSendStream): void;
  /** Asks for a call of `onWritable` when the session's limit on data is raised. */
  wantsAllowance(stream: QuicSendStream): void;
  forgetSender(stream: QuicSendStream): void;
}

interface Flush {
  readonly bytes: number;
  readonly withEnding: boolean;
  readonly resolve: () => void;
}

const NO_PREFIX: Uint8Array = new Uint8Array(0);
/** A stream is unwritable once this much of it waits. */
const LITTLE = LARGE_CHUNK;
/** With this many writes unacknowledged, small ones gather until the end of the tick. QUIC scans its list of them. */
const EAGER_WRITES = 8;
let tickets = 0;

/** The sending half of a stream. */
export class QuicSendStream implements SendStream {
  codes: CodeSpace = quicCodes;
  /** The session's limit on data, where it has one. */
  allowance: Allowance | undefined;
  heldBy: PeerLimit | undefined = "stream-credit";
  priority = 0;
  ticket = 0;
  place = -1;
  /** The host's own mark: a call of `work` is due. */
  listed = false;
  private listener: SendListener | undefined;
  private readonly queue = new WriteQueue();
  /** Offsets up to which the caller has written, QUIC has taken and the peer has acknowledged. The prefix is below 0. */
  private written = 0;
  private handed: number;
  private acknowledged: number;
  /** Where each of QUIC's unacknowledged writes ends. */
  private readonly writeEnds: number[] = [];
  /** Writes that a reset has discarded, which QUIC reports as it does acknowledged ones. */
  private discardedWrites = 0;
  private readonly prefixLength: number;
  /** The offset up to which the stream is delivered in spite of its reset. */
  private reliable = 0;
  private lostBytes: number | undefined;
  private toldPriority = 0;
  private hasCredit = false;
  private blocked = false;
  private stalled = true;
  /** FIN, or a reset's code as it goes on the wire. */
  private ending: "fin" | bigint | undefined;
  private endingHanded = false;
  private endedByCaller = false;
  private finishAcknowledged = false;
  /** What the listener has yet to hear: that the stream finished, or the wire code that stopped it. */
  private outcome: "finished" | bigint | undefined;
  private readonly flushes: Flush[] = [];

  /** `prefix` goes first and, unlike other bytes, survives a reset. */
  constructor(
    private readonly host: SendHost,
    readonly id: number,
    private prefix: Uint8Array = NO_PREFIX,
  ) {
    this.prefixLength = prefix.length;
    this.handed = 0 - prefix.length;
    this.acknowledged = this.handed;
  }

  get streamId(): bigint {
    return BigInt(this.id);
  }

  get writable(): boolean {
    return !this.stalled;
  }

  get copiedAll(): boolean {
    return this.queue.length === 0;
  }

  get undeliveredBytes(): number {
    this.host.takeAcknowledgements();
    const acknowledged = Math.max(0, this.acknowledged);
    if (this.lostBytes === undefined) return this.written - acknowledged;
    return this.lostBytes + (this.host.closed ? Math.max(0, this.reliable - acknowledged) : 0);
  }

  /** The peer has acknowledged every byte, and the stream has no ending under way. */
  get atRest(): boolean {
    return this.acknowledged === this.written && this.ending === undefined;
  }

  listen(listener: SendListener): void {
    this.listener = listener;
    if (this.outcome !== undefined) this.host.wantsWork(this);
  }

  write(bytes: Uint8Array): void {
    if (this.endedByCaller) throw new Error("write after the stream was finished or reset");
    if (this.ending !== undefined || this.host.closed || bytes.length === 0) return;
    if (this.queue.length === 0) this.ticket = ++tickets;
    this.queue.push(bytes);
    this.written += bytes.length;
    // Handing over now lets `writable` turn false for a caller that writes in a loop.
    const least = this.writeEnds.length < EAGER_WRITES ? 1 : LARGE_CHUNK;
    while (!this.stalled && this.queue.length >= least) {
      const room = this.host.turns.roomNowFor(this);
      if (room === 0) break;
      this.handOver(room);
    }
    if (this.queue.length >= LITTLE) this.stalled = true;
    this.queueUp();
    this.host.wake();
  }

  finish(): void {
    this.endedByCaller = true;
    this.ending ??= "fin";
    this.host.wantsWork(this);
  }

  reset(code: bigint, { bare, reliableBytes = 0 }: ResetOptions = {}): void {
    const wire = wireCode(code, this.codes, bare);
    if (!Number.isInteger(reliableBytes) || reliableBytes < 0) {
      throw new RangeError(`reliableBytes must be a whole number, not ${reliableBytes}`);
    }
    this.endedByCaller = true;
    if (this.ending !== undefined) return;
    // The stream may wait long for credit, and must not keep alive what its listener refers to.
    this.listener = undefined;
    this.abandon(wire, Math.min(reliableBytes, this.written));
  }

  setPriority(priority: number): void {
    this.host.turns.remove(this);
    this.priority = Math.max(-(2 ** 31), Math.min(2 ** 31 - 1, Math.trunc(priority) || 0));
    // What QUIC has whole needs its priority only by the next packet, and may be moved many times before that.
    if (this.endingHanded) this.host.wantsWork(this);
    else this.tellPriority();
    this.queueUp();
    if (this.place >= 0) this.host.wake();
  }

  flushed(): Promise<void> {
    const withEnding = this.ending !== undefined;
    if (this.host.closed || this.finishAcknowledged || (this.written === 0 && !withEnding)) return Promise.resolve();
    return new Promise((resolve) => {
      this.flushes.push({ bytes: this.written, withEnding, resolve });
      this.host.wantsFlush(this);
    });
  }

  /** QUIC has opened the stream, at once or after a wait for credit. */
  onCredit(waited: boolean): void {
    this.hasCredit = true;
    this.stalled = waited;
    if (!waited) this.heldBy = undefined;
    if (this.priority !== 0) this.setPriority(this.priority);
    if (waited || this.prefix.length > 0) this.host.wantsWork(this);
    this.queueUp();
  }

  onWritable(): void {
    this.blocked = false;
    this.host.wantsWork(this);
    this.queueUp();
  }

  onAcknowledged(): void {
    if (this.discardedWrites > 0) {
      this.discardedWrites--;
      return;
    }
    const end = this.writeEnds.shift() ?? this.acknowledged;
    this.host.acknowledgedBytes += end - this.acknowledged;
    this.acknowledged = end;
    if (typeof this.ending !== "bigint") return;
    if (!this.endingHanded) this.host.wantsWork(this);
    else if (end >= this.reliable) this.host.forgetSender(this);
  }

  onFinished(): void {
    this.finishAcknowledged = true;
    this.conclude("finished");
  }

  onStopped(code: bigint): void {
    const resetCode = typeof this.ending === "bigint" ? this.ending : undefined;
    if (resetCode !== undefined && this.endingHanded) return;
    // A reset that waited for its reliable bytes goes now, since QUIC takes no more.
    this.abandon(resetCode ?? code, 0 - this.prefixLength);
    this.handOverReset(resetCode ?? code);
    if (resetCode === undefined) this.conclude(code);
  }

  /** Hands over up to `room` bytes. Returns whether the listener was asked for more. */
  takeTurn(room: number): boolean {
    this.handOver(room);
    this.queueUp();
    return this.queue.length === 0 && this.work();
  }

  /** Does what needs no turn: the prefix, the ending, and news for the listener. Returns whether that was `drain`. */
  work(): boolean {
    this.tellPriority();
    if (this.outcome !== undefined) {
      this.reportOutcome(this.outcome);
      return false;
    }
    if (!this.hasCredit || this.endingHanded || this.host.closed) return false;
    if (!this.blocked && this.prefix.length > 0) this.handOverPrefix();
    if (this.queue.length + this.prefix.length > 0) return false;
    if (this.ending !== undefined) {
      if (this.ending === "fin") this.handOverFin();
      else this.handOverReset(this.ending);
      return false;
    }
    if (!this.stalled) return false;
    this.stalled = false;
    const { heldBy } = this;
    this.heldBy = undefined;
    this.listener?.drain(heldBy);
    return true;
  }

  /** Resolves the flushes that are done, given the bits of `Unsent`. Returns whether one now waits only for QUIC. */
  settleFlushes(unsent: number): boolean {
    const pending = this.flushes.findIndex((flush) => !this.hasLeft(flush, unsent));
    for (const { resolve } of this.flushes.splice(0, pending < 0 ? this.flushes.length : pending)) resolve();
    return pending >= 0 && this.isHanded(this.flushes[0] as Flush);
  }

  private isHanded(flush: Flush): boolean {
    if (flush.withEnding || typeof this.ending === "bigint") return this.endingHanded;
    return this.handed >= flush.bytes;
  }

  private hasLeft(flush: Flush, unsent: number): boolean {
    if (this.host.closed || this.finishAcknowledged) return true;
    if (!this.isHanded(flush)) return false;
    if (typeof this.ending === "bigint") {
      return !(unsent & (this.acknowledged < this.reliable ? Unsent.Anything : Unsent.ControlFrames));
    }
    // QUIC does not say whose bytes it holds back. Until it holds none, only an acknowledgement tells.
    return !(unsent & Unsent.Anything) || (!flush.withEnding && this.acknowledged >= flush.bytes);
  }

  private tellPriority(): void {
    if (this.toldPriority === this.priority || !this.hasCredit || this.finishAcknowledged) return;
    this.toldPriority = this.priority;
    this.host.fast.setPriority(this.id, this.priority);
  }

  private queueUp(): void {
    if (this.queue.length > 0 && this.hasCredit && !this.blocked && !this.host.closed) this.host.turns.add(this);
  }

  private handOver(room: number): void {
    if (this.prefix.length > 0) this.handOverPrefix();
    this.host.turns.remove(this);
    if (this.blocked) return;
    const allowed = this.allowance?.fit(room) ?? room;
    if (allowed === 0) {
      this.block();
      this.host.wantsAllowance(this);
      return;
    }
    const taken = this.offer(this.queue.peek(allowed));
    if (taken === 0) return;
    if (this.allowance) this.allowance.used += taken;
    this.queue.consume(taken);
    this.host.turns.spend(this, taken);
    this.ticket = ++tickets;
  }

  private handOverPrefix(): void {
    const taken = this.offer(this.prefix);
    this.prefix = taken === this.prefix.length ? NO_PREFIX : this.prefix.subarray(taken);
  }

  /** Returns how much of `piece` flow control let QUIC take. */
  private offer(piece: Uint8Array): number {
    const taken = this.host.fast.write(this.id, piece);
    if (taken > 0) {
      this.handed += taken;
      this.writeEnds.push(this.handed);
      if (this.flushes.length > 0) this.host.wantsFlush(this);
    }
    if (taken < piece.length) this.block();
    return taken;
  }

  private block(): void {
    this.heldBy ??= "flow-control";
    this.blocked = true;
    this.stalled = true;
  }

  private handOverFin(): void {
    this.host.fast.finish(this.id);
    this.noteEndingHanded();
  }

  /** The prefix is always reliable: without it a stream belongs to no session. */
  private handOverReset(code: bigint): void {
    const { native } = this.host;
    // Those that come after the reset must begin with the writes that it discards.
    this.host.takeAcknowledgements();
    // webtransport-go 0.12 drops a stream, and its credit, if the prefix ends at a reset that has already come.
    if (this.reliable === 0 && this.acknowledged < 0) return;
    if (!native.reset(this.id, code, this.prefixLength + this.reliable)) {
      // The peer has no RESET_STREAM_AT, and RESET_STREAM discards what is unacknowledged.
      if (this.acknowledged < this.reliable) return;
      native.reset(this.id, code, 0);
    }
    this.noteEndingHanded();
    if (this.reliable <= Math.max(0, this.acknowledged)) {
      this.host.forgetSender(this);
      return;
    }
    const last = this.writeEnds.findIndex((end) => end >= this.reliable);
    this.discardedWrites = this.writeEnds.splice(last, this.writeEnds.length, this.reliable).length - 1;
  }

  private noteEndingHanded(): void {
    this.endingHanded = true;
    if (this.flushes.length > 0) this.host.wantsFlush(this);
  }

  private abandon(code: bigint, reliable: number): void {
    this.host.takeAcknowledgements();
    this.host.wantsAcknowledgements(this);
    this.ending = code;
    this.reliable = reliable;
    this.lostBytes = this.written - Math.max(0, this.acknowledged, reliable);
    this.queue.truncate(Math.max(0, reliable - Math.max(0, this.handed)));
    if (this.queue.length === 0) this.host.turns.remove(this);
    this.host.wantsWork(this);
  }

  private conclude(outcome: "finished" | bigint): void {
    this.outcome = outcome;
    this.host.forgetSender(this);
    this.host.wantsWork(this);
  }

  private reportOutcome(outcome: "finished" | bigint): void {
    if (!this.listener) return;
    this.outcome = undefined;
    if (outcome === "finished") {
      this.listener.finished();
      return;
    }
    const seen = this.codes.fromWire(outcome);
    if (seen) this.listener.stopped(seen.code, seen.bare);
  }
}
