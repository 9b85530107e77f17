// One direction of one stream: reads the source as far as the queue has room, and owns both ends.

import type { StreamRole } from "@moqtap/capability";
import type { Timer } from "../clock.js";
import type { BypassReason, Impairment } from "../events.js";
import { Gate } from "../hook/gate.js";
import type { Side, StreamContext, StreamEnd, Track } from "../hook/hook.js";
import type { StreamKey } from "../hook/stream-action.js";
import type { Session } from "../session/session.js";
import { otherSide } from "../session/sides.js";
import { StreamShaper } from "../shaping/stream-shaper.js";
import type { ReceiveStream, SendStream } from "../transport.js";
import { Egress, type EgressOwner, type EndListener, type WriteStyle } from "./egress.js";
import { concludeStream } from "./ending.js";
import { Opening } from "./opening.js";

/** How much is read while the peer takes nothing, so that a short stream is in hand if its source then closes. */
const READ_AHEAD_BYTES = 64 * 1024;
/** Brief backpressure is ordinary. A peer that takes nothing for this long is reported. */
const STALL_REPORT_MS = 500;
/** A dropped unit takes a place in the queue and no bytes, so places are bounded too. */
const MAX_QUEUED_STEPS = 65_536;

/** Cuts a stream into units. A pipe has one at a time, or none if it forwards the stream unparsed. */
export interface Reader {
  /** True if it has read all of the last chunk, and has neither kept nor shown a view of it. */
  readonly doneWithChunk?: boolean;
  push(chunk: Uint8Array): void;
  /** Handles one frame. Returns false if it needs more bytes, or has suspended the pipe. */
  step(): boolean;
  /** The source has finished: report a partial unit, and forward it. */
  finish(): void;
  /** The stream is cut. Returns how many bytes the reader was holding. */
  abandon(): number;
}

export class Pipe implements EgressOwner {
  readonly to: Side;
  readonly key: StreamKey;
  readonly place: { readonly from: Side; readonly streamId: bigint; readonly key: StreamKey };
  readonly egress: Egress = new Egress(this);
  readonly opening: Opening = new Opening(this);
  reader: Reader | undefined;
  track: Track | undefined;
  /** True if the reader decides what is forwarded. Otherwise each chunk is forwarded before the reader sees it. */
  intercepts = false;
  /** False once the source has ended or been stopped. */
  sourceOpen = true;
  private shaper: StreamShaper | undefined;
  private bytesIn = 0;
  /** Bytes that arrived and, against what was asked, will not be forwarded. */
  private lostBytes = 0;
  /** The session ended while the source was paused, so the transport may have held more. */
  private leftUnread = false;
  private sourceFinished = false;
  private endReported = false;
  private endedGate: Gate | undefined;
  private stallWatch: Timer | undefined;
  private suspensions = 0;
  private flowing = false;
  private running = false;
  private runAgain = false;
  private chunkIsSpare = false;

  constructor(
    readonly session: Session,
    readonly from: Side,
    private readonly source: ReceiveStream,
    public role: StreamRole,
  ) {
    this.to = otherSide(from);
    this.key = `${session.id}/${from}/${source.id}`;
    this.place = { from, streamId: source.id, key: this.key };
    source.listen({
      data: session.guard((chunk) => this.receive(chunk)),
      spare: (): boolean => this.chunkIsSpare,
      end: session.guard(() => this.sourceEnded({ kind: "Fin" })),
      reset: session.guard((code) => this.sourceEnded({ kind: "Reset", code })),
    });
  }

  get shaping(): StreamShaper {
    this.shaper ??= new StreamShaper(this);
    return this.shaper;
  }

  /** Released once the peer stream's end has left. */
  get ended(): Gate {
    this.endedGate ??= new Gate();
    return this.endedGate;
  }

  /** Moves the queue, then reads as far as there is room. */
  readonly wake = (): void => {
    if (this.running) {
      this.runAgain = true;
      return;
    }
    this.running = true;
    try {
      do {
        this.runAgain = false;
        this.egress.advance();
        this.egress.commit();
        while (this.reader && (!this.intercepts || this.hasRoom()) && this.reader.step());
        this.egress.commit();
      } while (this.runAgain);
    } finally {
      this.running = false;
    }
    if (this.sourceOpen) this.setFlowing(this.hasRoom());
  };

