// As much of HTTP/3 as one WebTransport session needs. Without WebTransport's own flow control a connection carries
// one session, so QUIC's limits are the session's.
import type { BidiStream, CloseInfo, ReceiveStream } from "@moqtap/engine";
import { Reader, varintLength, varints } from "../bytes.js";
import type { Link } from "../link.js";
import type { Loss } from "../native.js";
import { describeLoss } from "../raw.js";
import { cutReason, type Dialect, Session, transportClose } from "../session.js";
import type { IncomingStream } from "../stream-table.js";
import { applicationCode, H3Code, H3Error, webTransportCodes } from "./errors.js";
import { capsuleReader, closeCapsule, FrameType, LARGEST_FRAME, RecordReader, readSettings, record } from "./frames.js";
import { decodeFields, encodeFields, type Field } from "./qpack.js";
import { discard, StreamSorter, StreamType } from "./stream-sorter.js";

/** SETTINGS that announce WebTransport, by the drafts that use them. */
export const WebTransportSetting = {
  Draft02: 0x2b603742,
  Draft07: 0xc671706a,
  Draft13: 0x14e9cd29,
  Current: 0x2c7cf000,
} as const;
/** The request header of draft 02. Chromium sends it, and webtransport-go refuses a request without it. */
export const DRAFT_02_REQUEST = "sec-webtransport-http3-draft02";
const ENABLE_CONNECT_PROTOCOL = 0x8;
const H3_DATAGRAM = 0x33;
const H3_DATAGRAM_DRAFT_04 = 0xffd277;
const OUR_SETTINGS = [
  ENABLE_CONNECT_PROTOCOL,
  H3_DATAGRAM,
  H3_DATAGRAM_DRAFT_04,
  ...Object.values(WebTransportSetting),
];

const HIGHEST_PRIORITY = 2 ** 31 - 1;
/** Streams that were reset use no credit, so this alone bounds those that wait for the application. */
const MOST_HELD_STREAMS = 2 ** 17;
const CLOSE_GRACE_MS = 500;
const NOTHING = new Uint8Array(0);

/** What the client and the server each do before the session is open. */
export interface Http3Role {
  readonly isServer: boolean;
  settings(settings: ReadonlyMap<number, number>): void;
  /** A header section came on the CONNECT stream. */
  headers(fields: Field[]): void;
  /** The connection ended with no session open. */
  ended(cause: string): void;
}

/** An HTTP/3 connection, its one CONNECT stream and the session on that. */
export class Http3Connection {
  private connect: BidiStream | undefined;
  private session: Session | undefined;
  private readonly earlyStreams = new Map<IncomingStream, number | undefined>();
  private readonly criticalStreams = new Set<number>();
  /** Why the link was closed from here, other than by the application. */
  private ending: CloseInfo | undefined;
  private grace: NodeJS.Timeout | undefined;

  constructor(
    private readonly link: Link,
    private readonly role: Http3Role,
  ) {
    const sorter = new StreamSorter({
      webTransport: (stream, sessionId) => this.takeSessionStream(stream, sessionId),
      http: (stream, type) => (stream.send ? this.takeRequest(stream, type) : this.takeUniStream(stream, type)),
    });
    link.user = {
      opened: (stream) => sorter.add(stream),
      afterStreams: () => {
        if (link.closed) sorter.release(true);
        this.afterStreams();
      },
    };

    const settings = record(FrameType.Settings, varints(...OUR_SETTINGS.flatMap((setting) => [setting, 1])));
    const control = Buffer.concat([varints(StreamType.Control), settings]);
    // QPACK's streams stay empty. Opening them uses the credit that a peer sets aside for them.
    for (const bytes of [control, varints(StreamType.QpackEncoder), varints(StreamType.QpackDecoder)]) {
      const { send } = link.streams.open("uni");
      send.setPriority(HIGHEST_PRIORITY);
      send.write(bytes);
    }
    link.wake();
  }

