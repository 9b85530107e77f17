// A live broadcast of a catalog, video and audio, and the sound peers that publish it.

import type { WebTransportLike } from "@moqtap/peers/web";
import { Build, ignore, sleep } from "./bug.js";
import { Feed } from "./feed.js";
import { Link } from "./link.js";
import { Group, Track } from "./media.js";
import { NAMESPACE } from "./subscription.js";

const GROUPS = 12;
const GROUP_MS = 1000;
/** When in each group its objects are made. */
const SCHEDULE = { video: [0, 300, 600], audio: [250, 750] } as const;
const REDIAL_MS = 200;
const HANDOVER_MS = 1500;

type MediaName = keyof typeof SCHEDULE;

export function payloadOf(track: string, group: number, object: number): Buffer {
  const size = track === "audio" ? 80 : object === 0 ? 900 : 200;
  return Buffer.alloc(size, `${track} ${group}.${object};`);
}

export class Broadcast {
  readonly #tracks = new Map<string, Track>();

  /** It starts at its first request, and then runs whether or not anyone watches. */
  #start(): void {
    const [catalog, list] = [new Track(), new Group(0)];
    list.add({ id: 0, payload: Buffer.from(JSON.stringify(Object.keys(SCHEDULE))) });
    list.end("fin");
    catalog.add(list);
    this.#tracks.set("catalog", catalog);
    for (const name of Object.keys(SCHEDULE)) void this.#produce(name as MediaName);
  }

  /** Answers the subscriptions of one session. */
  serve(transport: WebTransportLike, role: "client" | "server"): Link {
    const link = new Link(transport, role, new Build());
    link.onRequest = ({ role, requestId, trackName = new Uint8Array() }, request): void => {
      if (this.#tracks.size === 0) this.#start();
      const track = this.#tracks.get(Buffer.from(trackName).toString());
      if (role === "subscribe" && track) void new Feed(link).serve(request, track);
      else request.refuse(requestId);
    };
    return link;
  }

  /** Keeps the broadcast announced to a relay, in one session after another, until `over` resolves. */
  async publish(connect: () => Promise<WebTransportLike>, over: Promise<unknown>): Promise<void> {
    const stop = over.then(() => "stop" as const);
    do {
      const transport = await connect().catch(ignore);
      if (!transport) continue;
      const link = this.serve(transport, "client");
      void this.#announce(link);
      void Promise.race([stop, link.goaway.then(() => sleep(HANDOVER_MS))]).then(() => link.close());
      await Promise.race([link.closed, link.goaway]);
    } while ((await Promise.race([stop, sleep(REDIAL_MS)])) !== "stop");
  }

  async #announce(link: Link): Promise<void> {
    const leaving = Promise.race([link.closed, link.goaway]).then(() => true);
    do {
      const request = await link.request((requestId) => ({
        role: "publish-namespace",
        requestId,
        namespace: NAMESPACE,
      }));
      let next = await request?.next();
      while (typeof next === "object" && next.role !== "request-error") {
        next = await request?.next();
        if (next === "fin") return;
      }
      request?.cancel();
    } while (!(await Promise.race([leaving, sleep(REDIAL_MS)])));
  }

  async #produce(name: MediaName): Promise<void> {
    const track = new Track();
    this.#tracks.set(name, track);
    const start = performance.now();
    for (let id = 0; id < GROUPS; id++) {
      const group = new Group(id);
      for (const [object, offset] of SCHEDULE[name].entries()) {
        await sleep(start + id * GROUP_MS + offset - performance.now());
        group.add({ id: object, payload: payloadOf(name, id, object) });
        if (object === 0) track.add(group);
      }
      group.end("fin");
    }
    track.end("ended");
  }
}
