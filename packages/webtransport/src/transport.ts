import {
  type Connection,
  type DialOptions,
  type ListenOptions,
  type Server,
  type SessionRequest,
  TransportError,
} from "@moqtap/engine";
import { dialHttp2 } from "./http2/client.js";
import { listenHttp2 } from "./http2/server.js";
import { dialHttp3, hasHttp3, listenHttp3 } from "./http3.js";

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
  const tcp = await listenHttp2(options, onRequest);
  if (!hasHttp3()) return tcp;
  try {
    const closeUdp = await listenHttp3({ ...options, port: tcp.port }, onRequest);
    return { ...tcp, close: () => Promise.all([tcp.close(), closeUdp()]).then(() => {}) };
  } catch (error) {
    await tcp.close();
    throw error;
  }
}

export async function dial(options: DialOptions): Promise<Connection> {
  checkOptions(options);
  if (options.kind !== "webtransport") {
    throw new TransportError("unsupported", "The webtransport transport cannot carry raw QUIC; use the quic transport");
  }
  // The HTTP/3 addon takes a whole URL, in which anything else would become part of the host.
  if (options.path && !options.path.startsWith("/")) {
    throw new TransportError("unsupported", 'The path of a WebTransport request must start with "/"');
  }
  const timeoutMs = options.timeoutMs ?? 5000;
  if (!hasHttp3()) return dialHttp2(options, timeoutMs);
  try {
    return await dialHttp2(options, timeoutMs / 2);
  } catch (error) {
    const noHttp2 = error instanceof TransportError && ["unreachable", "protocol-mismatch"].includes(error.failure);
    if (!noHttp2) throw error;
    return dialHttp3(options, timeoutMs / 2);
  }
}
