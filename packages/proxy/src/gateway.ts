// Turns a client's request into a session: dials the relay first, and then gives the client the relay's answer.

import { setMaxListeners } from "node:events";
import {
  type Connection,
  type DialOptions,
  type Engine,
  type SessionOptions,
  type SessionRequest,
  type Transport,
  TransportError,
} from "@moqtap/engine";
import { formatAddress, hasPath, type Upstream } from "./addresses.js";
import { messageOf } from "./errors.js";
import { answerToClient, listOffer, narrowOffer, offerToRelay } from "./negotiation.js";
import type { ProxyOptions } from "./options.js";

const DEFAULT_MAX_SESSIONS = 1024;
const BAD_REQUEST = 400;
const BAD_GATEWAY = 502;
const UNAVAILABLE = 503;
const INTERNAL_ERROR = 1n;

const utf8 = { encoder: new TextEncoder(), decoder: new TextDecoder() };

export interface GatewaySettings {
  readonly engine: Engine;
  readonly options: ProxyOptions;
  readonly upstream: Upstream;
  readonly transport: Transport;
  /** What every dial has in common. */
  readonly dial: Omit<DialOptions, "kind" | "host" | "port" | "protocols">;
  /** The proxy's own `host:port`, once it listens. */
  authority(): string;
}

/** Why a client gets no session, and the HTTP status that says so. */
class Refusal extends Error {
  constructor(
    override readonly cause: string,
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export class Gateway {
  private sessions = 0;
  private readonly stopping = new AbortController();

  constructor(private readonly settings: GatewaySettings) {
    setMaxListeners(0, this.stopping.signal);
  }

  /** Never rejects: a failure is reported, and concerns this client alone. */
  async serve(request: SessionRequest): Promise<void> {
    this.sessions++;
    try {
      await this.settings.engine.startSession(await this.connect(request)).closed;
    } catch (error) {
      const refusal = error instanceof Refusal ? error : new Refusal("internal", messageOf(error), BAD_GATEWAY);
      this.settings.engine.reportRefused(request.remoteAddress, refusal.cause, refusal.message);
      if (refusal.cause !== "client-gone") request.refuse(refusal.status, `moqtap: ${refusal.message}`);
    } finally {
      this.sessions--;
    }
  }

  /** Refuses new clients, and gives up the dials that are under way. */
  stop(): void {
    this.stopping.abort();
  }

  private async connect(request: SessionRequest): Promise<SessionOptions> {
    const { options, upstream } = this.settings;
    const protocols = this.admit(request);
    const path = hasPath(request.path) ? request.path : upstream.path || request.path;
    const relay = await this.dial(request, protocols, path);
    try {
      const answer = answerToClient({ kind: request.kind, protocols }, relay.protocol);
      const client = await this.accept(request, options.stripProtocol && request.kind !== "quic" ? undefined : answer);
      return {
        client,
        relay,
        remoteAddress: request.remoteAddress,
        path: request.kind === "quic" ? undefined : request.path,
        relocate: this.relocation(request, path),
        rewriteGoaway: options.rewriteGoaway ? (uri): Uint8Array => this.pointAtProxy(request, uri) : undefined,
        maxDatagramSize: { client: options.legs?.client?.maxDatagramSize, relay: options.legs?.relay?.maxDatagramSize },
      };
    } catch (error) {
      relay.close(INTERNAL_ERROR, utf8.encoder.encode(`moqtap: ${messageOf(error)}`));
      throw error instanceof TransportError ? new Refusal(error.failure, error.message, BAD_GATEWAY) : error;
    }
  }

  /** Returns the offer to go on with. */
  private admit(request: SessionRequest): readonly string[] {
    const { options, upstream } = this.settings;
    const maxSessions = options.limits?.maxSessions ?? DEFAULT_MAX_SESSIONS;
    if (this.stopping.signal.aborted) throw new Refusal("aborted", "the proxy is shutting down", UNAVAILABLE);
    if (this.sessions > maxSessions) {
      throw new Refusal("session-limit", `the limit of ${maxSessions} sessions is reached`, UNAVAILABLE);
    }
    if (request.kind === "quic" && upstream.kind === "webtransport") {
      throw new Refusal(
        "unsupported",
        "a raw QUIC client cannot reach a WebTransport relay; use a moqt:// upstream",
        BAD_GATEWAY,
      );
    }
    try {
      return narrowOffer(request, options.requireDraft);
    } catch (error) {
      throw new Refusal("protocol-mismatch", messageOf(error), BAD_REQUEST);
    }
  }

  private async dial(request: SessionRequest, offer: readonly string[], path: string): Promise<Connection> {
    const { transport, upstream, dial } = this.settings;
    const { kind, host, port } = upstream;
    const protocols = offerToRelay({ kind: request.kind, protocols: offer }, kind);
    const http = kind === "webtransport" ? { path: path || "/", headers: request.headers } : {};
    try {
      return await transport.dial({ ...dial, ...http, kind, host, port, protocols, signal: this.stopping.signal });
    } catch (error) {
      if (!(error instanceof TransportError)) throw error;
      const advice = {
        certificate: " To trust it, give its hash (--upstream-hash) or its authority (--ca), or use --insecure.",
        "protocol-mismatch": ` The client offers ${listOffer(request.protocols)}.`,
      }[error.failure as string];
      const message = `no session with the relay at ${formatAddress(upstream)}: ${error.message.replace(/\.$/, "")}.`;
      throw new Refusal(error.failure, message + (advice ?? ""), error.status ?? BAD_GATEWAY);
    }
  }

  private async accept(request: SessionRequest, protocol: string | undefined): Promise<Connection> {
    const client = await request.accept(protocol).catch((error) => {
      throw new Refusal("client-gone", `the client left during its handshake: ${messageOf(error)}`, BAD_GATEWAY);
    });
    if (!this.stopping.signal.aborted) return client;
    client.close(0n, utf8.encoder.encode("moqtap: the proxy is shutting down"));
    throw new Refusal("client-gone", "the proxy is shutting down", UNAVAILABLE);
  }

  /** A raw QUIC relay learns the path from SETUP, so that is edited where it would otherwise lack it. */
  private relocation(request: SessionRequest, path: string): SessionOptions["relocate"] {
    const { upstream } = this.settings;
    if (upstream.kind !== "quic") return undefined;
    const pathBytes = hasPath(path) ? utf8.encoder.encode(path) : undefined;
    if (request.kind === "webtransport") {
      return () => ({ path: pathBytes, authority: utf8.encoder.encode(upstream.authority) });
    }
    if (!pathBytes) return undefined;
    return (own) => (hasPath(utf8.decoder.decode(own.path)) ? own : { ...own, path: pathBytes });
  }

  private pointAtProxy({ kind }: SessionRequest, uri: Uint8Array): Uint8Array {
    const pathAndQuery = utf8.decoder.decode(uri).replace(/^[a-z][a-z0-9+.-]*:\/\/[^/?#]*/i, "");
    return utf8.encoder.encode(`${kind === "quic" ? "moqt" : "https"}://${this.settings.authority()}${pathAndQuery}`);
  }
}
