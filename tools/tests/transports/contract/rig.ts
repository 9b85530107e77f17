import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type CloseInfo,
  type Connection,
  type ConnectionKind,
  type DialOptions,
  type LegOptions,
  type ListenOptions,
  type Server,
  type SessionRequest,
  type Transport,
  TransportError,
} from "@moqtap/engine";
import { relayCertificate as certificate, HOST } from "../../support/loopback.js";
import { Peer, type Watcher } from "../../support/peer.js";
import { Probe } from "./probe.js";
import { slowPackets, slowTcp, type TcpPath } from "./slow-path.js";

/** What a transport may declare that it cannot carry. */
export type Feature =
  | "certificates"
  | "packets"
  | "sockets"
  | "ipv6"
  | "withheld stream credit"
  | "bare codes"
  | "liveness"
  | "announced idle timeouts";

/** A transport, and the way in which the suite is to use it. */
export interface Subject {
  readonly name: string;
  readonly transport: Transport;
  readonly kind: ConnectionKind;
  /** For the dialling end of every connection. With `packets` on either end, the path counts as lossy. */
  readonly client?: LegOptions;
  /** For the listening end. */
  readonly server?: LegOptions;
  /** For a transport with neither packets nor sockets: limits the rate of the newest connection's client. */
  readonly slowDown?: (bytesPerSecond: number) => void;
  /** Each with the reason, which the skipped cases show. */
  readonly cannot?: Partial<Record<Feature, string>>;
  /** Skips every case, for this reason. */
  readonly skip?: string;
}

/** One promise of the contract. */
export interface Case {
  readonly name: string;
  readonly needs?: Feature;
  readonly only?: ConnectionKind;
  /** It holds only where nothing is lost. */
  readonly cleanOnly?: true;
  run(rig: Rig): Promise<void>;
}

export interface Pair {
  readonly client: Peer;
  readonly server: Peer;
}

export const PROTOCOL = "moqt-16";
export const KIB = 1024;
export { certificate, HOST };

const PATIENCE_MS = 40_000;
const SLOW_BYTES_PER_SECOND = 300_000;

export function bytes(text: string): Uint8Array {
  return new TextEncoder().encode(text);
}

/** Bytes in which any shift, loss or repeat shows. */
export function noise(size: number, seed = ""): Buffer {
  return createHash("shake128", { outputLength: size }).update(seed).digest();
}

export function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

/** Time for something to happen that must not. Load can only make such a check weaker; it cannot fail it. */
export function quiet(): Promise<void> {
  return sleep(60);
}

/** The TransportError with which `attempt` must reject. */
export async function failureOf(attempt: Promise<unknown>): Promise<TransportError> {
  try {
    await attempt;
  } catch (error) {
    if (error instanceof TransportError) return error;
    throw error;
  }
  throw new Error("It succeeded, but should have failed");
}

/** The servers and connections of one case. */
export class Rig implements Watcher {
  readonly breaches: string[] = [];
  readonly requests: SessionRequest[] = [];
  readonly lossy: boolean;
  readonly #waiters = new Set<() => void>();
  readonly #probes: Probe[] = [];
  readonly #tcpPaths: TcpPath[] = [];
  readonly #servers: Server[] = [];
  readonly #connections: Connection[] = [];

  constructor(readonly subject: Subject) {
    this.lossy = (subject.client?.packets ?? subject.server?.packets) !== undefined;
  }

  now(): number {
    return performance.now();
  }

