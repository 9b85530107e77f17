// The control plane: SETUP, and requests, whether they share the control stream or have streams of their own.

import type { BidiStream, CloseInfo, Connection, ReceiveStream, SendStream } from "@moqtap/engine";
import type { Codec, ControlMessage, GroupOrder, MessageFacts, MessageIntent, MessageRole } from "@moqtap/wire";
import { Deferred } from "./deferred.js";
import type { EventBody, StreamKind } from "./events.js";
import { Exchange } from "./exchange.js";
import { IncomingStream, type Reception, readDatagram, type StreamHandlers } from "./incoming.js";
import { keyOf, toBytes } from "./inputs.js";
import { RequestCredit } from "./request-credit.js";

/** Above data streams, which have priority 0. */
const CONTROL_PRIORITY = 1;
const REQUEST_ROLES = new Set([
  "subscribe",
  "fetch",
  "publish",
  "publish-namespace",
  "subscribe-namespace",
  "subscribe-tracks",
  "track-status",
]);
const ANSWER_ROLES = new Set(["subscribe-ok", "fetch-ok", "request-ok", "request-error", "publish-done"]);

export interface SessionHost {
  readonly role: "client" | "server";
  readonly setup: { readonly path?: Uint8Array; readonly authority?: Uint8Array };
  now(): number;
  emit(event: EventBody): void;
  onRequest(facts: MessageFacts, exchange: Exchange): void;
  groupOrderOf(fetchRequestId: bigint): GroupOrder | undefined;
}

export function codeNamed(codes: ReadonlyMap<bigint, string>, name: string): bigint | undefined {
  return [...codes].find(([, each]) => each === name)?.[0];
}

export function hasRole(codec: Codec, role: MessageRole): boolean {
  return [...codec.messages.values()].some(({ roles }) => roles.includes(role));
}

/** Early drafts name a namespace request by its namespace alone. */
function requestKey({ requestId, namespace }: Pick<MessageFacts, "requestId" | "namespace">): bigint | string {
  return requestId ?? keyOf(namespace ?? []);
}

export class Session implements Reception {
  readonly ready = new Deferred();
  /** The reset code that cancels a stream. Zero on a draft that defines none. */
  readonly cancelCode: bigint;
  /** Set once either end has closed. */
  closeError: Error | undefined;

  #control: SendStream | undefined;
  /** What waits for the peer's SETUP. Undefined once that has come. */
  #waiting: (() => void)[] | undefined = [];
  #nextRequestId: bigint;
  readonly #credit: RequestCredit;
  readonly #ours = new Map<unknown, Exchange>();
  readonly #theirs = new Map<unknown, Exchange>();
  readonly #incoming = new Map<bigint, IncomingStream>();
  #paused = false;

  constructor(
    readonly connection: Connection,
    readonly codec: Codec,
    private readonly host: SessionHost,
  ) {
    const { controlStreams, requestIds } = codec.traits;
    this.cancelCode = codeNamed(codec.codes.reset, "CANCELLED") ?? 0n;
    this.#nextRequestId = requestIds === "by-parity" && host.role === "server" ? 1n : 0n;
    this.#credit = new RequestCredit(codec, (message) => this.writeMessage(message));
    const waitsForSetup = controlStreams === "bidirectional" || controlStreams === "unidirectional";
    if (!waitsForSetup) this.#waiting = undefined;
    connection.listen({
      uniStream: (stream) => this.#onUniStream(stream),
      bidiStream: (stream) =>
        waitsForSetup && this.#control === undefined ? this.#useAsControl(stream) : this.#onRequestStream(stream),
      datagram: (bytes) => readDatagram(this, bytes),
      streamsBlocked: () => {},
      closed: (info) => this.#onClosed(info),
    });
    if (controlStreams === "unidirectional") {
      this.#control = this.#watch(connection.openUni(), "control");
      this.#sendSetup();
    } else if (controlStreams === "setup-only") {
      this.#sendSetup();
    } else if (controlStreams === "none") {
      this.ready.resolve();
    } else if (host.role === "client") {
      this.#useAsControl(connection.openBidi());
      this.#sendSetup();
    }
  }

  now(): number {
    return this.host.now();
  }

  emit(event: EventBody): void {
    this.host.emit(event);
  }

