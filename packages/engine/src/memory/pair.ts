import type { Clock, Timer } from "../clock.js";
import { type Connection, type ConnectionKind, type LegOptions, TransportError } from "../transport.js";
import { MemoryConnection } from "./connection.js";
import { Endpoint } from "./endpoint.js";

/** The imaginary network between two ends. It loses nothing and has no rate limit. */
export interface NetworkOptions {
  readonly clock: Clock;
  /** One way. Default 0, which is still a later tick. */
  readonly latencyMs?: number;
  /** Default 1,200. Zero means that neither end takes datagrams. */
  readonly maxDatagramSize?: number;
}

/** The settings of `connectedPair`. */
export interface PairOptions extends NetworkOptions {
  /** Default "quic". */
  readonly kind?: ConnectionKind;
  readonly protocol?: string;
  /** What the client allows the server. */
  readonly client?: LegOptions;
  /** What the server allows the client. */
  readonly server?: LegOptions;
}

/** Both ends of a connection. */
export interface ConnectedPair {
  readonly client: Connection;
  readonly server: Connection;
  /** Breaks the network: both ends close by "transport", with `cause` as the reason. */
  cut(cause: string): void;
}

export interface MemoryPair extends ConnectedPair {
  readonly server: MemoryConnection;
}

const MAX_CODE: Record<ConnectionKind, bigint> = { quic: 2n ** 62n - 1n, webtransport: 2n ** 32n - 1n };

/** Throws if `leg` asks for what memory cannot do. */
export function checkLeg(leg: LegOptions): void {
  if (leg.packets !== undefined) {
    throw new TransportError("unsupported", "The memory transport has no packets to impair");
  }
}

function createEnd(options: PairOptions, role: "client" | "server"): MemoryConnection {
  const { clock, kind = "quic", protocol, latencyMs = 0, maxDatagramSize = 1200 } = options;
  const own = options[role] ?? {};
  const peer = options[role === "client" ? "server" : "client"] ?? {};
  checkLeg(own);
  return new MemoryConnection(new Endpoint(clock, latencyMs, MAX_CODE[kind], peer.connectionWindow ?? 64 * 2 ** 20), {
    kind,
    protocol,
    role,
    latencyMs,
    maxDatagramSize,
    streamWindow: own.streamWindow ?? 2 ** 20,
    streamCredit: { uni: peer.maxUniStreams ?? 4096, bidi: peer.maxBidiStreams ?? 4096 },
  });
}

/** Undefined where keep-alives prevent a timeout. They are not simulated, so that a quiet pair holds no timer. */
function idleTimeoutOf(legs: readonly LegOptions[]): number | undefined {
  const timeoutOf = (leg: LegOptions): number => leg.idleTimeoutMs ?? 30_000;
  const timeout = Math.min(...legs.map(timeoutOf));
  const intervals = legs.map((leg) => leg.keepAliveMs ?? timeoutOf(leg) / 3);
  return intervals.some((interval) => interval > 0 && interval < timeout) ? undefined : timeout;
}

/** As `connectedPair`. `onOver` is called when the server's end has closed. */
export function createPair(options: PairOptions, onOver?: () => void): MemoryPair {
  const { clock } = options;
  const client = createEnd(options, "client");
  const server = createEnd(options, "server");
  client.peer = server;
  server.peer = client;
  client.end.peer = server.end;
  server.end.peer = client.end;

  const cut = (cause: string): void => {
    const reason = new TextEncoder().encode(cause);
    for (const connection of [client, server]) connection.shutDown({ by: "transport", code: 0n, reason });
  };

  const idleTimeout = idleTimeoutOf([options.client ?? {}, options.server ?? {}]);
  let idleTimer: Timer | undefined;
  const watchIdle = (timeout: number): void => {
    const due = Math.max(client.end.lastHeardAt, server.end.lastHeardAt) + timeout;
    if (due <= clock.now()) cut("idle timeout");
    else idleTimer = clock.deadline(due, () => watchIdle(timeout));
  };
  if (idleTimeout !== undefined) watchIdle(idleTimeout);
  server.onShutDown = (): void => {
    idleTimer?.cancel();
    onOver?.();
  };
  return { client, server, cut };
}

/**
 * Two connected ends that follow QUIC's rules. Each write arrives as one `data` unless a window cuts it.
 * Writes leave on a later tick of the clock, so a reset in the same tick discards them.
 */
export function connectedPair(options: PairOptions): ConnectedPair {
  return createPair(options);
}
