// A `Connection` in the shape of the W3C WebTransport API, for MoQ libraries that were written for browsers.

import type { ReadableStreamBYOBRequest } from "node:stream/web";
import type { BidiStream, CloseInfo, Connection, ReceiveStream, SendStream } from "@moqtap/engine";
import { Deferred } from "./deferred.js";
import { toBytes } from "./inputs.js";

/** Datagrams that arrive while this many are unread are dropped. */
const UNREAD_DATAGRAMS = 1024;

/** The part of the W3C interface that `toWebTransport` provides. */
export interface WebTransportLike {
  readonly protocol: string;
  /** Rejects if the dial fails. */
  readonly ready: Promise<void>;
  /** Resolves when the peer asks for the session to be wound up. */
  readonly draining: Promise<void>;
  /** Rejects if the connection is lost. */
  readonly closed: Promise<{ closeCode: number; reason: string }>;
  readonly incomingUnidirectionalStreams: ReadableStream<ReadableStream<Uint8Array>>;
  readonly incomingBidirectionalStreams: ReadableStream<WebBidiStream>;
  readonly datagrams: {
    readonly maxDatagramSize: number;
    readonly readable: ReadableStream<Uint8Array>;
    readonly writable: WritableStream<Uint8Array>;
    createWritable(): WritableStream<Uint8Array>;
  };
  /** Waits for stream credit. */
  createUnidirectionalStream(options?: StreamOptions): Promise<WritableStream<Uint8Array>>;
  createBidirectionalStream(options?: StreamOptions): Promise<WebBidiStream>;
  getStats(): Promise<{ smoothedRtt: number }>;
  close(info?: { closeCode?: number; reason?: string }): void;
}

interface StreamOptions {
  readonly sendOrder?: number;
}

interface WebBidiStream {
  readonly readable: ReadableStream<Uint8Array>;
  readonly writable: WritableStream<Uint8Array>;
}

/** How to fail each stream that is still open. */
type OpenStreams = Set<(error: Error) => void>;

/** The error of a stream that was reset or stopped, or of a session that is gone. */
export class WebTransportError extends Error {
  override readonly name = "WebTransportError";
  readonly source: "stream" | "session";
  readonly streamErrorCode: number | null;

  constructor(message = "", options: { source?: "stream" | "session"; streamErrorCode?: number | null } = {}) {
    super(message);
    this.source = options.source ?? "stream";
    this.streamErrorCode = options.streamErrorCode ?? null;
  }
}

function webError(message: string, code?: bigint): Error {
  return new WebTransportError(message, code === undefined ? { source: "session" } : { streamErrorCode: Number(code) });
}

/** A browser takes any buffer or view. The caller may reuse it, and the transport keeps what it is given. */
function copyOf(chunk: ArrayBuffer | ArrayBufferView): Uint8Array {
  if (ArrayBuffer.isView(chunk)) return new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.byteLength).slice();
  if (chunk instanceof ArrayBuffer) return new Uint8Array(chunk.slice(0));
  throw new TypeError("A WebTransport stream takes an ArrayBuffer, or a view of one");
}

/** As in a browser, only a WebTransportError's code is sent. */
function codeOf(reason: unknown): bigint {
  return BigInt((reason as { streamErrorCode?: number | null } | undefined)?.streamErrorCode ?? 0);
}

/** Reads only on demand, so the transport's window is the only buffer. */
function toReadable(stream: ReceiveStream, open: OpenStreams): ReadableStream<Uint8Array> {
  let fail: (error: Error) => void;
  return new ReadableStream(
    {
      type: "bytes",
      start(controller): void {
        fail = (error): void => {
          open.delete(fail);
          controller.error(error);
        };
        open.add(fail);
        stream.listen({
          data(bytes): void {
            stream.pause();
            // A byte stream takes the whole buffer away, and others may have views of it.
            controller.enqueue(new Uint8Array(bytes));
          },
          end(): void {
            open.delete(fail);
            controller.close();
            (controller.byobRequest as ReadableStreamBYOBRequest | undefined)?.respond(0);
          },
          reset: (code) => fail(webError(`The stream was reset with code ${code}`, code)),
        });
      },
      pull: () => stream.resume(),
      cancel(reason): void {
        open.delete(fail);
        stream.stop(codeOf(reason));
      },
    },
    { highWaterMark: 0 },
  );
}

/** `opened` settles when the stream has its credit, or never will. */
function toWritable(
  stream: SendStream,
  open: OpenStreams,
  sendOrder = 0,
): { writable: WritableStream<Uint8Array>; opened: Promise<void> } {
  let drained = new Deferred();
  const finished = new Deferred();
  let controller: WritableStreamDefaultController & { readonly signal?: AbortSignal };
  const fail = (error: Error): void => {
    open.delete(fail);
    for (const waiting of [drained, finished]) waiting.reject(error);
    controller.error(error);
  };
  open.add(fail);
  stream.listen({
    drain(): void {
      drained.resolve();
      drained = new Deferred();
    },
    finished(): void {
      open.delete(fail);
      finished.resolve();
    },
    stopped: (code) => fail(webError(`The stream was stopped with code ${code}`, code)),
  });
  const whenWritable = (): Promise<void> => (stream.writable ? Promise.resolve() : drained.promise);
  const writable = new WritableStream<Uint8Array>({
    start(own): void {
      controller = own;
      // The sink's `abort` would wait behind a stalled write.
      controller.signal?.addEventListener("abort", () => {
        const reason = controller.signal?.reason;
        stream.reset(codeOf(reason));
        open.delete(fail);
        drained.reject(reason);
      });
    },
    write(chunk): Promise<void> {
      stream.write(copyOf(chunk));
      return whenWritable();
    },
    close(): Promise<void> {
      stream.finish();
      return finished.promise;
    },
  });
  let order = sendOrder;
  stream.setPriority(order);
  Object.defineProperty(writable, "sendOrder", {
    get: (): number => order,
    set(value: number | null | undefined): void {
      order = value ?? 0;
      stream.setPriority(order);
    },
  });
  return { writable, opened: whenWritable() };
}

