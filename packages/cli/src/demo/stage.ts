// The demo's three parties on loopback sockets: a publisher that plays the relay, the proxy, and subscribers.

import type { DraftId } from "@moqtap/capability";
import type { ConnectionKind } from "@moqtap/engine";
import { type Feed, type PeerEvent, Publisher, protocolsFor, Subscriber } from "@moqtap/peers";
import {
  createCertificate,
  loadTransport,
  type ProxyOptions,
  type RunningProxy,
  startProxy,
  type TransportName,
} from "@moqtap/proxy";

const HOST = "127.0.0.1";
export const NAMESPACE = "demo";

export interface StageOptions {
  readonly draft: DraftId;
  readonly transport: TransportName | undefined;
  /** By track name: what the publisher does for each subscription. */
  readonly tracks: Readonly<Record<string, (feed: Feed) => Promise<void>>>;
  readonly proxy: Omit<ProxyOptions, "upstream">;
}

export interface Stage {
  readonly proxy: RunningProxy;
  /** How the parties talk, in words. */
  readonly carrier: string;
  /** Connects a new subscriber to the proxy. */
  connect(options?: { onEvent?: (event: PeerEvent) => void; keep?: boolean }): Promise<Subscriber>;
  close(): Promise<void>;
}

export async function openStage({ draft, tracks, ...options }: StageOptions): Promise<Stage> {
  const [transport, { cert, key, hash }] = await Promise.all([loadTransport(options.transport), createCertificate()]);
  const kind: ConnectionKind = transport.kinds.includes("quic") ? "quic" : "webtransport";
  const protocols = protocolsFor(draft, kind);

  const relay = await transport.listen({ host: HOST, port: 0, cert, key }, (request) => {
    const serve = async (): Promise<void> => {
      const publisher = new Publisher(await request.accept(protocols[0]), { role: "server", draft, keep: false });
      const offers = Object.entries(tracks).map(([name, publish]) =>
        publisher.track(NAMESPACE, name).subscribed().then(publish),
      );
      await Promise.all(offers);
    };
    // A session that ends early is the subscriber's to report.
    serve().catch(() => {});
  });
  const proxy = await startProxy({
    listen: `${HOST}:0`,
    ...options.proxy,
    upstream: `${kind === "quic" ? "moqt" : "https"}://${HOST}:${relay.port}`,
    upstreamHash: hash,
    transport,
  }).catch(async (error) => {
    await relay.close();
    throw error;
  });

  return {
    proxy,
    carrier: kind === "quic" ? "raw QUIC" : "WebTransport over HTTP/2",
    async connect(peerOptions): Promise<Subscriber> {
      const trust = { kind: "hash", sha256: proxy.certificateHash } as const;
      const connection = await transport.dial({ kind, host: HOST, port: proxy.port, path: "/", protocols, trust });
      return new Subscriber(connection, { ...peerOptions, role: "client", draft });
    },
    async close(): Promise<void> {
      await proxy.close();
      await relay.close();
    },
  };
}
