// Bottlenecks on the way from a client to its server.

import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import type { PacketPath } from "@moqtap/engine";

/** Runs tasks in order, each once its bytes would have crossed a link of this rate. */
class Bottleneck {
  readonly #queue: { readonly due: number; readonly task: () => void }[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly bytesPerSecond: number) {}

  get backlogMs(): number {
    return Math.max(0, (this.#queue.at(-1)?.due ?? 0) - performance.now());
  }

  push(size: number, task: () => void): void {
    this.#queue.push({ due: performance.now() + this.backlogMs + (1000 * size) / this.bytesPerSecond, task });
    this.#timer ??= setInterval(() => this.#run(), 1).unref();
  }

  #run(): void {
    while ((this.#queue[0]?.due ?? Number.POSITIVE_INFINITY) <= performance.now()) this.#queue.shift()?.task();
    if (this.#queue.length > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}

/** As a router, it drops what would wait for longer than this. */
const ROUTER_QUEUE_MS = 100;

export function slowPackets(bytesPerSecond: number): PacketPath {
  const link = new Bottleneck(bytesPerSecond);
  return {
    inbound: (packet, deliver) => deliver(packet),
    outbound(packet, deliver) {
      if (link.backlogMs < ROUTER_QUEUE_MS) link.push(packet.length, () => deliver(packet));
    },
  };
}

export interface TcpPath {
  readonly port: number;
  /** From now on nothing crosses, and both sockets stay open. */
  freeze(): void;
  close(): void;
}

/** Forwards TCP to `port`. It takes whatever it is given, as large socket buffers do. */
export async function slowTcp(host: string, port: number, bytesPerSecond: number): Promise<TcpPath> {
  const sockets: Socket[] = [];
  const listener = createServer({ noDelay: true }, (client) => {
    const server = connect({ host, port, noDelay: true });
    const link = new Bottleneck(bytesPerSecond);
    client.on("data", (data) => {
      for (let start = 0; start < data.length; start += 1400) {
        const segment = data.subarray(start, start + 1400);
        link.push(segment.length, () => server.write(segment));
      }
    });
    client.on("close", () => link.push(0, () => server.end()));
    server.on("data", (data) => client.write(data)).on("close", () => client.end());
    sockets.push(
      client.on("error", () => {}),
      server.on("error", () => {}),
    );
  });
  await once(listener.listen(0, host), "listening");
  return {
    port: (listener.address() as AddressInfo).port,
    freeze(): void {
      for (const socket of sockets) socket.removeAllListeners("data").removeAllListeners("close");
    },
    close(): void {
      listener.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
