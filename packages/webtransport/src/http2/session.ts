import type { Http2Session, Http2Stream } from "node:http2";
import type { CloseInfo, LegOptions } from "@moqtap/engine";
import { SessionConnection } from "../connection.js";
import type { NativeSession } from "../native.js";
import { LibraryParser, LibrarySession, type StreamIdManager } from "./library.js";
import { Parser } from "./parser.js";
import { HTTP2_WINDOW, ownLimits, peerLimits } from "./settings.js";

/** Datagrams are refused while this much waits for the socket. */
const DATAGRAM_BACKLOG_BYTES = 2 ** 20;
/** How long the peer has to answer a close before the stream is cut. */
const LINGER_MS = 2000;
/** An empty PADDING capsule. Node counts empty DATA frames as an attack, so a flush needs some bytes to follow. */
const PADDING = Buffer.of(0x99, 0x0b, 0x4d, 0x38, 0x00);

/** The library's session. Each override says what the library does otherwise. */
export class Session extends LibrarySession implements NativeSession {
  rttMs = 0;
  #withholding = false;
  readonly #flushes = new Set<() => void>();

  constructor(
    stream: Http2Stream,
    isclient: boolean,
    leg: LegOptions,
    private readonly onViolation: (cause: string) => void,
  ) {
    const own = ownLimits(leg);
    const peer = peerLimits(stream.session as Http2Session);
    super({
      stream,
      isclient,
      createParser: (nativesession: Session) => new Parser({ stream, nativesession, isclient, own, peer }),
      sendWindowOffset: peer.sessionWindow,
      receiveWindowOffset: own.sessionWindow,
      receiveWindowSizeLimit: own.sessionWindow,
      initialBidirectionalSendStreams: peer.bidiStreams,
      initialBidirectionalReceiveStreams: own.bidiStreams,
      initialUnidirectionalSendStreams: peer.uniStreams,
      initialUnidirectionalReceiveStreams: own.uniStreams,
    });
    // It takes a limit of zero for one that has not arrived yet, and would not say that a stream has to wait.
    for (const ids of [this.streamIdMngrUni, this.streamIdMngrBi]) ids.isMaxStreamSet = () => true;
    stream.once("close", () => {
      for (const done of this.#flushes) done();
    });
  }

  idsFor(streamId: bigint): StreamIdManager {
    return streamId & 2n ? this.streamIdMngrUni : this.streamIdMngrBi;
  }

  returnStreamCredit(streamId: bigint): void {
    this.idsFor(streamId).onStreamClosed(streamId);
    this.#advertiseStreamCredit();
  }

  withholdStreamCredit(withhold: boolean): void {
    this.#withholding = withhold;
    this.#advertiseStreamCredit();
  }

  /** It saves credit up until a later stream closes, which may never happen. */
  override canSendMaxStreams(): boolean {
    return false;
  }

  /** While the socket is full it queues datagrams without bound, and spins so that the socket never drains. */
  override writeDatagram(payload: Uint8Array): ReturnType<NativeSession["writeDatagram"]> {
    if (payload.length > this.getMaxDatagramSize()) return { code: "tooBig" };
    if (this.capsParser.stream.writableLength > DATAGRAM_BACKLOG_BYTES) return { code: "blocked" };
    this.capsParser.writeCapsule({ type: LibraryParser.DATAGRAM, headerVints: [], payload });
    return { code: "success" };
  }

  /** It reports a transport's error to both ends as if the application had closed. */
  override closeConnection({ reason }: { reason: string }): void {
    this.onViolation(reason);
  }

  flushed(): Promise<void> {
    const { stream } = this.capsParser;
    if (stream.destroyed || stream.writableLength === 0) return Promise.resolve();
    return new Promise((resolve) => {
      const done = (): void => {
        this.#flushes.delete(done);
        resolve();
      };
      this.#flushes.add(done);
      if (stream.writable) stream.write(PADDING, done);
    });
  }

  #advertiseStreamCredit(): void {
    if (this.#withholding) return;
    for (const ids of [this.streamIdMngrUni, this.streamIdMngrBi]) {
      if (ids.incomingAdvertisedMaxStreams < ids.incomingActualMaxStreams) ids.sendMaxStreamsFrame();
    }
  }
}

/** Sends keep-alives, measures the round trip, and calls `onIdle` after too long a silence. Returns how to stop. */
function watchLiveness(stream: Http2Stream, session: Session, leg: LegOptions, onIdle: () => void): () => void {
  const { idleTimeoutMs = 30_000, keepAliveMs = idleTimeoutMs / 3 } = leg;
  const http2 = stream.session as Http2Session;
  const idle = idleTimeoutMs > 0 ? setTimeout(onIdle, idleTimeoutMs) : undefined;
  const heard = (): void => void idle?.refresh();
  const ping = (): void => {
    if (http2.destroyed) return;
    if (http2.closed) {
      // After a GOAWAY Node sends no PING. Padding keeps the session alive, and TCP then notices a dead peer.
      if (stream.writable) stream.write(PADDING, heard);
      return;
    }
    http2.ping((error, rttMs) => {
      if (error) return;
      session.rttMs = rttMs;
      heard();
    });
  };
  const keepAlive = keepAliveMs > 0 ? setInterval(ping, keepAliveMs) : undefined;
  stream.on("readable", heard);
  http2.on("ping", heard);
  ping();
  return () => {
    clearTimeout(idle);
    clearInterval(keepAlive);
    http2.off("ping", heard);
  };
}

/** Runs WebTransport on a CONNECT stream that has been accepted. The stream closes soon after the connection does. */
export function openSession(
  stream: Http2Stream,
  role: "client" | "server",
  protocol: string | undefined,
  leg: LegOptions,
): SessionConnection {
  stream.session?.setLocalWindowSize(HTTP2_WINDOW);
  // These come before the library's own listeners, which report a broken stream as the application's close.
  stream.on("error", (error) => connection.fail(`the HTTP/2 stream failed: ${error.message}`));
  stream.on("close", () => connection.fail("the connection was lost"));
  stream.on("end", () => {
    // A FIN with no capsule is a close with code zero. Node also ends a stream that was cut.
    if (!stream.closed && !stream.destroyed) connection.onClose({ errorcode: 0, error: "" });
  });

  const session = new Session(stream, role === "client", leg, (cause) =>
    connection.fail(`WebTransport error: ${cause}`),
  );
  const stopWatching = watchLiveness(stream, session, leg, () => connection.fail("idle timeout"));
  const connection = new SessionConnection(session, protocol, role, ({ by }: CloseInfo) => {
    stopWatching();
    const cut = (): void => void stream.destroy(new Error("The session is over"));
    if (by === "transport" || stream.destroyed) return cut();
    if (stream.writable) stream.end();
    const linger = setTimeout(cut, LINGER_MS);
    stream.once("close", () => clearTimeout(linger));
  });
  return connection;
}
