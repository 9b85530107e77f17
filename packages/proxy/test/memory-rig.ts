import "@moqtap/draft-16";
import { memoryTransport, VirtualClock } from "@moqtap/engine/memory";
import { Publisher, Subscriber, type Track } from "@moqtap/peers";
import { startProxy } from "@moqtap/proxy";

/** A proxy on a virtual clock, before a relay that has one track. */
export async function memoryRig(options = {}) {
  const clock = new VirtualClock();
  const transport = memoryTransport({ clock, latencyMs: 5 });
  const events = [];
  const clients = [];
  let track: Track;
  await transport.listen({ host: "relay", port: 1, cert: "", key: "" }, async (request) => {
    track = new Publisher(await request.accept("moqt-16"), { role: "server", clock }).track("live", "video");
  });
  const onEvent = (event) => events.push(event);
  const proxy = await startProxy({ upstream: "moqt://relay:1", clock, transport, onEvent, ...options });
  const during = async (promise, ms) => (await Promise.all([promise, clock.advance(ms)]))[0];
  const dial = () => during(transport.dial({ kind: "quic", host: "", port: proxy.port, protocols: ["moqt-16"] }), 50);

  /** Subscribes, has the relay send `count` objects, and returns those that arrived, with their times. */
  async function play(count) {
    clients.push(await dial());
    const subscription = new Subscriber(clients.at(-1), { role: "client", clock }).subscribe("live", "video");
    const feed = await during(track.subscribed(), 200);
    for (let objectId = 0; objectId < count; objectId++) {
      await during(feed.send({ groupId: 0, objectId, payload: "frame" }), 10);
    }
    await clock.advance(1000);
    return subscription.objects.map(({ objectId, time }) => [objectId, time]);
  }
  return { clock, proxy, events, clients, dial, play, close: () => during(proxy.close(), 60_000) };
}