  afterSetup(task: () => void): void {
    if (this.#waiting !== undefined) this.#waiting.push(task);
    else if (this.closeError === undefined) task();
  }

  /** Does nothing where the draft has no message for `intent`. */
  write(intent: MessageIntent, stream = this.#control): void {
    const message = this.codec.compose(intent);
    if (message !== undefined) this.writeMessage(message, stream);
  }

  writeMessage(message: ControlMessage, stream = this.#control): void {
    const bytes = this.codec.encodeMessage(message);
    if (stream) stream.write(bytes);
    else this.#writeAlone(message, bytes);
  }

  /** Sends a request once SETUP is done and the peer allows its ID. Throws at once if the draft cannot express it. */
  request(intentFor: (requestId: bigint) => MessageIntent): {
    requestId: bigint;
    exchange: Exchange;
    sent: MessageFacts;
  } {
    if (this.closeError !== undefined) throw this.closeError;
    const { requestIds, requestStreams } = this.codec.traits;
    const requestId = this.#nextRequestId;
    const intent = intentFor(requestId);
    const message = this.codec.compose(intent);
    if (message === undefined) throw new Error(`Draft ${this.codec.draft} has no ${intent.role} request`);
    const bytes = this.codec.encodeMessage(message);
    const facts = this.codec.describe(message);
    const streamType = this.codec.messages.get(message.type)?.streamType;
    if (facts.requestId !== undefined || facts.role === "fetch")
      this.#nextRequestId += requestIds === "by-parity" ? 2n : 1n;

    const exchange = this.#enter(this.#ours, facts);
    const backlog: (() => void)[] = [];
    exchange.backlog = backlog;
    const send = (): void => {
      if (requestStreams === "all") {
        exchange.stream = this.connection.openBidi();
        this.#readRequestStream(
          exchange.stream,
          () => exchange,
          this.#answersTo(facts, streamType ?? bytes, requestId),
        );
        if (streamType) exchange.stream.send.write(streamType);
      }
      (exchange.stream?.send ?? this.#control)?.write(bytes);
      exchange.backlog = undefined;
      for (const task of backlog) task();
    };
    this.afterSetup(() => this.#credit.whenAllowed(facts.requestId, send));
    return { requestId, exchange, sent: facts };
  }

  cancelStream({ send, receive }: BidiStream, code: bigint = this.cancelCode): void {
    send.reset(code);
    receive.stop(code);
  }

  /** Stops or restarts the reading of data streams. */
  setPaused(paused: boolean): void {
    this.#paused = paused;
    for (const { kind, stream } of this.#incoming.values()) {
      if (kind !== "control") stream[paused ? "pause" : "resume"]();
    }
  }

  /** False if no such unidirectional stream is open. */
  stopStream(streamId: bigint, code: bigint): boolean {
    this.#incoming.get(streamId)?.stream.stop(code);
    return this.#incoming.delete(streamId);
  }

  close(code: bigint, reason: string, drainMs?: number): void {
    this.connection.close(code, toBytes(reason), drainMs);
    this.closeError ??= new Error(`The session was closed here with code ${code}${reason && `: ${reason}`}`);
  }

  /** With no control stream, SETUP and GOAWAY each have a stream of their own. */
  #writeAlone(message: ControlMessage, bytes: Uint8Array): void {
    const streamType = this.codec.messages.get(message.type)?.streamType;
    if (streamType === undefined) return;
    const bidi = this.codec.describe(message).role === "setup" ? undefined : this.connection.openBidi();
    const stream = this.#watch(bidi?.send ?? this.connection.openUni(), bidi ? "request" : "control");
    if (bidi) this.#read(bidi.receive, "request", {});
    stream.write(streamType);
    stream.write(bytes);
    stream.finish();
  }

  /** How to read the other direction of a stream that starts with `opening`. */
  #answersTo({ role, range }: MessageFacts, opening: Uint8Array, fetchId: bigint): Partial<StreamHandlers> {
    const kind = this.codec.bidiStreamKind(opening, false);
    if (!kind || kind.role === "unknown") return { answers: role };
    if (kind.createObjectFramer && range) return { framer: kind.createObjectFramer(range.start), fetchId };
    return { answers: role, framer: kind.createFramer("acceptor") };
  }