  /** Sends the request, at a client, or the response. */
  sendHeaders(fields: readonly Field[]): void {
    if (!this.connect) this.readConnectStream(this.link.streams.open("bidi") as BidiStream, NOTHING);
    this.connect?.send.write(record(FrameType.Headers, encodeFields(fields)));
  }

  /** Ends the CONNECT stream, and the connection once the peer has had time to read that. */
  finish(code: bigint = H3Code.NoError, reason: Uint8Array = NOTHING): void {
    this.connect?.send.finish();
    const graceMs = CLOSE_GRACE_MS + 4 * this.link.native.stats().rttMs;
    this.grace ??= setTimeout(() => this.link.close(code, reason), graceMs);
  }

  /** Ends the connection for a fault of the peer's. */
  fail(error: H3Error): void {
    this.end(transportClose(`HTTP/3: ${error.message}`), error.code, cutReason(Buffer.from(error.message)));
  }

  /** Opens the session on the CONNECT stream. */
  openSession(protocol: string | undefined): Session {
    this.session = new Session(this.link, this.dialect(), protocol);
    for (const [stream, sessionId] of this.earlyStreams) this.takeSessionStream(stream, sessionId);
    this.earlyStreams.clear();
    return this.session;
  }

  private get sessionId(): number {
    return Number(this.connect?.receive.id);
  }

  private dialect(): Dialect {
    const id = this.sessionId;
    return {
      kind: "webtransport",
      codes: webTransportCodes,
      prefixes: {
        uni: varints(StreamType.WebTransport, id),
        bidi: varints(FrameType.WebTransportStream, id),
        datagram: varints(id / 4),
      },
      datagramPayload: (datagram) => {
        const prefixLength = varintLength(datagram[0] ?? 0);
        const isOurs = datagram.length >= prefixLength && new Reader(datagram).varint() === id / 4;
        return isOurs ? datagram.subarray(prefixLength) : undefined;
      },
      close: (code, reason) => {
        this.connect?.send.write(record(FrameType.Data, closeCapsule(code, reason)));
        // If flow control holds the capsule back, CONNECTION_CLOSE carries the code and reason instead.
        this.finish(webTransportCodes.toWire(code), reason);
      },
      closeInfo: (loss) => this.closeInfo(loss),
    };
  }

  private closeInfo(loss: Loss | undefined): CloseInfo {
    if (this.ending) return this.ending;
    if (loss?.kind === "application") {
      const code = loss.code === H3Code.NoError || loss.code === 0n ? 0n : applicationCode(loss.code);
      if (code !== undefined) return { by: "peer", code, reason: new Uint8Array(loss.reason) };
    }
    return transportClose(describeLoss(loss));
  }

  private end(info: CloseInfo, code: bigint = H3Code.NoError, reason: Uint8Array = NOTHING): void {
    this.ending ??= info;
    this.link.close(code, reason);
  }

  private afterStreams(): void {
    if (this.link.closed) clearTimeout(this.grace);
    if (this.session) {
      this.session.afterStreams();
    } else if (this.link.closed) {
      this.link.release();
      const { by, reason } = this.closeInfo(this.link.loss);
      this.role.ended(by === "peer" ? "the peer closed the connection" : Buffer.from(reason).toString());
    }
  }

  private takeSessionStream(stream: IncomingStream, sessionId: number | undefined): void {
    if ((this.session?.backlog ?? this.earlyStreams.size) > MOST_HELD_STREAMS) {
      this.fail(new H3Error(H3Code.ExcessiveLoad, `over ${MOST_HELD_STREAMS} streams came before the session began`));
    } else if (!this.session) {
      this.earlyStreams.set(stream, sessionId);
    } else if (sessionId !== undefined && sessionId !== this.sessionId) {
      discard(stream, H3Code.SessionGone);
    } else {
      stream.receive.codes = webTransportCodes;
      if (stream.send) stream.send.codes = webTransportCodes;
      this.session.announce(stream);
    }
  }

