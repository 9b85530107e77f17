// The boundary between the engine and a network. One contract suite holds every transport to it.
//
// - Listeners are never called from inside a method of the same connection, and never after `closed`.
// - A listener may be an instance of a class, so its functions are called as methods, and it cannot be spread.
// - Nobody changes bytes once they are handed over, in either direction, so both sides may keep views. The one
//   exception is a chunk that its listener gives back: see `ReceiveListener.spare`.
// - A code that is negative or above `maxErrorCode` throws a RangeError. `write` after `finish` or `reset`, and
//   opening a stream after `close`, throw. What only races with the peer (a write to a stream that it has
//   stopped, or on a connection that it has closed) is ignored, as is a repeated ending.
// - WebTransport over HTTP/3 maps codes into a range of its own. A code that a peer sent outside that mapping is
//   `bare`, and is reported as it was on the wire. One that is sent as `bare` goes out unmapped, and may be as large
//   as 2^62 - 1. Where there is no mapping, `bare` is never reported and changes nothing.

import type { Alarm } from "./clock.js";

/** Raw QUIC, or WebTransport over any HTTP version. */
export type ConnectionKind = "quic" | "webtransport";

export interface ResetOptions {
  readonly bare?: boolean;
  /** This many bytes from the stream's start reach the receiver in spite of the reset, as with RESET_STREAM_AT. */
  readonly reliableBytes?: number;
}

export interface ResetDetails extends ResetOptions {
  /** What had arrived, was not yet read, and is lost with the reset. */
  readonly unreadBytes?: number | undefined;
}

/** A limit of the peer's that keeps a stream from sending. */
export type PeerLimit = "stream-credit" | "flow-control";

export interface SendListener {
  /** `writable` has become true. `heldBy` is as the stream had it until now. */
  drain(heldBy?: PeerLimit): void;
  /** STOP_SENDING arrived, even on an idle stream. The transport has reset the stream with the same code. */
  stopped(code: bigint, bare?: boolean): void;
  /** After `finish()`: the peer has everything, as far as the transport can tell. `stopped` cannot follow. */
  finished(): void;
}

export interface SendStream {
  /** The transport's stream ID. It may be undefined while the stream waits for stream credit. */
  readonly streamId?: bigint | undefined;
  /**
   * False while the stream waits for stream credit, or while more than a little of what was written waits for flow
   * control or for room on the path.
   */
  readonly writable: boolean;
  /** The limit that the stream has met since it was last writable, if any. */
  readonly heldBy?: PeerLimit | undefined;
  /**
   * Written, and not known to have reached the peer. A reset, a stop or the connection's end fixes it: it is then
   * the most that was lost.
   */
  readonly undeliveredBytes?: number | undefined;
  /** True while the transport holds no view of anything written, because it has copied it all. */
  readonly copiedAll?: boolean;
  /** Call it in the tick in which the stream was opened or announced. A later call replaces the listener. */
  listen(listener: SendListener): void;
  /** Always takes all of `bytes`. A caller that respects `writable` keeps memory bounded. */
  write(bytes: Uint8Array): void;
  /** FIN after everything written. */
  finish(): void;
  /** RESET_STREAM. Bytes not yet sent are discarded, except for the reliable ones. */
  reset(code: bigint, options?: ResetOptions): void;
  /** Higher goes first, and equals take turns. A 32-bit integer, 0 by default. It also moves what is waiting. */
  setPriority(priority: number): void;
  /** Resolves once what was written so far, and any ending, has left the socket or never can. Never rejects. */
  flushed(): Promise<void>;
}

export interface ReceiveListener {
  /** Never empty. */
  data(bytes: Uint8Array): void;
  /** May be asked straight after `data`. True if no view of that chunk will be read again, so it can be overwritten. */
  spare?(): boolean;
  /** FIN, after all data. It waits while the stream is paused. */
  end(): void;
  /** RESET_STREAM. Delivered even while paused, as are the reliable bytes before it. Other unread data is lost. */
  reset(code: bigint, details?: ResetDetails): void;
}

/**
 * Starts paused. While it is paused the peer's writer stalls at the stream's window. If the peer or the network ends
 * the connection, what had arrived is delivered before `closed`, paused or not: it has been acknowledged.
 */
export interface ReceiveStream {
  /** The transport's stream ID, unique on its connection. */
  readonly id: bigint;
  /** What has arrived and is not yet read, and so what `stop` or `close` would discard. */
  readonly unreadBytes?: number | undefined;
  /** The peer's FIN or reset has arrived, read or not, so a stop would tell it nothing. Also right inside `data`. */
  readonly endArrived?: boolean | undefined;
  /** Call it in the tick in which the stream was opened or announced. */
  listen(listener: ReceiveListener): void;
  /** Takes effect at once, also from inside `data`. */
  pause(): void;
  resume(): void;
  /** STOP_SENDING. The listener hears nothing more. */
  stop(code: bigint, bare?: boolean): void;
}