  #sendSetup(): void {
    const { role: from, setup } = this.host;
    this.write({ role: "setup", from, ...setup });
  }

  #watch(stream: SendStream, streamKind: StreamKind, onStopped?: (code: bigint) => void): SendStream {
    stream.setPriority(CONTROL_PRIORITY);
    stream.listen({
      drain: () => {},
      finished: () => {},
      stopped: (code) => {
        this.emit({ type: "stopped", streamKind, code });
        onStopped?.(code);
      },
    });
    return stream;
  }

  #read(stream: ReceiveStream, kind: StreamKind | undefined, handlers: Partial<StreamHandlers>): IncomingStream {
    return new IncomingStream(this, stream, kind, {
      onMessage: (facts, message) => this.#onControlMessage(facts, message),
      onEnd: () => {},
      groupOrderOf: (requestId) => this.host.groupOrderOf(requestId),
      ...handlers,
    });
  }

  #useAsControl({ send, receive }: BidiStream): void {
    this.#control = this.#watch(send, "control");
    this.#read(receive, "control", {});
  }

  #onUniStream(stream: ReceiveStream): void {
    const incoming = this.#read(stream, undefined, { onEnd: () => this.#incoming.delete(stream.id) });
    this.#incoming.set(stream.id, incoming);
    // Before SETUP, this may be the control stream.
    const mayBeControl = this.#waiting !== undefined && this.codec.traits.controlStreams === "unidirectional";
    if (this.#paused && !mayBeControl) stream.pause();
  }

  #onRequestStream(stream: BidiStream): void {
    let exchange: Exchange | undefined;
    const onFirstMessage = (facts: MessageFacts): void => {
      exchange = this.#accept(facts, stream);
    };
    this.#readRequestStream(stream, () => exchange, { onFirstMessage });
  }

  #readRequestStream(
    stream: BidiStream,
    exchangeOf: () => Exchange | undefined,
    { onFirstMessage, ...reading }: Partial<StreamHandlers> & { onFirstMessage?: (facts: MessageFacts) => void },
  ): void {
    const abort = (code: bigint): void => {
      exchangeOf()?.onAbort(new Error(`The peer cancelled the request with code ${code}`));
      exchangeOf()?.abandon();
      stream.send.reset(this.cancelCode);
    };
    // A responder may stop a request's stream once it has read the request, and still answer.
    this.#watch(stream.send, "request", onFirstMessage && abort);
    this.#read(stream.receive, "request", {
      ...reading,
      onMessage: (facts) => (exchangeOf()?.onMessage ?? onFirstMessage)?.(facts),
      onEnd: (ending) => {
        if (ending !== "fin") abort(ending);
        else if (exchangeOf() === undefined) stream.send.finish();
        else if (exchangeOf()?.onFin) exchangeOf()?.onFin?.();
        else if (onFirstMessage === undefined) exchangeOf()?.onAbort(new Error("The peer ended the request's stream"));
      },
    });
  }

  #enter(book: Map<unknown, Exchange>, facts: MessageFacts): Exchange {
    // A request with a stream of its own is never looked up.
    const key = this.codec.traits.requestsEndBy === "stream-end" ? Symbol() : requestKey(facts);
    const exchange: Exchange = new Exchange(this, () => {
      if (book.get(key) === exchange) book.delete(key);
    });
    book.set(key, exchange);
    return exchange;
  }

  #accept(facts: MessageFacts, stream?: BidiStream): Exchange | undefined {
    // A peer that does not measure its bitrate says so with a reset.
    if (facts.role === "probe" && stream) this.cancelStream(stream);
    if (!REQUEST_ROLES.has(facts.role) || this.closeError !== undefined) return undefined;
    const exchange = this.#enter(this.#theirs, facts);
    exchange.stream = stream;
    this.afterSetup(() => {
      if (!exchange.ended) this.host.onRequest(facts, exchange);
    });
    return exchange;
  }

  #onControlMessage(facts: MessageFacts, message: ControlMessage): void {
    if (facts.role === "setup") this.#onSetup(facts, message);
    else if (facts.role === "max-request-id") this.afterSetup(() => this.#credit.onGrant(message));
    else if (REQUEST_ROLES.has(facts.role)) this.#accept(facts);
    else if (facts.relatedRequestId !== undefined) this.#onUpdate(facts);
    else (ANSWER_ROLES.has(facts.role) ? this.#ours : this.#theirs).get(requestKey(facts))?.onMessage(facts);
  }

  /** An update that has an ID of its own may have crossed the end of its request, and is still owed an answer. */
  #onUpdate(facts: MessageFacts): void {
    const { requestId = 0n, relatedRequestId } = facts;
    const exchange = this.#theirs.get(relatedRequestId);
    if (exchange) exchange.onMessage(facts);
    else this.write({ role: "request-error", answers: facts.role, requestId, reason: toBytes("the request is over") });
  }

  #onSetup({ versions = [] }: MessageFacts, message: ControlMessage): void {
    const waiting = this.#waiting;
    if (this.codec.traits.controlStreams === "setup-only") this.ready.resolve();
    if (waiting === undefined || this.closeError !== undefined) return;
    const { draft, traits, codes } = this.codec;
    if (traits.setupVersion !== undefined && !versions.includes(traits.setupVersion)) {
      const code = codeNamed(codes.termination, "VERSION_NEGOTIATION_FAILED");
      const named = versions.map((version) => `0x${version.toString(16)}`).join(", ");
      const reason = `this end speaks draft ${draft}, but SETUP names ${named}`;
      this.close(code ?? codeNamed(codes.termination, "PROTOCOL_VIOLATION") ?? 0n, reason);
      return;
    }
    if (traits.controlStreams === "bidirectional" && this.host.role === "server") this.#sendSetup();
    this.#credit.onSetup(message);
    this.#waiting = undefined;
    for (const task of waiting) this.afterSetup(task);
    this.ready.resolve();
  }

  #onClosed(info: CloseInfo): void {
    const reason = new TextDecoder().decode(info.reason);
    const how = info.by === "transport" ? "was lost" : `was closed by the peer with code ${info.code}`;
    this.closeError ??= new Error(`The session ${how}${reason && `: ${reason}`}`);
    this.ready.reject(this.closeError);
    for (const exchange of [...this.#ours.values(), ...this.#theirs.values()]) exchange.onAbort(this.closeError);
    this.emit({ type: "closed", ...info });
  }
}
