import { createHash } from "node:crypto";
import { once } from "node:events";
import { type ClientHttp2Session, connect as connectHttp2 } from "node:http2";
import { isIP } from "node:net";
import { connect as connectTls, type TLSSocket } from "node:tls";
import { type Connection, type DialOptions, TransportError } from "@moqtap/engine";
import { authorityOf } from "../address.js";
import { ANSWER_HEADER, OFFER_HEADER, protocolHeader, readProtocols } from "../protocols.js";
import { openSession } from "./session.js";
import { peerLimits, sessionOptions } from "./settings.js";

/** A failure that a relay which speaks only HTTP/3 would cause. */
class MaybeHttp3 extends TransportError {}

function noWebTransport(authority: string): TransportError {
  return new MaybeHttp3("protocol-mismatch", `${authority} does not serve WebTransport over HTTP/2`);
}

function checkHash(socket: TLSSocket, authority: string, expected: string): void {
  const actual = createHash("sha256").update(socket.getPeerCertificate().raw).digest("hex");
  if (actual === expected) return;
  throw new TransportError("certificate", `The certificate of ${authority} has the hash ${actual}, not ${expected}`);
}

function explain(error: NodeJS.ErrnoException, socket: TLSSocket, authority: string): TransportError {
  if (error instanceof TransportError) return error;
  if (socket.authorizationError && error.code === String(socket.authorizationError)) {
    return new TransportError("certificate", `The certificate of ${authority} is not trusted: ${error.message}`);
  }
  if (error.code === "ERR_SSL_TLSV1_ALERT_NO_APPLICATION_PROTOCOL") return noWebTransport(authority);
  if (error.syscall === "getaddrinfo") {
    return new TransportError("bad-address", `Cannot find the address of ${authority} (${error.code})`);
  }
  return new MaybeHttp3("unreachable", `Cannot reach ${authority} over TCP (${error.code ?? error.message})`);
}

function requestSession(http2: ClientHttp2Session, options: DialOptions, authority: string): Promise<Connection> {
  let stream: ReturnType<ClientHttp2Session["request"]>;
  try {
    stream = http2.request({
      ":method": "CONNECT",
      ":protocol": "webtransport",
      ":scheme": "https",
      ":authority": authority,
      ":path": options.path || "/",
      ...options.headers,
      ...protocolHeader(OFFER_HEADER, options.protocols),
    });
  } catch (error) {
    const { code, name } = error as NodeJS.ErrnoException;
    throw new TransportError("unsupported", `HTTP/2 cannot carry this path, header or subprotocol (${code ?? name})`);
  }
  // A web server that takes CONNECT only for WebSockets announces no WebTransport limits.
  const Refusal = Object.values(peerLimits(http2)).some(Boolean) ? TransportError : MaybeHttp3;
  return new Promise((resolve, reject) => {
    stream.on("error", (error: NodeJS.ErrnoException) => {
      const wasReset = error.code === "ERR_HTTP2_STREAM_ERROR";
      reject(wasReset ? new Refusal("refused", `${authority} reset the request: ${error.message}`) : error);
    });
    stream.once("close", () => {
      reject(new TransportError("unreachable", `${authority} closed the request without an answer`));
      http2.destroy();
    });
    stream.once("response", (headers) => {
      const status = headers[":status"] ?? 0;
      const [protocol] = readProtocols(headers[ANSWER_HEADER]);
      if (status < 200 || status > 299) {
        reject(new Refusal("refused", `${authority} answered with HTTP status ${status}`, status));
      } else if (protocol !== undefined && !options.protocols.includes(protocol)) {
        const [answer, offer] = [JSON.stringify(protocol), JSON.stringify(options.protocols)];
        reject(new TransportError("protocol-mismatch", `${authority} chose ${answer}, but the offer was ${offer}`));
      } else {
        resolve(openSession(stream, "client", protocol, options));
      }
    });
  });
}

async function handshake(socket: TLSSocket, options: DialOptions, authority: string): Promise<Connection> {
  await once(socket, "secureConnect");
  if (options.trust?.kind === "hash") checkHash(socket, authority, options.trust.sha256);
  if (socket.alpnProtocol !== "h2") throw noWebTransport(authority);
  const http2 = connectHttp2(`https://${authority}`, { ...sessionOptions(options), createConnection: () => socket });
  // From here on, a failure of the connection also reaches its stream.
  http2.on("error", () => {});
  const [settings] = await once(http2, "remoteSettings");
  if (!settings.enableConnectProtocol) throw noWebTransport(authority);
  return requestSession(http2, options, authority);
}

/** The library's own client takes no CA or headers, rewrites the path, invents an origin and hides the cause. */
export async function dialHttp2(options: DialOptions, quicAdvice: string): Promise<Connection> {
  const { host, port, trust, signal, timeoutMs = 5000 } = options;
  const authority = authorityOf(host, port);
  const aborted = new TransportError("aborted", `The dial to ${authority} was aborted`);
  if (signal?.aborted) throw aborted;
  const socket = connectTls({
    host,
    port,
    servername: isIP(host) ? undefined : host,
    ALPNProtocols: ["h2"],
    ca: trust?.kind === "ca" ? trust.pem : undefined,
    rejectUnauthorized: trust === undefined || trust.kind === "ca",
  });

  let timer: NodeJS.Timeout | undefined;
  let onAbort = (): void => {};
  const interrupted = new Promise<never>((_, reject) => {
    const unreachable = (what: string) => (): void => reject(new MaybeHttp3("unreachable", `${authority} ${what}`));
    timer = setTimeout(unreachable(`did not answer in ${timeoutMs} ms`), timeoutMs);
    socket.on("error", reject).once("close", unreachable("closed the connection without an answer"));
    onAbort = (): void => reject(aborted);
    signal?.addEventListener("abort", onAbort);
  });
  try {
    return await Promise.race([handshake(socket, options, authority), interrupted]);
  } catch (error) {
    socket.destroy();
    const cause = explain(error as Error, socket, authority);
    if (!(cause instanceof MaybeHttp3)) throw cause;
    const message = `${cause.message}. Most relays speak only HTTP/3, which needs the quic transport. ${quicAdvice}`;
    throw new TransportError(cause.failure, message, cause.status);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", onAbort);
  }
}