  changed(): void {
    for (const check of this.#waiters) check();
  }

  /** Resolves with the first value of `probe` that is neither false nor undefined. It is tried after each event. */
  until<T>(probe: () => T | false | undefined): Promise<T> {
    const timedOut = new Error(`Never happened: ${probe}`);
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(timedOut), PATIENCE_MS).unref();
      const check = (): void => {
        const value = probe();
        if (value === false || value === undefined) return;
        clearTimeout(timer);
        this.#waiters.delete(check);
        resolve(value);
      };
      this.#waiters.add(check);
      check();
    });
  }

  /** As `until`. On a lossy path it repeats `send` meanwhile, for what QUIC does not send again by itself. */
  async insist<T>(send: () => void, probe: () => T | false | undefined): Promise<T> {
    const timer = this.lossy ? setInterval(send, 10) : undefined;
    return this.until(probe).finally(() => clearInterval(timer));
  }

  /** As `until`, for a change that no event announces. */
  poll<T>(probe: () => T | false | undefined): Promise<T> {
    const timer = setInterval(() => this.changed(), 2);
    return this.until(probe).finally(() => clearInterval(timer));
  }

  /** A lost CONNECTION_CLOSE is repeated only in answer to a packet. */
  closeOf(end: Peer): Promise<CloseInfo> {
    return this.insist(
      () => end.connection.sendDatagram(bytes("anyone there?")),
      () => end.closeInfo,
    );
  }

  /** Requests are left unanswered in `requests`, unless `answer` is given. */
  async listen(options: Partial<ListenOptions> = {}, answer?: (request: SessionRequest) => void): Promise<Server> {
    const { transport, server: leg } = this.subject;
    const { cert, key } = certificate;
    const server = await transport.listen({ host: HOST, port: 0, cert, key, ...leg, ...options }, (request) => {
      this.requests.push(request);
      answer?.(request);
      this.changed();
    });
    this.#servers.push(server);
    return server;
  }

  /** A server that accepts all comers and then ignores them. */
  listenAndAccept(options: Partial<ListenOptions> = {}): Promise<Server> {
    // On raw QUIC the request precedes the client's verdict on the certificate, so accepting may fail.
    return this.listen(options, (request) => this.accept(request, request.protocols[0]).catch(() => {}));
  }

  async accept(request: SessionRequest, protocol: string | undefined, idleTimeoutMs?: number): Promise<Connection> {
    return this.#keep(await request.accept(protocol, idleTimeoutMs));
  }

  async dial(port: number, options: Partial<DialOptions> = {}): Promise<Connection> {
    const { transport, kind, client: leg } = this.subject;
    const trust = { kind: "hash", sha256: certificate.hash } as const;
    const defaults = { kind, host: HOST, port, path: "/", protocols: [PROTOCOL], trust, timeoutMs: PATIENCE_MS };
    return this.#keep(await transport.dial({ ...defaults, ...leg, ...options }));
  }

  /** Dials `port`, whose server must leave requests unanswered, and accepts. Neither end listens yet. */
  async join(port: number, options: Partial<DialOptions>, protocol: string | undefined): Promise<Pair> {
    const index = this.requests.length;
    const [client, server] = await Promise.all([
      this.dial(port, options),
      this.until(() => this.requests[index]).then((request) => this.accept(request, protocol)),
    ]);
    return { client: this.watch(client), server: this.watch(server) };
  }

  watch(connection: Connection): Peer {
    const probe = new Probe(connection, (rule) => this.breaches.push(rule));
    this.#probes.push(probe);
    return new Peer(probe.connection, this);
  }

  /** All breaches so far, with those that a later event could still have excused. */
  verdict(): string[] {
    const overran = this.#probes.some(({ overrun }) => overrun.size > 0);
    return overran ? [...this.breaches, "data or a FIN came while paused"] : this.breaches;
  }

  /** A new server and a connection to it, with both ends listening. */
  async connect(legs: { client?: LegOptions; server?: LegOptions } = {}): Promise<Pair> {
    const { port } = await this.listen(legs.server);
    const { client, server } = await this.join(port, legs.client ?? {}, PROTOCOL);
    return { client: client.listen(), server: server.listen() };
  }

  /** As `connect`, with a bottleneck on the way from the client to the server. */
  async connectSlowly(): Promise<Pair> {
    const { slowDown, cannot } = this.subject;
    if (slowDown !== undefined) {
      const pair = await this.connect();
      slowDown(SLOW_BYTES_PER_SECOND);
      return pair;
    }
    if (cannot?.packets !== undefined) return this.connectByTcpPath({});
    return this.connect({ client: { packets: () => slowPackets(SLOW_BYTES_PER_SECOND) } });
  }

  /** As `connectSlowly`, for a transport on TCP. */
  async connectByTcpPath(leg: LegOptions): Promise<Pair & { readonly path: TcpPath }> {
    const path = await slowTcp(HOST, (await this.listen(leg)).port, SLOW_BYTES_PER_SECOND);
    this.#tcpPaths.push(path);
    const { client, server } = await this.join(path.port, leg, PROTOCOL);
    return { client: client.listen(), server: server.listen(), path };
  }

  async tearDown(): Promise<void> {
    for (const connection of this.#connections) connection.close(0n, new Uint8Array(), 0);
    for (const path of this.#tcpPaths) path.close();
    await Promise.all(this.#servers.map((server) => server.close()));
  }

  #keep(connection: Connection): Connection {
    this.#connections.push(connection);
    return connection;
  }
}
