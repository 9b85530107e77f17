// One direction of one stream: inlet -> reader -> egress. It reads only as far as the queue has room.

import type { Timer } from "../contract/clock.js";
import type { BypassReason, DiscardCause } from "../contract/events.js";
import type { Limits } from "../contract/options.js";
import type { ReceiveStream } from "../contract/transport.js";
import { Gate } from "../hook/gate.js";
import type { StreamEnd } from "../hook/hook.js";
import { carriableCode, type EndCode } from "../sending/codes.js";
import { Egress, type EgressListener, type EgressParts } from "../sending/egress.js";
import type { OnLeft } from "../sending/outlet.js";
import type { EndListener, Pacer, Reset, WriteStyle } from "../sending/steps.js";
import { Inlet, type InletListener, type SourceEnd } from "./inlet.js";
import type { Reader } from "./reader.js";
import type { ReportedEnd, StreamRecord } from "./stream-record.js";

/** How much is read while the peer takes nothing, so that there is something to write when it does. */
const READ_AHEAD_BYTES = 64 * 1024;
/** Brief backpressure is ordinary. A peer that takes nothing for this long is reported. */
const STALL_REPORT_MS = 500;
/** A dropped unit takes a place in the queue and no bytes, so places are bounded too. */
const MAX_QUEUED_STEPS = 65_536;

export interface PipeParts extends EgressParts {
  readonly limits: Limits;
}

export interface PipeOwner {
  /** Shaping's own bounds on the queue, once it has claimed something. */
  readonly shapedQueue: { readonly maxBytes: number; readonly blocks: boolean } | undefined;
  paceUnparsed(): Pacer | undefined;
  /** No header will come, so the peer stream must not wait for one. */
  needsDestination(): void;
  /** A peer has ended the stream, and that is still to be passed on. */
  ended(end: StreamEnd, reliableBytes?: number): void;
  /** Nothing more will be written. `whole` says that the source's FIN was reached. */
  over(whole: boolean): void;
  /** Nothing of the stream is left, here or in a transport. */
  retired(): void;
}

export class Pipe implements InletListener, EgressListener {
  readonly egress: Egress;
  readonly #parts: PipeParts;
  readonly #record: StreamRecord;
  readonly #owner: PipeOwner;
  readonly #inlet: Inlet;
  #reader: Reader | undefined;
  #started = false;
  #intercepts = false;
  #suspensions = 0;
  #running = false;
  #runAgain = false;
  #finishAt: { readonly bytes: number; reached(): EndListener } | undefined;
  /** Why the stream did not go through whole. The first cause counts. */
  #cause: DiscardCause | undefined;
  #lostBytes = 0;
  /** Under `departures`, an observed chunk is written unit by unit as it is read, so that each has its own flush. */
  #unwritten: Uint8Array | undefined;
  /** Written, and not yet seen by the reader as part of a unit. */
  #ahead = 0;
  #reachedFin = false;
  #endedGate: Gate | undefined;
  #stallWatch: Timer | undefined;

  constructor(parts: PipeParts, record: StreamRecord, source: ReceiveStream, owner: PipeOwner) {
    this.#parts = parts;
    this.#record = record;
    this.#owner = owner;
    this.egress = new Egress(parts, record.to, this, record.fates.waits);
    this.#inlet = new Inlet(source, parts.lifetime, this);
  }

  /** True if the reader decides what is forwarded. Otherwise each chunk is forwarded before the reader sees it. */
  get intercepts(): boolean {
    return this.#intercepts;
  }

  /** Whether the unit that the reader is at can still be changed or withheld. */
  get mayChange(): boolean {
    return this.#intercepts && this.#ahead === 0;
  }

  get reader(): Reader | undefined {
    return this.#reader;
  }

  get sourceHasEnded(): boolean {
    return this.#inlet.endArrived;
  }

  /** Released once the peer stream's end has left. */
  get ended(): Gate {
    this.#endedGate ??= new Gate();
    return this.#endedGate;
  }

