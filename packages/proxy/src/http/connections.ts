// Bounds what HTTP/1 clients can make a server hold. Node's own timeouts do not cover a response that nobody reads,
// and do not run at all on a server that is handed its sockets.

import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { Socket } from "node:net";

/** For a request's headers, and again for its body and its answer. */
const STALL_MS = 10_000;
const MAX_CONNECTIONS = 1024;
const MAX_PIPELINED = 32;

interface Connection {
  readonly timer: NodeJS.Timeout;
  unanswered: number;
}

const streaming = new WeakSet<Socket>();

/** Lets a response take any time. It must be its connection's last, and its route must limit how many there are. */
export function keepOpen({ socket }: ServerResponse): void {
  if (socket) streaming.add(socket);
}

/** Returns a function that cuts every connection. */
export function boundConnections(server: Server): () => void {
  const open = new Map<Socket, Connection>();
  const forget = (socket: Socket): void => {
    clearTimeout(open.get(socket)?.timer);
    open.delete(socket);
  };
  const cut = (socket: Socket): void => {
    forget(socket);
    socket.destroy();
  };

  server.on("connection", (socket: Socket) => {
    // The oldest gives way, so that stalled clients cannot keep a new one out.
    const oldest = open.size >= MAX_CONNECTIONS && [...open.keys()].find((each) => !streaming.has(each));
    if (oldest) cut(oldest);
    const timer = setTimeout(() => streaming.has(socket) || cut(socket), STALL_MS).unref();
    open.set(socket, { timer, unanswered: 0 });
    socket.once("close", () => forget(socket));
  });
  server.prependListener("request", ({ socket }: IncomingMessage, response: ServerResponse) => {
    const connection = open.get(socket);
    if (!connection) return;
    if (++connection.unanswered > MAX_PIPELINED) return cut(socket);
    if (connection.unanswered === 1) connection.timer.refresh();
    response.once("finish", () => {
      connection.unanswered--;
      if (open.has(socket)) connection.timer.refresh();
    });
  });
  return (): void => {
    for (const socket of open.keys()) cut(socket);
  };
}
