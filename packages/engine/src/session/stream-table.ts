import type { StreamRole } from "@moqtap/capability";
import { ChurnMap } from "../contract/churn-map.js";
import type { DiscardCause } from "../contract/events.js";
import type { BidiStream, ReceiveStream, SendStream } from "../contract/transport.js";
import type { Side } from "../hook/hook.js";
import { otherSide, perSide } from "../hook/sides.js";
import type { StreamKey } from "../hook/stream-action.js";
import { Exchange } from "../protocol/request.js";
import type { Fates } from "../report/fates.js";
import type { EndCode } from "../sending/codes.js";
import { Egress } from "../sending/egress.js";
import { PRIORITY } from "../sending/priorities.js";
import { editsControl } from "../stream/control-edits.js";
import { BidiIdentifier, BidiPair, type ReaderParts, UniIdentifier } from "../stream/identify.js";
import { Stream, type StreamParts } from "../stream/stream.js";

export type StreamTableParts = Omit<StreamParts, "pipeOf" | "retire"> & ReaderParts;

/** Accepts a session's streams, and keeps each until nothing of it is left, here or in a transport. */
export class StreamTable {
  readonly #parts: StreamParts & ReaderParts;
  readonly #streams = new ChurnMap<StreamKey, Stream>();
  /** The queues of streams that the proxy opened by itself, and where they go. */
  readonly #injected = new Map<Egress, { readonly to: Side; lose(cause: DiscardCause): void }>();
  /** By the answering direction of an injected message's stream: the other one, which ends with it. */
  readonly #outwardOf = new Map<Stream, Egress>();
  readonly #counts = perSide(() => 0);
  /** Why each side is given no stream credit. */
  readonly #creditHolds = perSide(() => new Set<object>());
  /** The stalls under which the peer still has credit. */
  readonly #unfeltStalls = perSide(() => new Set<{ readonly rule: string | undefined }>());
  #sawClientBidi = false;

