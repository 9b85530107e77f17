// Runs each example hook between the built-in peers, on virtual time, and checks what the subscriber received.

import "@moqtap/draft-16";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { Action, Engine, Gate, StreamAction } from "@moqtap/engine";
import { connectedPair, VirtualClock } from "@moqtap/engine/memory";
import { Publisher, Subscriber } from "@moqtap/peers";
import { expect, test } from "vitest";

/** Three groups of five objects, 10 ms apart. */
async function playThrough(makeHook) {
  const clock = new VirtualClock();
  const [front, back] = [0, 1].map(() => connectedPair({ clock, protocol: "moqt-16" }));
  const hook = () => makeHook({ Action, StreamAction, Gate });
  new Engine({ clock, hook }).startSession({ client: front.server, relay: back.client });

  const track = new Publisher(back.server, { role: "server", clock }).track("live", "video");
  const subscriber = new Subscriber(front.client, { role: "client", clock });
  subscriber.subscribe("live", "video");
  await clock.advance(0);
  const feed = await track.subscribed();
  for (let index = 0; index < 15; index++) {
    await clock.advance(10);
    await feed.send({ groupId: Math.floor(index / 5), objectId: index % 5, payload: new Uint8Array(100) });
  }
  await clock.advance(1000);
  return subscriber;
}

const idsIn = ({ objects }, group) =>
  objects.filter(({ groupId }) => groupId === group).map(({ objectId }) => Number(objectId));

const CHECKS = {
  "drop-and-delay.js"(subscriber) {
    expect(idsIn(subscriber, 0n)).toEqual([0, 1, 3, 4]);
    expect(subscriber.objects[0].time).toBe(10 + 80);
  },
  "data-before-subscribe-ok.js"({ events }) {
    const order = events.filter(({ type, facts }) => type === "object" || facts?.role === "subscribe-ok");
    expect(order.slice(0, 3).map(({ type }) => type)).toEqual(["object", "control", "object"]);
  },
  "swap-groups.js"(subscriber) {
    expect(subscriber.eventsOf("header").map(({ header }) => header.groupId)).toEqual([0n, 2n, 1n]);
    expect(subscriber.objects).toHaveLength(15);
  },
  "delivery-timeout.js"(subscriber) {
    expect(idsIn(subscriber, 1n)).toEqual([0, 1, 2]);
    expect(subscriber.eventsOf("streamEnd").map(({ ending }) => ending)).toEqual(["fin", 2n]);
  },
  "corrupt-payload.js"({ objects }) {
    expect(objects.flatMap(({ payload }, index) => (payload[0] === 0xff ? index : []))).toEqual([4, 9, 14]);
  },
};

test.each(readdirSync(import.meta.dirname).filter((name) => name.endsWith(".js")))(
  "%s does what it says",
  async (name) => {
    const { default: makeHook } = await import(join(import.meta.dirname, name));
    CHECKS[name](await playThrough(makeHook));
  },
);
