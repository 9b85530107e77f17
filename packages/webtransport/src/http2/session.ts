import type { Http2Session, Http2Stream } from "node:http2";
import type { CloseInfo, DrainSignal, LegOptions, Liveness } from "@moqtap/engine";
import { SessionConnection } from "./connection.js";
import { Datagrams } from "./datagrams.js";
import { LibraryParser, LibrarySession, type StreamIdManager } from "./library.js";
import { Link } from "./link.js";
import { LivenessWatch } from "./liveness.js";
import type { NativeSession } from "./native.js";
import { Parser } from "./parser.js";
import { HTTP2_WINDOW, ownLimits, peerLimits } from "./settings.js";

/** How long the peer has to answer a close before the stream is cut. */
const LINGER_MS = 2000;

interface SessionHooks {
  /** The session cannot go on, for a cause below MoQT. */
  fail(cause: string): void;
  goAway(): void;
}

/** The library's session. Each override says what the library does otherwise. */
export class Session extends LibrarySession implements NativeSession {
  declare readonly capsParser: Parser;
  readonly link: Link;
  readonly datagrams: Datagrams;
  readonly stopWatching: () => void;
  readonly #http2: Http2Session;
  readonly #watch: LivenessWatch;
  #withholding = false;
  /** A grant of stream credit has yet to leave the socket. */
  #granting = false;
  #sentGoAway = false;

  constructor(
    stream: Http2Stream,
    isclient: boolean,
    leg: LegOptions,
    private readonly hooks: SessionHooks,
  ) {
    const own = ownLimits(leg);
    const http2 = stream.session as Http2Session;
    const peer = peerLimits(http2);
    const link = new Link(stream);
    super({
      stream,
      isclient,
      createParser: (nativesession: Session) => new Parser({ stream, nativesession, link, isclient, own, peer }),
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
    this.link = link;
    link.onRoom = (): void => this.capsParser.drainWrites();
    this.datagrams = new Datagrams(this.capsParser, link);
    this.#http2 = http2;
    this.#watch = new LivenessWatch(stream, link, leg, () => hooks.fail("idle timeout"));

    const onGoAway = (code: number): void => {
      // Node answers a GOAWAY with one of its own, which is not the peer's wish.
      if (code === 0 && !this.#sentGoAway) hooks.goAway();
    };
    http2.on("goaway", onGoAway);
    if (http2.closed) queueMicrotask(() => onGoAway(0));
    this.stopWatching = (): void => {
      this.#watch.stop();
      http2.off("goaway", onGoAway);
    };
  }

  liveness(): Liveness {
    return this.#watch.read();
  }

  signalDrain(signal: DrainSignal): void {
    if (signal === "session") {
      this.capsParser.writeCapsule({ type: LibraryParser.WT_DRAIN_SESSION, headerVints: [] });
    } else if (!this.#sentGoAway && !this.#http2.destroyed) {
      this.#sentGoAway = true;
      this.#http2.goaway();
    }
    this.link.track(0);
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

  streamCreditSpent(direction: "uni" | "bidi"): boolean {
    const ids = direction === "uni" ? this.streamIdMngrUni : this.streamIdMngrBi;
    return ids.incomingStreamCount >= ids.incomingAdvertisedMaxStreams;
  }

  /** It saves credit up until a later stream closes, which may never happen. */
  override canSendMaxStreams(): boolean {
    return false;
  }

  /** It reports a transport's error to both ends as if the application had closed. */
  override closeConnection({ reason }: { reason: string }): void {
    this.hooks.fail(`WebTransport error: ${reason}`);
  }

  /** One grant at a time, so that a peer which opens and resets streams without reading cannot pile them up. */
  #advertiseStreamCredit(): void {
    if (this.#withholding || this.#granting) return;
    const owed = [this.streamIdMngrUni, this.streamIdMngrBi].filter(
      (ids) => ids.incomingAdvertisedMaxStreams < ids.incomingActualMaxStreams,
    );
    if (owed.length === 0) return;
    for (const ids of owed) ids.sendMaxStreamsFrame();
    this.#granting = true;
    this.link.whenLeft(() => {
      this.#granting = false;
      this.#advertiseStreamCredit();
    });
  }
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

  const session: Session = new Session(stream, role === "client", leg, {
    fail: (cause) => connection.fail(cause),
    goAway: () => connection.onDrainSignal("goaway"),
  });
  const connection = new SessionConnection(session, protocol, role, ({ by }: CloseInfo) => {
    session.stopWatching();
    const cut = (): void => void stream.destroy(new Error("The session is over"));
    if (by === "transport" || stream.destroyed) return cut();
    if (stream.writable) stream.end();
    const linger = setTimeout(cut, LINGER_MS);
    stream.once("close", () => clearTimeout(linger));
  });
  return connection;
}
