// A relay, a proxy and clients on loopback. Whatever a test starts here is closed when that test ends.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { codecFor, loadInstalledDrafts } from "@moqtap/capability";
import { Publisher, protocolsFor, Subscriber } from "@moqtap/peers";
import { createCertificate, loadTransport, startProxy } from "@moqtap/proxy";
import { quicUnavailableReason } from "@moqtap/quic";
import { afterAll, describe, onTestFinished, test } from "vitest";

export const scratch = mkdtempSync(join(tmpdir(), "moqtap-e2e-"));
process.env.MOQTAP_CACHE_DIR = scratch;
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

export const drafts = await loadInstalledDrafts({ from: import.meta.url });
export const relayCertificate = await createCertificate();
export const noQuic = quicUnavailableReason();
export const text = (bytes) => (bytes === undefined ? undefined : Buffer.from(bytes).toString());

/** `client` and `relay` are the kinds of the two legs. */
export const ROUTES = {
  h2: { name: "WebTransport over HTTP/2", transport: "webtransport", client: "webtransport", relay: "webtransport" },
  h3: { name: "WebTransport over HTTP/3", transport: "quic", client: "webtransport", relay: "webtransport" },
  raw: { name: "raw QUIC", transport: "quic", client: "quic", relay: "quic" },
  toRaw: { name: "WebTransport to raw QUIC", transport: "quic", client: "webtransport", relay: "quic" },
  fromRaw: { name: "raw QUIC to WebTransport", transport: "quic", client: "quic", relay: "webtransport" },
};

/** A suite that says why it is skipped, where there is a reason. */
export function describeUnless(reason, name, body) {
  if (!reason) return describe(name, body);
  console.warn(`Skipped "${name}": ${reason}`);
  describe(name, () => test.skip(`skipped: ${reason}`));
}

export function describeRoutes(routes, body) {
  for (const route of routes) describeUnless(route.transport === "quic" && noQuic, route.name, () => body(route));
}

/** Things in order of arrival, past or still to come. */
export class Log {
  items = [];
  #watchers = [];

  add = (item) => {
    this.items.push(item);
    for (const watcher of this.#watchers) watcher();
  };

  #until(find) {
    return new Promise((resolve) => {
      const check = () => find() === undefined || resolve(find());
      this.#watchers.push(check);
      check();
    });
  }

  at(index) {
    return this.#until(() => this.items[index]);
  }

  first(type, fits = () => true) {
    return this.#until(() => this.of(type).find(fits));
  }

  of(type) {
    return this.items.filter((item) => item.type === type);
  }
}

/** A server. `answer(request)` gives the protocol to accept, or an HTTP status. By default it takes the first offer. */
export async function startRelay(route, { answer = (request) => request.protocols[0], ...options } = {}) {
  const { host = "127.0.0.1" } = options;
  const requests = [];
  const sessions = new Log();
  const transport = await loadTransport(route.transport);
  const server = await transport.listen({ host, port: 0, ...relayCertificate, ...options }, async (request) => {
    requests.push(request);
    const choice = await answer(request);
    if (typeof choice === "number") request.refuse(choice, "the relay refuses");
    else await request.accept(choice).then(sessions.add, () => {});
  });
  onTestFinished(() => server.close());
  const url = `${route.relay === "quic" ? "moqt" : "https"}://${host.includes(":") ? `[${host}]` : host}:${server.port}`;
  return { url, port: server.port, requests, sessions, close: () => server.close() };
}

export async function dial(route, { port, certificateHash }, options = {}) {
  const transport = await loadTransport(route.transport);
  const connection = await transport.dial({
    kind: route.client,
    host: "127.0.0.1",
    port,
    protocols: ["moqt-16"],
    trust: { kind: "hash", sha256: certificateHash },
    timeoutMs: 30_000,
    ...options,
  });
  onTestFinished(() => connection.close(0n, new Uint8Array(), 0));
  return connection;
}

/** A subscriber at `client` and a publisher at the relay's session of that index. */
export async function meet(route, proxy, relay, { draft = 16, session = 0, path, authority, ...options } = {}) {
  const client = await dial(route, proxy, { protocols: protocolsFor(draft, route.client), path, ...options });
  const location = route.client === "quic" ? { path, authority } : {};
  const subscriber = new Subscriber(client, { role: "client", draft, ...location });
  const upstream = await relay.sessions.at(session);
  const publisher = new Publisher(upstream, { role: "server", draft });
  return { client, upstream, subscriber, publisher };
}

export async function subscribe({ publisher, subscriber }, name = "video") {
  const track = publisher.track("live", name);
  const subscription = subscriber.subscribe("live", name);
  const [feed] = await Promise.all([track.subscribed(), subscription.accepted]);
  return { feed, subscription };
}

export const PAYLOADS = ["zero", "one", "two"];

/** Sends PAYLOADS on a new track, and returns what the subscriber got. */
export async function exchange(peers, name) {
  const { feed, subscription } = await subscribe(peers, name);
  for (const [objectId, payload] of PAYLOADS.entries()) await feed.send({ groupId: 0, objectId, payload });
  await peers.subscriber.waitFor("object", () => subscription.objects.length === PAYLOADS.length);
  return subscription.objects.map((object) => text(object.payload));
}

/** The bytes of a client's SETUP. */
export function setupOf(draft, path) {
  const codec = codecFor(draft);
  return Buffer.from(
    codec.encodeMessage(codec.compose({ role: "setup", from: "client", path: path && Buffer.from(path) })),
  );
}

/** The PATH and AUTHORITY in the SETUP that a peer received. */
export async function locationAt(peer) {
  const { facts } = await peer.waitFor("control", (event) => event.facts.role === "setup");
  return { path: text(facts.path), authority: text(facts.authority) };
}

/** A relay with a proxy in front. */
export async function rig(route, { relay: relayOptions, upstreamPath = "", ...options } = {}) {
  const relay = await startRelay({ ...route, transport: options.upstreamTransport ?? route.transport }, relayOptions);
  const events = new Log();
  const proxy = await startProxy({
    upstream: relay.url + upstreamPath,
    listen: "127.0.0.1:0",
    upstreamHash: relayCertificate.hash,
    transport: route.transport,
    onEvent: events.add,
    ...options,
  });
  onTestFinished(() => proxy.close());
  return {
    relay,
    proxy,
    events,
    dial: (options) => dial(route, proxy, options),
    meet: (options) => meet(route, proxy, relay, options),
  };
}

/** Records a connection's streams byte for byte, its datagrams and its close. */
export function record(connection) {
  const log = new Log();
  const read = (stream, direction) => {
    let bytes = Buffer.alloc(0);
    const add = (type, more) => log.add({ type, direction, bytes, ...more });
    stream.listen({
      data(chunk) {
        bytes = Buffer.concat([bytes, chunk]);
        add("data");
      },
      end: () => add("end"),
      reset: (code) => add("reset", { code }),
    });
    stream.resume();
  };
  connection.listen({
    uniStream: (stream) => read(stream, "uni"),
    bidiStream: ({ receive }) => read(receive, "bidi"),
    datagram: (bytes) => log.add({ type: "datagram", bytes: Buffer.from(bytes) }),
    streamsBlocked() {},
    closed: (info) => log.add({ type: "closed", ...info, reason: text(info.reason) }),
  });
  return log;
}