  private takeRequest(stream: IncomingStream, firstType: number): void {
    if (this.connect || !this.role.isServer) discard(stream, H3Code.RequestRejected);
    else this.readConnectStream(stream as BidiStream, varints(Math.min(firstType, Number.MAX_SAFE_INTEGER)));
  }

  private takeUniStream(stream: IncomingStream, type: number): void {
    if (type !== StreamType.Control && type !== StreamType.QpackEncoder && type !== StreamType.QpackDecoder) {
      discard(stream, H3Code.StreamCreationError);
    } else if (this.criticalStreams.has(type)) {
      this.fail(new H3Error(H3Code.StreamCreationError, `a second stream of type ${type}`));
    } else {
      this.criticalStreams.add(type);
      // Some peers end these streams as they shut down, just ahead of the close that carries their code.
      this.read(stream.receive, type === StreamType.Control ? this.controlReader() : undefined, () => {});
    }
  }

  private controlReader(): RecordReader {
    let isFirst = true;
    return new RecordReader((type) => {
      if (isFirst && type !== FrameType.Settings) throw new H3Error(H3Code.MissingSettings, "SETTINGS must come first");
      if (isFirst) {
        isFirst = false;
        return { limit: LARGEST_FRAME, whole: (value) => this.role.settings(readSettings(value)) };
      }
      if (type === FrameType.Data || type === FrameType.Headers || type === FrameType.Settings) {
        throw new H3Error(H3Code.FrameUnexpected, `frame type ${type} on the control stream`);
      }
      return undefined;
    });
  }

  private readConnectStream(stream: BidiStream, alreadyRead: Uint8Array): void {
    this.connect = stream;
    stream.send.setPriority(HIGHEST_PRIORITY);
    const capsules = capsuleReader((code, reason) => this.end({ by: "peer", code, reason }));
    const frames = new RecordReader((type) => {
      if (type === FrameType.Data) return { piece: (bytes) => capsules.push(bytes) };
      if (type === FrameType.Settings) throw new H3Error(H3Code.FrameUnexpected, "SETTINGS on a request stream");
      if (type !== FrameType.Headers) return undefined;
      return { limit: LARGEST_FRAME, whole: (section) => this.role.headers(decodeFields(section)) };
    });
    frames.push(alreadyRead);
    this.read(stream.receive, frames, (resetCode) => {
      if (resetCode !== undefined) {
        this.end(transportClose(`the peer reset the CONNECT stream with code 0x${resetCode.toString(16)}`));
      } else if (frames.betweenRecords && capsules.betweenRecords) {
        // A FIN that answers our close needs time too: Chromium reports "connection lost", and no code, if
        // CONNECTION_CLOSE follows it at once.
        if (!this.grace) this.end({ by: "peer", code: 0n, reason: NOTHING });
      } else {
        this.fail(new H3Error(H3Code.FrameError, "the CONNECT stream ends inside a frame or capsule"));
      }
    });
  }

  private read(stream: ReceiveStream, reader: RecordReader | undefined, ended: (resetCode?: bigint) => void): void {
    const data = (bytes: Uint8Array): void => {
      try {
        if (!this.ending) reader?.push(bytes);
      } catch (error) {
        if (!(error instanceof H3Error)) throw error;
        this.fail(error);
      }
    };
    stream.listen({ data, end: ended, reset: ended });
    stream.resume();
  }
}

/** Header fields by name. Repeated ones are joined, as HTTP allows. */
export function fieldMap(fields: readonly Field[]): Map<string, string> {
  const map = new Map<string, string>();
  for (const [given, value] of fields) {
    const name = given.toLowerCase();
    const earlier = map.get(name);
    map.set(name, earlier === undefined ? value : `${earlier}${name === "cookie" ? ";" : ","} ${value}`);
  }
  return map;
}
