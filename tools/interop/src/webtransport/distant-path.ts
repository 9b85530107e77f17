import { createSocket, type RemoteInfo } from "node:dgram";
import { once } from "node:events";

const DELAY_MS = 25;

/** A port on loopback through which one client reaches `target`, 25 ms later each way. */
export async function distantPath(target: number): Promise<{ port: number; close(): void }> {
  const socket = createSocket({ type: "udp4", recvBufferSize: 4 << 20 }).bind(0, "127.0.0.1");
  await once(socket, "listening");
  let client: number | undefined;
  let open = true;
  socket.on("message", (packet: Buffer, { port }: RemoteInfo) => {
    if (port !== target) client = port;
    const to = port === target ? client : target;
    setTimeout(() => open && socket.send(packet, to, "127.0.0.1"), DELAY_MS);
  });
  return {
    port: socket.address().port,
    close(): void {
      open = false;
      socket.close();
    },
  };
}
