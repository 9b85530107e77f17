// A relay, a proxy's options and a client, on loopback. The caller closes what it starts. This needs no test runner.

import type { Connection, ConnectionKind, DialOptions, ListenOptions, SessionRequest } from "@moqtap/engine";
import { createCertificate, loadTransport, type TransportName } from "@moqtap/proxy";

export const HOST = "127.0.0.1";
export const relayCertificate = await createCertificate();

/** A way through the proxy. `client` and `relay` are the kinds of the two legs. */
export interface Route {
  readonly name: string;
  readonly transport: TransportName;
  readonly client: ConnectionKind;
  readonly relay: ConnectionKind;
}

export const ROUTES = {
  h2: { name: "WebTransport over HTTP/2", transport: "webtransport", client: "webtransport", relay: "webtransport" },
  h3: { name: "WebTransport over HTTP/3", transport: "quic", client: "webtransport", relay: "webtransport" },
  raw: { name: "raw QUIC", transport: "quic", client: "quic", relay: "quic" },
  toRaw: { name: "WebTransport to raw QUIC", transport: "quic", client: "webtransport", relay: "quic" },
  fromRaw: { name: "raw QUIC to WebTransport", transport: "quic", client: "quic", relay: "webtransport" },
} as const satisfies Record<string, Route>;

export interface Listener {
  readonly url: string;
  readonly port: number;
  close(): Promise<void>;
}

export function relayUrl(route: Route, port: number, host = HOST): string {
  return `${route.relay === "quic" ? "moqt" : "https"}://${host.includes(":") ? `[${host}]` : host}:${port}`;
}

/** Listens on a free port, as the relay of `route`. */
export async function listenAsRelay(
  route: Route,
  onRequest: (request: SessionRequest) => void,
  options: Partial<ListenOptions> = {},
): Promise<Listener> {
  const { host = HOST } = options;
  const { cert, key } = relayCertificate;
  const transport = await loadTransport(route.transport);
  const server = await transport.listen({ host, port: 0, cert, key, ...options }, onRequest);
  return { url: relayUrl(route, server.port, host), port: server.port, close: (): Promise<void> => server.close() };
}

/** What puts a proxy in front of `relay`. It is plain data, so it can be sent to another process. */
export function inFrontOf(
  relay: Pick<Listener, "url">,
  { transport }: Route,
): { upstream: string; upstreamHash: string; listen: string; transport: TransportName } {
  return { upstream: relay.url, upstreamHash: relayCertificate.hash, listen: `${HOST}:0`, transport };
}

/** A proxy or a relay. Without a hash, any certificate will do. */
export interface Target {
  readonly port: number;
  readonly certificateHash?: string;
}

/** Dials as the client of `route`. By default it offers draft 16. */
export async function dialAsClient(
  route: Route,
  { port, certificateHash }: Target,
  options: Partial<DialOptions> = {},
): Promise<Connection> {
  const transport = await loadTransport(route.transport);
  return transport.dial({
    kind: route.client,
    host: HOST,
    port,
    protocols: ["moqt-16"],
    trust: certificateHash === undefined ? { kind: "insecure" } : { kind: "hash", sha256: certificateHash },
    timeoutMs: 30_000,
    ...options,
  });
}
