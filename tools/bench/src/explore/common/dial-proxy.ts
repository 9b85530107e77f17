import { toWebTransport, type WebTransportLike } from "@moqtap/peers/web";
import { quicTransport } from "@moqtap/quic";

/** The WebTransport that Node lacks, to the proxy that started this process. */
export async function dialProxy(protocol: string): Promise<WebTransportLike> {
  const url = new URL(process.env.MOQTAP_URL ?? "");
  const connection = await quicTransport.dial({
    kind: "webtransport",
    host: url.hostname,
    port: Number(url.port),
    path: url.pathname,
    protocols: [protocol],
    trust: { kind: "hash", sha256: process.env.MOQTAP_CERT_HASH ?? "" },
  });
  return toWebTransport(connection);
}
