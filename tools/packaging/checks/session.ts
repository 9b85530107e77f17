import { once } from "node:events";
import { createInterface } from "node:readline";
import "@moqtap/draft-07";
import "@moqtap/draft-16";
import { Publisher, protocolsFor, Subscriber } from "@moqtap/peers";
import { createCertificate } from "@moqtap/proxy";
import { quicTransport } from "@moqtap/quic";
import { onTestFinished } from "vitest";
import type { Application } from "./application.js";

/** The payloads of the track, by group. Each group has a stream of its own. */
export const GROUPS = [
  ["a0", "a1", "a2"],
  ["b0", "b1", "b2"],
];

async function startPublisher(draft: number): Promise<number> {
  const { cert, key } = await createCertificate();
  const server = await quicTransport.listen({ host: "127.0.0.1", port: 0, cert, key }, async (request) => {
    const publisher = new Publisher(await request.accept(request.protocols[0]), { role: "server", draft });
    const feed = await publisher.track("live", "video").subscribed();
    for (const [groupId, payloads] of GROUPS.entries()) {
      for (const [objectId, payload] of payloads.entries()) await feed.send({ groupId, objectId, payload });
    }
    feed.done();
  });
  onTestFinished(() => server.close());
  return server.port;
}

/**
 * Sends the track over raw QUIC through the application's `moqtap proxy`, whose hook drops each object 1.
 * The peers run here, on the checkout's codecs, so they can speak a draft that the application lacks.
 */
export async function sessionThrough(app: Application, draft: number) {
  app.write(
    "hook.js",
    "export default ({ Action }) => ({ onObject: ({ objectId }) => (objectId === 1n ? Action.drop() : undefined) });",
  );
  const upstream = `moqt://127.0.0.1:${await startPublisher(draft)}`;
  const flags = ["--listen", "127.0.0.1:0", "--insecure", "--json", "--hook", "hook.js"];
  const proxy = app.startMoqtap("proxy", "--upstream", upstream, ...flags);
  onTestFinished(() => void proxy.kill("SIGKILL"));
  const exited = once(proxy, "close");
  const events = [];
  const lines = createInterface(proxy.stdout).on("line", (line) => events.push(JSON.parse(line)));
  await Promise.race([once(lines, "line"), exited]);
  if (events.length === 0) throw new Error("The proxy ended before it listened. Its error is above.");

  const connection = await quicTransport.dial({
    kind: "quic",
    host: "127.0.0.1",
    port: events[0].port,
    protocols: protocolsFor(draft, "quic"),
    trust: { kind: "hash", sha256: events[0].certificateHash },
  });
  const subscriber = new Subscriber(connection, { role: "client", draft });
  subscriber.subscribe("live", "video");
  for (const groupId of GROUPS.keys()) {
    await subscriber.waitFor("streamEnd", ({ header }) => header?.groupId === BigInt(groupId));
  }
  subscriber.close();
  proxy.kill("SIGINT");
  await exited;
  return {
    received: subscriber.objects.map(({ payload }) => Buffer.from(payload).toString()).sort(),
    eventsOf: (type: string) => events.filter((event) => event.type === type),
  };
}
