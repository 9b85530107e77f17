// HTTP/3 through the library's optional addon, which presents the same native objects as its HTTP/2 code.

import { randomUUID } from "node:crypto";
import {
  type Connection,
  type DialOptions,
  type LegOptions,
  type ListenOptions,
  type SessionRequest,
  TransportError,
} from "@moqtap/engine";
import { authorityOf } from "./address.js";
import { SessionConnection } from "./connection.js";
import { ownLimits } from "./http2/settings.js";
import type { NativeSession } from "./native.js";
import { OFFER_HEADER, otherHeaders, readProtocols } from "./protocols.js";

type Headers = Record<string, string | string[] | undefined>;

interface LibraryServer {
  readonly ready: Promise<void>;
  startServer(): void;
  stopServer(): void;
  setRequestCallback(answer: (request: { header: Headers }) => Promise<object>): void;
  onHttpWTSessionVisitor(visitor: { session: NativeSession; userData: { adopt(native: NativeSession): void } }): void;
}

interface LibraryClient {
  readonly ready: Promise<void>;
  readonly closed: Promise<unknown>;
  readonly sessionint: {
    readonly objint: NativeSession;
    readonly parentobj: { closeHookSession(): void };
    onReady(answer: { protocol?: string }): void;
  };
}

interface Library {
  readonly quicheLoaded: Promise<void>;
  readonly Http3Server: new (options: object) => LibraryServer;
  readonly WebTransport: new (url: string, options: object) => LibraryClient;
}

/** Long enough for a close capsule to be sent, or a server that cannot start to be noticed. */
const GRACE_MS = 2000;

export function hasHttp3(): boolean {
  try {
    import.meta.resolve("@fails-components/webtransport-transport-http3-quiche");
    return true;
  } catch {
    return false;
  }
}

async function loadLibrary(): Promise<Library> {
  const library: Library = await import(import.meta.resolve("@fails-components/webtransport"));
  await library.quicheLoaded;
  return library;
}

function windowsOf(leg: LegOptions): object {
  const { uniWindow, sessionWindow } = ownLimits(leg);
  return { initialStreamFlowControlWindow: uniWindow, initialSessionFlowControlWindow: sessionWindow };
}

/** Returns how to stop. */
export async function listenHttp3(
  options: ListenOptions,
  onRequest: (request: SessionRequest) => void,
): Promise<() => void> {
  const { host, port, cert, key: privKey } = options;
  const { Http3Server } = await loadLibrary();
  const server = new Http3Server({ host, port, cert, privKey, secret: randomUUID(), ...windowsOf(options) });
  const connections = new Set<SessionConnection>();
  server.onHttpWTSessionVisitor = ({ session, userData }): void => userData.adopt(session);
  server.setRequestCallback(
    ({ header }) =>
      new Promise((answer) => {
        const path = String(header[":path"]);
        const offer = header[OFFER_HEADER];
        const accept = (selectedProtocol: string | undefined): Promise<Connection> =>
          new Promise((resolve, reject) => {
            setTimeout(() => reject(new TransportError("aborted", "The client has gone")), GRACE_MS).unref();
            const adopt = (native: NativeSession): void => {
              const forget = (): void => void connections.delete(connection);
              const connection = new SessionConnection(native, selectedProtocol, "server", forget);
              connections.add(connection);
              resolve(connection);
            };
            answer({ status: 200, path, selectedProtocol, userData: { adopt } });
          });
        onRequest({
          kind: "webtransport",
          protocols: Array.isArray(offer) ? offer : readProtocols(offer),
          path,
          headers: otherHeaders(header),
          remoteAddress: "unknown",
          accept,
          refuse: (status) => answer({ status, path }),
        });
      }),
  );
  server.startServer();
  await new Promise((resolve, reject) => {
    const address = authorityOf(host, port);
    const fail = (): void => reject(new TransportError("bad-address", `The HTTP/3 addon cannot listen on ${address}`));
    // The library only logs a failure to start.
    setTimeout(fail, GRACE_MS).unref();
    server.ready.then(resolve, fail);
  });
  return () => {
    for (const connection of connections) connection.fail("the server closed");
    server.stopServer();
  };
}

export async function dialHttp3(options: DialOptions, timeoutMs: number): Promise<Connection> {
  const { trust, protocols, signal } = options;
  const authority = authorityOf(options.host, options.port);
  if (trust !== undefined && trust.kind !== "hash") {
    const limit = "over HTTP/3 the webtransport transport trusts only the system's roots or a hash";
    throw new TransportError("unsupported", `${authority} has no WebTransport over HTTP/2, and ${limit}`);
  }
  const { WebTransport } = await loadLibrary();
  const { sessionint, ready, closed } = new WebTransport(`https://${authority}${options.path ?? "/"}`, {
    requireUnreliable: true,
    protocols,
    ...(trust && { serverCertificateHashes: [{ algorithm: "sha-256", value: Buffer.from(trust.sha256, "hex") }] }),
    ...windowsOf(options),
  });
  const hangUp = (): void => sessionint.parentobj.closeHookSession();
  const limit = AbortSignal.any([AbortSignal.timeout(timeoutMs), ...(signal ? [signal] : [])]);
  return new Promise<Connection>((resolve, reject) => {
    const fail = (): void => {
      const message = `No WebTransport session with ${authority} over HTTP/2 or HTTP/3; the addon gives no cause`;
      reject(new TransportError(signal?.aborted ? "aborted" : "unreachable", message));
    };
    for (const outcome of [ready, closed]) outcome.catch(fail);
    limit.addEventListener("abort", fail);
    sessionint.onReady = ({ protocol }): void => {
      const onOver = (): void => void setTimeout(hangUp, GRACE_MS);
      resolve(new SessionConnection(sessionint.objint, protocol || undefined, "client", onOver));
    };
  }).catch((error) => {
    hangUp();
    throw error;
  });
}
