// The library's own server rewrites paths, refuses bare subprotocols, takes WebSockets and cannot share its port.

import { once } from "node:events";
import { createServer as createHttp1Server, type Server as Http1Server } from "node:http";
import {
  createServer as createHttp2Server,
  type IncomingHttpHeaders,
  type ServerHttp2Session,
  type ServerHttp2Stream,
} from "node:http2";
import { type AddressInfo, createServer as createTcpServer, type Socket } from "node:net";
import { createServer as createTlsServer, type Server as TlsServer } from "node:tls";
import { type Connection, type ListenOptions, type Server, type SessionRequest, TransportError } from "@moqtap/engine";
import { authorityOf } from "../address.js";
import { ANSWER_HEADER, OFFER_HEADER, otherHeaders, protocolHeader, readProtocols } from "../protocols.js";
import type { SessionConnection } from "./connection.js";
import { openSession } from "./session.js";
import { sessionOptions } from "./settings.js";

const TLS_HANDSHAKE_RECORD = 0x16;
const BAD_GATEWAY = 502;
/** How long a client may stay connected without asking for a session. */
const HANDSHAKE_MS = 10_000;
const NO_WEBSOCKET = "a WebSocket upgrade was refused: this port carries only WebTransport";
const NOT_WEBTRANSPORT = "an HTTP request was refused: it is not a WebTransport CONNECT over HTTP/2";
const LEFT_EARLY = "it left before asking for a session, so it may not trust the certificate";

function addressOf(socket: Socket): string {
  return authorityOf(socket.remoteAddress, socket.remotePort);
}

function refuse(stream: ServerHttp2Stream, status: number, reason: string): void {
  if (stream.destroyed || stream.closed || stream.headersSent) return;
  // A relay can answer any three digits, and Node throws on those that HTTP does not define.
  const known = status >= 200 && status <= 599;
  stream.respond({ ":status": known ? status : BAD_GATEWAY, "content-type": "text/plain; charset=utf-8" });
  if (stream.writable) stream.end(reason);
  stream.resume();
}