export interface BidiStream {
  readonly send: SendStream;
  readonly receive: ReceiveStream;
}

export interface CloseInfo {
  /** "peer": its application closed. "local": `close` was called. "transport": a timeout or an error below MoQT. */
  readonly by: "peer" | "local" | "transport";
  /** The application's code. Zero for "transport". */
  readonly code: bigint;
  /** The peer closed the QUIC connection under its WebTransport session, with this code. */
  readonly bare?: boolean;
  /** The application's reason, or the transport's cause as UTF-8. */
  readonly reason: Uint8Array;
}

/** How a WebTransport peer asks for a session to be wound up: with HTTP's GOAWAY, or with WT_DRAIN_SESSION. */
export type DrainSignal = "goaway" | "session";

export interface ConnectionListener {
  /** Streams are announced in the order in which the peer opened them, as far as the transport can tell. */
  uniStream(stream: ReceiveStream): void;
  bidiStream(stream: BidiStream): void;
  datagram(bytes: Uint8Array): void;
  /** A stream that was opened here has begun to wait for the peer's stream credit. */
  streamsBlocked(direction: "uni" | "bidi"): void;
  /** Each signal is told once. The session goes on. */
  draining?(signal: DrainSignal): void;
  /** The last event. Streams that were cut get no `end` and no `reset`. */
  closed(info: CloseInfo): void;
}

export interface ConnectionStats {
  readonly rttMs: number;
  /** Undefined where the transport cannot tell. */
  readonly sentPackets: number | undefined;
  readonly lostPackets: number | undefined;
}

export interface Liveness {
  /** The idle timeout that the peer announced. Undefined if it has none. */
  readonly idleTimeoutMs: number | undefined;
  /** Since its last packet. */
  readonly silentMs: number;
  /** Since its last packet that was more than an acknowledgement. */
  readonly idleMs: number;
}

export type DatagramResult = "sent" | "too-large" | "unsupported" | "queue-full" | "closed";

export interface Connection {
  readonly kind: ConnectionKind;
  /** The ALPN on raw QUIC; the subprotocol, if one was agreed, on WebTransport. */
  readonly protocol: string | undefined;
  /** The largest reset, stop or close code that can be carried. */
  readonly maxErrorCode: bigint;
  /** The largest that can be sent `bare`, where that is more. */
  readonly maxBareCode?: bigint;
  /** The largest datagram that is taken. It does not move while the path's MTU is probed. Zero if the peer takes none. */
  readonly maxDatagramSize: number;
  /** Grows whenever stream data reaches the peer or a datagram leaves. It shows progress, and is no exact count. */
  readonly deliveredBytes?: number | undefined;
  /** Of datagrams that were taken as "sent" and have not left. It never forgets one that the transport dropped. */
  readonly unsentDatagramBytes?: number | undefined;
  /** Whatever arrived earlier is held until this is called. */
  listen(listener: ConnectionListener): void;
  /** Streams open in the order asked for. Without stream credit they wait, unwritable. */
  openUni(): SendStream;
  openBidi(): BidiStream;
  sendDatagram(bytes: Uint8Array): DatagramResult;
  /** Resolves once the datagrams sent so far have left the socket or never can. Never rejects. */
  flushed(): Promise<void>;
  /** While true, the peer gets no new stream credit. Returns false if the transport cannot do this. */
  withholdStreamCredit(withhold: boolean): boolean;
  /** Whether the peer has opened all the streams of a direction that it has been given credit for. */
  streamCreditSpent?(direction: "uni" | "bidi"): boolean;
  stats(): ConnectionStats;
  /** Absent where peers have no idle timeout. */
  liveness?(): Liveness;
  /** Sends a packet that the peer acknowledges. Present with `liveness`. */
  ping?(): void;
  /** Absent, or false, where the signal cannot be sent. */
  signalDrain?(signal: DrainSignal): boolean;
  /**
   * Closes once all that was written, sent, reset or stopped has reached the peer, or after `drainMs` (default 100).
   * A later call can only bring that deadline forward. A long reason is cut to fit.
   */
  close(code: bigint, reason: Uint8Array, drainMs?: number, bare?: boolean): void;
}

/** What this end allows its peer. A transport rejects an option that it cannot honour. */
export interface LegOptions {
  /** Streams open at once, not counting HTTP/3's own. Default 4,096 each. */
  readonly maxUniStreams?: number;
  readonly maxBidiStreams?: number;
  /** Default 1 MiB. A transport may start lower, and grow it as the path needs. */
  readonly streamWindow?: number;
  /** Default 64 MiB. */
  readonly connectionWindow?: number;
  /** Default 30 s. */
  readonly idleTimeoutMs?: number;
  /** Default a third of the idle timeout. Zero sends no keep-alives. */
  readonly keepAliveMs?: number;
  /** Called once per connection. Every UDP packet of that connection then goes through the result. */
  readonly packets?: () => PacketPath;
}

