// A relay and a player for the example to test. Yours go in their place.

import "@moqtap/draft-16";
import { Publisher, Subscriber } from "@moqtap/peers";
import { createCertificate, loadTransport } from "@moqtap/proxy";

const PROTOCOL = "moqt-16";

/** Serves a one-object catalog that names the track "video". */
export async function startRelay(): Promise<{ url: string; hash: string; close(): Promise<void> }> {
  const [transport, certificate] = await Promise.all([loadTransport(), createCertificate()]);
  const server = await transport.listen({ host: "127.0.0.1", port: 0, ...certificate }, async (request) => {
    const publisher = new Publisher(await request.accept(PROTOCOL), { role: "server" });
    publisher.track("live", "video");
    const catalog = await publisher.track("live", "catalog").subscribed();
    await catalog.send({ groupId: 0, objectId: 0, payload: "video" });
  });
  return { url: `https://127.0.0.1:${server.port}`, hash: certificate.hash, close: () => server.close() };
}

/** Reads the catalog, and subscribes to the track that it names. */
export async function startPlayer(url: string, certificateHash: string): Promise<void> {
  const { hostname: host, port } = new URL(url);
  const transport = await loadTransport();
  const trust = { kind: "hash", sha256: certificateHash } as const;
  const connection = await transport.dial({
    kind: "webtransport",
    host,
    port: Number(port),
    protocols: [PROTOCOL],
    trust,
  });
  const player = new Subscriber(connection, { role: "client" });
  await player.subscribe("live", "catalog").accepted;
  const { payload } = await player.waitFor("object");
  await player.subscribe("live", payload).accepted;
}
