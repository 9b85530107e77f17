import { outlineOf } from "@moqtap/capability/internal";
import {
  type Clock,
  type Connection,
  type DialOptions,
  type Engine,
  type SessionRequest,
  type Transport,
  TransportError,
} from "@moqtap/engine";
import { formatAddress, hasPath, isReplay, type Upstream } from "../options/addresses.js";
import { messageOf } from "../options/errors.js";
import type { OwnLimits } from "../options/limits.js";
import type { ProxyOptions } from "../options/options.js";
import { passedOnIdleTimeout } from "./leg-options.js";
import { listOffer, SETUP_ALPN } from "./negotiation.js";
import { Refusal, shuttingDown, terminationCodeOf } from "./refusal.js";

const utf8 = new TextEncoder();

/** What all calls have in common. */
export interface CallSettings {
  readonly engine: Engine;
  readonly clock: Clock;
  readonly options: ProxyOptions;
  readonly limits: OwnLimits;
  readonly upstream: Upstream;
  readonly transport: Transport;
  /** What every dial has in common. */
  readonly dial: Omit<DialOptions, "kind" | "host" | "port" | "protocols">;
  /** Aborts when the proxy closes. */
  readonly stopping: AbortSignal;
}

/** Closes a leg that no session took. A transport keeps a connection's memory until a listener has heard its end. */
function abandon(leg: Connection | undefined, code: bigint, reason: string): void {
  const ignore = (): void => {};
  leg?.listen({ uniStream: ignore, bidiStream: ignore, datagram: ignore, streamsBlocked: ignore, closed: ignore });
  leg?.close(code, utf8.encode(reason));
}

/** One client on its way to a session. It knows which legs are open, so that a failure can tell each of them why. */
export class Call {
  private client: Connection | undefined;
  private relay: Connection | undefined;

  constructor(
    readonly request: SessionRequest,
    readonly settings: CallSettings,
  ) {}

  /** The path and query that the relay gets: the client's if it gave any, else the upstream URL's. */
  pathFor(own: string): string {
    return hasPath(own) ? own : this.settings.upstream.path || "/";
  }

  /** The ALPN, of those given, that a WebTransport relay means by answering no subprotocol. */
  protocolOfSilence(alpns: readonly string[]): string {
    const { assumeDraft } = this.settings.options;
    const assumed = assumeDraft === undefined ? SETUP_ALPN : outlineOf(assumeDraft).protocol;
    return alpns.includes(assumed) ? assumed : SETUP_ALPN;
  }

  /** Closes the connection of any earlier dial. `signal` must abort, with a Refusal, when the proxy closes. */
  async dial(protocols: readonly string[], path: string, signal = this.settings.stopping): Promise<Connection> {
    const { transport, upstream, dial, options } = this.settings;
    const { kind, host, port } = upstream;
    const http = kind === "webtransport" ? { path, headers: this.request.headers } : {};
    const passedOn = passedOnIdleTimeout(options.legs?.relay, this.request.idleTimeoutMs);
    const idleTimeoutMs = (transport.negotiatesIdleTimeout && passedOn) || dial.idleTimeoutMs;
    abandon(this.relay, 0n, "moqtap: dialling again with the client's path");
    this.relay = undefined;
    try {
      this.relay = await transport.dial({ ...dial, ...http, idleTimeoutMs, kind, host, port, protocols, signal });
      return this.relay;
    } catch (error) {
      signal.throwIfAborted();
      throw error instanceof TransportError ? this.explain(error, protocols) : error;
    }
  }

  async accept(protocol: string | undefined): Promise<Connection> {
    const { request, settings } = this;
    const strip = settings.options.stripProtocol && request.kind === "webtransport";
    const idleTimeoutMs = passedOnIdleTimeout(settings.options.legs?.client, this.relay?.liveness?.().idleTimeoutMs);
    this.client = await request.accept(strip ? undefined : protocol, idleTimeoutMs).catch((error) => {
      throw new Refusal("client-gone", `the client left during its handshake: ${messageOf(error)}`);
    });
    if (settings.stopping.aborted) throw shuttingDown();
    return this.client;
  }

  /** Tells the client, and the relay if it has answered. */
  refuse(refusal: Refusal): void {
    const reason = `moqtap: ${refusal.message}`;
    for (const leg of [this.client, this.relay]) abandon(leg, terminationCodeOf(refusal), reason);
    if (!this.client && refusal.cause !== "client-gone") this.request.refuse(refusal.status, reason);
  }

  private explain({ failure, message, status }: TransportError, offered: readonly string[]): Refusal {
    const offers = ` The client offers ${listOffer(this.request.protocols)}`;
    const sameOffer = listOffer(offered) === listOffer(this.request.protocols);
    const aboutOffers = sameOffer ? `${offers}.` : `${offers}, and the relay was offered ${listOffer(offered)}.`;
    const advice = {
      certificate: " To trust it, give its hash (--upstream-hash) or its authority (--ca), or use --insecure.",
      "protocol-mismatch": aboutOffers,
      // An accepted client cannot be given the relay's status and try another offer.
      refused: this.client ? aboutOffers : "",
    }[failure as string];
    const { upstream, options } = this.settings;
    const peer = isReplay(options.upstream) ? "the replay" : `the relay at ${formatAddress(upstream)}`;
    const cause = `no session with ${peer}: ${message.replace(/\.$/, "")}.`;
    return new Refusal(failure, cause + (advice ?? ""), status);
  }
}
