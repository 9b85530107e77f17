// Joins a client to a relay for one run, directly or through the proxy, in memory or on loopback.

import { setTimeout as sleep } from "node:timers/promises";
import {
  Action,
  type Connection,
  Engine,
  type EngineOptions,
  type Hook,
  type LegOptions,
  type ProxyEvent,
  type SessionRequest,
  type Side,
} from "@moqtap/engine";
import { connectedPair, VirtualClock } from "@moqtap/engine/memory";
import { startProxy } from "@moqtap/proxy";
import { dialAsClient, inFrontOf, listenAsRelay, ROUTES, relayUrl } from "../loopback.js";
import type { After } from "./actor.js";
import { PROTOCOL } from "./content.js";
import { tcpPath, udpPath } from "./path.js";
import type { Case } from "./plan.js";

export interface Stage extends Readonly<Record<Side, Connection>> {
  readonly after: After;
  /** Lets `ms` pass on the stage's clock. */
  pass(ms: number): Promise<void>;
  /** Ends the proxy, which then has reported everything, and frees the rest. */
  close(): Promise<void>;
}

export interface StageOptions {
  readonly plan: Pick<Case, "route" | "proxy" | "path">;
  readonly proxied: boolean;
  readonly onEvent?: (event: ProxyEvent) => void;
  /** What each peer allows the other. */
  readonly legs: Readonly<Record<Side, LegOptions>>;
  /** Whether a lossy path may lose a packet of this size now. */
  mayLose?(size: number): boolean;
}

const DIAL_TIMEOUT_MS = 30_000;
const PASSING_HOOK: Hook = {
  onControlMessage: Action.pass,
  onObject: Action.pass,
  onDatagram: Action.pass,
  onStreamEnd: Action.pass,
};
/** Its queue is long enough to drop nothing. */
const NETWORK = { delay: "15ms", rate: "20Mbit", queue: "10s" };

function engineOptions({ proxy, route }: StageOptions["plan"]): Pick<EngineOptions, "hook" | "shaping"> {
  if (proxy === "hook") return { hook: PASSING_HOOK };
  if (proxy !== "rate") return {};
  // Slow enough for a queue to form, and quick enough to drop nothing. Streams in memory are longer.
  const bitsPerSecond = route === "memory" ? 40e6 : 4e6;
  return { shaping: { buckets: [{ name: "all", bitsPerSecond }], classes: [{ name: "all", bucket: "all" }] } };
}

export function openStage(options: StageOptions): Stage | Promise<Stage> {
  return options.plan.route === "memory" ? inMemory(options) : onLoopback(options);
}

function inMemory({ plan, proxied, legs, onEvent }: StageOptions): Stage {
  const clock = new VirtualClock();
  const shared = { clock, protocol: PROTOCOL };
  const delayOn = (leg: Side): number | undefined => (plan.path?.leg === leg ? plan.path.delayMs : 0);
  const { client, relay: server } = legs;
  const timing = {
    after: (ms: number, callback: () => void): void => void clock.at(clock.now() + ms, callback),
    pass: (ms: number): Promise<void> => clock.advance(ms),
    close: (): Promise<void> => clock.advance(1000),
  };
  if (!proxied) {
    const pair = connectedPair({ ...shared, latencyMs: plan.path?.delayMs, client, server });
    return { ...timing, client: pair.client, relay: pair.server };
  }
  const front = connectedPair({ ...shared, latencyMs: delayOn("client"), client });
  const back = connectedPair({ ...shared, latencyMs: delayOn("relay"), server });
  const engine = new Engine({ ...engineOptions(plan), clock, onEvent });
  engine.startSession({ client: front.server, relay: back.client });
  return { ...timing, client: front.client, relay: back.server };
}

async function onLoopback({ plan, proxied, legs, onEvent, mayLose }: StageOptions): Promise<Stage> {
  const route = ROUTES[plan.route as keyof typeof ROUTES];
  const [endings, paths]: [(() => unknown)[], (() => void)[]] = [[], []];
  const close = async (): Promise<void> => {
    for (const end of [...endings.reverse(), ...paths]) await end();
  };
  const reach = async (port: number, leg: Side): Promise<number> => {
    if (!plan.path || (proxied && plan.path.leg !== leg)) return port;
    const path = await (plan.route === "h2" ? tcpPath(port, plan.path) : udpPath(port, plan.path, mayLose));
    paths.push(path.close);
    return path.port;
  };

  try {
    let accepted: Promise<Connection> | undefined;
    const accept = (request: SessionRequest): void => {
      accepted = request.accept(PROTOCOL);
    };
    const server = await listenAsRelay(route, accept, legs.relay);
    endings.push(() => server.close());
    let { port } = server;
    if (proxied) {
      const proxy = await startProxy({
        ...engineOptions(plan),
        network: plan.proxy === "network" ? NETWORK : undefined,
        ...inFrontOf({ url: relayUrl(route, await reach(port, "relay")) }, route),
        limits: { maxDialMs: DIAL_TIMEOUT_MS },
        onEvent,
      });
      endings.push(() => proxy.close());
      port = proxy.port;
    }
    const target = { port: await reach(port, "client") };
    const client = await dialAsClient(route, target, { ...legs.client, protocols: [PROTOCOL] });
    endings.push(() => client.close(0n, new Uint8Array(), 0));
    const relay = await (accepted as Promise<Connection>);
    endings.push(() => relay.close(0n, new Uint8Array(), 0));
    return { client, relay, after: (ms, callback) => void setTimeout(callback, ms), pass: sleep, close };
  } catch (error) {
    await close();
    throw error;
  }
}
