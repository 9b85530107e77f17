// Two scripted peers on either side of a real engine, on virtual time. A script reads like a sequence diagram: each
// call is one step, and the steps run a millisecond apart.

import { loadInstalledDrafts } from "@moqtap/capability";
import { codecFor } from "@moqtap/capability/internal";
import { Engine } from "@moqtap/engine";
import { connectedPair, VirtualClock } from "@moqtap/engine/memory";
import { Peer } from "../../../tools/tests/support/peer.js";
import { Checker } from "../src/index.js";

export const DRAFTS = await loadInstalledDrafts({ from: import.meta.url });
export const utf8 = (text) => new TextEncoder().encode(text);
export const hex = (text) => new Uint8Array(Buffer.from(text.replaceAll(" ", ""), "hex"));
export const other = (side) => (side === "client" ? "relay" : "client");
export const at = (group, object) => ({ group: BigInt(group), object: BigInt(object) });

/** One side's half of a stream. */
class Half {
  constructor(script, find) {
    this.script = script;
    this.find = find;
  }

  /** Takes an intent, a type with its fields, or bytes. */
  send(what, fields) {
    const bytes = this.script.encode(what, fields);
    return this.#step(({ sent }) => sent.write(bytes));
  }

  finish() {
    return this.#step(({ sent }) => sent.finish());
  }

  reset() {
    return this.#step(({ sent }) => sent.stream.reset(1n));
  }

  stop() {
    return this.#step(({ received }) => received.stop(1n));
  }

  #step(act) {
    this.script.step(() => act(this.find()));
    return this;
  }
}

export class Script {
  #steps = [];
  #nextId;
  control = {};

  constructor(codec, peers, clock, session) {
    Object.assign(this, { codec, traits: codec.traits, draft: codec.draft, peers, clock, session });
    this.#nextId = { client: 0n, relay: this.traits.requestIds === "by-parity" ? 1n : 0n };
  }

  step(act) {
    this.#steps.push(act);
  }

  wait(ms) {
    this.step(() => this.clock.advance(ms));
  }

  async run() {
    for (const act of this.#steps) {
      await act();
      await this.clock.advance(1);
    }
  }

  /** The type of the first message that has this role. */
  typeOf(role) {
    return [...this.codec.messages].find(([, { roles }]) => roles.includes(role))?.[0];
  }

  /** `fields` are laid over those that an intent gives. */
  message(what, fields) {
    const { codec } = this;
    if (typeof what === "string") return codec.buildMessage(what, fields);
    const { type, ...usual } = codec.compose(what);
    return codec.buildMessage(type, { ...usual, ...fields });
  }

  encode(what, fields) {
    return what instanceof Uint8Array ? what : this.codec.encodeMessage(this.message(what, fields));
  }

  id(side) {
    const id = this.#nextId[side];
    this.#nextId[side] += this.traits.requestIds === "by-parity" ? 2n : 1n;
    return id;
  }

  /** Opens a stream with `bytes`, and returns each side's half of it. */
  open(side, direction, bytes) {
    const [near, far] = [this.peers[side], this.peers[other(side)]];
    const ends = {};
    this.step(async () => {
      const known = far[direction].length;
      ends.near = direction === "bidi" ? near.openBidi() : { sent: near.openUni() };
      ends.near.sent.write(bytes);
      ends.far = () => (direction === "bidi" ? far.bidi[known] : { received: far.uni[known] });
    });
    return { [side]: new Half(this, () => ends.near), [other(side)]: new Half(this, () => ends.far()) };
  }

  /** `client` and `relay` are each `[intent, fields]`, to lay over the usual SETUP. */
  setup({ client = [], relay = [] } = {}) {
    const { controlStreams } = this.traits;
    if (controlStreams === "none") return;
    const prefix = this.codec.messages.get(this.typeOf("setup")).streamType ?? [];
    const bytesOf = (from, [intent, fields]) =>
      Uint8Array.of(...prefix, ...this.encode({ role: "setup", from, ...intent }, fields));
    if (controlStreams === "bidirectional") {
      this.control = this.open("client", "bidi", bytesOf("client", client));
      this.control.relay.send(bytesOf("server", relay));
      return;
    }
    this.control.client = this.open("client", "uni", bytesOf("client", client)).client;
    this.control.relay = this.open("relay", "uni", bytesOf("server", relay)).relay;
    if (controlStreams === "setup-only") for (const half of Object.values(this.control)) half.finish();
  }

