import {
  type Connection,
  type DialOptions,
  type ListenOptions,
  type Server,
  type SessionRequest,
  type Transport,
  TransportError,
} from "../contract/transport.js";
import {
  type ConnectedPair,
  checkLeg,
  createPair,
  idleTimeoutOf,
  type MemoryPair,
  type NetworkOptions,
} from "./pair.js";

const FIRST_FREE_PORT = 49152;

/** The settings of `memoryTransport`. */
export interface MemoryOptions extends NetworkOptions {
  /** Hands over each new connection, with the port that was dialled, to be cut, killed or slowed. */
  readonly onPair?: (pair: ConnectedPair, port: number) => void;
}

class MemoryServer implements Server {
  readonly ownsTcpPort = false;
  readonly #pairs = new Set<MemoryPair>();
  readonly #unanswered = new Set<(error: TransportError) => void>();
  /** The listener's options, with the idle timeout that was last asked for. */
  #webTransportLeg: ListenOptions | undefined;

  constructor(
    private readonly network: MemoryOptions,
    readonly port: number,
    private readonly options: ListenOptions,
    private readonly onRequest: (request: SessionRequest) => void,
    private readonly freePort: () => void,
  ) {}

  async close(): Promise<void> {
    this.freePort();
    for (const fail of this.#unanswered) fail(new TransportError("unreachable", "The server closed"));
    for (const pair of this.#pairs) {
      // A connection that is closing finishes by itself.
      if (pair.server.end.accepting) pair.cut("the server closed");
    }
  }

  connect(dial: DialOptions): Promise<Connection> {
    const { clock, latencyMs = 0 } = this.network;
    const { kind, signal, timeoutMs = 5000 } = dial;
    // On WebTransport the handshake is over before the request is seen.
    let server = (kind === "webtransport" && this.#webTransportLeg) || this.options;
    return new Promise((resolve, reject) => {
      /** True only for the first outcome. */
      const settle = (): boolean => {
        timeout.cancel();
        arrival.cancel();
        signal?.removeEventListener("abort", abort);
        return this.#unanswered.delete(fail);
      };
      const fail = (error: TransportError): void => {
        if (settle()) reject(error);
      };
      const abort = (): void => fail(new TransportError("aborted", "The dial was aborted"));

      const accept = async (protocol: string | undefined, idleTimeoutMs?: number): Promise<Connection> => {
        if (protocol === undefined ? kind === "quic" : !dial.protocols.includes(protocol)) {
          throw new RangeError(`The client did not offer the protocol ${protocol}`);
        }
        if (!settle()) throw new TransportError("aborted", "The client has gone, or already has its answer");
        if (idleTimeoutMs !== undefined) {
          if (kind === "quic") server = { ...server, idleTimeoutMs };
          this.#webTransportLeg = { ...this.options, idleTimeoutMs };
        }
        const options = { ...this.network, kind, protocol, client: dial, server };
        const pair = createPair(options, () => this.#pairs.delete(pair));
        this.#pairs.add(pair);
        this.network.onPair?.(pair, this.port);
        clock.at(clock.now() + latencyMs, () => resolve(pair.client));
        return pair.server;
      };
      const refuse = (status: number, reason: string): void =>
        fail(
          kind === "quic"
            ? new TransportError("refused", `The server refused the connection: ${reason}`)
            : new TransportError("refused", `The server answered with HTTP status ${status}`, status),
        );

      const headers = Object.entries(dial.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]);
      const request: SessionRequest = {
        kind,
        protocols: [...dial.protocols],
        path: kind === "quic" ? "" : (dial.path ?? "/"),
        headers: kind === "quic" ? {} : Object.fromEntries(headers),
        remoteAddress: "memory",
        idleTimeoutMs: idleTimeoutOf(dial),
        accept,
        refuse,
      };
      const arrival = clock.at(clock.now() + latencyMs, () => this.onRequest(request));
      const timeout = clock.deadline(clock.now() + timeoutMs, () =>
        fail(new TransportError("unreachable", `No answer from ${dial.host}:${dial.port} in ${timeoutMs} ms`)),
      );
      this.#unanswered.add(fail);
      signal?.addEventListener("abort", abort);
    });
  }
}

/** A network of its own, in which only the port number matters: hosts, certificates and trust are ignored. */
export function memoryTransport(network: MemoryOptions): Transport {
  const servers = new Map<number, MemoryServer>();
  let nextPort = FIRST_FREE_PORT;
  return {
    name: "memory",
    kinds: ["quic", "webtransport"],
    inProcess: true,

    async listen(options: ListenOptions, onRequest: (request: SessionRequest) => void): Promise<Server> {
      checkLeg(options);
      while (servers.has(nextPort)) nextPort++;
      const port = options.port === 0 ? nextPort++ : options.port;
      if (servers.has(port)) throw new TransportError("address-in-use", `Port ${port} is in use`);
      const server = new MemoryServer(network, port, options, onRequest, () => {
        if (servers.get(port) === server) servers.delete(port);
      });
      servers.set(port, server);
      return server;
    },

    async dial(options: DialOptions): Promise<Connection> {
      checkLeg(options);
      if (options.signal?.aborted) throw new TransportError("aborted", "The dial was aborted");
      const server = servers.get(options.port);
      if (server === undefined) {
        throw new TransportError("unreachable", `Nothing listens on ${options.host}:${options.port}`);
      }
      return server.connect(options);
    },
  };
}
