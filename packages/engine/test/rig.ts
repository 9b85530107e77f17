// A client and a relay on either side of an engine, on virtual time. Tests judge by what these two received.

import "@moqtap/draft-07";
import "@moqtap/draft-11";
import "@moqtap/draft-14";
import "@moqtap/draft-16";
import "@moqtap/draft-18";
import "@moqtap/draft-20";
import "@moqtap/draft-23";
import { codecFor, outlineOf } from "@moqtap/capability/internal";
import { Peer } from "../../../tools/tests/support/peer.js";
import { Engine } from "../src/index.js";
import { connectedPair, VirtualClock } from "../src/memory/index.js";
import { recycling } from "./recycling.js";

export const DRAFTS = [7, 11, 14, 16, 18, 20, 23];

export const hex = (bytes) => Buffer.from(bytes).toString("hex");
export const fromHex = (text) => new Uint8Array(Buffer.from(text.replaceAll(" ", ""), "hex"));
export const utf8 = (text) => new TextEncoder().encode(text);
export const join = (parts) => new Uint8Array(Buffer.concat(parts));

/** One session with nothing sent yet. `options` are the engine's, with `observe: false` for no observer. */
export function rig({ draft = 14, observe = true, session, clientLeg, relayLeg, protocol, ...options } = {}) {
  const clock = options.clock ?? new VirtualClock();
  const events = [];
  const engine = new Engine({ onEvent: observe ? (event) => events.push(event) : undefined, ...options, clock });
  const connect = () => {
    const token = protocol === undefined ? outlineOf(draft).protocol : (protocol ?? undefined);
    const front = connectedPair({ clock, protocol: token, ...clientLeg });
    const back = connectedPair({ clock, protocol: token, ...relayLeg });
    const handle = engine.startSession({ client: recycling(front.server), relay: recycling(back.client), ...session });
    return {
      client: new Peer(front.client, clock).listen(),
      relay: new Peer(back.server, clock).listen(),
      handle,
      front,
      back,
    };
  };
  return {
    ...connect(),
    connect,
    clock,
    engine,
    events,
    codec: codecFor(draft),
    ofType: (type) => events.filter((event) => event.type === type),
    effects: () => events.filter((event) => event.type === "ActionApplied").map((event) => event.effect),
    refusals: () => events.filter((event) => event.type === "ActionRefused").map((event) => event.refusal),
    impairments: () => events.filter((event) => event.type === "Impairment").map((event) => event.impairment),
  };
}

async function exchangeSetup({ client, relay, clock, codec }, hello, answer) {
  if (codec.traits.controlStreams === "unidirectional") {
    const sent = [client.openUni().write(hello), relay.openUni().write(answer)];
    await clock.advance(0);
    return {
      up: { sent: sent[0], received: relay.uni.shift() },
      down: { sent: sent[1], received: client.uni.shift() },
    };
  }
  const near = client.openBidi();
  near.sent.write(hello);
  await clock.advance(0);
  const far = relay.bidi.shift();
  far.sent.write(answer);
  await clock.advance(0);
  return { up: { sent: near.sent, received: far.received }, down: { sent: far.sent, received: near.received } };
}

/**
 * A session after SETUP, still at time 0. `up` and `down` each have the control stream's `sent` and `received` ends.
 * `data` is what has reached the client on the streams that came after.
 */
export async function established(options = {}) {
  const r = rig(options);
  const { client, relay, codec } = r;
  const encode = (intent) => codec.encodeMessage(codec.compose(intent));
  const [hello, answer] = ["client", "server"].map((from) => encode({ role: "setup", from }));
  const { up, down } = await exchangeSetup(r, hello, answer);
  up.received.chunks.length = 0;
  down.received.chunks.length = 0;
  r.events.length = 0;

  const subscribe = { role: "subscribe", requestId: 0n, namespace: [utf8("live")], trackName: utf8("video") };
  return {
    ...r,
    up,
    down,
    encode,
    data: client.uni,
    subscribeBytes: encode({ ...subscribe, trackAlias: 1n }),
    subscribeOkBytes: encode({ role: "subscribe-ok", requestId: 0n, trackAlias: 1n }),
    /** Sends one subgroup from the relay, a write per part, and FIN unless `open`. */
    publish(objects, { open = false, ...header } = {}) {
      const parts = subgroup(codec, objects, header);
      const sent = relay.openUni().write(...parts);
      if (!open) sent.finish();
      return { parts, sent };
    },
    datagram: (fields) =>
      codec.encodeDatagram({ trackAlias: 1n, groupId: 2n, objectId: 3n, priority: 9, payload: utf8("abc"), ...fields }),
  };
}

/** A header, then each object. A number stands for that object ID with a four-byte payload. */
export function subgroup(codec, objects, header = {}) {
  const fields = { streamKind: "subgroup", trackAlias: 1n, groupId: 5n, subgroupId: 7n, priority: 9, ...header };
  const writer = codec.createStreamWriter(fields);
  const object = (given) =>
    typeof given === "number" ? { objectId: BigInt(given), payload: new Uint8Array(4).fill(given) } : given;
  return [writer.header, ...objects.map((given) => writer.encode(object(given)))];
}

/** The whole objects in what a stream received, each with the time of its first and last byte. */
export function objectsOf(codec, received, groupOrder = "ascending") {
  const framer = codec.createStreamFramer();
  const objects = [];
  let current = { object: undefined, parts: [], firstAt: 0 };
  framer.groupOrder = groupOrder;
  for (const { bytes, at } of received.chunks) {
    framer.push(bytes);
    for (let frame = framer.next(); frame; frame = framer.next()) {
      if (frame.kind === "lost") throw new Error(frame.error.message);
      if (frame.kind === "header") continue;
      if (frame.kind === "object") current = { object: frame.object, parts: [], firstAt: at };
      current.parts.push(frame.bytes.subarray(frame.headerLength ?? 0));
      if (frame.remaining > 0) continue;
      const { groupId, subgroupId, objectId, priority, status } = current.object;
      const payload = join(current.parts);
      objects.push({ groupId, subgroupId, objectId, priority, status, payload, firstAt: current.firstAt, at });
    }
  }
  return objects;
}

export const idsOf = (codec, received) => objectsOf(codec, received).map(({ objectId }) => Number(objectId));
export const timesOf = (codec, received) => objectsOf(codec, received).map(({ at }) => at);

/** A hook that answers `action` for one object, and nothing for the rest. */
export const onObjectId = (id, action, settings = {}) => ({
  ...settings,
  onObject: (object) => (object.objectId === BigInt(id) ? action : undefined),
});

/** A hook that answers `action` for every control message after SETUP. */
export const afterSetup = (action) => ({ onControlMessage: (_, ctx) => (ctx.role === "setup" ? undefined : action) });