  attach(destination: SendStream): void {
    this.egress.attach(destination);
    destination.listen({
      drain: this.session.guard(this.wake),
      stopped: this.session.guard((code) => this.destinationStopped(code)),
      finished(): void {},
    });
  }

  context(seq: number, raw?: Uint8Array): StreamContext {
    const { session, from, key } = this;
    return {
      session: session.control,
      sessionId: session.id,
      from,
      draft: session.detector.draft,
      streamId: this.place.streamId,
      key,
      streamRole: this.role,
      seq,
      arrivedAt: session.clock.now(),
      capabilities: session.detector.capabilities,
      raw,
      track: this.track,
    };
  }

  /** A reader's output. Where the pipe does not intercept, those bytes have gone already. */
  forward(bytes: Uint8Array, style?: WriteStyle): void {
    if (this.intercepts) this.write(bytes, style);
  }

  write(bytes: Uint8Array, style?: WriteStyle): void {
    if (this.session.lifetime.barred && !this.egress.sealed) this.lostBytes += bytes.length;
    else if (!this.opening.cutsShort(bytes, style)) this.egress.write(bytes, style);
  }

  /** Stops reading until the result is called. */
  suspend(): () => void {
    const { memory } = this.session;
    // A closing session waits for this as it does for a queue.
    if (this.suspensions++ === 0) memory.queueStarted(this);
    return () => {
      this.suspensions--;
      this.wake();
      if (this.suspensions === 0) memory.queueEmptied(this);
    };
  }

  switchTo(reader: Reader, unread: Uint8Array): void {
    this.reader = reader;
    if (unread.length > 0) reader.push(unread);
  }

  /** Forwards `unread` and all that follows, unparsed. */
  stopParsing(unread: Uint8Array, reason?: BypassReason): void {
    this.reader = undefined;
    if (reason) this.impair({ kind: "FramerBypass", reason });
    this.opening.proceed();
    if (this.intercepts) this.forwardUnparsed(unread);
  }

  /** Ends the peer stream with FIN after what is queued. The rest of the source is read and thrown away. */
  finishEarly(listener: EndListener): void {
    this.dropReader();
    this.egress.end(undefined, listener);
  }

  /** Resets the peer stream after what is queued, and stops the source. */
  resetInTurn(code: bigint, listener: EndListener = {}): void {
    this.egress.end(this.session.lifetime.fit(code, this.to, this.place), listener);
    this.stopSource(code);
  }

  /** Resets the peer stream ahead of what is queued. */
  resetNow(code: bigint, left?: () => void): void {
    this.lose(this.dropReader());
    this.opening.proceed();
    this.lose(this.egress.abort(this.session.lifetime.fit(code, this.to, this.place), left));
    this.reportLoss();
  }

  stopSource(code: bigint): void {
    this.dropReader();
    this.reportEnd({ kind: "Cancelled" });
    if (!this.sourceOpen) return;
    this.sourceOpen = false;
    const { lifetime } = this.session;
    lifetime.whenAudible(() => {
      if (lifetime.reaches(this.from)) this.source.stop(lifetime.fit(code, this.from, this.place));
    });
    this.retireIfDone();
  }

  /** The destination is gone: nothing that is held can be delivered. */
  loseDestination(): void {
    this.lose(this.dropReader());
    this.opening.cancel(false);
    this.lose(this.egress.abandon());
    this.reportLoss();
  }

  /** Nothing more will arrive. What has been read may still go on. */
  loseSource(): void {
    this.leftUnread ||= this.sourceOpen && !this.flowing && !this.egress.sealed;
  }

  /** The session is over. */
  abandon(): void {
    this.loseSource();
    this.loseDestination();
    this.reportEnd({ kind: "Cancelled" });
    this.sourceOpen = false;
    this.retireIfDone();
  }

  /** Emits the one StreamEnded event. Returns its `seq`, or undefined if it has been emitted. */
  reportEnd(end: StreamEnd): number | undefined {
    if (this.endReported) return undefined;
    this.endReported = true;
    const { reporter } = this.session;
    if (!reporter.observed) return reporter.skip();
    const { role: streamRole, bytesIn: bytes, track } = this;
    return reporter.emit({ type: "StreamEnded", ...this.place, streamRole, end, bytes, track });
  }

