// A publisher and a subscriber in this process, on raw QUIC through a proxy in another.

import "@moqtap/draft-16";
import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { type Feed, Publisher, Subscriber } from "@moqtap/peers";
import type { ProxyOptions } from "@moqtap/proxy";
import { dialAsClient, inFrontOf, listenAsRelay, ROUTES } from "@moqtap/tests/support/loopback";

const TRACKS = ["video-hd", "video-sd", "audio", "captions"];
const OBJECTS_PER_GROUP = 60;
const PAYLOAD_BYTES = 1200;
/** Objects sent and not yet received. It keeps a flat-out run from measuring only a queue. */
const WINDOW = 2000;

export interface Load {
  readonly objects: number;
  /** Default: as fast as they arrive. */
  readonly perSecond?: number;
}

export interface Outcome {
  readonly perSecond: number;
  readonly latenciesMs: number[];
  readonly proxyMicrosPerObject: number;
}

export interface Traffic {
  readonly uiUrl: string;
  send(load: Load): Promise<Outcome>;
  close(): Promise<void>;
}

/** `arriving` is the least share of objects that the options let through. */
export async function startTraffic(options: Partial<ProxyOptions>, arriving = 1): Promise<Traffic> {
  let serve: (feeds: Promise<Feed[]>) => void;
  const subscribed = new Promise<Feed[]>((resolve) => {
    serve = resolve;
  });
  const relay = await listenAsRelay(ROUTES.raw, async (request) => {
    const publisher = new Publisher(await request.accept(request.protocols[0]), { role: "server", keep: false });
    serve(Promise.all(TRACKS.map((name) => publisher.track("bench", name).subscribed())));
  });
  const all = { ...options, ...inFrontOf(relay, ROUTES.raw) };
  const child = fork(new URL("proxy-process.js", import.meta.url), [JSON.stringify(all)]);
  const [{ port, certificateHash, uiUrl }] = await once(child, "message");
  const cpuMicros = async (): Promise<number> => {
    child.send("cpu");
    const [{ user, system }] = await once(child, "message");
    return user + system;
  };

  let latenciesMs: number[] = [];
  const connection = await dialAsClient(ROUTES.raw, { port, certificateHash });
  const subscriber = new Subscriber(connection, {
    role: "client",
    keep: false,
    onEvent(event): void {
      if (event.type !== "object") return;
      latenciesMs.push(performance.now() - new DataView(event.payload.buffer, event.payload.byteOffset).getFloat64(0));
    },
  });
  for (const name of TRACKS) subscriber.subscribe("bench", name);
  const feeds = await subscribed;
  let total = 0;

  const sendOne = (): Promise<boolean> | undefined => {
    const index = Math.floor(total / feeds.length);
    const payload = new Uint8Array(PAYLOAD_BYTES);
    new DataView(payload.buffer).setFloat64(0, performance.now());
    const object = { groupId: Math.floor(index / OBJECTS_PER_GROUP), objectId: index % OBJECTS_PER_GROUP, payload };
    return feeds[total++ % feeds.length]?.send(object);
  };
  const waitUntil = async (holds: () => boolean): Promise<void> => {
    const deadline = performance.now() + 60_000;
    while (!holds()) {
      if (performance.now() > deadline) throw new Error("The subscriber has stopped receiving.");
      await sleep(1);
    }
  };

  return {
    uiUrl,
    async send({ objects, perSecond = Number.POSITIVE_INFINITY }): Promise<Outcome> {
      latenciesMs = [];
      const [cpuBefore, start] = [await cpuMicros(), performance.now()];
      for (let sent = 0; sent < objects; sent++) {
        const due = start + (sent * 1000) / perSecond;
        await waitUntil(() => performance.now() >= due && sent * arriving - latenciesMs.length < WINDOW);
        await sendOne();
      }
      await waitUntil(() => latenciesMs.length >= objects * arriving);
      const seconds = (performance.now() - start) / 1000;
      const proxyMicrosPerObject = ((await cpuMicros()) - cpuBefore) / objects;
      return { perSecond: objects / seconds, latenciesMs, proxyMicrosPerObject };
    },
    async close(): Promise<void> {
      child.disconnect();
      await once(child, "exit");
      await relay.close();
    },
  };
}
