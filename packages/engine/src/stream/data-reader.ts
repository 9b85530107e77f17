// Reads a subgroup or fetch stream: the StreamHeader site, then each object, buffered for the hook or streamed through.

import type { Codec, DecodeError, ObjectFrame, StreamFrame, StreamFramer, StreamHeader } from "@moqtap/wire";
import { joinBytes } from "../bytes.js";
import type { HeaderInfo } from "../hook/hook.js";
import { departureOf } from "../session/departure.js";
import { ObjectSite } from "./object-site.js";
import { PayloadReport } from "./payload-report.js";
import type { Pipe, Reader } from "./pipe.js";
import type { UnitWriter } from "./unit-writer.js";

type HeaderFrame = Extract<StreamFrame, { kind: "header" }>;

/** INTERNAL_ERROR on every draft that names reset codes. */
const FIXUP_LOST_CODE = 0n;

export class DataReader implements Reader {
  private readonly framer: StreamFramer;
  /** A header that waits for its track's name, or for its group order. */
  private parked: HeaderFrame | undefined;
  private site: ObjectSite | undefined;
  /** An object whose payload is being gathered for the hook. */
  private assembly: { readonly frame: ObjectFrame; readonly chunks: Uint8Array[] } | undefined;
  /** The writer of an object whose payload is streaming through. With none, the payload is just forwarded. */
  private writer: UnitWriter | undefined;
  private readonly buffersPayloads: boolean;
  private readonly revealsPayloads: boolean;
  /** A payload that streams through, gathered on the side for its event. */
  private revealed: PayloadReport | undefined;
  /** Whether an object's header can hold extensions, which hooks and events get as views. */
  private mayHaveExtensions = true;
  /** Since the last chunk came: whether the framer has run dry, and whether a view has been kept or shown. */
  private drained = false;
  private lentView = false;

  constructor(
    private readonly pipe: Pipe,
    private readonly codec: Codec,
  ) {
    const { limits, totals, hook, shared } = pipe.session;
    const { markerHasPayloadLength, reveal } = shared.options;
    totals.framersCreated++;
    this.framer = codec.createStreamFramer({ maxHeaderBytes: limits.maxHeaderBytes, markerHasPayloadLength });
    this.buffersPayloads = hook?.onObject !== undefined && hook.payloads !== false;
    this.revealsPayloads = reveal?.payloads === true && pipe.session.reporter.observed;
  }

  get doneWithChunk(): boolean {
    return this.drained && !this.lentView;
  }

  push(chunk: Uint8Array): void {
    this.drained = false;
    this.lentView = this.buffersPayloads || this.revealsPayloads;
    this.framer.push(chunk);
  }

  step(): boolean {
    const frame = this.parked ?? this.framer.next();
    switch (frame?.kind) {
      case undefined:
        this.drained = true;
        return false;
      case "header":
        this.lentView ||= this.pipe.session.hook?.onStreamHeader !== undefined;
        return this.readHeader(frame);
      case "object":
        this.lentView ||= this.mayHaveExtensions;
        this.readObject(frame);
        return true;
      case "payload":
        this.readPayload(frame.bytes, frame.remaining);
        return true;
      case "lost":
        this.giveUp(frame.error, "FramingLost");
        return true;
    }
  }

  finish(): void {
    const error = this.framer.unfinished();
    if (!error) return;
    const partial = this.takeAssembly();
    if (partial) this.site?.forwardPartial(partial.frame, partial.chunks);
    this.writer?.cutShort();
    this.revealed?.abandon();
    this.giveUp(error, undefined);
  }

  abandon(): number {
    this.writer?.abandon();
    this.revealed?.abandon();
    const held = [this.framer.takeUnframed(), ...(this.takeAssembly()?.chunks ?? [])];
    return held.reduce((sum, bytes) => sum + bytes.length, this.parked?.bytes.length ?? 0);
  }

