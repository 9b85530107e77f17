// Reads a subgroup or fetch stream: the StreamHeader site, then each object, buffered for the hook or streamed through.
// If nobody watches, it reads only as far as the stream's priority.

import type { Codec, DecodeError, ObjectFrame, StreamFramer, StreamHeader } from "@moqtap/wire";
import type { ContextWaits } from "../protocol/context-waits.js";
import { headerInfo } from "../protocol/header-info.js";
import type { Requests } from "../protocol/requests.js";
import { headerLengthAt } from "../report/reporter.js";
import { joinBytes } from "./bytes.js";
import { withhold } from "./control-edits.js";
import { type HeaderFrame, writeHeader } from "./header-site.js";
import { FIXUP_LOST_CODE, ObjectSite, type ObjectSiteParts } from "./object-site.js";
import { type PayloadReport, type PayloadReportParts, startPayloadReport } from "./payload-report.js";
import type { Reader } from "./reader.js";
import type { Stream } from "./stream.js";
import type { UnitWriter } from "./unit-writer.js";

export interface DataReaderParts extends ObjectSiteParts, PayloadReportParts {
  readonly requests: Requests;
  readonly waits: ContextWaits;
  readonly markerHasPayloadLength: boolean | undefined;
  isWatched(): boolean;
}

export class DataReader implements Reader {
  readonly #parts: DataReaderParts;
  readonly #stream: Stream;
  readonly #codec: Codec;
  readonly #framer: StreamFramer;
  readonly #watched: boolean;
  readonly #buffersPayloads: boolean;
  readonly #revealsPayloads: boolean;
  /** A header that waits for its track's name, or for its group order. */
  #parked: HeaderFrame | undefined;
  #site: ObjectSite | undefined;
  /** An object whose payload is being gathered for the hook. */
  #assembly: { readonly frame: ObjectFrame; readonly chunks: Uint8Array[] } | undefined;
  /** The writer of an object whose payload is streaming through. With none, the payload is just forwarded. */
  #writer: UnitWriter | undefined;
  /** A payload that streams through, gathered on the side for its event. */
  #revealed: PayloadReport | undefined;
  /** Whether an object's header can hold extensions, which hooks and events get as views. */
  #mayHaveExtensions = true;
  /** Since the last chunk came: whether the framer has run dry, and whether a view has been kept or shown. */
  #drained = false;
  #lentView = false;
  #framedBytes = 0;

