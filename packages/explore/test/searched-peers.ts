// Peers for the search to look at. Each is sound unless it is given a bug.

import "@moqtap/draft-14";
import "@moqtap/draft-16";
import "@moqtap/draft-18";
import "@moqtap/draft-19";
import "@moqtap/lite-05";
import { Publisher, Subscriber } from "@moqtap/peers";

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const ignore = () => {};

async function send(track, { groups = 6, frameMs = 40, delivery = undefined }) {
  const feed = await track.subscribed();
  send(track, { groups, frameMs, delivery }).catch(ignore);
  for (let frame = 0; feed.active && frame < 3 * groups; frame++) {
    await sleep(frameMs);
    void feed.send({ groupId: Math.floor(frame / 3), objectId: frame % 3, payload: "a frame's bytes" }, delivery);
  }
  await sleep(frameMs);
  feed.done();
}

/** Each subscription gets its track from the start. */
export function origin(draft, { tracks = ["video"], onEvent = ignore, ...pace } = {}) {
  return ({ connection }) => {
    const publisher = new Publisher(connection, {
      role: "server",
      draft,
      onEvent: (event) => onEvent(event, publisher),
    });
    for (const name of tracks) send(publisher.track("live", name), pace).catch(ignore);
  };
}

/** A live track. Each session starts with the groups that `stored()` names, all at once and in that order. */
export function storingOrigin(draft, stored) {
  return async ({ connection }) => {
    const feed = await new Publisher(connection, { role: "server", draft }).track("live", "video").subscribed();
    const sendGroup = async (groupId, frameMs) => {
      const stream = feed.openSubgroup({ groupId });
      for (let objectId = 0; objectId < 3; objectId++) {
        if (frameMs > 0) await sleep(frameMs);
        void stream.write({ objectId, payload: "a frame's bytes" });
      }
      stream.finish();
    };
    const groups = stored();
    for (const groupId of groups) await sendGroup(groupId, 0);
    await sleep(200);
    for (let groupId = Math.max(...groups) + 1; feed.active; groupId++) await sendGroup(groupId, 100).catch(ignore);
  };
}

async function play(
  { dial, report },
  draft,
  { tracks = ["video"], keeps = () => true, onEvent = ignore, lingerMs = 1000, waitsForEver = false },
) {
  const shown = new Set();
  const show = () => {
    for (const [index, { objects }] of subscriptions.entries()) {
      for (const object of objects.filter((each) => !shown.has(each))) {
        shown.add(object);
        const received = { track: tracks[index], group: object.groupId, object: object.objectId };
        if (keeps(object, subscriber)) report({ received });
      }
    }
  };
  const observe = (event) => {
    onEvent(event, subscriber);
    queueMicrotask(show);
  };
  const subscriber = new Subscriber(await dial(), { role: "client", draft, onEvent: observe });
  const subscriptions = tracks.map((name) => subscriber.subscribe("live", name));
  const isEnd = ({ facts }) => facts.role === "publish-done";
  const allEnded = subscriber.waitFor(
    "control",
    () => subscriber.eventsOf("control").filter(isEnd).length >= tracks.length,
  );
  await Promise.race([Promise.allSettled(subscriptions.map(({ done }) => done)), allEnded]).catch(ignore);
  if (subscriber.eventsOf("closed").length > 0) return undefined;
  await (waitsForEver ? subscriptions[0].done : sleep(lingerMs));
  subscriber.close();
  await subscriber.closed;
  return shown.size;
}

export function player(draft, { redials = 0, needs = 0, ...habits } = {}) {
  return async (context) => {
    for (let attempt = 0; attempt <= redials; attempt++) {
      const count = await play(context, draft, habits);
      if (count < needs) throw new Error(`got ${count} objects`);
      if (count !== undefined) return;
      await sleep(50);
    }
    throw new Error("the session ended");
  };
}

/** Its first session publishes, and its second watches. */
export function relay(draft, { passes = () => true, onEvent = ignore, passesResets = true } = {}) {
  const start = () => {
    let source: Subscriber | undefined;
    let pump = ignore;
    return async ({ connection }) => {
      if (!source) {
        const observe = (event) => {
          onEvent(event, source);
          queueMicrotask(() => pump());
        };
        source = new Subscriber(connection, { role: "server", draft, onEvent: observe });
        return;
      }
      const feed = await new Publisher(connection, { role: "server", draft })
        .track("live", "video")
        .subscribed()
        .catch(ignore);
      if (!feed) return;
      const video = source.subscribe("live", "video");
      const streams = new Map();
      let taken = 0;
      pump = () => {
        for (const object of feed.active ? video.objects.slice(taken) : []) {
          taken++;
          if (!passes(object, source)) continue;
          const { groupId, objectId, payload } = object;
          if (!streams.has(groupId)) streams.set(groupId, feed.openSubgroup({ groupId }));
          void streams.get(groupId).write({ objectId, payload });
          if (objectId === 2n) streams.get(groupId).finish();
        }
        for (const { header, ending } of passesResets ? source.eventsOf("streamEnd") : []) {
          if (ending !== "fin") streams.get(header?.groupId)?.reset(0n);
        }
      };
      await Promise.race([video.done, source.waitFor("control", ({ facts }) => facts.role === "publish-done")]).catch(
        ignore,
      );
      await sleep(1000);
      feed.done();
    };
  };
  return { start };
}

export function publisherAndViewer(draft) {
  return async (context) => {
    const publisher = new Publisher(await context.dial(), { role: "client", draft });
    send(publisher.track("live", "video"), {}).catch(ignore);
    await publisher.ready;
    await player(draft)(context);
  };
}

const acceptedAt = (peer) => peer.eventsOf("control").find(({ facts }) => facts.role === "subscribe-ok")?.time;

export const BUGS = {
  earlyData: ({ time }, peer) => time >= acceptedAt(peer),
  /** Needs two faults: a reset, while an older group is still open. */
  resetWhileOpen(event, peer) {
    if (event.type !== "streamEnd" || event.ending === "fin" || !event.header) return;
    const ended = peer.eventsOf("streamEnd").map(({ streamId }) => streamId);
    const isOlder = ({ streamId, header }) => header.groupId < event.header.groupId && !ended.includes(streamId);
    if (peer.eventsOf("header").some(isOlder)) peer.close(1, "two streams");
  },
  emptyReset(event, peer) {
    if (event.type === "streamEnd" && event.ending !== "fin" && event.size === 0) peer.close(3, "no stream type");
  },
  twoGoaways(event, peer) {
    if (event.facts?.role === "goaway") for (const _ of [1, 2]) peer.goaway();
  },
  goaway(event, peer) {
    if (event.facts?.role === "goaway") peer.close();
  },
};
