// The relay that the real players dial. Each subscription gets the same short track from its start.

import { setTimeout as sleep } from "node:timers/promises";
import "@moqtap/draft-16";
import "@moqtap/draft-18";
import { Publisher, protocolsFor, type Track } from "@moqtap/peers";
import { createCertificate } from "@moqtap/proxy";
import { quicTransport } from "@moqtap/quic";

const GROUPS = 6;
const OBJECTS = 3;
const OBJECT_MS = 40;
/** Keeps data clear of SUBSCRIBE_OK and of PUBLISH_DONE, so that only a fault changes their order. */
const CLEARANCE_MS = 200;
const PAYLOAD = new Uint8Array(200);

export interface Upstream {
  readonly url: string;
  close(): Promise<void>;
}

/** Once a session has had the whole track it gets no more, since some players subscribe again after PUBLISH_DONE. */
async function serve(track: Track, session = { ended: false }): Promise<void> {
  const feed = await track.subscribed();
  if (session.ended) return;
  serve(track, session).catch(() => {});
  await sleep(CLEARANCE_MS);
  for (let groupId = 0; groupId < GROUPS && feed.active; groupId++) {
    const stream = feed.openSubgroup({ groupId, endOfGroup: true });
    for (let objectId = 0; objectId < OBJECTS; objectId++) {
      await stream.write({ objectId, payload: PAYLOAD });
      if (objectId === OBJECTS - 1) stream.finish();
      await sleep(OBJECT_MS);
    }
  }
  await sleep(CLEARANCE_MS);
  session.ended ||= feed.active;
  feed.done();
}

export async function startUpstream(draft: number): Promise<Upstream> {
  const [protocol] = protocolsFor(draft, "webtransport");
  const listening = { host: "127.0.0.1", port: 0, ...(await createCertificate()) };
  const server = await quicTransport.listen(listening, async (request) => {
    try {
      const publisher = new Publisher(await request.accept(protocol), { role: "server", draft, keep: false });
      await Promise.all([serve(publisher.track("live", "video")), publisher.publishNamespace("live")]);
    } catch {
      // Sessions end at any point, and the next run has its own.
    }
  });
  return { url: `https://127.0.0.1:${server.port}/`, close: () => server.close() };
}
