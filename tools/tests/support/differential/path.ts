// A delayed, slow or lossy path to a port on loopback. It shares no code with the proxy's own packet impairment.

import { createSocket, type Socket as UdpSocket } from "node:dgram";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import type { PathPlan } from "./plan.js";

const HOST = "127.0.0.1";
const UDP_BUFFER_BYTES = 4 * 2 ** 20;
const TCP_SEGMENT_BYTES = 4096;
/** A TCP path stops reading while it holds this much. */
const TCP_HELD_BYTES = 256 * 1024;

export interface Path {
  readonly port: number;
  close(): void;
}

/** One direction. It keeps order, and its queue has no limit. */
class Line {
  heldBytes = 0;
  private readonly queue: { readonly due: number; readonly size: number; deliver(): void }[] = [];
  private freeAt = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly plan: PathPlan) {}

  carry(size: number, deliver: () => void): void {
    const { delayMs = 0, bitsPerSecond = Number.POSITIVE_INFINITY } = this.plan;
    this.freeAt = Math.max(this.freeAt, performance.now()) + (8000 * size) / bitsPerSecond;
    this.heldBytes += size;
    this.queue.push({ due: this.freeAt + delayMs, size, deliver });
    if (!this.timer) this.advance();
  }

  close(): void {
    clearTimeout(this.timer);
  }

  private advance(): void {
    this.timer = undefined;
    for (let next = this.queue[0]; next; next = this.queue[0]) {
      const wait = next.due - performance.now();
      if (wait > 0) {
        this.timer = setTimeout(() => this.advance(), wait);
        return;
      }
      this.queue.shift();
      this.heldBytes -= next.size;
      next.deliver();
    }
  }
}

async function boundSocket(): Promise<UdpSocket> {
  const socket = createSocket({ type: "udp4", recvBufferSize: UDP_BUFFER_BYTES }).bind(0, HOST);
  await once(socket, "listening");
  return socket.on("error", () => {});
}

/** For one client. `mayLose` says which packets `plan.loss` applies to. Nothing tells either end of a closed port. */
export async function udpPath(port: number, plan: PathPlan, mayLose = (_size: number): boolean => true): Promise<Path> {
  const [front, back] = await Promise.all([boundSocket(), boundSocket()]);
  let clientPort = 0;
  let chance = 1;
  const join = (from: UdpSocket, deliver: (packet: Buffer) => void): Line => {
    const line = new Line(plan);
    from.on("message", (packet) => {
      chance = (chance * 48_271) % 0x7fff_ffff;
      if (chance / 0x7fff_ffff < (plan.loss ?? 0) && mayLose(packet.length)) return;
      line.carry(packet.length, () => deliver(packet));
    });
    return line;
  };
  front.once("message", (_packet, sender) => {
    clientPort = sender.port;
  });
  const lines = [
    join(front, (packet) => back.send(packet, port, HOST)),
    join(back, (packet) => front.send(packet, clientPort, HOST)),
  ];
  return {
    port: front.address().port,
    close(): void {
      for (const part of [...lines, front, back]) part.close();
    },
  };
}

/** The end of either socket, orderly or not, follows the bytes that it sent. */
export async function tcpPath(port: number, plan: PathPlan): Promise<Path> {
  const closers: (() => void)[] = [];
  const join = (from: Socket, to: Socket): void => {
    const line = new Line(plan);
    from.on("data", (bytes: Buffer) => {
      for (let start = 0; start < bytes.length; start += TCP_SEGMENT_BYTES) {
        const segment = bytes.subarray(start, start + TCP_SEGMENT_BYTES);
        line.carry(segment.length, () => {
          if (to.writable) to.write(segment);
          if (line.heldBytes < TCP_HELD_BYTES) from.resume();
        });
      }
      if (line.heldBytes >= TCP_HELD_BYTES) from.pause();
    });
    for (const ending of ["end", "error"]) from.on(ending, () => line.carry(0, () => to.end()));
    closers.push(() => {
      line.close();
      from.destroy();
    });
  };
  const options = { allowHalfOpen: true, noDelay: true };
  const server = createServer(options, (front) => {
    const back = connect({ ...options, host: HOST, port });
    join(front, back);
    join(back, front);
  }).listen(0, HOST);
  await once(server, "listening");
  return {
    port: (server.address() as AddressInfo).port,
    close(): void {
      server.close();
      for (const close of closers) close();
    },
  };
}
