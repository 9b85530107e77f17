import type { Clock } from "../contract/clock.js";
import {
  type CloseInfo,
  type Connection,
  type ConnectionKind,
  type LegOptions,
  TransportError,
} from "../contract/transport.js";
import { MemoryConnection } from "./connection.js";
import { Endpoint } from "./endpoint.js";

/** The imaginary network between two ends. It loses nothing. */
export interface NetworkOptions {
  readonly clock: Clock;
  /** One way. Default 0, which is still a later tick. */
  readonly latencyMs?: number;
  /** Default 1,200. Zero means that neither end takes datagrams. */
  readonly maxDatagramSize?: number;
  /** Of stream data and datagrams, each way. Default no limit. With one, writes arrive in pieces of 1,200 bytes. */
  readonly bytesPerSecond?: number;
  /**
   * Gives connections `liveness` and `ping`, and sends their keep-alives. An open connection then always holds a
   * timer, so move a virtual clock with `advance`. By default keep-alives are only assumed, and hold none.
   */
  readonly liveness?: boolean;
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

type Role = "client" | "server";

/** Both ends of a connection. */
export interface ConnectedPair {
  readonly client: Connection;
  readonly server: Connection;
  /** Breaks the network: both ends close by "transport", with `cause` as the reason. */
  cut(cause: string): void;
  /** That end closes by "local" and never sends again. The other learns of it only by its idle timeout. */
  kill(role: Role): void;
  /** Changes the rate at which that end sends. `Infinity` lifts the limit. */
  setRate(from: Role, bytesPerSecond: number): void;
}

export interface MemoryPair extends ConnectedPair {
  readonly server: MemoryConnection;
}

/** The idle timeout that `leg` announces. As in QUIC, zero means none. */
export function idleTimeoutOf(leg: LegOptions): number | undefined {
  return leg.idleTimeoutMs === 0 ? undefined : (leg.idleTimeoutMs ?? 30_000);
}

/** Throws if `leg` asks for what memory cannot do. */
export function checkLeg(leg: LegOptions): void {
  if (leg.packets !== undefined) {
    throw new TransportError("unsupported", "The memory transport has no packets to impair");
  }
}

function createEnd(options: PairOptions, role: Role): MemoryConnection {
  const { clock, kind = "quic", protocol, latencyMs = 0, maxDatagramSize = 1200 } = options;
  const own = options[role] ?? {};
  const peer = options[role === "client" ? "server" : "client"] ?? {};
  checkLeg(own);
  const end = new Endpoint(clock, latencyMs, kind, peer.connectionWindow ?? 64 * 2 ** 20);
  if (options.bytesPerSecond !== undefined) end.setRate(options.bytesPerSecond);
  return new MemoryConnection(end, {
    kind,
    protocol,
    role,
    latencyMs,
    maxDatagramSize,
    liveness: options.liveness ?? false,
    peerIdleTimeoutMs: idleTimeoutOf(peer),
    streamWindow: own.streamWindow ?? 2 ** 20,
    streamCredit: { uni: peer.maxUniStreams ?? 4096, bidi: peer.maxBidiStreams ?? 4096 },
  });
}

function keepAliveOf(leg: LegOptions): number {
  return (leg.keepAliveMs ?? (idleTimeoutOf(leg) ?? 0) / 3) || Number.POSITIVE_INFINITY;
}

function ending(by: "local" | "transport", cause: string): CloseInfo {
  return { by, code: 0n, reason: new TextEncoder().encode(cause) };
}

/** As `connectedPair`. `onOver` is called when the server's end has closed. */
export function createPair(options: PairOptions, onOver?: () => void): MemoryPair {
  const client = createEnd(options, "client");
  const server = createEnd(options, "server");
  client.peer = server;
  server.peer = client;
  client.end.peer = server.end;
  server.end.peer = client.end;

  server.onShutDown = onOver;

  const ends = { client, server };
  const legs = { client: options.client ?? {}, server: options.server ?? {} };
  const timeoutMs = Math.min(...Object.values(legs).map((leg) => idleTimeoutOf(leg) ?? Number.POSITIVE_INFINITY));
  const watchIdle = (role: Role): void => {
    const connection = ends[role];
    if (!connection.end.alive) return;
    connection.end.idle.start({
      timeoutMs,
      keepAliveMs: keepAliveOf(legs[role]),
      ping: () => connection.end.transmit(() => {}),
      timedOut: () => connection.shutDown(ending("transport", "idle timeout")),
    });
  };
  const keepAlivesAssumed = !options.liveness && Object.values(legs).some((leg) => keepAliveOf(leg) < timeoutMs);
  if (!keepAlivesAssumed) for (const role of ["client", "server"] as const) watchIdle(role);

  return {
    client,
    server,
    cut(cause: string): void {
      for (const connection of [client, server]) connection.shutDown(ending("transport", cause));
    },
    kill(role: Role): void {
      if (!ends[role].end.alive) return;
      ends[role].shutDown(ending("local", "killed"));
      if (!keepAlivesAssumed) return;
      // The assumed keep-alives were answered until now.
      ends[role].peer.end.idle.heard("acknowledgement");
      watchIdle(role === "client" ? "server" : "client");
    },
    setRate: (from: Role, bytesPerSecond: number): void => ends[from].end.setRate(bytesPerSecond),
  };
}

/**
 * Two connected ends that follow QUIC's rules. Each write arrives as one `data` unless a window cuts it.
 * Writes leave on a later tick of the clock, so a reset in the same tick discards them.
 */
export function connectedPair(options: PairOptions): ConnectedPair {
  return createPair(options);
}