/** A readable stream that is fed from outside. */
class Inbox<T> {
  #controller: ReadableStreamDefaultController<T> | undefined;
  readonly readable: ReadableStream<T>;

  constructor(private readonly capacity = Infinity) {
    this.readable = new ReadableStream<T>({
      start: (controller): void => {
        this.#controller = controller;
      },
      cancel: (): void => {
        this.#controller = undefined;
      },
    });
  }

  add(item: T): void {
    const unread = 1 - (this.#controller?.desiredSize ?? 0);
    if (unread < this.capacity) this.#controller?.enqueue(item);
  }

  end(error: Error | undefined): void {
    if (error === undefined) this.#controller?.close();
    else this.#controller?.error(error);
  }
}

/** Takes over a connection, and presents it as a WebTransport session. Given a dial, it is `ready` when that is. */
export function toWebTransport(given: Connection | Promise<Connection>): WebTransportLike {
  const open: OpenStreams = new Set();
  const unis = new Inbox<ReadableStream<Uint8Array>>();
  const bidis = new Inbox<WebBidiStream>();
  const datagrams = new Inbox<Uint8Array>(UNREAD_DATAGRAMS);
  const [ready, draining] = [new Deferred(), new Deferred()];
  const closed = new Deferred<{ closeCode: number; reason: string }>();
  let connection: Connection | undefined;
  let over = false;

  const toBidi = ({ send, receive }: BidiStream, order?: number): WebBidiStream & { opened: Promise<void> } => ({
    readable: toReadable(receive, open),
    ...toWritable(send, open, order),
  });
  const whenOpen = async <T>(use: (connection: Connection) => T | Promise<T>): Promise<T> => {
    if (!connection) await ready.promise.catch(() => {});
    if (over || !connection) throw new DOMException("The session is closed", "InvalidStateError");
    return use(connection);
  };
  const lose = (error: Error): void => {
    over = true;
    for (const inbox of [unis, bidis, datagrams]) inbox.end(error);
    for (const waiting of [ready, closed]) waiting.reject(error);
  };
  const onClosed = (info: CloseInfo): void => {
    over = true;
    const reason = new TextDecoder().decode(info.reason);
    const error = webError(`The session is closed${reason && `: ${reason}`}`);
    for (const fail of open) fail(error);
    if (info.by === "transport") return void lose(error);
    for (const inbox of [unis, bidis, datagrams]) inbox.end(undefined);
    closed.resolve({ closeCode: Number(info.code), reason });
  };
  const adopt = (dialled: Connection): void => {
    if (over) return void dialled.close(0n, new Uint8Array());
    connection = dialled;
    connection.listen({
      uniStream: (stream) => unis.add(toReadable(stream, open)),
      bidiStream: (stream) => bidis.add(toBidi(stream)),
      datagram: (bytes) => datagrams.add(bytes),
      streamsBlocked: () => {},
      draining: () => draining.resolve(),
      closed: onClosed,
    });
    ready.resolve();
  };
  if ("then" in given) given.then(adopt, (error: Error) => lose(webError(`The dial failed: ${error.message}`)));
  else adopt(given);

  const createWritable = (): WritableStream<Uint8Array> =>
    new WritableStream({ write: (chunk) => void connection?.sendDatagram(copyOf(chunk)) });
  return {
    get protocol(): string {
      return connection?.protocol ?? "";
    },
    ready: ready.promise,
    draining: draining.promise,
    closed: closed.promise,
    incomingUnidirectionalStreams: unis.readable,
    incomingBidirectionalStreams: bidis.readable,
    datagrams: {
      get maxDatagramSize(): number {
        return connection?.maxDatagramSize ?? 0;
      },
      readable: datagrams.readable,
      writable: createWritable(),
      createWritable,
    },
    createUnidirectionalStream: (options) =>
      whenOpen(async (own) => {
        const { writable, opened } = toWritable(own.openUni(), open, options?.sendOrder);
        await opened;
        return writable;
      }),
    createBidirectionalStream: (options) =>
      whenOpen(async (own) => {
        const { readable, writable, opened } = toBidi(own.openBidi(), options?.sendOrder);
        await opened;
        return { readable, writable };
      }),
    getStats: () => whenOpen((own) => ({ smoothedRtt: own.stats().rttMs })),
    close({ closeCode = 0, reason = "" } = {}): void {
      if (!connection) return void lose(webError("The session was closed before it was ready"));
      over = true;
      connection.close(BigInt(closeCode), toBytes(reason));
    },
  };
}