class Listener {
  readonly tcp = createTcpServer({ noDelay: true }, (socket) => this.#sort(socket));
  readonly #tls: TlsServer;
  readonly #http1: Http1Server;
  readonly #sockets = new Set<Socket>();
  readonly #sessions = new Map<ServerHttp2Stream, SessionConnection>();
  #closed: Promise<void> | undefined;

  constructor(
    private readonly options: ListenOptions,
    private readonly onRequest: (request: SessionRequest) => void,
  ) {
    const http2 = createHttp2Server(sessionOptions(options)).on("session", (session) => this.#serve(session));
    this.#http1 = createHttp1Server((request, response) => {
      const cause = /websocket/i.test(request.headers.upgrade ?? "") ? NO_WEBSOCKET : NOT_WEBTRANSPORT;
      this.#report(addressOf(request.socket), cause);
      response.writeHead(400, { connection: "close", "content-type": "text/plain" }).end(cause);
    });
    const { cert, key } = options;
    this.#tls = createTlsServer(
      { cert, key, ALPNProtocols: ["h2", "http/1.1"], handshakeTimeout: HANDSHAKE_MS },
      (socket) => (socket.alpnProtocol === "h2" ? http2 : this.#http1).emit("connection", socket),
    );
    this.#tls.on("tlsClientError", (error: NodeJS.ErrnoException, socket) => {
      const cause = error.code === "ECONNRESET" ? LEFT_EARLY : `the TLS handshake failed (${error.code})`;
      this.#report(socket.remoteAddress === undefined ? "unknown" : addressOf(socket), cause);
      socket.destroy();
    });
  }

  close(): Promise<void> {
    this.#closed ??= this.#shutDown();
    return this.#closed;
  }

  async #shutDown(): Promise<void> {
    const freed = new Promise((resolve) => this.tcp.close(resolve));
    const finishing = [...this.#sessions].map(([stream, connection]) => {
      const closed = new Promise((resolve) => stream.once("close", resolve));
      if (connection.phase !== "open") return closed;
      return connection.fail("the server closed");
    });
    await Promise.all(finishing);
    // Lets a refusal or a last frame that is already queued reach its socket.
    await new Promise((resolve) => setImmediate(resolve));
    for (const socket of this.#sockets) socket.destroy();
    await freed;
  }

  #report(remoteAddress: string, cause: string): void {
    if (this.tcp.listening) this.options.onClientFailed?.(remoteAddress, cause);
  }

  /** Tells TLS from plain TCP by the first byte. */
  #sort(socket: Socket): void {
    this.#sockets.add(socket);
    const cut = (): void => void socket.destroy();
    const silence = setTimeout(cut, HANDSHAKE_MS);
    socket.on("error", cut).once("close", () => {
      clearTimeout(silence);
      this.#sockets.delete(socket);
    });
    socket.once("readable", () => {
      const first: Buffer | null = socket.read();
      if (first === null) return cut();
      clearTimeout(silence);
      socket.unshift(first);
      if (first[0] === TLS_HANDSHAKE_RECORD) this.#tls.emit("connection", socket);
      else if (this.options.onPlainTcp) this.options.onPlainTcp(socket);
      else this.#http1.emit("connection", socket);
    });
  }

  /** An HTTP/2 connection lasts as long as its requests do. */
  #serve(http2: ServerHttp2Session): void {
    const remoteAddress = addressOf(http2.socket);
    const silence = setTimeout(() => http2.destroy(), HANDSHAKE_MS);
    let asked = false;
    let requests = 0;
    http2.once("close", () => {
      clearTimeout(silence);
      if (!asked) this.#report(remoteAddress, LEFT_EARLY);
    });
    http2.on("stream", (stream: ServerHttp2Stream, headers: IncomingHttpHeaders) => {
      asked = true;
      requests++;
      clearTimeout(silence);
      // A failure before the answer makes `accept` reject; after it, the session reports it.
      stream
        .on("error", () => {})
        .once("close", () => {
          // Only the last: a closing connection takes no new session, and sends no keep-alives for those that it has.
          if (--requests === 0) http2.close();
        });
      if (headers[":method"] === "CONNECT" && headers[":protocol"] === "webtransport") {
        if (this.tcp.listening) this.onRequest(this.#requestOf(stream, headers, remoteAddress));
        return;
      }
      const cause = headers[":protocol"] === "websocket" ? NO_WEBSOCKET : NOT_WEBTRANSPORT;
      this.#report(remoteAddress, cause);
      refuse(stream, 400, cause);
    });
  }

  #requestOf(stream: ServerHttp2Stream, headers: IncomingHttpHeaders, remoteAddress: string): SessionRequest {
    const protocols = readProtocols(headers[OFFER_HEADER]);
    return {
      kind: "webtransport",
      protocols,
      path: headers[":path"] ?? "",
      headers: otherHeaders(headers),
      remoteAddress,
      refuse: (status, reason) => refuse(stream, status, reason),
      accept: async (protocol): Promise<Connection> => {
        if (protocol !== undefined && !protocols.includes(protocol)) {
          throw new RangeError(`The client did not offer the protocol ${JSON.stringify(protocol)}`);
        }
        if (stream.destroyed || stream.closed || stream.headersSent || !this.tcp.listening) {
          throw new TransportError("aborted", "The client has gone, or already has its answer");
        }
        stream.respond({ ":status": 200, ...protocolHeader(ANSWER_HEADER, protocol === undefined ? [] : [protocol]) });
        const connection = openSession(stream, "server", protocol, this.options);
        this.#sessions.set(stream, connection);
        stream.once("close", () => this.#sessions.delete(stream));
        return connection;
      },
    };
  }
}

export async function listenHttp2(
  options: ListenOptions,
  onRequest: (request: SessionRequest) => void,
): Promise<Server> {
  try {
    const listener = new Listener(options, onRequest);
    await once(listener.tcp.listen(options.port, options.host), "listening");
    // Failing to accept one client, as when file descriptors run out, must not end the process.
    listener.tcp.on("error", (error) => options.onClientFailed?.("unknown", error.message));
    return { port: (listener.tcp.address() as AddressInfo).port, ownsTcpPort: true, close: () => listener.close() };
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const address = authorityOf(options.host, options.port);
    if (code === "EADDRINUSE") throw new TransportError("address-in-use", `The TCP address ${address} is in use`);
    if (code?.startsWith("ERR_OSSL")) {
      throw new TransportError("certificate", `The certificate and key cannot be used: ${message}`);
    }
    throw new TransportError("bad-address", `Cannot listen on ${address}: ${message}`);
  }
}