  impair(impairment: Impairment): void {
    this.session.reporter.impairOnce(this, impairment, this.place);
  }

  /** Stops reading units. Returns how many bytes were held back unforwarded. */
  dropReader(): number {
    const held = this.reader?.abandon() ?? 0;
    this.reader = undefined;
    return this.intercepts ? held : 0;
  }

  lose(bytes: number): void {
    this.lostBytes += bytes;
  }

  egressEnded(): void {
    const gate = this.endedGate;
    if (gate) this.egress.whenEndLeft(() => gate.release());
    this.retireIfDone();
  }

  private receive(chunk: Uint8Array): void {
    this.bytesIn += chunk.length;
    this.session.totals.bytesIn += chunk.length;
    this.chunkIsSpare = false;
    const { reader } = this;
    if (!reader) {
      this.forwardUnparsed(chunk);
    } else {
      reader.push(chunk);
      if (!this.intercepts) this.write(chunk);
    }
    this.wake();
    this.chunkIsSpare = this.egress.holdsNoBytes && (!reader || this.reader?.doneWithChunk === true);
  }

  private forwardUnparsed(bytes: Uint8Array): void {
    const shaped = this.role === "data" && this.intercepts && !this.egress.sealed && this.session.shaper.active;
    this.write(bytes, shaped ? { pacer: this.shaping.admitUnparsed() } : undefined);
  }

  private hasRoom(): boolean {
    const { egress, session } = this;
    if (session.lifetime.silent || this.suspensions > 0) return false;
    const { length, queuedBytes } = egress;
    if (egress.sealed) return true;
    // An idle stream keeps flowing if the held data may be waiting for it.
    const awaited = this.role !== "data" || this.endedGate !== undefined;
    if (session.memory.full && (!awaited || length > 0)) {
      session.memory.whenRoom(this.wake);
      return false;
    }
    if (length === 0) return true;

    const limit = Math.max(session.limits.maxPendingBytes, this.shaper?.maxBytes ?? 0);
    if (egress.backedUp && queuedBytes >= Math.min(limit, READ_AHEAD_BYTES)) {
      this.watchStall();
      return false;
    }
    if (queuedBytes < limit && length < MAX_QUEUED_STEPS && !this.shaper?.blocks) return true;
    this.impair({ kind: "EgressQueueFull", scope: "stream" });
    return false;
  }

  private watchStall(): void {
    const { reporter, clock } = this.session;
    if (!reporter.observed) return;
    const report = (): void => this.impair({ kind: "EgressQueueFull", scope: "stream" });
    this.stallWatch ??= clock.deadline(clock.now() + STALL_REPORT_MS, report);
  }

  private endStallWatch(): void {
    this.stallWatch?.cancel();
    this.stallWatch = undefined;
  }

  private setFlowing(flowing: boolean): void {
    if (flowing) this.endStallWatch();
    if (flowing === this.flowing) return;
    this.flowing = flowing;
    if (flowing) this.source.resume();
    else this.source.pause();
  }

  private sourceEnded(end: StreamEnd): void {
    if (!this.sourceOpen) return;
    this.sourceOpen = false;
    this.sourceFinished = end.kind === "Fin";
    if (this.sourceFinished) this.reader?.finish();
    else this.lose(this.dropReader());
    this.reader = undefined;
    this.opening.proceed();
    concludeStream(this, end);
    this.retireIfDone();
    this.wake();
  }

  destinationStopped(code: bigint): void {
    this.loseDestination();
    if (this.sourceOpen) concludeStream(this, { kind: "Stopped", code });
    this.wake();
  }

  private reportLoss(): void {
    const { lostBytes: bytes, leftUnread } = this;
    this.lostBytes = 0;
    this.leftUnread = false;
    if (bytes === 0 && !leftUnread) return;
    this.session.reporter.impair({ kind: "QueuedBytesAtTeardown", bytes, unread: leftUnread || undefined }, this.place);
  }

  private retireIfDone(): void {
    if (this.sourceOpen || !this.egress.ended) return;
    this.reportLoss();
    this.endStallWatch();
    this.opening.cancel(this.sourceFinished);
    this.session.memory.queueEmptied(this);
    this.session.memory.forget(this.wake);
    this.session.streams.remove(this);
  }
}
