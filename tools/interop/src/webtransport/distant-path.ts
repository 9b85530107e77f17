import { createSocket, type Socket } from "node:dgram";
import { once } from "node:events";

const DELAY_MS = 25;
const HOST = "127.0.0.1";

/** A port on loopback through which clients reach `target`, 25 ms later each way. */
export async function distantPath(target: number): Promise<{ port: number; close(): void }> {
  const listen = (): Socket => createSocket({ type: "udp4", recvBufferSize: 4 << 20 }).bind(0, HOST);
  const front = listen();
  // One for each client's port: Firefox may open a second connection beside the one that it uses.
  const backs = new Map<number, Socket>();
  let open = true;
  const sendLater = (socket: Socket, packet: Buffer, port: number): void => {
    setTimeout(() => open && socket.send(packet, port, HOST), DELAY_MS);
  };
  front.on("message", (packet, { port }) => {
    const back = backs.get(port) ?? listen().on("message", (answer) => sendLater(front, answer, port));
    backs.set(port, back);
    sendLater(back, packet, target);
  });
  await once(front, "listening");
  return {
    port: front.address().port,
    close(): void {
      open = false;
      for (const socket of [front, ...backs.values()]) socket.close();
    },
  };
}
