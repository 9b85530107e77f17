import type { Connection, DialOptions, ListenOptions, Server, SessionRequest, Transport } from "@moqtap/engine";

/** WebTransport over HTTP/2, and over HTTP/3 where the library's addon is installed. It loads on first use. */
export const webTransport: Transport = {
  name: "webtransport",
  kinds: ["webtransport"],

  async listen(options: ListenOptions, onRequest: (request: SessionRequest) => void): Promise<Server> {
    return (await import("./transport.js")).listen(options, onRequest);
  },

  async dial(options: DialOptions): Promise<Connection> {
    return (await import("./transport.js")).dial(options);
  },
};
