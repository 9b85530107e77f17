// A player for `moqtap run`. It takes that many objects from live/video, and exits with that code.
import "@moqtap/draft-16";
import { Subscriber } from "@moqtap/peers";
import { loadTransport } from "@moqtap/proxy";

const [count, exitCode] = process.argv.slice(2).map(Number);
const url = new URL(process.env.MOQTAP_URL);
const transport = await loadTransport("webtransport");
const connection = await transport.dial({
  kind: "webtransport",
  host: url.hostname,
  port: Number(url.port),
  path: url.pathname + url.search,
  protocols: ["moqt-16"],
  trust: { kind: "hash", sha256: process.env.MOQTAP_CERT_HASH },
  timeoutMs: 30_000,
});
const subscriber = new Subscriber(connection, { role: "client" });
subscriber.subscribe("live", "video");
await subscriber.waitFor("object", () => subscriber.objects.length === count);
console.log(`got ${subscriber.objects.map(({ objectId }) => objectId)}`);
subscriber.close();
await subscriber.closed;
process.exitCode = exitCode;
