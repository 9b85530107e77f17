// The control plane of one session: SETUP, request IDs and their limits, and GOAWAY.

import { codec, type Message } from "@moqtap/draft-16";
import type { WebTransportLike } from "@moqtap/peers/web";
import type { Bug } from "./bugs.js";
import type { Refusal } from "./track.js";
import { ignore, readAll, Signal, within } from "./waiting.js";

export type Connect = () => Promise<WebTransportLike>;
export type Fields = Readonly<Record<string, unknown>>;
type Handler = (message: Message) => void;

/** A peer that is silent for this long is taken for gone. */
export const PATIENCE_MS = 8000;
/** Room for three requests, since a side's IDs go up by two. */
const REQUEST_WINDOW = 6;
const REQUESTS = new Set("SUBSCRIBE FETCH PUBLISH PUBLISH_NAMESPACE TRACK_STATUS REQUEST_UPDATE".split(" "));
const CODES = { NO_ERROR: 0, PROTOCOL_VIOLATION: 3, TOO_MANY_REQUESTS: 7 };

export class Session {
  readonly ready = new Signal<boolean>();
  readonly goaway = new Signal();
  /** Gives true if this side closed it. */
  readonly closed = new Signal<boolean>();
  /** What to do with the peer's requests and cancellations, by type. Other requests are refused. */
  readonly handlers: { [Type in Message["type"]]?: (message: Message<Type>) => void } = {};
  open = true;
  goingAway = false;
  readonly #replies = new Map<number, Handler>();
  readonly #blocked: (() => void)[] = [];
  #control: WritableStreamDefaultWriter<Uint8Array> | undefined;
  #nextId: number;
  #limit = 0;
  #blockedAt = -1;
  #granted = REQUEST_WINDOW;

  constructor(
    readonly transport: WebTransportLike,
    role: "client" | "server",
    readonly bug?: Bug,
  ) {
    this.#nextId = role === "client" ? 0 : 1;
    void transport.closed.catch(ignore).then(() => this.#ended(false));
    let awaitsControl = role === "server";
    void readAll(transport.incomingBidirectionalStreams, ({ readable, writable }) => {
      if (awaitsControl) void this.#runControl(readable, writable);
      else void Promise.allSettled([readable.cancel(), writable.abort()]);
      awaitsControl = false;
    });
    if (role === "server") return;
    transport.createBidirectionalStream().then(({ readable, writable }) => {
      void this.#runControl(readable, writable);
      this.#sendSetup("CLIENT_SETUP");
    }, ignore);
  }

  send(type: Message["type"], fields: Fields): void {
    if (this.open) this.#control?.write(codec.encodeMessage(codec.buildMessage(type, fields))).catch(ignore);
  }

  refuse(requestId: bigint, errorCode: Refusal): void {
    this.send("REQUEST_ERROR", { requestId, errorCode, retryInterval: 250 });
  }

  /** Gives the request's ID once the limit has let it go. `onReply` gets every message about it. */
  request(type: Message["type"], fields: Fields, onReply: Handler): Promise<number> {
    return new Promise((resolve) => {
      this.#blocked.push(() => {
        const requestId = this.#nextId;
        this.#nextId += 2;
        this.#replies.set(requestId, onReply);
        this.send(type, { ...fields, requestId });
        resolve(requestId);
      });
      this.#flush();
    });
  }

  close(code: keyof typeof CODES = "NO_ERROR", reason = ""): void {
    if (!this.open) return;
    this.#ended(true);
    this.transport.close({ closeCode: CODES[code], reason });
  }

  #ended(byUs: boolean): void {
    this.open = false;
    this.ready.resolve(false);
    this.closed.resolve(byUs);
  }

  #flush(): void {
    const unlimited = this.bug === "player-ignores-request-limit";
    while (this.#blocked.length > 0 && (unlimited || this.#nextId < this.#limit)) this.#blocked.shift()?.();
    if (this.#blocked.length === 0 || this.#blockedAt === this.#limit) return;
    this.#blockedAt = this.#limit;
    this.send("REQUESTS_BLOCKED", { maximumRequestId: this.#limit });
  }

  #grant(limit: number): void {
    if (limit <= this.#granted) return;
    this.#granted = limit;
    this.send("MAX_REQUEST_ID", { maxRequestId: limit });
  }

  #sendSetup(type: "CLIENT_SETUP" | "SERVER_SETUP"): void {
    this.send(type, { parameters: [{ type: "MAX_REQUEST_ID", value: this.#granted }] });
  }

  async #runControl(readable: ReadableStream<Uint8Array>, writable: WritableStream<Uint8Array>): Promise<void> {
    this.#control = writable.getWriter();
    const framer = codec.createControlFramer();
    await readAll(readable, (chunk) => {
      framer.push(chunk);
      for (let frame = framer.next(); frame && this.open; frame = framer.next()) {
        if (frame.kind === "message") this.#receive(frame.message);
        else this.close("PROTOCOL_VIOLATION", "malformed control message");
      }
      if (this.bug === "player-split-message" && framer.unfinished()) throw new RangeError("Unexpected end of buffer");
    });
    // Streams fail just before a session's end is known, and that is no violation.
    await within(100, this.closed.promise);
    this.close("PROTOCOL_VIOLATION", "the control stream ended");
  }

  #receive(message: Message): void {
    const { role, requestId, maxRequestId } = codec.describe(message);
    const handler = this.handlers[message.type] as Handler | undefined;
    if (role === "setup" || role === "max-request-id") {
      if (message.type === "CLIENT_SETUP") this.#sendSetup("SERVER_SETUP");
      this.#limit = Math.max(this.#limit, Number(maxRequestId ?? 0));
      this.ready.resolve(true);
      this.#flush();
    } else if (role === "requests-blocked") {
      this.#grant(this.#granted + 2);
    } else if (role === "goaway") {
      this.goingAway = true;
      this.goaway.resolve();
    } else if (requestId !== undefined && REQUESTS.has(message.type)) {
      if (requestId >= this.#granted) this.close("TOO_MANY_REQUESTS");
      this.#grant(Number(requestId) + 2 + REQUEST_WINDOW);
      if (handler) handler(message);
      else this.refuse(requestId, "NOT_SUPPORTED");
    } else {
      (handler ?? this.#replies.get(Number(requestId)))?.(message);
    }
  }
}

/** A client's session that has finished SETUP, or undefined. `prepare` sees it before any message does. */
export async function dial(
  connect: Connect,
  bug?: Bug,
  prepare?: (session: Session) => void,
): Promise<Session | undefined> {
  const transport = await connect().catch(() => undefined);
  if (!transport) return undefined;
  const session = new Session(transport, "client", bug);
  prepare?.(session);
  if (await within(PATIENCE_MS, session.ready.promise)) return session;
  session.close();
  return undefined;
}
