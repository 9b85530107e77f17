import type { Server } from "@moqtap/engine";
import { toWebTransport } from "@moqtap/peers/web";
import { quicTransport } from "@moqtap/quic";
import type { SetUp } from "../common/set-up.js";

/** Serves a set-up's upstream on loopback. */
export function listen({ draft, upstream }: SetUp, at: { port: number; cert: string; key: string }): Promise<Server> {
  const serve = upstream.start();
  return quicTransport.listen({ host: "127.0.0.1", ...at }, (request) => {
    request.accept(`moqt-${draft}`).then(
      (connection) => serve({ transport: toWebTransport(connection) }),
      () => {},
    );
  });
}
