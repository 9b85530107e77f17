// One session of draft 18, from either end.

import type { WebTransportLike } from "@moqtap/peers/web";
import type { MessageFacts, MessageIntent } from "@moqtap/wire";
import { type Build, ignore, missing, sleep } from "./bug.js";
import type { Ending, Group } from "./media.js";
import { CANCELLED, Chunks, codec, encode, Messages, readSubgroup } from "./streams.js";

const PROTOCOL_VIOLATION = 3;
/** Under "request-before-setup". A SETUP that was sent with a request may be read just after it. */
const SETUP_MS = 50;

type Bidi = Awaited<ReturnType<WebTransportLike["createBidirectionalStream"]>>;
export type Routes = Map<bigint, (group: Group) => void>;

/** A request's stream. */
export class Request {
  /** Settles when the peer stops the stream, or the session ends. */
  readonly stopped: Promise<void>;
  readonly #writer: WritableStreamDefaultWriter<Uint8Array>;
  readonly #chunks: Chunks;
  readonly #messages: Messages;
  readonly #build: Build;

  constructor(writable: Bidi["writable"], chunks: Chunks, build: Build) {
    this.#writer = writable.getWriter();
    this.#chunks = chunks;
    this.#build = build;
    this.#messages = new Messages(chunks, build);
    this.stopped = new Promise((resolve) => this.#writer.closed.catch(() => resolve()));
  }

  next(): Promise<MessageFacts | Ending> {
    return this.#messages.next();
  }

  /** Resolves when the peer cancels the request. A FIN only says that it has no more to send. */
  async cancelled(): Promise<void> {
    const reset = async (): Promise<void> => {
      let next = await this.next();
      while (typeof next === "object") next = await this.next();
      if (next === "fin" && !this.#build.has("fin-cancels-request")) await this.stopped;
    };
    await Promise.race([reset(), this.stopped]);
  }

  send(bytes: Uint8Array): void {
    this.#writer.write(bytes).catch(ignore);
  }

  refuse(requestId = 0n): void {
    this.send(encode({ role: "request-error", answers: "subscribe", requestId, reason: new Uint8Array() }));
    this.finish();
  }

  finish(): void {
    this.#writer.close().catch(ignore);
  }

  cancel(): void {
    this.#writer.abort(CANCELLED).catch(ignore);
    this.#chunks.stop();
  }
}

export class Link {
  /** False if the session ended before the peer's SETUP. */
  readonly ready: Promise<boolean>;
  readonly closed: Promise<void>;
  readonly goaway: Promise<void>;
  open = true;
  lastHeard: number = performance.now();
  nextAlias = 1n;
  /** Where the groups of each known alias go. */
  routes: Routes = new Map();
  /** The takers of the subscriptions that have no answer yet, oldest first. */
  readonly unanswered = new Set<(group: Group) => void>();
  onRequest: (facts: MessageFacts, request: Request) => void = ({ requestId }, request) => request.refuse(requestId);
  #parked: { readonly alias: bigint; readonly group: Group }[] = [];
  #nextRequestId: bigint;
  readonly #heard = new Set<MessageFacts["role"]>();
  #onSetup: () => void = ignore;
  #onGoaway: () => void = ignore;
  #onClosed: () => void = ignore;

  constructor(
    readonly transport: WebTransportLike,
    role: "client" | "server",
    readonly build: Build,
  ) {
    this.#nextRequestId = role === "client" ? 0n : 1n;
    this.closed = new Promise((resolve) => {
      this.#onClosed = (): void => {
        this.open = false;
        resolve();
      };
    });
    this.goaway = new Promise((resolve) => {
      this.#onGoaway = resolve;
    });
    this.ready = new Promise((resolve) => {
      this.#onSetup = (): void => resolve(true);
      void this.closed.then(() => resolve(false));
    });
    transport.closed.then(this.#onClosed, this.#onClosed);
    transport
      .createUnidirectionalStream({ sendOrder: 1 })
      .then((control) => control.getWriter().write(encode({ role: "setup", from: role })))
      .catch(ignore);
    void this.#accept(transport.incomingUnidirectionalStreams, (stream) => this.#onUni(stream));
    void this.#accept(transport.incomingBidirectionalStreams, async (stream) => void this.#onBidi(stream));
  }

  get awaitsSetup(): boolean {
    return this.open && !this.#heard.has("setup");
  }

  /** Undefined if the session has ended. */
  async request(intentFor: (requestId: bigint) => MessageIntent): Promise<Request | undefined> {
    if (!(await this.ready)) return undefined;
    const stream = await this.transport.createBidirectionalStream({ sendOrder: 1 }).catch(ignore);
    if (!stream) return undefined;
    const request = new Request(stream.writable, this.#chunksOf(stream.readable), this.build);
    request.send(encode(intentFor(this.#nextRequestId)));
    this.#nextRequestId += 2n;
    return request;
  }

  /** Names an alias, and hands over the groups that came ahead of it. */
  route(alias: bigint, onGroup: (group: Group) => void): void {
    this.routes.set(alias, onGroup);
    const early = this.#parked.filter((each) => each.alias === alias);
    this.#parked = this.#parked.filter((each) => each.alias !== alias);
    for (const { group } of early) {
      if (group.wasReset && this.build.has("parked-stream-reset")) missing("reader");
      onGroup(group);
    }
  }

  close(closeCode = 0): void {
    if (this.open) this.transport.close({ closeCode });
    this.#onClosed();
  }

  #chunksOf(stream: ReadableStream<Uint8Array>): Chunks {
    return new Chunks(stream, () => {
      this.lastHeard = performance.now();
    });
  }

  async #accept<Stream>(incoming: ReadableStream<Stream>, take: (stream: Stream) => Promise<void>): Promise<void> {
    const reader = incoming.getReader();
    for (;;) {
      const stream = (await reader.read().catch(ignore))?.value;
      if (stream === undefined) return;
      const identified = take(stream);
      if (this.build.has("header-blocks-accept")) await identified;
    }
  }

  /** Resolves once it is known what the stream carries. */
  async #onUni(stream: ReadableStream<Uint8Array>): Promise<void> {
    const chunks = this.#chunksOf(stream);
    let start: Uint8Array = new Uint8Array();
    while (codec.uniStreamKind(start) === undefined) {
      const chunk = await chunks.next();
      if (typeof chunk !== "object" && this.build.has("reset-before-type")) this.close(PROTOCOL_VIOLATION);
      if (typeof chunk !== "object") return;
      start = Buffer.concat([start, chunk]);
    }
    chunks.unread = start;
    const kind = codec.uniStreamKind(start);
    if (kind === "control") void this.#readControl(new Messages(chunks, this.build));
    else if (kind === "subgroup") await new Promise<void>((onHeader) => void this.#readData(chunks, onHeader));
    else if (this.build.has("padding-is-fatal")) this.close(PROTOCOL_VIOLATION);
    else chunks.stop();
  }

  async #readControl(messages: Messages): Promise<void> {
    for (let next = await messages.next(); typeof next === "object"; next = await messages.next()) {
      this.#heard.add(next.role);
      if (next.role === "setup") this.#onSetup();
      if (next.role === "goaway") this.#onGoaway();
    }
    this.close(PROTOCOL_VIOLATION);
  }

  async #readData(chunks: Chunks, onHeader: () => void): Promise<void> {
    const ending = await readSubgroup(chunks, this.build, (alias, group) => {
      onHeader();
      const route = this.routes.get(alias);
      if (route) route(group);
      else this.#parked.push({ alias, group });
    });
    onHeader();
    const draining = this.open && this.#heard.has("goaway");
    if (draining && ending !== "fin" && this.build.has("reset-during-handover")) missing("streams");
    const known = ending === "fin" || codec.codes.reset.has(BigInt(ending));
    if (!known && this.build.has("unknown-reset-code")) this.close(PROTOCOL_VIOLATION);
  }

  #needSetup(): void {
    if (this.awaitsSetup) missing("options");
  }

  async #onBidi({ readable, writable }: Bidi): Promise<void> {
    const request = new Request(writable, this.#chunksOf(readable), this.build);
    const first = await request.next();
    if (typeof first !== "object") return request.cancel();
    if (this.build.has("request-before-setup"))
      await Promise.race([this.ready, sleep(SETUP_MS).then(() => this.#needSetup())]);
    if (await this.ready) this.onRequest(first, request);
  }
}
