// A `Connection` in the shape of the W3C WebTransport API, for MoQ libraries that were written for browsers.

import type { BidiStream, CloseInfo, Connection, ReceiveStream, SendStream } from "@moqtap/engine";
import { Deferred } from "./deferred.js";
import { toBytes } from "./inputs.js";

/** Datagrams that arrive while this many are unread are dropped. */
const UNREAD_DATAGRAMS = 1024;

/** The part of the W3C interface that `toWebTransport` provides. */
export interface WebTransportLike {
  readonly protocol: string;
  readonly ready: Promise<void>;
  /** Rejects if the connection is lost. */
  readonly closed: Promise<{ closeCode: number; reason: string }>;
  readonly incomingUnidirectionalStreams: ReadableStream<ReadableStream<Uint8Array>>;
  readonly incomingBidirectionalStreams: ReadableStream<WebBidiStream>;
  readonly datagrams: {
    readonly maxDatagramSize: number;
    readonly readable: ReadableStream<Uint8Array>;
    readonly writable: WritableStream<Uint8Array>;
  };
  /** Waits for stream credit. */
  createUnidirectionalStream(options?: StreamOptions): Promise<WritableStream<Uint8Array>>;
  createBidirectionalStream(options?: StreamOptions): Promise<WebBidiStream>;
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

function webError(message: string, code?: bigint): Error {
  const streamErrorCode = code === undefined ? null : Number(code);
  const source = code === undefined ? "session" : "stream";
  return Object.assign(new Error(message), { name: "WebTransportError", source, streamErrorCode });
}

/** As in a browser, only a WebTransportError's code is sent. */
function codeOf(reason: unknown): bigint {
  return BigInt((reason as { streamErrorCode?: number | null } | undefined)?.streamErrorCode ?? 0);
}

/** Reads only on demand, so the transport's window is the only buffer. */
function toReadable(stream: ReceiveStream, open: OpenStreams): ReadableStream<Uint8Array> {
  let fail: (error: Error) => void;
  return new ReadableStream<Uint8Array>(
    {
      start(controller): void {
        fail = (error): void => {
          open.delete(fail);
          controller.error(error);
        };
        open.add(fail);
        stream.listen({
          data(bytes): void {
            stream.pause();
            controller.enqueue(bytes);
          },
          end(): void {
            open.delete(fail);
            controller.close();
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
      // The caller may reuse its buffer, and the transport keeps what it is given.
      stream.write(new Uint8Array(chunk));
      return whenWritable();
    },
    close(): Promise<void> {
      stream.finish();
      return finished.promise;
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

/** Takes over `connection`, and presents it as a WebTransport session that is already open. */
export function toWebTransport(connection: Connection): WebTransportLike {
  const open: OpenStreams = new Set();
  const unis = new Inbox<ReadableStream<Uint8Array>>();
  const bidis = new Inbox<WebBidiStream>();
  const datagrams = new Inbox<Uint8Array>(UNREAD_DATAGRAMS);
  const closed = new Deferred<{ closeCode: number; reason: string }>();
  let over = false;

  const toBidi = ({ send, receive }: BidiStream): WebBidiStream & { opened: Promise<void> } => ({
    readable: toReadable(receive, open),
    ...toWritable(send, open),
  });
  const checkOpen = (): void => {
    if (over) throw new DOMException("The session is closed", "InvalidStateError");
  };
  const onClosed = (info: CloseInfo): void => {
    over = true;
    const reason = new TextDecoder().decode(info.reason);
    const error = webError(`The session is closed${reason && `: ${reason}`}`);
    for (const fail of open) fail(error);
    const lost = info.by === "transport";
    for (const inbox of [unis, bidis, datagrams]) inbox.end(lost ? error : undefined);
    if (lost) closed.reject(error);
    else closed.resolve({ closeCode: Number(info.code), reason });
  };
  connection.listen({
    uniStream: (stream) => unis.add(toReadable(stream, open)),
    bidiStream: (stream) => bidis.add(toBidi(stream)),
    datagram: (bytes) => datagrams.add(bytes),
    streamsBlocked: () => {},
    closed: onClosed,
  });

  return {
    protocol: connection.protocol ?? "",
    ready: Promise.resolve(),
    closed: closed.promise,
    incomingUnidirectionalStreams: unis.readable,
    incomingBidirectionalStreams: bidis.readable,
    datagrams: {
      get maxDatagramSize(): number {
        return connection.maxDatagramSize;
      },
      readable: datagrams.readable,
      writable: new WritableStream({ write: (chunk) => void connection.sendDatagram(new Uint8Array(chunk)) }),
    },
    async createUnidirectionalStream(options): Promise<WritableStream<Uint8Array>> {
      checkOpen();
      const stream = connection.openUni();
      stream.setPriority(options?.sendOrder ?? 0);
      const { writable, opened } = toWritable(stream, open);
      await opened;
      return writable;
    },
    async createBidirectionalStream(options): Promise<WebBidiStream> {
      checkOpen();
      const stream = connection.openBidi();
      stream.send.setPriority(options?.sendOrder ?? 0);
      const { readable, writable, opened } = toBidi(stream);
      await opened;
      return { readable, writable };
    },
    close({ closeCode = 0, reason = "" } = {}): void {
      over = true;
      connection.close(BigInt(closeCode), toBytes(reason));
    },
  };
}