/** Each method calls `deliver` for the packet now, later, twice or never. */
export interface PacketPath {
  inbound(packet: Uint8Array, deliver: (packet: Uint8Array) => void): void;
  outbound(packet: Uint8Array, deliver: (packet: Uint8Array) => void): void;
  /** Says now, and at each change, whether it has any use for packets. While it has none, they may go round it. */
  watchNeed?(listener: (needed: boolean) => void): void;
  /** The connection is gone. */
  close?(): void;
}

/** A client that has asked for a session and has no answer yet. On raw QUIC its handshake is waiting. */
export interface SessionRequest {
  readonly kind: ConnectionKind;
  /** The ALPN or subprotocol offer, in the client's order. */
  readonly protocols: readonly string[];
  /** WebTransport: path and query, exactly as sent. Empty on raw QUIC, where SETUP carries them. */
  readonly path: string;
  /** WebTransport: the request's other headers, such as `origin`, with lower-case names. */
  readonly headers: Readonly<Record<string, string>>;
  readonly remoteAddress: string;
  /** The idle timeout that the client announced, if any. */
  readonly idleTimeoutMs?: number | undefined;
  /**
   * `protocol` is one of `protocols`, or on WebTransport undefined for no answer. Rejects if the client has gone.
   * `idleTimeoutMs` is announced in place of the listener's: to this client if its handshake is still waiting, and
   * to the WebTransport clients that come after it.
   */
  accept(protocol: string | undefined, idleTimeoutMs?: number): Promise<Connection>;
  /** WebTransport answers with `status`. Raw QUIC closes with `reason`. */
  refuse(status: number, reason: string): void;
}

export interface ListenOptions extends LegOptions {
  readonly host: string;
  /** Zero picks a free port. */
  readonly port: number;
  /** PEM: the chain, leaf first, and its key. */
  readonly cert: string;
  readonly key: string;
  /**
   * Set by a caller that wants plain HTTP on the same port number. A transport that occupies the TCP port itself
   * hands over each TCP connection that is not TLS (a `net.Socket`), and sets `Server.ownsTcpPort`.
   */
  readonly onPlainTcp?: (socket: unknown) => void;
  /** A client that failed before it became a request, with the cause: a refused certificate, a WebSocket upgrade. */
  readonly onClientFailed?: (remoteAddress: string, cause: string) => void;
}

export interface Server {
  readonly port: number;
  readonly ownsTcpPort: boolean;
  /** Stops accepting, lets closing connections finish, cuts the rest and frees the port. */
  close(): Promise<void>;
}

/** How a server's certificate is judged. Without one, the system's roots and the host name decide. */
export type Trust =
  | { readonly kind: "ca"; readonly pem: string }
  /** SHA-256 of the leaf certificate, in lower-case hex. */
  | { readonly kind: "hash"; readonly sha256: string }
  | { readonly kind: "insecure" };

export interface DialOptions extends LegOptions {
  readonly kind: ConnectionKind;
  /** A name, or an IPv4 or IPv6 address without brackets. */
  readonly host: string;
  readonly port: number;
  /** WebTransport: path and query, sent exactly. */
  readonly path?: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** Offered exactly, in this order. On WebTransport, none means no header. */
  readonly protocols: readonly string[];
  readonly trust?: Trust;
  /** Default 5 s. */
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

export interface Transport {
  readonly name: string;
  readonly kinds: readonly ConnectionKind[];
  /** It stays inside the process: its ports are not the system's, and it ignores certificates. */
  readonly inProcess?: boolean;
  /** It takes `LegOptions.packets`. */
  readonly hasPackets?: boolean;
  /** Its peers tell each other their idle timeouts, and its connections have `liveness`. */
  readonly negotiatesIdleTimeout?: boolean;
  /** Where the transport's native code has one. With it, exact delays cost less CPU. */
  readonly alarm?: Alarm;
  /** Rejects with a TransportError. */
  listen(options: ListenOptions, onRequest: (request: SessionRequest) => void): Promise<Server>;
  /** Rejects with a TransportError. */
  dial(options: DialOptions): Promise<Connection>;
}

export type TransportFailure =
  | "address-in-use"
  | "bad-address"
  | "unreachable"
  | "certificate"
  | "protocol-mismatch"
  | "refused"
  | "unsupported"
  | "aborted";

/** Its message names the cause. It never contains the path or query, which may hold a token. */
export class TransportError extends Error {
  override readonly name = "TransportError";

  constructor(
    readonly failure: TransportFailure,
    message: string,
    /** The HTTP status, where a WebTransport server refused. */
    readonly status?: number,
  ) {
    super(message);
  }
}
