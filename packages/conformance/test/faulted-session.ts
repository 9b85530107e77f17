// A session between our own publisher and subscriber, with faults drawn at random.

import { codecFor } from "@moqtap/capability/internal";
import { Action, Engine, Gate, StreamAction } from "@moqtap/engine";
import { connectedPair, VirtualClock } from "@moqtap/engine/memory";
import { Publisher, Subscriber } from "@moqtap/peers";
import fc from "fast-check";
import { DRAFTS, utf8 } from "./rig.js";

const opposite = { client: "relay", relay: "client" };

function gateFor(ms, clock) {
  const gate = new Gate();
  clock.at(clock.now() + ms, () => gate.release());
  return gate;
}

const UNITS = ["onControlMessage", "onObject", "onDatagram", "onStreamEnd", "onCancel"];
const OPENINGS = ["onStreamOpen", "onStreamHeader"];

/** By name: where a fault can be, and what it does. A network, or a peer that keeps the rules, could cause these. */
export const LEGAL = {
  delay: [UNITS, ({ ms }) => Action.pass().delayed(ms)],
  overtaken: [["onControlMessage"], ({ ms }) => Action.pass().delayed(ms, { letPass: true })],
  hold: [UNITS, ({ ms }, _, clock) => Action.pass().held(gateFor(ms, clock))],
  slice: [["onControlMessage", "onObject"], ({ bytes }) => Action.slice({ bytes: bytes + 1, gap: 2 })],
  lose: [["onObject", "onDatagram"], () => Action.drop()],
  repeat: [["onDatagram"], () => Action.duplicate()],
  reset: [["onObject", "onStreamEnd"], () => Action.resetStream(1)],
  truncate: [["onObject"], ({ bytes }) => Action.truncate({ bytes, code: 1 })],
  stop: [["onObject"], () => Action.stopSending(1)],
  reject: [OPENINGS, () => StreamAction.reject(1)],
  openLate: [OPENINGS, ({ ms }) => StreamAction.openAfter(ms)],
  blackhole: [["onControlMessage", "onObject"], ({ ms }) => Action.blackhole(ms)],
  close: [["onControlMessage", "onObject"], () => Action.closeSession({ code: 1 })],
  stall: [UNITS, ({ ms }, { session, from }) => session.stallStreams({ from, ms })],
  throttle: [UNITS, ({ ms }, { session, from }) => session.throttle({ from, ms, bitsPerSecond: 4000 })],
  goaway: [UNITS, (_, { session }) => session.inject({ to: "client", message: { type: "GOAWAY" } })],
  request: [
    UNITS,
    ({ bytes }, { session }) => {
      const message = { type: "SUBSCRIBE", trackNamespace: ["live"], trackName: bytes % 2 ? "other" : "missing" };
      session.inject({ to: bytes < 3 ? "client" : "relay", message });
    },
  ],
  rename: [["onControlMessage"], ({ bytes }) => Action.edit({ trackName: bytes % 2 ? "audio" : "video" })],
};

const ILLEGAL = {
  renumber: [["onControlMessage"], ({ bytes }) => Action.edit({ requestId: { add: bytes } })],
  realias: [["onControlMessage", "onDatagram"], ({ bytes }) => Action.edit({ trackAlias: bytes })],
  miscount: [["onControlMessage"], () => Action.edit({ streamCount: 0 })],
  regroup: [["onStreamHeader"], ({ bytes }) => StreamAction.edit({ groupId: bytes })],
  drop: [["onControlMessage", "onStreamEnd", "onCancel"], () => Action.drop()],
  duplicate: [["onControlMessage"], () => Action.duplicate()],
  garble: [
    ["onControlMessage", "onDatagram"],
    ({ bytes, ms }, { raw }) =>
      Action.replace(Uint8Array.from(raw, (byte, at) => (at === (bytes + 2) % raw.length ? (byte + ms) % 64 : byte))),
  ],
  echo: [["onControlMessage"], (_, { session, from, raw }) => session.inject({ to: from, message: raw.slice() })],
  again: [
    ["onControlMessage"],
    (_, { session, from, raw }) => session.inject({ to: opposite[from], message: raw.slice() }),
  ],
  finishEarly: [["onControlMessage", "onObject"], ({ bytes }) => Action.finishStream({ bytes })],
  cut: [["onControlMessage"], () => Action.resetStream(1)],
  rewrite: [["onObject", "onDatagram"], () => Action.rewritePayload(utf8("another payload"))],
};