  private readHeader(frame: HeaderFrame): boolean {
    const { pipe, framer } = this;
    const { tracks, reporter } = pipe.session;
    const { header } = frame;
    if (!this.parked && pipe.intercepts && this.awaitsContext(header)) {
      this.parked = frame;
      return false;
    }
    this.parked = undefined;
    this.mayHaveExtensions = header.streamKind === "fetch" || header.hasExtensions;

    const site = new ObjectSite(pipe, header, pipe.intercepts ? framer.createRepair() : undefined);
    this.site = site;
    const info = headerInfo(header, site.request?.priority);
    const seq = reporter.observed
      ? reporter.emit({ type: "StreamHeader", ...pipe.place, ...info, track: pipe.track })
      : reporter.skip();
    if (frame.violation) reporter.parseError(frame.violation, pipe.place);
    pipe.opening.headerRead(info, seq, frame.bytes);
    pipe.forward(frame.bytes);
    const left = departureOf(pipe.session, pipe.place, seq, undefined);
    if (left) pipe.egress.whenLeft(left);

    if (pipe.reader === this && header.streamKind === "fetch" && this.codec.traits.fetchNeedsGroupOrder) {
      const order = tracks.groupOrderOf(site.request);
      if (order) framer.groupOrder = order;
      else pipe.stopParsing(framer.takeUnframed(), "GroupOrderUnknown");
    }
    return true;
  }

  /** Suspends the pipe if the stream has outrun a control message that its objects need. */
  private awaitsContext(header: StreamHeader): boolean {
    const { pipe } = this;
    const { tracks } = pipe.session;
    if (header.streamKind === "subgroup") {
      if (!tracks.mustAwait(pipe.from, header.trackAlias)) return false;
      tracks.whenNamed(pipe.from, header.trackAlias, pipe.suspend());
      return true;
    }
    const request = tracks.byRequestId(pipe.from, header.requestId);
    if (!this.codec.traits.fetchNeedsGroupOrder || !request?.asked || tracks.groupOrderOf(request)) return false;
    tracks.whenOrderKnown(request, pipe.suspend());
    return true;
  }

  private readObject(frame: ObjectFrame): void {
    const { limits, memory } = this.pipe.session;
    const { payloadLength } = frame.object;
    const buffers = this.buffersPayloads && payloadLength <= limits.maxBufferedObjectBytes;
    if (buffers && frame.remaining > 0 && memory.reserveBuffer(payloadLength)) {
      this.assembly = { frame, chunks: [frame.bytes] };
      this.writer = undefined;
    } else {
      this.writer = this.site?.handle(frame, buffers && frame.remaining === 0);
      if (this.revealsPayloads && this.site) this.revealed = PayloadReport.start(this.pipe, frame, this.site.lastSeq);
    }
  }

  private readPayload(bytes: Uint8Array, remaining: number): void {
    this.revealed?.add(bytes, remaining);
    if (this.writer) this.writer.more(bytes, remaining);
    else if (this.assembly) this.assembly.chunks.push(bytes);
    else this.pipe.forward(bytes);

    const whole = remaining === 0 && this.takeAssembly();
    if (whole) this.site?.handle({ ...whole.frame, bytes: joinBytes(whole.chunks), remaining: 0 }, true);
  }

  private takeAssembly(): DataReader["assembly"] {
    const { assembly } = this;
    this.assembly = undefined;
    if (assembly) this.pipe.session.memory.releaseBuffer(assembly.frame.object.payloadLength);
    return assembly;
  }

  /** Forwards the rest unparsed, unless the peer would then read it with the wrong IDs. */
  private giveUp(error: DecodeError, reason: "FramingLost" | undefined): void {
    const { pipe } = this;
    const rest = this.framer.takeUnframed();
    pipe.session.reporter.parseError(error, pipe.place);
    if (this.site?.repairOwed && rest.length > 0) {
      pipe.impair({ kind: "ElideFixupLost" });
      pipe.lose(rest.length);
      pipe.resetInTurn(FIXUP_LOST_CODE);
    } else {
      pipe.stopParsing(rest, reason);
    }
  }
}

function headerInfo(header: StreamHeader, defaultPriority: number | undefined): HeaderInfo {
  if (header.streamKind === "fetch")
    return { streamKind: "fetch", streamType: header.type, requestId: header.requestId };
  const { type: streamType, trackAlias, groupId, subgroupId, subgroupIdMode, endOfGroup, hasExtensions } = header;
  const priority = header.priority ?? defaultPriority;
  return {
    streamKind: "subgroup",
    streamType,
    trackAlias,
    groupId,
    subgroupId,
    subgroupIdMode,
    priority,
    endOfGroup,
    hasExtensions,
  };
}
