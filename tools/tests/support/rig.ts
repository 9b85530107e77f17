// A relay, a proxy and clients on loopback. Whatever a test starts here is closed when that test ends.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { loadInstalledDrafts } from "@moqtap/capability";
import { codecFor } from "@moqtap/capability/internal";
import type { Connection, DialOptions, ListenOptions, ProxyEvent, SessionRequest } from "@moqtap/engine";
import { type Feed, Publisher, protocolsFor, Subscriber, type Subscription } from "@moqtap/peers";
import { type ProxyOptions, type RunningProxy, startProxy, type TransportName } from "@moqtap/proxy";
import { quicUnavailableReason } from "@moqtap/quic";
import { afterAll, describe, onTestFinished, test } from "vitest";
import { Log } from "./log.js";
import { dialAsClient, inFrontOf, type Listener, listenAsRelay, type Route, type Target } from "./loopback.js";

export { Log, record } from "./log.js";
export { ROUTES, relayCertificate } from "./loopback.js";

export const scratch = mkdtempSync(join(tmpdir(), "moqtap-e2e-"));
process.env.MOQTAP_CACHE_DIR = scratch;
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

export const drafts = (await loadInstalledDrafts({ from: import.meta.url })).filter(Number.isInteger);
export const noQuic = quicUnavailableReason();
export const text = (bytes: Uint8Array | undefined): string | undefined => bytes && Buffer.from(bytes).toString();

/** A suite that says why it is skipped, where there is a reason. */
export function describeUnless(reason: string | false | undefined, name: string, body: () => void): void {
  if (reason) console.warn(`Skipped "${name}": ${reason}`);
  describe(name, reason ? () => test.skip(`skipped: ${reason}`) : body);
}

export function describeRoutes(routes: readonly Route[], body: (route: Route) => void): void {
  for (const route of routes) describeUnless(route.transport === "quic" && noQuic, route.name, () => body(route));
}

type Answer = string | number | undefined;

export interface RelayOptions extends Partial<ListenOptions> {
  /** Gives the protocol to accept, or an HTTP status. By default the relay takes the first offer. */
  readonly answer?: (request: SessionRequest) => Answer | Promise<Answer>;
}

export interface Relay extends Listener {
  readonly requests: SessionRequest[];
  readonly sessions: Log<Connection>;
}

export async function startRelay(route: Route, { answer, ...options }: RelayOptions = {}): Promise<Relay> {
  const requests: SessionRequest[] = [];
  const sessions = new Log<Connection>();
  const onRequest = async (request: SessionRequest): Promise<void> => {
    requests.push(request);
    const choice = await (answer ? answer(request) : request.protocols[0]);
    if (typeof choice === "number") request.refuse(choice, "the relay refuses");
    else await request.accept(choice).then(sessions.add, () => {});
  };
  const listener = await listenAsRelay(route, onRequest, options);
  onTestFinished(listener.close);
  return { ...listener, requests, sessions };
}

export async function dial(route: Route, target: Target, options?: Partial<DialOptions>): Promise<Connection> {
  const connection = await dialAsClient(route, target, options);
  onTestFinished(() => connection.close(0n, new Uint8Array(), 0));
  return connection;
}

export interface MeetOptions extends Partial<DialOptions> {
  readonly draft?: number;
  /** Which of the relay's sessions this will be. */
  readonly session?: number;
  readonly authority?: string;
}

export interface Peers {
  readonly client: Connection;
  readonly upstream: Connection;
  readonly subscriber: Subscriber;
  readonly publisher: Publisher;
}

/** A subscriber at the client's end, and a publisher at the relay's. */
export async function meet(route: Route, proxy: Target, relay: Relay, options: MeetOptions = {}): Promise<Peers> {
  const { draft = 16, session = 0, path, authority, ...rest } = options;
  const client = await dial(route, proxy, { protocols: protocolsFor(draft, route.client), path, ...rest });
  const location = route.client === "quic" ? { path, authority } : {};
  const subscriber = new Subscriber(client, { role: "client", draft, ...location });
  const upstream = await relay.sessions.at(session);
  const publisher = new Publisher(upstream, { role: "server", draft });
  return { client, upstream, subscriber, publisher };
}

export interface Subscribed {
  readonly feed: Feed;
  readonly subscription: Subscription;
}

export async function subscribe({ publisher, subscriber }: Peers, name = "video"): Promise<Subscribed> {
  const track = publisher.track("live", name);
  const subscription = subscriber.subscribe("live", name);
  const [feed] = await Promise.all([track.subscribed(), subscription.accepted]);
  return { feed, subscription };
}

export const PAYLOADS = ["zero", "one", "two"];

/** Sends PAYLOADS on a new track, and returns what the subscriber got. */
export async function exchange(peers: Peers, name?: string): Promise<(string | undefined)[]> {
  const { feed, subscription } = await subscribe(peers, name);
  for (const [objectId, payload] of PAYLOADS.entries()) await feed.send({ groupId: 0, objectId, payload });
  await peers.subscriber.waitFor("object", () => subscription.objects.length === PAYLOADS.length);
  return subscription.objects.map((object) => text(object.payload));
}

/** The bytes of a client's SETUP. */
export function setupOf(draft: number, path?: string): Buffer {
  const codec = codecFor(draft);
  const setup = codec?.compose({ role: "setup", from: "client", path: path === undefined ? path : Buffer.from(path) });
  if (!codec || !setup) throw new Error(`draft ${draft} is not installed`);
  return Buffer.from(codec.encodeMessage(setup));
}

/** The PATH and AUTHORITY in the SETUP that a peer received. */
export async function locationAt(peer: Publisher | Subscriber): Promise<{ path?: string; authority?: string }> {
  const { facts } = await peer.waitFor("control", (event) => event.facts.role === "setup");
  return { path: text(facts.path), authority: text(facts.authority) };
}

export interface RigOptions extends Partial<ProxyOptions> {
  readonly relay?: RelayOptions;
  readonly upstreamPath?: string;
  readonly upstreamTransport?: TransportName;
}

export interface Rig {
  readonly relay: Relay;
  readonly proxy: RunningProxy;
  readonly events: Log<ProxyEvent>;
  dial(options?: Partial<DialOptions>): Promise<Connection>;
  meet(options?: MeetOptions): Promise<Peers>;
}

/** A relay with a proxy in front. */
export async function rig(
  route: Route,
  { relay: relayOptions, upstreamPath = "", ...options }: RigOptions = {},
): Promise<Rig> {
  const relay = await startRelay({ ...route, transport: options.upstreamTransport ?? route.transport }, relayOptions);
  const events = new Log<ProxyEvent>();
  const proxy = await startProxy({
    ...inFrontOf({ url: relay.url + upstreamPath }, route),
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
