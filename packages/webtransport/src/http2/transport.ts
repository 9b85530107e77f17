import {
  type Connection,
  type DialOptions,
  type ListenOptions,
  type Server,
  type SessionRequest,
  TransportError,
} from "@moqtap/engine";
import { dialHttp2 } from "./client.js";
import { listenHttp2 } from "./server.js";

function checkOptions(options: ListenOptions | DialOptions): void {
  if (options.packets !== undefined) {
    throw new TransportError("unsupported", "The webtransport transport cannot impair packets; use the quic transport");
  }
  if (!Number.isInteger(options.port) || options.port < 0 || options.port > 65535) {
    throw new TransportError("bad-address", `${options.port} is not a port number`);
  }
}

export async function listen(options: ListenOptions, onRequest: (request: SessionRequest) => void): Promise<Server> {
  checkOptions(options);
  return listenHttp2(options, onRequest);
}

export async function dial(options: DialOptions, quicAdvice: string): Promise<Connection> {
  checkOptions(options);
  if (options.kind !== "webtransport") {
    throw new TransportError("unsupported", `Raw QUIC needs the quic transport. ${quicAdvice}`);
  }
  // A server that joins the authority and the path into a URL would take anything else for part of the host.
  if (options.path && !options.path.startsWith("/")) {
    throw new TransportError("unsupported", 'The path of a WebTransport request must start with "/"');
  }
  return dialHttp2(options, quicAdvice);
}