  /** Nothing is read before this, not even a reset. */
  start(reader: Reader, intercepts: boolean): void {
    this.#started = true;
    this.#intercepts = intercepts;
    if (!this.#cause && this.#inlet.open) this.#reader = reader;
    this.wake();
  }

  /** Between two chunks: the reader decides from here on, once a unit that has begun to leave is through. */
  intercept(): void {
    this.#intercepts = true;
  }

  receive(chunk: Uint8Array): boolean {
    const { totals, observed, departures } = this.#parts.reporter;
    const reader = this.#reader;
    totals.bytesIn += chunk.length;
    if (!reader) {
      this.#forwardUnparsed(chunk);
    } else {
      reader.push(chunk);
      if (!this.#intercepts) this.#unwritten = chunk;
      if (!departures || this.#record.role !== "data") this.#writeObserved(chunk.length);
    }
    this.wake();
    const viewsGone = this.#reader ? this.#reader.doneWithChunk === true : !reader || !(observed || this.#intercepts);
    return viewsGone && this.egress.holdsNoBytes;
  }

  /** Moves the queue, then reads as far as there is room. */
  wake(): void {
    if (!this.#started) return;
    if (this.#running) {
      this.#runAgain = true;
      return;
    }
    this.#running = true;
    try {
      do {
        this.#runAgain = false;
        this.egress.advance();
        this.egress.commit();
        while (this.#reader && (!this.#intercepts || this.#hasRoom()) && this.#reader.step());
        if (this.#unwritten) this.#writeObserved(this.#unwritten.length);
        this.egress.commit();
        if (this.#inlet.hasNext) this.#takeNext();
      } while (this.#runAgain);
    } finally {
      this.#running = false;
    }
    if (!this.#inlet.open) return;
    const flowing = this.#hasRoom();
    if (flowing) this.#endStallWatch();
    this.#inlet.setFlowing(flowing);
    const { waits } = this.#record.fates;
    if (!waits || this.egress.length > 0) return;
    waits.waitsFor(flowing ? "sender" : this.#parts.lifetime.blackholed ? "blackhole" : "queue-full", waits.behind);
  }

  /** A reader's output. Where the pipe does not intercept, those bytes have gone already. */
  forward(bytes: Uint8Array, style?: WriteStyle): void {
    if (this.#intercepts) this.write(this.#ahead === 0 ? bytes : this.#withoutWritten(bytes), style);
    else this.#ahead -= bytes.length;
    if (this.#ahead < 0) this.#writeObserved(-this.#ahead);
  }

  #withoutWritten(bytes: Uint8Array): Uint8Array {
    const rest = bytes.subarray(this.#ahead);
    this.#ahead -= bytes.length - rest.length;
    return rest;
  }

  #writeObserved(count: number): void {
    const bytes = this.#unwritten;
    if (!bytes) return;
    const whole = count >= bytes.length;
    this.#unwritten = whole ? undefined : bytes.subarray(count);
    this.#ahead += Math.min(count, bytes.length);
    this.write(whole ? bytes : bytes.subarray(0, count));
  }

  write(bytes: Uint8Array, style?: WriteStyle): void {
    const { egress } = this;
    const finishAt = this.#finishAt;
    if (egress.sealed ? this.#cause !== "action" : !this.#parts.lifetime.accepting) {
      this.#lostBytes += bytes.length;
    } else if (finishAt && !egress.sealed && egress.acceptedBytes + bytes.length >= finishAt.bytes) {
      egress.write(bytes.subarray(0, finishAt.bytes - egress.acceptedBytes), style);
      this.finishEarly(finishAt.reached());
    } else {
      egress.write(bytes, style);
    }
  }

  /** Stops reading until the result is called. */
  suspend(): () => void {
    const { budget } = this.#parts;
    // A closing session waits for this as it does for a queue.
    if (this.#suspensions++ === 0) budget.queueStarted(this);
    return () => {
      this.#suspensions--;
      this.wake();
      if (this.#suspensions === 0) budget.queueEmptied(this);
    };
  }

  switchTo(reader: Reader, unread: Uint8Array): void {
    this.#reader = reader;
    if (unread.length > 0) reader.push(unread);
  }

  /** Forwards `unread` and all that follows, unparsed. */
  stopParsing(unread: Uint8Array, reason?: BypassReason): void {
    this.#reader = undefined;
    if (reason) this.#record.impair({ kind: "FramerBypass", reason });
    this.#owner.needsDestination();
    if (this.#intercepts) this.#forwardUnparsed(this.#withoutWritten(unread));
  }

  /** Does as `finishEarly` once the stream is `bytes` long. */
  finishAfter(bytes: number, reached: () => EndListener): void {
    this.#finishAt = { bytes, reached };
    this.write(new Uint8Array());
  }

  /** Ends the peer stream with FIN after what is queued. The rest of the source is read and thrown away. */
  finishEarly(listener: EndListener): void {
    this.#cause ??= "action";
    this.#dropReader();
    this.egress.end(undefined, listener);
  }

  /** Resets the peer stream after what is queued, and stops the source. `lostBytes` were not meant to go missing. */
  resetInTurn(code: bigint, listener: EndListener = {}, lostBytes = 0): void {
    this.#cause ??= "action";
    this.#lostBytes += lostBytes;
    this.egress.end(this.carriable({ code }), listener);
    this.stopSource({ code });
  }

  /** Resets the peer stream ahead of what is queued. */
  resetNow(reset: Reset, cause: DiscardCause, left?: OnLeft): void {
    this.#cause ??= cause;
    this.#lostBytes += this.#dropReader();
    this.#owner.needsDestination();
    this.egress.abort(this.carriable(reset), left);
  }

  stopSource(stop: EndCode): void {
    const { lifetime, legs, reporter } = this.#parts;
    const { from, place } = this.#record;
    this.#dropReader();
    if (!this.#cancelSource()) return;
    lifetime.outsideBlackhole(() => {
      if (lifetime.reaches(from)) this.#inlet.stop({ ...stop, code: carriableCode(stop, legs[from], reporter, place) });
    });
  }

  /** `end`, with a code that the departing leg can carry. */
  carriable<End extends EndCode>(end: End): End {
    const { legs, reporter } = this.#parts;
    return { ...end, code: carriableCode(end, legs[this.#record.to], reporter, this.#record.place) };
  }

  /** The destination is gone: nothing that is held can be delivered, and what still arrives is only counted. */
  loseDestination(cause: DiscardCause): void {
    if (this.egress.done) return;
    // An action's own cut has lost nothing, so a loss from here on has this cause.
    if (this.#cause !== "action" || this.egress.length > 0 || this.egress.awaitsPeer) this.#cause = cause;
    this.#lostBytes += this.#dropReader();
    this.#owner.over(false);
    this.egress.abandon();
    this.#record.fates.discardRest(cause);
    this.wake();
  }

  destinationStopped({ code, bare }: EndCode): void {
    this.loseDestination("stop");
    if (this.#inlet.open) this.#owner.ended({ kind: "Stopped", code, ...(bare && { bare }) });
  }

  egressEnded(): void {
    const gate = this.#endedGate;
    if (gate) this.egress.whenEndLeft(() => gate.release());
    this.#settle();
  }

  egressDone(): void {
    this.#settle();
  }

  /** Nothing more will arrive. What has arrived may still go on. */
  loseSource(): void {
    this.#inlet.connectionEnded();
    this.wake();
  }

  /** The session is over. */
  abandon(cause: DiscardCause): void {
    this.loseDestination(cause);
    this.#cancelSource();
  }

  /** Emits the one StreamEnded event. Undefined if it has been emitted. */
  reportEnded(end: StreamEnd): ReportedEnd | undefined {
    return this.#record.reportEnded(end, this.#inlet.bytes);
  }

  /** Returns false if the source had ended already. */
  #cancelSource(): boolean {
    this.reportEnded({ kind: "Cancelled" });
    if (!this.#inlet.open) return false;
    const unread = this.#inlet.close();
    if (this.#cause && this.#cause !== "action") this.#lostBytes += unread;
    this.#settle();
    return true;
  }

  /** Stops reading units. Returns how many bytes were held back unforwarded. */
  #dropReader(): number {
    const held = this.#reader?.abandon() ?? 0;
    this.#reader = undefined;
    return this.#intercepts ? held : 0;
  }

  #forwardUnparsed(bytes: Uint8Array): void {
    const shapeable = this.#record.role === "data" && this.#intercepts && !this.egress.sealed;
    const pacer = shapeable ? this.#owner.paceUnparsed() : undefined;
    this.write(bytes, pacer && { pacer });
  }

  /** Takes the first thing in the inlet's line, if there is room. A reset goes ahead once its reliable part has. */
  #takeNext(): void {
    const reset = this.#inlet.pendingReset;
    const overtakes = reset && (this.egress.sealed || this.egress.acceptedBytes >= (reset.reliableBytes ?? 0));
    if (!overtakes && !this.#hasRoom()) return;
    const next = overtakes ? { kind: "reset" as const, reset } : this.#inlet.next();
    if (next instanceof Uint8Array) this.receive(next);
    else if (next) this.#sourceEnded(next, !overtakes);
    this.#runAgain = true;
  }

  #sourceEnded(end: SourceEnd, inTurn: boolean): void {
    if (inTurn) this.#reader?.finish(end.kind === "fin");
    const held = this.#dropReader() + this.#inlet.close();
    if (this.#cause !== "action") this.#lostBytes += held;
    this.#reachedFin = end.kind === "fin";
    this.#owner.needsDestination();
    if (end.kind === "fin") this.#owner.ended({ kind: "Fin" });
    if (end.kind === "reset") {
      const { code, bare, reliableBytes } = end.reset;
      this.#cause ??= "reset";
      this.#owner.ended({ kind: "Reset", code, ...(bare && { bare }) }, reliableBytes);
    }
    this.#settle();
  }

  #hasRoom(): boolean {
    const { egress } = this;
    const { lifetime, budget, limits } = this.#parts;
    if (lifetime.blackholed || this.#suspensions > 0) return false;
    const { length, queuedBytes } = egress;
    if (egress.sealed) return true;
    // An idle stream keeps flowing if the held data may be waiting for it.
    const awaited = this.#record.role !== "data" || this.#endedGate !== undefined;
    if (budget.full && (!awaited || length > 0)) {
      budget.whenRoom(this);
      return false;
    }
    if (length === 0) return true;

    const shaped = this.#owner.shapedQueue;
    const limit = Math.max(limits.maxPendingBytes, shaped?.maxBytes ?? 0);
    if (egress.backedUp && queuedBytes >= Math.min(limit, READ_AHEAD_BYTES)) {
      this.#watchStall();
      return false;
    }
    if (queuedBytes < limit && length < MAX_QUEUED_STEPS && !shaped?.blocks) return true;
    this.#record.impair({ kind: "EgressQueueFull", scope: "stream" });
    return false;
  }

  #watchStall(): void {
    const { reporter, clock } = this.#parts;
    if (!reporter.observed) return;
    const report = (): void => this.#record.impair({ kind: "EgressQueueFull", scope: "stream" });
    this.#stallWatch ??= clock.deadline(clock.now() + STALL_REPORT_MS, report);
  }

  #endStallWatch(): void {
    this.#stallWatch?.cancel();
    this.#stallWatch = undefined;
  }

  /** Called whenever either end has moved toward its finish. */
  #settle(): void {
    const { egress } = this;
    const { reporter, budget } = this.#parts;
    const cause = this.#cause ?? "incomplete";
    // A stop's own fate is not settled here: it has just begun its way back.
    if (egress.done && this.#cause && cause !== "stop") this.#record.fates.discardRest(cause);
    if (this.#inlet.open || !egress.ended) return;

    const bytes = this.#lostBytes + egress.takeLoss();
    this.#lostBytes = 0;
    if (bytes > 0) reporter.impair({ kind: "QueuedBytesAtTeardown", bytes, cause }, this.#record.place);
    this.#endStallWatch();
    this.#owner.over(this.#reachedFin);
    budget.queueEmptied(this);
    budget.forget(this);
    if (egress.done) this.#owner.retired();
  }
}
