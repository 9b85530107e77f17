import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { toJson } from "@moqtap/recording/internal";
import { boundConnections } from "../http/connections.js";
import { formatAddress, urlOf } from "../options/addresses.js";
import { messageOf } from "../options/errors.js";
import { Access } from "./access.js";
import { HttpError } from "./http-error.js";

/** How long open responses may take to end at shutdown. */
const CLOSE_GRACE_MS = 1000;
const COMMON_HEADERS = {
  "cache-control": "no-store",
  "content-security-policy": "frame-ancestors 'none'",
  "cross-origin-resource-policy": "same-origin",
  "x-content-type-options": "nosniff",
};

export type Handler = (request: IncomingMessage, response: ServerResponse, url: URL) => Promise<void>;

export interface PageServer {
  /** With no path. */
  readonly url: string;
  close(): Promise<void>;
}

export function sendJson(response: ServerResponse, status: number, value: unknown): void {
  response.writeHead(status, { "content-type": "application/json" }).end(`${toJson(value)}\n`);
}

function sendError(response: ServerResponse, error: unknown): void {
  if (response.headersSent) {
    response.destroy();
    return;
  }
  const status = error instanceof HttpError ? error.status : 500;
  if (status === 401) response.setHeader("www-authenticate", "Bearer");
  sendJson(response, status, { error: messageOf(error) });
}

interface Handlers {
  readonly routes: Handler;
  /** Checks access by itself. */
  reports(request: IncomingMessage, response: ServerResponse): Promise<void>;
}

/** Serves `html` at the root, which needs no token, and hands every other request to `api`. */
export async function startServer(access: Access, html: string, api?: Handlers): Promise<PageServer> {
  const answer = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    // Pipelined requests take turns, so that a connection holds one answer at most. Also, a response that waits
    // behind another is never told that its connection has closed.
    if (!response.socket) await once(response, "socket");
    for (const [name, value] of Object.entries(COMMON_HEADERS)) response.setHeader(name, value);
    if (!request.url?.startsWith("/")) throw new HttpError(400, "The request's target must be a path.");
    const url = new URL(`http://moqtap${request.url.replace(/^\/+/, "/")}`);
    if (api && /^\/api\/reports\/?$/.test(url.pathname)) return api.reports(request, response);
    access.checkSite(request);
    if (url.pathname === "/" && (request.method === "GET" || request.method === "HEAD")) {
      response.writeHead(200, { "content-type": "text/html; charset=utf-8" }).end(html);
      return;
    }
    access.checkToken(request);
    if (!api) throw new HttpError(404, "A recording has only the page at /.");
    await api.routes(request, response, url);
  };
  const server = createServer((request, response) => {
    answer(request, response).catch((error) => sendError(response, error));
  });
  const cutAll = boundConnections(server);
  await once(server.listen(access.port, access.host), "listening").catch((cause: NodeJS.ErrnoException) => {
    const why = cause.code === "EADDRINUSE" ? "the port is taken. Choose another, or 0 for a free one." : cause.message;
    throw new Error(`Cannot serve the page on ${formatAddress(access)}: ${why}`, { cause });
  });

  const { port } = server.address() as AddressInfo;
  return {
    url: urlOf("webtransport", { host: access.host, port }).replace(/^https/, "http"),
    async close(): Promise<void> {
      const timer = setTimeout(cutAll, CLOSE_GRACE_MS);
      await once(server.close(), "close");
      clearTimeout(timer);
    },
  };
}

/** Serves one page on loopback. */
export function servePage(html: string, port: number | undefined): Promise<PageServer> {
  return startServer(new Access({ port }), html);
}
