// A relay, a proxy and a client on loopback, over raw QUIC.

import "@moqtap/draft-16";
import type { Connection } from "@moqtap/engine";
import { type ProxyOptions, startProxy } from "@moqtap/proxy";
import { dialAsClient, inFrontOf, listenAsRelay, ROUTES } from "@moqtap/tests/support/loopback";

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
  let accepted: Promise<Connection> | undefined;
  const server = await listenAsRelay(ROUTES.raw, (request) => {
    accepted = request.accept(request.protocols[0]);
  });
  const proxy = await startProxy({ ...inFrontOf(server, ROUTES.raw), ...options });
  try {
    const client = await dialAsClient(ROUTES.raw, proxy);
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
