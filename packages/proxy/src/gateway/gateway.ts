// Turns a client's request into a session: dials the relay first, and then gives the client the relay's answer.

import { setMaxListeners } from "node:events";
import type { SessionOptions, SessionRequest } from "@moqtap/engine";
import { hasPath } from "../options/addresses.js";
import { messageOf } from "../options/errors.js";
import { bridgeToQuic, bridgeToWebTransport, type Legs } from "./bridge.js";
import { Call, type CallSettings } from "./call.js";
import { answerToClient, narrowOffer } from "./negotiation.js";
import { Refusal, STATUS, shuttingDown } from "./refusal.js";

const utf8 = { encoder: new TextEncoder(), decoder: new TextDecoder() };
const NOWHERE = { host: "", port: 0, path: "", authority: "" };

export interface GatewaySettings extends Omit<CallSettings, "stopping" | "upstream"> {
  /** Undefined for a replay, which has no address, and takes each client as the kind that it is. */
  readonly upstream: CallSettings["upstream"] | undefined;
  /** The proxy's own `host:port`, once it listens. */
  authority(): string;
}

export class Gateway {
  private sessions = 0;
  private readonly stopping = new AbortController();

  constructor(private readonly settings: GatewaySettings) {
    setMaxListeners(0, this.stopping.signal);
  }

  /** Never rejects: a failure is reported, and concerns this client alone. */
  async serve(request: SessionRequest): Promise<void> {
    const { engine, options, upstream = { kind: request.kind, ...NOWHERE } } = this.settings;
    const call = new Call(request, { ...this.settings, upstream, stopping: this.stopping.signal });
    // Learned again for each client, so that it is never the one to be forgotten.
    engine.learnSecrets(options.upstream);
    engine.learnSecrets(request.path, request.headers);
    this.sessions++;
    try {
      await engine.startSession(await this.connect(call)).closed;
    } catch (error) {
      const refusal = error instanceof Refusal ? error : new Refusal("internal", messageOf(error));
      engine.reportRefused(request.remoteAddress, refusal.cause, refusal.message);
      call.refuse(refusal);
    } finally {
      this.sessions--;
    }
  }

  /** Refuses new clients, and gives up the dials that are under way. */
  stop(): void {
    this.stopping.abort(shuttingDown());
  }

  private async connect(call: Call): Promise<SessionOptions> {
    const { options, limits, upstream, clock } = call.settings;
    const { request } = call;
    const requestedAt = clock.now();
    const { maxSessions } = limits;
    this.stopping.signal.throwIfAborted();
    if (this.sessions > maxSessions) {
      throw new Refusal("session-limit", `the limit of ${maxSessions} sessions is reached`, STATUS.unavailable);
    }
    const bridge = upstream.kind === "quic" ? bridgeToQuic : bridgeToWebTransport;
    const join = request.kind === upstream.kind ? joinAlike : bridge;
    return {
      ...(await join(call, narrowOffer(request, options.requireDraft))),
      remoteAddress: request.remoteAddress,
      requestedAt,
      rewriteGoaway: options.rewriteGoaway ? (uri): Uint8Array => this.pointAtProxy(request, uri) : undefined,
      maxDatagramSize: { client: options.legs?.client?.maxDatagramSize, relay: options.legs?.relay?.maxDatagramSize },
      keepAlive: { client: options.legs?.client?.keepAliveMs !== 0, relay: options.legs?.relay?.keepAliveMs !== 0 },
    };
  }

  private pointAtProxy({ kind }: SessionRequest, uri: Uint8Array): Uint8Array {
    const pathAndQuery = utf8.decoder.decode(uri).replace(/^[a-z][a-z0-9+.-]*:\/\/[^/?#]*/i, "");
    return utf8.encoder.encode(`${kind === "quic" ? "moqt" : "https"}://${this.settings.authority()}${pathAndQuery}`);
  }
}

/** Joins two legs of one kind. SETUP is edited only to give a raw QUIC relay the path of the upstream URL. */
async function joinAlike(call: Call, offer: readonly string[]): Promise<Legs> {
  const { request, settings } = call;
  const relay = await call.dial(offer, call.pathFor(request.path));
  const client = await call.accept(answerToClient(offer, relay.protocol));
  if (request.kind === "webtransport") return { client, relay, path: request.path };
  if (!hasPath(settings.upstream.path)) return { client, relay };
  const path = utf8.encoder.encode(settings.upstream.path);
  return { client, relay, relocate: (own) => (hasPath(utf8.decoder.decode(own.path)) ? own : { ...own, path }) };
}
