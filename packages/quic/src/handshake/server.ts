import {
  type Connection,
  type LegOptions,
  type ListenOptions,
  type Server,
  type SessionRequest,
  TransportError,
} from "@moqtap/engine";
import { serveWebTransport } from "../h3/server.js";
import type { Link } from "../link.js";
import { type Loss, type Packet, requireBinding, type Settings } from "../native.js";
import { describeLoss, rawSession } from "../raw.js";
import type { Session } from "../session.js";
import { H3, http3Settings, rawSettings, withIdleTimeout } from "../settings.js";
import { hostAndPort, resolveHost, UdpSocket } from "../udp-socket.js";
import { Applicant } from "./applicant.js";
import type { Offer } from "./client-hello.js";
import { readInitials } from "./initial.js";
import { isCertificateAlert } from "./tls-failure.js";

const MOST_APPLICANTS = 2048;
const HANDSHAKE_MS = 10_000;
/** What a connection that is already closing gets to finish when its server closes. */
const LAST_DRAIN_MS = 1_000;
const SHUTTING_DOWN = "the server is shutting down";

function handshakeFailure(loss: Loss): string {
  const refusedCertificate = loss.kind === "peer" && isCertificateAlert(loss.code);
  return refusedCertificate ? `the client refused the certificate: ${loss.reason}` : describeLoss(loss);
}

class QuicServer implements Server {
  readonly ownsTcpPort = false;
  readonly port: number;
  private readonly socket: UdpSocket;
  /** By route and connection ID. */
  private readonly applicants = new Map<string, Applicant>();
  private readonly sessions = new WeakMap<Link, Session>();
  private closing: Promise<void> | undefined;
  /** With the idle timeout of the latest `accept` that gave one. HTTP/3's handshake comes before its request. */
  private http3Options: LegOptions;

  constructor(
    address: string,
    private readonly options: ListenOptions,
    private readonly onRequest: (request: SessionRequest) => void,
  ) {
    this.http3Options = options;
    try {
      this.socket = new UdpSocket(address, { stranger: (packet) => this.meet(packet) });
    } catch (error) {
      const { message } = error as Error;
      if (message.startsWith("AddrInUse"))
        throw new TransportError("address-in-use", `UDP ${address} is already in use`);
      throw new TransportError("bad-address", `cannot listen on UDP ${address}: ${message}`);
    }
    try {
      this.socket.native.serve(options.cert, options.key);
    } catch (error) {
      this.socket.native.close();
      throw new TransportError("certificate", `cannot use the certificate and key: ${(error as Error).message}`);
    }
    this.port = this.socket.native.port();
  }

  close(): Promise<void> {
    this.closing ??= this.shutDown();
    return this.closing;
  }

  private async shutDown(): Promise<void> {
    for (const applicant of this.applicants.values()) {
      applicant.refuse(SHUTTING_DOWN);
      applicant.forget();
    }
    await Promise.all(
      this.socket.links.map(async (link) => {
        const session = this.sessions.get(link);
        if (session) session.close(0n, Buffer.from(SHUTTING_DOWN), session.isClosing ? LAST_DRAIN_MS : 0);
        else link.abort(SHUTTING_DOWN);
        await link.ended;
        // A packet path may still hold the CONNECTION_CLOSE, so there the link drains in its own time.
        if (!link.diverted) link.abort(SHUTTING_DOWN);
      }),
    );
    await this.socket.closeWhenEmpty();
  }

  private meet({ route, bytes }: Packet): void {
    const [initial] = readInitials(bytes);
    if (!initial || this.closing) return;
    const key = `${route} ${Buffer.from(initial.destinationId).toString("hex")}`;
    if (!this.applicants.has(key) && !initial.closes && this.applicants.size < MOST_APPLICANTS) {
      const remoteAddress = route.split(" ")[0] as string;
      const applicant: Applicant = new Applicant(this.socket, route, initial, this.options.packets?.(), {
        offered: (offer) => this.consider(applicant, remoteAddress, offer),
        failed: (cause) => this.options.onClientFailed?.(remoteAddress, cause),
        // The rest of this read may hold a repeat of its first packet, which is no new client.
        forgotten: () => queueMicrotask(() => this.applicants.delete(key)),
      });
      this.applicants.set(key, applicant);
    }
    this.applicants.get(key)?.receive(bytes);
  }

  private consider(applicant: Applicant, remoteAddress: string, { protocols, idleTimeoutMs }: Offer): void {
    // The client's first choice decides, counting HTTP/3's draft names as HTTP/3.
    if (protocols.find((protocol) => !protocol.startsWith(`${H3}-`)) === H3) {
      void this.serveHttp3(applicant, remoteAddress);
      return;
    }
    this.onRequest({
      kind: "quic",
      protocols,
      path: "",
      headers: {},
      remoteAddress,
      idleTimeoutMs,
      accept: async (protocol, announced) => this.acceptRaw(applicant, protocols, protocol, this.announce(announced)),
      refuse: (_status, reason) => applicant.refuse(reason),
    });
  }

  /** The options with `idleTimeoutMs`, which later WebTransport clients get too. */
  private announce(idleTimeoutMs: number | undefined): LegOptions {
    const options = withIdleTimeout(this.options, idleTimeoutMs);
    if (idleTimeoutMs !== undefined) this.http3Options = options;
    return options;
  }

  private async acceptRaw(
    applicant: Applicant,
    offer: string[],
    protocol: string | undefined,
    options: LegOptions,
  ): Promise<Connection> {
    if (protocol === undefined ? offer.length > 0 : !offer.includes(protocol)) {
      const cause = `the client offered ${offer.join(", ")}, not ${protocol ?? "an empty protocol"}`;
      applicant.refuse(cause);
      throw new TransportError("protocol-mismatch", cause);
    }
    const link = await this.shakeHands(applicant, rawSettings(options, protocol === undefined ? [] : [protocol]));
    const session = rawSession(link);
    this.sessions.set(link, session);
    return session;
  }

  private async serveHttp3(applicant: Applicant, remoteAddress: string): Promise<void> {
    const failed = (cause: string): void => {
      if (!this.closing) this.options.onClientFailed?.(remoteAddress, cause);
    };
    const settings = http3Settings(this.http3Options, true);
    const link = await this.shakeHands(applicant, settings).catch((error: Error) => failed(error.message));
    if (!link) return;
    serveWebTransport(link, remoteAddress, {
      request: (request) =>
        this.onRequest({
          ...request,
          idleTimeoutMs: link.peerIdleTimeoutMs,
          accept: async (protocol, announced) => {
            this.announce(announced);
            return request.accept(protocol);
          },
        }),
      accepted: (session) => this.sessions.set(link, session),
      failed,
    });
  }

  private async shakeHands(applicant: Applicant, settings: Settings): Promise<Link> {
    let link: Link;
    try {
      link = applicant.admit(settings);
    } catch (error) {
      throw new TransportError("aborted", `the handshake failed: ${(error as Error).message}`);
    }
    const deadline = setTimeout(() => link.abort("the handshake timed out"), HANDSHAKE_MS);
    const loss = await link.handshake;
    clearTimeout(deadline);
    if (!loss) return link;
    link.release();
    throw new TransportError("aborted", `the handshake failed: ${handshakeFailure(loss)}`);
  }
}

/** Takes raw QUIC and WebTransport on one UDP port. */
export async function listen(options: ListenOptions, onRequest: (request: SessionRequest) => void): Promise<Server> {
  requireBinding();
  rawSettings(options, []);
  const [address] = await resolveHost(options.host, options.port, 0);
  return new QuicServer(hostAndPort(address as string, options.port), options, onRequest);
}