  /** Sends a request on the stream that its draft gives it. */
  request(side, what, fields) {
    const message = this.message(what, fields);
    const { role, requestId } = this.codec.describe(message);
    const { requestStreams } = this.traits;
    const prefix = this.codec.messages.get(message.type).streamType ?? [];
    const bytes = Uint8Array.of(...prefix, ...this.codec.encodeMessage(message));
    const hasStream = requestStreams === "all" || (requestStreams !== "none" && role === "subscribe-namespace");
    if (!hasStream) this.control[side].send(bytes);
    const halves = hasStream ? this.open(side, "bidi", bytes) : this.control;
    const { namespace = [] } = this.codec.describe(message);
    const about = { requestId, namespace, answers: role };
    const publishing = halves[role === "publish" ? side : other(side)];
    const answering = halves[other(side)];
    const acceptance = { subscribe: "subscribe-ok", fetch: "fetch-ok" }[role] ?? "request-ok";
    const usual = { trackAlias: requestId, groupOrder: "ascending", end: at(9, 0), ...about };
    const exchange = {
      ...halves,
      id: requestId,
      accept: (intent, fields) => answering.send({ role: acceptance, ...usual, ...intent }, fields) && exchange,
      refuse: () => answering.send({ role: "request-error", reason: utf8("no"), ...about }) && exchange,
      done: (intent) => publishing.send({ role: "publish-done", streamCount: 0n, ...about, ...intent }) && exchange,
      /** Where updates have an ID of their own, it is `exchange.updateId`. */
      update: (fields, by = role === "publish" ? other(side) : side) => {
        const type = this.typeOf("request-update");
        const names = this.codec.messages.get(type).fields;
        const related = names.find((name) => /^(existing|subscription)RequestId$/.test(name));
        const hasOwnId = related !== undefined || hasStream;
        const own = names.find((name) => /^(request|subscribe)Id$/.test(name));
        exchange.updateId = hasOwnId && own ? this.id(by) : requestId;
        const ids = { ...(own && { [own]: exchange.updateId }), ...(related && { [related]: requestId }) };
        halves[by].send(type, { ...(names.includes("forward") && { forward: 1 }), ...ids, ...fields });
        return exchange;
      },
      answerUpdate: (role = "request-ok") => {
        const intent = { ...about, role, answers: "request-update", reason: utf8("no"), requestId: exchange.updateId };
        return publishing.send(intent) && exchange;
      },
      cancel: () => {
        const unsubscribe = !hasStream && this.codec.compose({ role: "unsubscribe", requestId });
        if (unsubscribe) halves[side].send(this.codec.encodeMessage(unsubscribe));
        else halves[side].reset().stop();
        return exchange;
      },
    };
    return exchange;
  }

  /** The track's alias is the request's ID. */
  subscribe({ by = "client", name = "video", requestId = this.id(by), ...intent } = {}, fields) {
    const track = { namespace: [utf8("live")], trackName: utf8(name) };
    return this.request(by, { role: "subscribe", requestId, trackAlias: requestId, ...track, ...intent }, fields);
  }

  /** The relay's PUBLISH, with alias 0. */
  publish(fields) {
    const forward = this.codec.messages.get("PUBLISH").fields.includes("forward") && { forward: 1, groupOrder: 1 };
    const track = { trackNamespace: ["live"], trackName: "video" };
    const exchange = this.request("relay", "PUBLISH", { requestId: this.id("relay"), ...track, ...forward, ...fields });
    const type = this.codec.messages.has("PUBLISH_OK") ? "PUBLISH_OK" : "REQUEST_OK";
    const id = this.codec.messages.get(type).fields.includes("requestId") && { requestId: exchange.id };
    const usual = { ...id, ...(forward && { ...forward, filterType: 2 }) };
    exchange.accept = () => exchange.client.send(type, usual) && exchange;
    return exchange;
  }

  /** The fields of a SUBSCRIBE that asks for the groups from `first` to `last`. */
  groups(first, last) {
    const names = this.codec.messages.get("SUBSCRIBE").fields;
    const [startLocation, endGroupDelta] = [at(first, 0), last - first];
    if (names.includes("frameStart")) return { groupStart: first, groupEnd: last + 1 };
    if (names.includes("groupStart")) return { groupStart: first + 1, groupEnd: last + 1 };
    if (!names.includes("parameters")) return { startGroup: first + 1, endGroup: last + 1 };
    const range = { filterType: 4, endGroup: last };
    if (this.draft === 7) return { ...range, startGroup: first, startObject: 0, endObject: 0 };
    if (names.includes("startGroup")) return { ...range, startGroup: first, startObject: 0 };
    if (names.includes("filterType"))
      return { ...range, [names.includes("start") ? "start" : "startLocation"]: startLocation };
    const filter = (type, value) => ({ parameters: [{ type, value }] });
    if (this.draft < 17) return filter("SUBSCRIPTION_FILTER", { ...range, startLocation });
    const byDelta = { filterType: 4, startLocation, endGroupDelta };
    if (this.draft < 20) return filter(this.draft < 19 ? "SUBSCRIPTION_FILTER" : "LOCATION_FILTER", byDelta);
    return filter("LOCATION_FILTER", {
      ...(this.draft > 21 && { filterType: 3 }),
      startGroup: first,
      startObject: 0,
      endGroupDelta,
    });
  }

