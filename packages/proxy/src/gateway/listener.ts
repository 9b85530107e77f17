// One port number: the transport for MoQT, and plain HTTP for the certificate's hash, which a page must have before
// it can connect.

import { once } from "node:events";
import { createServer, type Server as HttpServer } from "node:http";
import type { Socket } from "node:net";
import { type ListenOptions, type Server, type SessionRequest, type Transport, TransportError } from "@moqtap/engine";
import { boundConnections } from "../http/connections.js";
import { formatAddress } from "../options/addresses.js";

const HASH_PATHS = ["/certificate.sha256", "/fingerprint"];
const TLS_HANDSHAKE = 0x16;
/** With port 0, the UDP port that the system picks may be taken for TCP. */
const FREE_PORT_ATTEMPTS = 10;

type Options = ListenOptions & Required<Pick<ListenOptions, "onClientFailed">>;

function addressOf(socket: Socket): string {
  return formatAddress({ host: socket.remoteAddress ?? "unknown", port: socket.remotePort ?? 0 });
}

function hashServer(hash: string, { onClientFailed }: Options): HttpServer {
  const server = createServer((request, response) => {
    // A WebSocket fallback would quietly run another protocol, so it is refused aloud. Other upgrades are only offers.
    if (/websocket/i.test(request.headers.upgrade ?? "")) {
      onClientFailed(addressOf(request.socket), "it asked for a WebSocket, which the proxy does not carry");
      response.writeHead(501, { connection: "close" }).end("moqtap does not carry WebSocket.\n");
      return;
    }
    const found = HASH_PATHS.includes(request.url?.split("?")[0] ?? "");
    response.writeHead(found ? 200 : 404, {
      "content-type": "text/plain",
      "cache-control": "no-store",
      "access-control-allow-origin": "*",
      "access-control-allow-headers": "*",
      "access-control-allow-private-network": "true",
      connection: "close",
    });
    response.end(found ? hash : `This is a MoQT proxy. Its certificate's hash is at ${HASH_PATHS.join(" and ")}.\n`);
  });
  server.on("clientError", (error: Error & { rawPacket?: Buffer }, socket: Socket) => {
    if (error.rawPacket?.[0] === TLS_HANDSHAKE) {
      onClientFailed(addressOf(socket), "it tried TLS over TCP (a WebSocket, or HTTP/2), and this port takes QUIC");
    }
    socket.destroy();
  });
  return server;
}

export async function openListener(
  transport: Transport,
  options: Options,
  certificateHash: string,
  onRequest: (request: SessionRequest) => void,
): Promise<Omit<Server, "ownsTcpPort">> {
  if (transport.inProcess) return transport.listen(options, onRequest);
  const http = hashServer(certificateHash, options);
  const cutAll = boundConnections(http);
  const onPlainTcp = (socket: unknown): void => void http.emit("connection", socket);
  for (let attempt = 1; ; attempt++) {
    const server = await transport.listen({ ...options, onPlainTcp }, onRequest);
    try {
      if (!server.ownsTcpPort) await once(http.listen(server.port, options.host), "listening");
      return {
        port: server.port,
        async close(): Promise<void> {
          http.close();
          cutAll();
          await server.close();
        },
      };
    } catch (cause) {
      await server.close();
      if ((cause as NodeJS.ErrnoException).code !== "EADDRINUSE") throw cause;
      if (options.port !== 0 || attempt === FREE_PORT_ATTEMPTS) {
        const address = formatAddress({ host: options.host, port: server.port });
        throw new TransportError("address-in-use", `TCP port ${address} is already in use. Listen on another port.`);
      }
    }
  }
}