  constructor(parts: DataReaderParts, stream: Stream, codec: Codec, framer?: StreamFramer) {
    const { limits, reporter, markerHasPayloadLength } = parts;
    const { hook } = parts.executor;
    this.#parts = parts;
    this.#stream = stream;
    this.#codec = codec;
    this.#framer =
      framer ?? codec.createStreamFramer({ maxHeaderBytes: limits.maxHeaderBytes, markerHasPayloadLength });
    this.#watched = stream.pipe.intercepts || parts.isWatched();
    this.#buffersPayloads = hook?.onObject !== undefined && hook.payloads !== false;
    this.#revealsPayloads = reporter.reveal?.payloads === true && reporter.observed;
    if (this.#watched) reporter.totals.framersCreated++;
  }

  get doneWithChunk(): boolean {
    return this.#drained && !this.#lentView;
  }

  push(chunk: Uint8Array): void {
    this.#drained = false;
    this.#lentView = this.#buffersPayloads || this.#revealsPayloads;
    this.#framer.push(chunk);
  }

  step(): boolean {
    const frame = this.#parked ?? this.#framer.next();
    if (frame && frame !== this.#parked && frame.kind !== "lost") this.#framedBytes += frame.bytes.length;
    switch (frame?.kind) {
      case undefined:
        this.#drained = true;
        return false;
      case "header":
        this.#lentView ||= this.#parts.executor.hook?.onStreamHeader !== undefined;
        return this.#readHeader(frame);
      case "object":
        this.#lentView ||= this.#mayHaveExtensions;
        this.#readObject(frame);
        return true;
      case "payload":
        this.#readPayload(frame.bytes, frame.remaining);
        return true;
      case "lost":
        this.#giveUp(frame.error, "FramingLost");
        return true;
    }
  }

  finish(withFin: boolean): void {
    const error = this.#framer.unfinished();
    if (!error) return;
    const partial = this.#takeAssembly();
    if (partial) this.#site?.forwardPartial(partial.frame, partial.chunks);
    this.#writer?.cutShort();
    this.#revealed?.abandon();
    this.#giveUp(withFin ? error : undefined, undefined);
  }

  abandon(): number {
    this.#writer?.abandon();
    this.#revealed?.abandon();
    const held = this.#framer.takeUnframed().length + (this.#parked?.bytes.length ?? 0);
    return this.#takeAssembly()?.chunks.reduce((sum, bytes) => sum + bytes.length, held) ?? held;
  }

  #readHeader(frame: HeaderFrame): boolean {
    const [stream, framer] = [this.#stream, this.#framer];
    const { pipe, record } = stream;
    const { header } = frame;
    if (!this.#parked && pipe.intercepts && this.#awaitsContext(header)) {
      this.#parked = frame;
      return false;
    }
    this.#parked = undefined;
    this.#mayHaveExtensions = header.streamKind === "fetch" || header.hasExtensions;

    const read = headerInfo(header);
    const { header: shown, seq } = record.reportHeader(read);
    record.fates.arrived(seq);
    stream.schedule(read);
    if (frame.violation) this.#parts.reporter.dataError(frame.violation, record.place, frame.bytes);
    if (this.#parts.requests.ids.hasInjected && pipe.intercepts && record.request?.absorbs(record.from)) {
      withhold(this.#parts.reporter, record, seq);
      pipe.loseDestination("action");
      return true;
    }
    const decision = stream.opening?.headerRead(shown, seq, frame.bytes);
    if (pipe.reader !== this) return true;
    const told = writeHeader(this.#parts, stream, this.#codec, frame, seq, decision);
    this.#site = new ObjectSite(this.#parts, stream, told, pipe.intercepts ? framer.createRepair() : undefined);

    if (pipe.reader !== this) return true;
    if (header.streamKind === "subgroup") {
      if (!this.#watched) pipe.stopParsing(framer.takeUnframed());
    } else if (this.#codec.traits.fetchNeedsGroupOrder) {
      const order = record.request?.fetchOrder;
      if (order) framer.groupOrder = order;
      else pipe.stopParsing(framer.takeUnframed(), "GroupOrderUnknown");
    }
    return true;
  }

  /** Suspends the pipe if the stream has outrun a control message that its objects need. */
  #awaitsContext(header: StreamHeader): boolean {
    const { requests, waits } = this.#parts;
    const { pipe, record } = this.#stream;
    const { from } = record;
    if (header.streamKind === "subgroup") {
      if (!waits.worthWaiting(from, header.trackAlias) || requests.byAlias(from, header.trackAlias)) return false;
      waits.whenNamed(from, header.trackAlias, pipe.suspend());
      return true;
    }
    const request = header.requestId === undefined ? undefined : requests.byRequestId(from, header.requestId);
    if (!this.#codec.traits.fetchNeedsGroupOrder || !request?.reachedPublisher || request.fetchOrder) return false;
    waits.whenOrderKnown(request, pipe.suspend());
    return true;
  }

  #readObject(frame: ObjectFrame): void {
    const { limits, budget } = this.#parts;
    const stream = this.#stream;
    const { payloadLength, indexInStream, streamKind, priority, subgroupId } = frame.object;
    if (indexInStream === 0) {
      stream.record.firstObjectRead(subgroupId);
      // A fetch stream's header has no priority.
      if (streamKind === "fetch") stream.schedule({ priority });
    }
    if (!this.#watched) {
      stream.pipe.stopParsing(this.#framer.takeUnframed());
      return;
    }

    const buffers = this.#buffersPayloads && payloadLength <= limits.maxBufferedObjectBytes;
    if (buffers && frame.remaining > 0 && budget.reserveBuffer(payloadLength)) {
      this.#assembly = { frame, chunks: [frame.bytes] };
      this.#writer = undefined;
      return;
    }
    this.#writer = this.#site?.handle(frame, buffers && frame.remaining === 0);
    if (this.#revealsPayloads && this.#site && stream.pipe.reader) {
      this.#revealed = startPayloadReport(this.#parts, stream.record.place, frame, this.#site.lastSeq);
    }
  }

  #readPayload(bytes: Uint8Array, remaining: number): void {
    this.#revealed?.add(bytes, remaining);
    if (this.#writer) this.#writer.more(bytes, remaining);
    else if (this.#assembly) this.#assembly.chunks.push(bytes);
    else this.#stream.pipe.forward(bytes);

    const whole = remaining === 0 && this.#takeAssembly();
    if (whole) this.#site?.handle({ ...whole.frame, bytes: joinBytes(whole.chunks), remaining: 0 }, true);
  }

  #takeAssembly(): { readonly frame: ObjectFrame; readonly chunks: Uint8Array[] } | undefined {
    const assembly = this.#assembly;
    this.#assembly = undefined;
    if (assembly) this.#parts.budget.releaseBuffer(assembly.frame.object.payloadLength);
    return assembly;
  }

  /** Forwards the rest unparsed, unless the peer would then read it with the wrong IDs. */
  #giveUp(error: DecodeError | undefined, reason: "FramingLost" | undefined): void {
    const { pipe, record } = this.#stream;
    const rest = this.#framer.takeUnframed();
    if (error) this.#parts.reporter.dataError(error, record.place, rest, headerLengthAt(error, this.#framedBytes));
    if (this.#site?.repairOwed && rest.length > 0) {
      record.impair({ kind: "ElideFixupLost" });
      pipe.resetInTurn(FIXUP_LOST_CODE, {}, rest.length);
    } else {
      pipe.stopParsing(rest, reason);
    }
  }
}
