import type { Connection, DialOptions, ListenOptions, Server, SessionRequest, Transport } from "@moqtap/engine";

/** As `webTransport`. A dial that may have failed for want of QUIC ends its error with `quicAdvice`. */
export function createWebTransport(quicAdvice: string): Transport {
  return {
    name: "webtransport",
    kinds: ["webtransport"],

    async listen(options: ListenOptions, onRequest: (request: SessionRequest) => void): Promise<Server> {
      return (await import("./http2/transport.js")).listen(options, onRequest);
    },

    async dial(options: DialOptions): Promise<Connection> {
      return (await import("./http2/transport.js")).dial(options, quicAdvice);
    },
  };
}

/** WebTransport over HTTP/2. It loads on first use. */
export const webTransport: Transport = createWebTransport("It is in the package @moqtap/quic.");
