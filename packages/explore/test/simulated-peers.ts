// A small broadcast and its viewer.

import "@moqtap/draft-14";
import "@moqtap/draft-16";
import "@moqtap/draft-18";
import "@moqtap/lite-05";
import { simulate } from "@moqtap/explore";
import { Publisher, Subscriber } from "@moqtap/peers";

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const forever = () => new Promise(() => {});

/** Five objects a second, in groups of a second, with sizes that are left to chance. */
export async function broadcast({ connection }, draft = undefined) {
  const track = new Publisher(connection, { role: "server", draft }).track("live", "video");
  const feed = await track.subscribed().catch(() => {});
  for (let frame = 0; feed?.active; frame++) {
    await sleep(200);
    const payload = new Uint8Array(1 + Math.floor(100 * Math.random()));
    void feed.send({ groupId: Math.floor(frame / 5), objectId: frame % 5, payload });
  }
}

export async function watch({ dial }, options = {}) {
  const subscriber = new Subscriber(await dial(), { role: "client", ...options });
  await subscriber.subscribe("live", "video").accepted;
  return subscriber;
}

/** A run in which the client does `then` once it is watching. */
export function afterJoining(then, options = {}) {
  const client = async (context) => then(context, await watch(context));
  return simulate({ upstream: broadcast, draft: 16, client, ...options });
}
