// The rigs that run `startProxy` between real sockets on loopback.

import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Connection, Hook, Side } from "@moqtap/engine";
import { createCertificate, type ProxyOptions, type RunningProxy, startProxy } from "@moqtap/proxy";
import { quicUnavailableReason } from "@moqtap/quic";
import { dialAsClient, inFrontOf, listenAsRelay, ROUTES, type Route } from "@moqtap/tests/support/loopback";
import { type Lane, protocolOn, type Rig, type SessionPlan } from "./rig.js";

/** Only a mismatch waits this long. It is under the longest hold, which would otherwise release a stuck unit. */
const PATIENCE_MS = 20_000;
const LINGER_MS = 10;

const SOCKETS = { quic: ROUTES.raw, http3: ROUTES.h3, webtransport: ROUTES.h2 };

export type SocketRigName = keyof typeof SOCKETS;

/** Why a rig cannot run here, if it cannot. */
export function unavailableReason(name: SocketRigName): string | undefined {
  return SOCKETS[name].transport === "quic" ? quicUnavailableReason() : undefined;
}

export function socketRig(name: SocketRigName, exhaustive: boolean): Rig {
  const route = SOCKETS[name];
  return {
    name,
    legs: [{ client: route.client, relay: route.relay }],
    exact: false,
    exhaustive,
    lanes: 8,
    openLane: (): Promise<Lane> => openLane(route),
  };
}

/** Gives the proxy a certificate of its own, so that the user's kept one is neither read nor made. */
async function startWithFreshCertificate(options: ProxyOptions): Promise<RunningProxy> {
  const directory = await mkdtemp(join(tmpdir(), "moqtap-matrix-"));
  try {
    const pem = await createCertificate();
    const [cert, key] = [join(directory, "cert.pem"), join(directory, "key.pem")];
    await Promise.all([writeFile(cert, pem.cert), writeFile(key, pem.key)]);
    return await startProxy({ ...options, cert, key });
  } finally {
    await rm(directory, { recursive: true });
  }
}

async function openLane(route: Route): Promise<Lane> {
  let current: { plan: SessionPlan; sessionId?: number; accepted(end: Promise<Connection>): void } | undefined;
  let check: (() => void) | undefined;

  const relay = await listenAsRelay(route, (request) => current?.accepted(request.accept(request.protocols[0])));
  const proxy = await startWithFreshCertificate({
    ...inFrontOf(relay, route),
    hook(session): Hook {
      if (!current) throw new Error("a session began that the matrix did not ask for");
      current.sessionId = session.id;
      return current.plan.hook;
    },
    onEvent(event): void {
      if (event.sessionId === current?.sessionId) current.plan.onEvent(event);
    },
  });

  return {
    now: (): number => performance.now(),
    changed: (): void => check?.(),
    linger: (): Promise<void> => sleep(LINGER_MS),

    async close(): Promise<void> {
      await proxy.close();
      await relay.close();
    },

    async connect(plan): Promise<Record<Side, Connection>> {
      const accepted = new Promise<Connection>((resolve) => {
        current = { plan, accepted: resolve };
      });
      const protocol = protocolOn(route.client, plan.traffic);
      const dialled = dialAsClient(route, proxy, {
        path: "/",
        protocols: protocol ? [protocol] : [],
        timeoutMs: PATIENCE_MS,
      });
      const [client, relayEnd] = await Promise.all([dialled, accepted]);
      return { client, relay: relayEnd };
    },

    until<T>(probe: () => T): Promise<T | undefined> {
      return new Promise((resolve) => {
        const settle = (value: T | undefined): void => {
          clearTimeout(timer);
          check = undefined;
          resolve(value);
        };
        const timer = setTimeout(() => settle(undefined), PATIENCE_MS);
        check = (): void => {
          const value = probe();
          if (value) settle(value);
        };
        check();
      });
    },
  };
}
