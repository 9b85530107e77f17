// What is known of one direction of a stream, and the events that say it.

import type { StreamRole } from "@moqtap/capability";
import type { MessageRole } from "@moqtap/wire";
import type { Belonging, Impairment } from "../contract/events.js";
import type { Executor } from "../decide/executor.js";
import type { HeaderInfo, Side, StreamContext, StreamEnd } from "../hook/hook.js";
import { otherSide } from "../hook/sides.js";
import type { StreamKey } from "../hook/stream-action.js";
import { headerEvent } from "../protocol/header-info.js";
import type { Exchange, Request } from "../protocol/request.js";
import type { Requests } from "../protocol/requests.js";
import { Fates } from "../report/fates.js";
import type { Reporter } from "../report/reporter.js";

export interface RecordParts {
  readonly reporter: Reporter;
  readonly requests: Requests;
  readonly executor: Executor;
  readonly unsettled: Set<Fates>;
}

export interface ReportedEnd {
  readonly seq: number;
  /** The role of the request that this end cancels. */
  readonly cancels: MessageRole | undefined;
}

export class StreamRecord {
  readonly to: Side;
  readonly place: { readonly from: Side; readonly streamId: bigint; readonly key: StreamKey };
  readonly fates: Fates;
  readonly #parts: RecordParts;
  readonly #exchange: Exchange | undefined;
  #role: StreamRole;
  #roleStated = false;
  #header: HeaderInfo | undefined;
  #request: Request | undefined;
  #opened = false;
  #ended = false;

  /** `role` is the likeliest one. The two directions of a bidirectional stream share an `exchange`. */
  constructor(
    parts: RecordParts,
    readonly from: Side,
    streamId: bigint,
    role: StreamRole,
    exchange?: Exchange,
  ) {
    this.#exchange = exchange;
    this.#parts = parts;
    this.#role = role;
    this.to = otherSide(from);
    this.place = { from, streamId, key: `${parts.reporter.sessionId}/${from}/${streamId}` };
    this.fates = new Fates(parts.reporter, this.place, parts.unsettled);
  }

  get role(): StreamRole {
    return this.#role;
  }

  /** A request stream's. The control stream carries many requests, and so has none. */
  get exchange(): Exchange | undefined {
    return this.#role === "control" ? undefined : this.#exchange;
  }

  /** The request that the stream carries or answers. A data stream's may become known at any time. */
  get request(): Request | undefined {
    if (this.exchange) return this.exchange.request;
    if (this.#request || !this.#header) return this.#request;
    const { requests } = this.#parts;
    const { trackAlias, requestId } = this.#header;
    if (trackAlias !== undefined) this.#request = requests.byAlias(this.from, trackAlias);
    else if (requestId !== undefined) this.#request = requests.byRequestId(this.from, requestId);
    return this.#request;
  }

  get trackId(): number | undefined {
    const { request } = this;
    if (request?.trackId !== undefined || !this.#header) return request?.trackId;
    return this.#parts.requests.trackIdOf(this.from, request, this.#header.trackAlias);
  }

  get belonging(): Belonging {
    const { request, trackId } = this;
    return { track: request?.track, trackId, request: request?.number };
  }

  /** Returns the event's `seq`. `sure` says that the stream's bytes cannot change its role. */
  reportOpened(sure: boolean, reply?: StreamRecord): number {
    const { reporter } = this.#parts;
    this.#opened = true;
    this.#roleStated = sure;
    if (reply) reply.#opened = true;
    if (!reporter.observed) return reporter.skip();
    const { from, streamId, key } = this.place;
    const event = {
      type: "StreamOpened",
      seq: 0,
      time: 0,
      sessionId: reporter.sessionId,
      from,
      streamId,
      key,
      direction: this.#exchange ? "bidi" : "uni",
      replyKey: reply?.place.key,
      streamRole: sure ? this.#role : undefined,
    } as const;
    return reporter.emitWhole(this.#exchange?.injected ? { ...event, injected: true } : event);
  }

  /** Returns the `seq` of the event that says so, if that is news. */
  identify(streamRole: StreamRole): number | undefined {
    if (this.#roleStated && streamRole === this.#role) return undefined;
    this.#role = streamRole;
    this.#roleStated = true;
    const direction = this.#exchange ? "bidi" : "uni";
    return this.#parts.reporter.emit({ type: "StreamIdentified", ...this.place, direction, streamRole });
  }

  /** Returns the header as it is shown, with the track's priority where it has none, and its event's `seq`. */
  reportHeader(read: HeaderInfo): { header: HeaderInfo; seq: number } {
    const { reporter } = this.#parts;
    this.#header = read;
    const lacksPriority = read.streamKind === "subgroup" && read.priority === undefined;
    const header = lacksPriority ? { ...read, priority: this.request?.publisherPriority } : read;
    this.#header = header;
    if (!reporter.observed) return { header, seq: reporter.skip() };
    return { header, seq: reporter.emitWhole(headerEvent(reporter.sessionId, this.place, header, this.belonging)) };
  }

  /** Some headers leave the subgroup's ID to the first object. */
  firstObjectRead(subgroupId: bigint | undefined): void {
    const header = this.#header;
    if (header?.streamKind === "subgroup" && header.subgroupId === undefined) this.#header = { ...header, subgroupId };
  }

  /** Emits the one StreamEnded event. Undefined if it has been emitted. */
  reportEnded(end: StreamEnd, bytes: number): ReportedEnd | undefined {
    if (this.#ended) return undefined;
    this.#ended = true;
    const { reporter } = this.#parts;
    const { exchange } = this;
    const { cancels, means } = this.#parts.requests.streamEnded(this.from, end, exchange);
    if (!reporter.observed) return { seq: reporter.skip(), cancels };
    if (!this.#opened) this.reportOpened(false);
    const { from, streamId, key } = this.place;
    const { track, trackId, request } = this.belonging;
    const seq = reporter.emitWhole({
      type: "StreamEnded",
      seq: 0,
      time: 0,
      sessionId: reporter.sessionId,
      from,
      streamId,
      key,
      streamRole: this.#role,
      end,
      bytes,
      track,
      trackId,
      request,
      header: this.#header,
      cancels,
      means,
      requestRole: exchange?.request?.role,
    });
    return { seq, cancels };
  }

  context(seq: number, raw?: Uint8Array): StreamContext {
    return this.#parts.executor.contextOf(this.place, this.#role, seq, raw, this.request?.track) as StreamContext;
  }

  impair(impairment: Impairment): void {
    this.#parts.reporter.impairOnce(this, impairment, this.place);
  }
}
