import { isIPv6 } from "node:net";
import { type Connection, type DialOptions, TransportError } from "@moqtap/engine";
import { connectWebTransport, requestHeaders } from "../h3/client.js";
import type { Link } from "../link.js";
import { type NativeConnection, requireBinding, type Settings } from "../native.js";
import { rawSession } from "../raw.js";
import { http3Settings, rawSettings } from "../settings.js";
import { hostAndPort, resolveHost, UdpSocket } from "../udp-socket.js";
import { dialFailure } from "./tls-failure.js";

const DEFAULT_TIMEOUT_MS = 5_000;
/** How long an address is tried alone before the next joins in (RFC 8305). */
const HEAD_START_MS = 250;

/** One dial: a handshake with each of the host's addresses in turn, until one answers. */
class Dial {
  private readonly server: string;
  private readonly links = new Set<Link>();
  private readonly causes: string[] = [];
  private untried: string[] = [];
  private headStart: NodeJS.Timeout | undefined;
  private connected = false;
  private done = false;

  constructor(
    private readonly options: DialOptions,
    private readonly settings: Settings,
    private readonly openSession: (link: Link) => Promise<Connection>,
    private readonly resolve: (connection: Connection) => void,
    private readonly reject: (error: unknown) => void,
  ) {
    this.server = hostAndPort(options.host, options.port);
  }

  async start(): Promise<void> {
    this.untried = await resolveHost(this.options.host, this.options.port, 1);
    this.tryNext();
  }

  timeOut(ms: number): void {
    const cause = this.connected ? "it did not answer the WebTransport request" : "no answer";
    this.fail(this.unreachable([...this.causes, `${cause} within ${ms} ms`]));
  }

  fail(error: unknown): void {
    if (this.done) return;
    this.done = true;
    this.dropAllBut(undefined);
    this.reject(error);
  }

  private unreachable(causes: string[]): TransportError {
    return new TransportError("unreachable", `${this.server} is unreachable over UDP: ${causes.join("; ")}`);
  }

  private tryNext(): void {
    clearTimeout(this.headStart);
    if (this.done || this.connected) return;
    const address = this.untried.shift();
    if (address !== undefined) {
      this.headStart = setTimeout(() => this.tryNext(), HEAD_START_MS);
      this.attempt(address).catch((error: unknown) => this.fail(error));
    } else if (this.links.size === 0) {
      this.fail(this.unreachable(this.causes));
    }
  }

  private giveUpOn(address: string, cause: string): void {
    this.causes.push(address === this.options.host ? cause : `${cause} at ${address}`);
    this.tryNext();
  }

  private async attempt(address: string): Promise<void> {
    const remote = hostAndPort(address, this.options.port);
    let link: Link | undefined;
    let socket: UdpSocket | undefined;
    const portClosed = (): void => {
      if (this.connected || !link) return;
      this.drop(link);
      this.giveUpOn(address, "the port is closed");
    };
    try {
      socket = new UdpSocket(isIPv6(address) ? "[::]:0" : "0.0.0.0:0", { portClosed });
      socket.native.aim(remote);
    } catch (error) {
      socket?.native.close();
      this.giveUpOn(address, (error as Error).message);
      return;
    }
    try {
      link = socket.adopt(this.connect(socket, remote), false, this.settings, this.options.packets?.());
    } finally {
      void socket.closeWhenEmpty();
    }
    this.links.add(link);

    const loss = await link.handshake;
    if (!this.links.has(link)) return;
    if (loss) throw dialFailure(loss, this.server, this.options);
    this.connected = true;
    this.dropAllBut(link);
    const connection = await this.openSession(link);
    this.done = true;
    this.resolve(connection);
  }

  private connect(socket: UdpSocket, remote: string): NativeConnection {
    const { host, trust } = this.options;
    try {
      return socket.native.connect(remote, host, trust ?? { kind: "system" }, this.settings);
    } catch (error) {
      const { message } = error as Error;
      if (message.includes("PEM")) throw new TransportError("certificate", `cannot use the CA: ${message}`);
      throw new TransportError("bad-address", `cannot dial ${this.server}: ${message}`);
    }
  }

  private dropAllBut(winner: Link | undefined): void {
    clearTimeout(this.headStart);
    for (const link of this.links) if (link !== winner) this.drop(link);
  }

  private drop(link: Link): void {
    this.links.delete(link);
    link.abort("the client gave up");
    link.release();
  }
}

/** Opens a raw QUIC connection or a WebTransport session, on a UDP socket of its own. */
export async function dial(options: DialOptions): Promise<Connection> {
  requireBinding();
  const { signal, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  const request = options.kind === "webtransport" ? requestHeaders(options) : undefined;
  const settings = request ? http3Settings(options, false) : rawSettings(options, options.protocols);
  const openSession = async (link: Link): Promise<Connection> =>
    request ? connectWebTransport(link, request, options) : rawSession(link);

  let attempt!: Dial;
  const connection = new Promise<Connection>((resolve, reject) => {
    attempt = new Dial(options, settings, openSession, resolve, reject);
  });
  const abort = (): void => attempt.fail(new TransportError("aborted", "the dial was aborted"));
  const deadline = setTimeout(() => attempt.timeOut(timeoutMs), timeoutMs);
  signal?.addEventListener("abort", abort);
  if (signal?.aborted) abort();
  else attempt.start().catch((error: unknown) => attempt.fail(error));
  try {
    return await connection;
  } finally {
    clearTimeout(deadline);
    signal?.removeEventListener("abort", abort);
  }
}
