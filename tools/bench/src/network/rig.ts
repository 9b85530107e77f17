// A relay, a proxy and a client on loopback, over raw QUIC.

import "@moqtap/draft-16";
import type { Connection } from "@moqtap/engine";
import { createCertificate, loadTransport, type ProxyOptions, startProxy } from "@moqtap/proxy";

const HOST = "127.0.0.1";
const PROTOCOL = "moqt-16";

/** The far ends of one session. */
export interface Ends {
  readonly client: Connection;
  readonly relay: Connection;
}

/** Runs `measure` on a session through a proxy with these options. */
export async function throughProxy<Result>(
  options: Partial<ProxyOptions>,
  measure: (ends: Ends) => Promise<Result>,
): Promise<Result> {
  const [transport, certificate] = await Promise.all([loadTransport("quic"), createCertificate()]);
  let accepted: Promise<Connection> | undefined;
  const server = await transport.listen({ host: HOST, port: 0, ...certificate }, (request) => {
    accepted = request.accept(PROTOCOL);
  });
  const upstream = `moqt://${HOST}:${server.port}`;
  const proxy = await startProxy({ upstream, listen: `${HOST}:0`, upstreamHash: certificate.hash, ...options });
  try {
    const trust = { kind: "hash", sha256: proxy.certificateHash } as const;
    const address = { host: HOST, port: proxy.port, timeoutMs: 20_000 };
    const client = await transport.dial({ kind: "quic", ...address, protocols: [PROTOCOL], trust });
    if (!accepted) throw new Error("The proxy took the client without dialling the relay.");
    return await measure({ client, relay: await accepted });
  } finally {
    await proxy.close();
    await server.close();
  }
}

/** One line of the report. */
export interface Figure {
  readonly what: string;
  readonly target: string;
  readonly measured: string;
  readonly holds: boolean;
}
