// As much of HTTP/3 as one WebTransport session needs. A connection carries no second one.
import type { BidiStream, CloseInfo, DrainSignal, ReceiveStream, SendStream } from "@moqtap/engine";
import { Reader, varintLength, varints } from "../bytes.js";
import type { Link } from "../link.js";
import type { Loss } from "../native.js";
import { describeLoss } from "../raw.js";
import { cutReason, type Dialect, Session, transportClose } from "../session.js";
import type { IncomingStream } from "../stream-table.js";
import { H3Code, H3Error, mappedOrBare, ownMeaning, webTransportCodes } from "./errors.js";
import { CREDIT_SETTINGS, FlowControl } from "./flow-control.js";
import {
  CapsuleType,
  capsuleReader,
  closeCapsule,
  FrameType,
  type Handling,
  LARGEST_FRAME,
  oneVarint,
  RecordReader,
  readSettings,
  record,
  WebTransportSetting,
} from "./frames.js";
import { decodeFields, encodeFields, type Field } from "./qpack.js";
import { discard, StreamSorter, StreamType } from "./stream-sorter.js";

/** The request header of draft 02. Chromium sends it, and webtransport-go refuses a request without it. */
export const DRAFT_02_REQUEST = "sec-webtransport-http3-draft02";
const ENABLE_CONNECT_PROTOCOL = 0x8;
const H3_DATAGRAM = 0x33;
const H3_DATAGRAM_DRAFT_04 = 0xffd277;
const SWITCHES = [ENABLE_CONNECT_PROTOCOL, H3_DATAGRAM, H3_DATAGRAM_DRAFT_04, ...Object.values(WebTransportSetting)];
const OUR_SETTINGS = record(FrameType.Settings, varints(...SWITCHES.flatMap((id) => [id, 1]), ...CREDIT_SETTINGS));
/** A server names the highest stream ID there is, so that no stream is given up. A client names push ID 0. */
const SERVER_GOAWAY = record(FrameType.Goaway, Buffer.from("fffffffffffffffc", "hex"));
const CLIENT_GOAWAY = record(FrameType.Goaway, varints(0));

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
  private readonly control: SendStream;
  private readonly flow = new FlowControl({
    sendCapsule: (capsule) => this.sendCapsule(capsule),
    limitsRaised: () => this.link.streams.onAllowance(),
  });
  private readonly drainsSent = new Set<DrainSignal>();
  private readonly drainsHeard = new Set<DrainSignal>();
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
    link.native.setSessionGoneCode(H3Code.SessionGone);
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

    this.control = this.openOwnStream(Buffer.concat([varints(StreamType.Control), OUR_SETTINGS]));
    // QPACK's streams stay empty. Opening them uses the credit that a peer sets aside for them.
    for (const type of [StreamType.QpackEncoder, StreamType.QpackDecoder]) this.openOwnStream(varints(type));
    link.wake();
  }

  get hasConnectStream(): boolean {
    return this.connect !== undefined;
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
    for (const signal of this.drainsHeard) this.session.announceDrain(signal);
    this.flow.grant();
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
      allowances: this.flow.allowances,
      datagramPayload: (datagram) => {
        const prefixLength = varintLength(datagram[0] ?? 0);
        const isOurs = datagram.length >= prefixLength && new Reader(datagram).varint() === id / 4;
        return isOurs ? datagram.subarray(prefixLength) : undefined;
      },
      close: (code, reason, bare) => {
        if (bare) {
          this.link.close(code, reason);
          return;
        }
        this.sendCapsule(closeCapsule(code, reason));
        // If flow control holds the capsule back, CONNECTION_CLOSE carries the code and reason instead.
        this.finish(webTransportCodes.toWire(code), reason);
      },
      signalDrain: (signal) => this.signalDrain(signal),
      closeInfo: (loss) => this.closeInfo(loss),
    };
  }

  private openOwnStream(firstBytes: Uint8Array): SendStream {
    const { send } = this.link.streams.open("uni");
    send.setPriority(HIGHEST_PRIORITY);
    send.write(firstBytes);
    return send;
  }

  /** Nothing may follow the capsule that closes the session. */
  private sendCapsule(capsule: Uint8Array): void {
    if (!this.grace) this.connect?.send.write(record(FrameType.Data, capsule));
  }

  private signalDrain(signal: DrainSignal): void {
    if (this.drainsSent.has(signal)) return;
    this.drainsSent.add(signal);
    if (signal === "session") this.sendCapsule(record(CapsuleType.Drain, NOTHING));
    else this.control.write(this.role.isServer ? SERVER_GOAWAY : CLIENT_GOAWAY);
  }

  private hearDrain(signal: DrainSignal): void {
    if (this.drainsHeard.has(signal)) return;
    this.drainsHeard.add(signal);
    this.session?.announceDrain(signal);
  }

  private closeInfo(loss: Loss | undefined): CloseInfo {
    if (this.ending) return this.ending;
    if (loss?.kind !== "application" || ownMeaning(loss.code) === "failure") return transportClose(describeLoss(loss));
    const code = ownMeaning(loss.code) === "ordinary" ? { code: 0n } : mappedOrBare(loss.code);
    return { by: "peer", ...code, reason: new Uint8Array(loss.reason) };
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
      const { receive, send } = stream;
      receive.codes = webTransportCodes;
      // A prefix that a reset has discarded is taken to have had its shortest form.
      receive.prefixLength =
        sessionId === undefined ? varints(StreamType.WebTransport, this.sessionId).length : receive.bytesRead;
      if (send) {
        send.codes = webTransportCodes;
        send.allowance = this.flow.allowances.data;
      }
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
        return { limit: LARGEST_FRAME, whole: (value) => this.takeSettings(readSettings(value)) };
      }
      if (type === FrameType.Goaway) return oneVarint(H3Code.FrameError, "GOAWAY", () => this.hearDrain("goaway"));
      if (type === FrameType.Data || type === FrameType.Headers || type === FrameType.Settings) {
        throw new H3Error(H3Code.FrameUnexpected, `frame type ${type} on the control stream`);
      }
      return undefined;
    });
  }

  private takeSettings(settings: ReadonlyMap<number, number>): void {
    this.flow.takeSettings(settings);
    this.role.settings(settings);
  }

  private capsuleHandling(type: number): Handling {
    if (type === CapsuleType.Drain) this.hearDrain("session");
    return this.flow.handling(type);
  }

  private readConnectStream(stream: BidiStream, alreadyRead: Uint8Array): void {
    this.connect = stream;
    stream.send.setPriority(HIGHEST_PRIORITY);
    const capsules = capsuleReader(
      (code, reason) => this.end({ by: "peer", code, reason }),
      (type) => this.capsuleHandling(type),
    );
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