export const FAULTS = { ...LEGAL, ...ILLEGAL };

const faultFrom = (table) =>
  fc.constantFrom(...Object.keys(table)).chain((name) =>
    fc.record({
      name: fc.constant(name),
      site: fc.constantFrom(...table[name][0]),
      nth: fc.nat(12),
      ms: fc.constantFrom(1, 15, 90, 1500, 7000),
      bytes: fc.nat(6),
    }),
  );

export const sessionWith = (table) =>
  fc.record({
    draft: fc.constantFrom(...DRAFTS),
    publishing: fc.constantFrom("client", "relay"),
    latencyMs: fc.constantFrom(0, 5, 60),
    delivery: fc.constantFrom("stream-per-group", "stream-per-object", "datagram"),
    faults: fc.array(faultFrom(table), { minLength: 1, maxLength: 5 }),
  });

function hookOf(faults, clock) {
  const atSite = (site) => {
    let count = 0;
    return (...shown) => {
      const nth = count++;
      const fault = faults.find((each) => each.site === site && each.nth === nth);
      return fault && FAULTS[fault.name][1](fault, shown.at(-1), clock);
    };
  };
  const sites = faults.map(({ site }) => [site, atSite(site)]);
  return { skipControlStream: true, ...Object.fromEntries(sites) };
}

/** Two tracks, one left and joined again; a fetch; a refusal; a namespace; then the track's end and a close. */
export async function eventsOf({ draft, publishing, latencyMs, delivery, faults }) {
  const { traits } = codecFor(draft);
  const clock = new VirtualClock();
  const events = [];
  const engine = new Engine({ clock, hook: hookOf(faults, clock), onEvent: (event) => events.push(event) });
  const [front, back] = [0, 1].map(() => connectedPair({ clock, latencyMs, protocol: traits.protocol }));
  engine.startSession({ client: front.server, relay: back.client });
  const endOf = (side) =>
    side === "client"
      ? [front.client, { role: "client", draft, clock }]
      : [back.server, { role: "server", draft, clock }];
  const publisher = new Publisher(...endOf(publishing));
  const subscriber = new Subscriber(...endOf(opposite[publishing]));
  const objects = [0, 1, 2].flatMap((groupId) => [0, 1].map((objectId) => ({ groupId, objectId, payload: "frame" })));
  const sleep = (ms) => new Promise((resolve) => clock.at(clock.now() + ms, resolve));
  // A peer whose session has closed refuses more work.
  const attempt = (work) => void (async () => work())().catch(() => {});

  async function serve(track, how) {
    const feed = await track.subscribed();
    attempt(() => serve(track, how));
    for (const object of objects) {
      await feed.send(object, how);
      await sleep(40);
    }
    feed.done();
  }
  const canSend = delivery === "datagram" ? traits.hasDatagrams : traits.objectIds === "sent";
  attempt(() => serve(publisher.track("live", "video").store(objects), canSend ? delivery : undefined));
  attempt(() => serve(publisher.track("live", "audio")));
  attempt(() => publisher.publishNamespace("live"));
  attempt(async () => {
    subscriber.subscribe("live", "video");
    subscriber.subscribe("live", "missing");
    const audio = subscriber.subscribe("live", "audio");
    subscriber.fetch("live", "video", { start: { group: 1 }, end: { group: traits.objectIds === "sent" ? 2 : 1 } });
    await sleep(4 * latencyMs + 100);
    audio.unsubscribe();
    subscriber.subscribe("live", "audio");
  });
  await clock.advance(16_000);
  subscriber.close();
  await clock.advance(10_000);
  return events;
}
