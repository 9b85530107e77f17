import { createSocket } from "node:dgram";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { onTestFinished } from "vitest";

/** Occupies a port on loopback until the test ends, and answers nothing. */
export async function occupy(protocol: "UDP" | "TCP"): Promise<number> {
  const holder = protocol === "UDP" ? createSocket("udp4").bind(0, "127.0.0.1") : createServer().listen(0, "127.0.0.1");
  await once(holder, "listening");
  onTestFinished(() => void holder.close());
  return (holder.address() as AddressInfo).port;
}