  /** The fields of a SUBSCRIBE or an update that pauses, or resumes. */
  paused(isPaused = true) {
    if (this.codec.messages.get("SUBSCRIBE").fields.includes("forward")) return { forward: Number(!isPaused) };
    const [type, value] = this.draft < 23 ? ["FORWARD", !isPaused] : ["PAUSED", isPaused];
    return { parameters: [{ type, value: Number(value) }] };
  }

  fetch({ requestId = this.id("client"), start = at(2, 0), end = { group: 9n }, ...intent } = {}, fields) {
    const track = { namespace: [utf8("live")], trackName: utf8("video") };
    const asked = { role: "fetch", requestId, groupOrder: "ascending", range: { start, end } };
    return this.request("client", { ...asked, ...track, ...intent }, fields);
  }

  namespace(role, ...parts) {
    return this.request("client", { role, requestId: this.id("client"), namespace: parts.map(utf8) });
  }

  /** A stream, by default the relay's, left open. A number stands for the object with that ID. */
  subgroup(objects, header, from) {
    const usual = { streamKind: "subgroup", trackAlias: 0n, groupId: 5n, subgroupId: 0n, priority: 9 };
    return this.#data({ ...usual, ...header }, objects, from);
  }

  fetched(objects, requestId = 0n) {
    const usual = { subgroupId: 0n, priority: 9 };
    const placed = objects.map(([group, id, rest]) => ({ groupId: BigInt(group), ...usual, ...objectOf(id), ...rest }));
    return this.#data({ streamKind: "fetch", requestId }, placed);
  }

  #data(header, objects, from = "relay") {
    const writer = this.codec.createStreamWriter(header, { groupOrder: "ascending" });
    const encode = (list) => Buffer.concat(list.map((object) => writer.encode(objectOf(object))));
    const halves = this.open(from, "uni", Buffer.concat([writer.header, encode(objects)]));
    return { ...halves, more: (...list) => halves[from].send(encode(list)) };
  }

  datagram(fields, from = "relay") {
    const usual = { trackAlias: 0n, groupId: 5n, objectId: 0n, priority: 9, payload: utf8("abcd") };
    const bytes = fields instanceof Uint8Array ? fields : this.codec.encodeDatagram({ ...usual, ...fields });
    this.step(() => this.peers[from].connection.sendDatagram(bytes));
  }

  /** The object that has the status with this name. */
  status(id, name) {
    const [status] = [...this.codec.codes.status].find(([, each]) => each.startsWith(name));
    return { objectId: BigInt(id), status, payload: new Uint8Array() };
  }

  close(side, code = 0n) {
    this.step(() => this.peers[side].connection.close(code, new Uint8Array(), 0));
  }
}

export const objectOf = (given, rest) =>
  typeof given === "number" ? { objectId: BigInt(given), payload: utf8("abcd"), ...rest } : given;

/** Runs `write`'s steps, after SETUP unless `setup` is false. Then the session lasts `linger` ms, and is closed. */
export async function play(draft, write, { setup, linger = 2000, kind = "quic", ...options } = {}) {
  const codec = codecFor(draft);
  const clock = new VirtualClock();
  const events = [];
  const engine = new Engine({ clock, onEvent: (event) => events.push(event), ...options });
  const [front, back] = [0, 1].map(() => connectedPair({ clock, kind, protocol: codec.traits.protocol }));
  const handle = engine.startSession({ client: front.server, relay: back.client });
  const peers = { client: new Peer(front.client, clock).listen(), relay: new Peer(back.server, clock).listen() };
  const script = new Script(codec, peers, clock, handle.control);
  if (setup !== false) script.setup(setup);
  write(script);
  script.wait(linger);
  script.close("client");
  await script.run();
  return { events, peers, ...judged(events) };
}

/** Violations, for a failure's message. */
export const said = (violations) =>
  violations.map(({ rule, level, section, text }) => `${rule} ${level} ${section}: ${text}`).join("\n");

/** Outside the engine, which would survive an exception from its observer. */
export function judged(events) {
  const violations = [];
  const checker = new Checker({ onViolation: (violation) => violations.push(violation) });
  for (const event of events) checker.observe(event);
  checker.finish();
  return { violations, ...checker.coverage() };
}