  constructor(parts: StreamTableParts) {
    this.#parts = {
      ...parts,
      pipeOf: (key) => this.#streams.get(key)?.pipe,
      retire: (stream) => this.#remove(stream),
    };
  }

  get size(): number {
    return this.#streams.size;
  }

  /** Whether any stream waits for a peer to take what it has. */
  get awaitsPeer(): boolean {
    const queues = this.#streams.values().map(({ pipe }) => pipe.egress);
    return [...queues, ...this.#injected.keys()].some((egress) => egress.awaitsPeer);
  }

  get(key: StreamKey): Stream | undefined {
    return this.#streams.get(key);
  }

  acceptUni(from: Side, source: ReceiveStream): void {
    const parts = this.#parts;
    const { controls, reporter, executor, shaper } = parts;
    const { hook } = executor;
    this.#checkCredit(from, "uni");
    const stream = this.#add(from, source, "data");
    const mayBeControl = controls.awaitsUniStream(from);
    reporter.totals.streams++;
    const seq = stream.record.reportOpened(!mayBeControl);
    if (!this.#discardIfTooLate(stream)) stream.opening?.start(seq, mayBeControl);

    const interceptsData = Boolean(
      hook?.onObject ||
        hook?.onStreamHeader ||
        shaper.active ||
        stream.opening?.needsReader ||
        parts.requests.ids.active,
    );
    stream.pipe.start(new UniIdentifier(parts, stream), interceptsData || (mayBeControl && this.#interceptsControl));
  }

  acceptBidi(from: Side, source: BidiStream): void {
    const parts = this.#parts;
    const { lifetime, detector, legs, reporter } = parts;
    const isFirst = from === "client" && !this.#sawClientBidi;
    this.#sawClientBidi ||= isFirst;
    const likely = detector.protocol.bidiStreamKind(new Uint8Array(), isFirst)?.role;
    const role = likely === "control" ? likely : "request";
    const exchange = new Exchange();
    const pair = new BidiPair(from, isFirst);
    const mayBringObjects = detector.codec?.traits.fetchAnsweredOn === "request-stream";
    const interceptsReply = mayBringObjects && (parts.executor.hook?.onObject !== undefined || parts.shaper.active);
    const start = (stream: Stream, intercepts = false): void =>
      stream.pipe.start(new BidiIdentifier(parts, stream, pair), intercepts || this.#interceptsControl);

    this.#checkCredit(from, "bidi");
    const outward = this.#add(from, source.receive, role, exchange);
    reporter.totals.streams++;
    // The reply's pipe cannot exist until the peer stream does, and a stop must not be missed until then.
    let earlyStop: EndCode | undefined;
    const stopped = (code: bigint, bare?: boolean): void => {
      earlyStop = { code, bare };
    };
    source.send.listen({ drain(): void {}, finished(): void {}, stopped });
    lifetime.outsideBlackhole(() => {
      if (this.#discardIfTooLate(outward)) {
        outward.record.reportOpened(false);
        start(outward);
        return;
      }
      const peer = legs[otherSide(from)].openBidi();
      const reply = this.#add(otherSide(from), peer.receive, role, exchange);
      outward.record.reportOpened(false, reply.record);
      outward.pipe.egress.attach(peer.send);
      reply.pipe.egress.attach(source.send);
      for (const { pipe } of [outward, reply]) pipe.egress.setPriority(PRIORITY[role]);
      if (earlyStop) reply.pipe.destinationStopped(earlyStop);
      start(outward);
      start(reply, interceptsReply);
    });
  }

  /** A queue for a stream that has no source, so that its reset too gives the bytes time to arrive. */
  inject(to: Side, destination: SendStream, fates: Fates): Egress {
    const lose = (cause: DiscardCause): void => {
      egress.abandon();
      fates.discardRest(cause);
      const bytes = egress.takeLoss();
      if (bytes > 0)
        this.#parts.reporter.impair({ kind: "QueuedBytesAtTeardown", bytes, cause }, { from: otherSide(to) });
    };
    const egress: Egress = new Egress(this.#parts, to, {
      wake: (): void => move(egress),
      destinationStopped: (): void => lose("stop"),
      egressEnded(): void {},
      egressDone: (): void => void this.#injected.delete(egress),
    });
    this.#injected.set(egress, { to, lose });
    egress.attach(destination);
    return egress;
  }

  /** Reads what `from` answers on a stream that the proxy opened with `opening`, and passes none of it on. */
  acceptAnswer(from: Side, source: ReceiveStream, exchange: Exchange, opening: Uint8Array, outward: Egress): void {
    const stream = this.#add(from, source, "request", exchange);
    const pair = new BidiPair(otherSide(from), false);
    pair.saw(pair.opener, opening);
    this.#outwardOf.set(stream, outward);
    stream.record.reportOpened(false);
    stream.pipe.start(new BidiIdentifier(this.#parts, stream, pair), true);
  }

  /** Withholds stream credit from `side` until the result is called. Undefined if the transport cannot. */
  stall(side: Side, rule: string | undefined): (() => void) | undefined {
    const stall = { rule };
    if (!this.#holdCredit(side, stall, true)) return undefined;
    this.#unfeltStalls[side].add(stall);
    this.#parts.lifetime.after(0, () => this.#checkCredit(side, "uni"));
    return () => {
      this.#unfeltStalls[side].delete(stall);
      this.#holdCredit(side, stall, false);
    };
  }

  /** Withholds stream credit from `side` while any `reason` holds it. False if the transport cannot. */
  #holdCredit(side: Side, reason: object, hold: boolean): boolean {
    const reasons = this.#creditHolds[side];
    if (hold) reasons.add(reason);
    else reasons.delete(reason);
    const { lifetime, legs } = this.#parts;
    return lifetime.reaches(side) && legs[side].withholdStreamCredit(reasons.size > 0);
  }

  wakeAll(): void {
    for (const { pipe } of this.#streams.values()) pipe.wake();
    for (const egress of this.#injected.keys()) move(egress);
  }

  /** Nothing more will reach `side`. */
  loseDestination(side: Side, cause: DiscardCause): void {
    for (const { record, pipe } of this.#streams.values()) if (record.to === side) pipe.loseDestination(cause);
    for (const { to, lose } of this.#injected.values()) if (to === side) lose(cause);
  }

  /** Nothing more will come from `side`. */
  loseSource(side: Side): void {
    for (const { record, pipe } of this.#streams.values()) if (record.from === side) pipe.loseSource();
  }

  abandon(cause: DiscardCause): void {
    for (const { pipe } of this.#streams.values()) pipe.abandon(cause);
    for (const { lose } of this.#injected.values()) lose(cause);
  }

  /** Whether control messages must be read before they are forwarded. */
  get #interceptsControl(): boolean {
    return (
      this.#parts.executor.hook?.onControlMessage !== undefined ||
      editsControl(this.#parts) ||
      this.#parts.requests.ids.active
    );
  }

  /** A stream that has nowhere to go is still read, so that its size can be reported. */
  #discardIfTooLate({ record, pipe }: Stream): boolean {
    const { lifetime } = this.#parts;
    if (lifetime.accepting && lifetime.reaches(record.to)) return false;
    pipe.loseDestination(lifetime.isConnected(record.to) ? "proxy-closed" : "receiver-closed");
    return true;
  }

  #add(from: Side, source: ReceiveStream, role: StreamRole, exchange?: Exchange): Stream {
    const { limits, reporter } = this.#parts;
    const stream = new Stream(this.#parts, from, source, role, exchange);
    this.#streams.set(stream.record.place.key, stream);
    // The transport returns credit for a stream that has been read, even if it is still queued here.
    if (++this.#counts[from] === limits.maxOpenStreams + 1) {
      this.#holdCredit(from, this, true);
      const impairment = { kind: "LimitReached", limit: "maxOpenStreams", value: limits.maxOpenStreams } as const;
      reporter.impairOnce(this.#creditHolds[from], impairment, { from });
    }
    return stream;
  }

  #checkCredit(from: Side, direction: "uni" | "bidi"): void {
    const { legs, reporter } = this.#parts;
    const stalls = this.#unfeltStalls[from];
    if (stalls.size === 0 || legs[from].streamCreditSpent?.(direction) === false) return;
    for (const { rule } of stalls) reporter.emit({ type: "StreamCreditSpent", from, rule });
    stalls.clear();
  }

  #remove(stream: Stream): void {
    const { from, place } = stream.record;
    if (!this.#streams.delete(place.key)) return;
    this.#outwardOf.get(stream)?.end(undefined, {});
    this.#outwardOf.delete(stream);
    if (this.#counts[from]-- === this.#parts.limits.maxOpenStreams + 1) this.#holdCredit(from, this, false);
  }
}

function move(egress: Egress): void {
  egress.advance();
  egress.commit();
}
