// A scenario between a subscriber and a publisher, on virtual time. Tests judge by what those two received.

import { loadInstalledDrafts } from "@moqtap/capability";
import { Engine } from "@moqtap/engine";
import { connectedPair, VirtualClock } from "@moqtap/engine/memory";
import { Publisher, protocolsFor, Subscriber } from "@moqtap/peers";
import { parse } from "yaml";
import { loadScenario } from "../src/index.js";
import { requireRunnable, ScenarioRun } from "../src/internal.js";

export const drafts = (await loadInstalledDrafts({ from: import.meta.url })).filter(Number.isInteger);
export const text = (bytes) => Buffer.from(bytes).toString();
export const idsOf = (objects) => objects.map(({ groupId, objectId }) => `${groupId}.${objectId}`);

/** `scenario` is YAML or an object. `legs` has options for the `front` pair, the `back` one or `both`. Others are the engine's. */
export async function rig(scenario, { draft = 16, live = false, legs = {}, mayBeCutOff, ...options } = {}) {
  const clock = new VirtualClock();
  const loaded = await loadScenario(typeof scenario === "string" ? parse(scenario) : scenario);
  requireRunnable(loaded, {});
  const run = new ScenarioRun(loaded, { clock, live, mayBeCutOff });
  const events = [];
  const onEvent = (event) => {
    events.push(event);
    run.onEvent(event);
  };
  const { shaping } = loaded.spec;
  const engine = new Engine({ clock, hook: run.hook, onEvent, departures: true, shaping, ...options });

  async function connect(path = undefined, session = {}) {
    const pair = (own) => connectedPair({ clock, protocol: protocolsFor(draft, "quic")[0], ...legs.both, ...own });
    const [front, back] = [pair(legs.front), pair(legs.back)];
    engine.startSession({ client: front.server, relay: back.client, ...session });
    const subscriber = new Subscriber(front.client, { role: "client", draft, clock, path });
    const publisher = new Publisher(back.server, { role: "server", draft, clock });
    await clock.advance(0);

    async function subscribe(name = "video", namespace = "live/cam") {
      const subscribed = publisher.track(namespace, name).subscribed();
      const subscription = subscriber.subscribe(namespace, name);
      await clock.advance(0);
      const feed = await subscribed;
      /** Sends whole groups, one stream each, with no time passing. */
      async function play(groups, count = 3, more = {}) {
        for (const groupId of groups) {
          if (!feed.active) return;
          const stream = feed.openSubgroup({ groupId, ...more });
          for (let objectId = 0; objectId < count; objectId++)
            void stream.write({ objectId, payload: "abcd", ...more });
          stream.finish();
          await clock.advance(0);
        }
      }
      return { feed, subscription, play, received: () => idsOf(subscription.objects) };
    }
    return { subscriber, publisher, subscribe, front, back };
  }

  const report = (name) => run.verdict().rules.find((rule) => rule.name === name);
  return { clock, run, engine, events, connect, report };
}

/** As `rig`, with one session that has subscribed to the track "video". */
export async function playing(scenario, options = {}) {
  const r = await rig(scenario, options);
  const session = await r.connect();
  return { ...r, ...session, ...(await session.subscribe()) };
}

/** A scenario with one rule, named "r". */
export const oneRule = (rule, rest = "") => `${rest}\nrules: [{ name: r, ${rule} }]`;
