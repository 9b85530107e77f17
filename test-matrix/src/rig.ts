// What the sweep needs of a transport, and the one that runs in memory.

import { type Connection, Engine, type Hook, type ProxyEvent, type Side } from "@moqtap/engine";
import { connectedPair, VirtualClock } from "@moqtap/engine/memory";
import type { Watcher } from "@moqtap/tests/support/peer";
import type { Legs } from "./cases.js";
import type { Traffic } from "./traffic.js";

export interface SessionPlan {
  readonly traffic: Traffic;
  readonly legs: Legs;
  readonly hook: Hook;
  onEvent(event: ProxyEvent): void;
}

/** A client, a proxy and a relay, with one session at a time. */
export interface Lane extends Required<Watcher> {
  /** Returns the client's end and the relay's. */
  connect(plan: SessionPlan): Promise<Record<Side, Connection>>;
  /** Resolves with the first truthy value of `probe`, or with undefined when patience runs out. */
  until<T>(probe: () => T): Promise<T | undefined>;
  /** Leaves time for something that must not happen. Load can only weaken such a check. */
  linger(): Promise<void>;
  close(): Promise<void>;
}

export interface Rig {
  readonly name: string;
  /** The kinds of leg that it joins, the usual pair first. */
  readonly legs: readonly [Legs, ...Legs[]];
  /** Nothing takes time and a reset discards nothing, so times and truncations are held to exact values. */
  readonly exact: boolean;
  /** Whether it runs every case, or a sample that still has every cell. */
  readonly exhaustive: boolean;
  /** How many lanes run at once. */
  readonly lanes: number;
  openLane(): Promise<Lane>;
}

/** WebTransport has no token for a draft that SETUP selects. */
export function protocolOn(kind: Legs[Side], { protocol, setupVersion }: Traffic): string | undefined {
  return kind === "webtransport" && setupVersion !== undefined ? undefined : protocol;
}

const PATIENCE_STEPS_MS = [0, 10, 40, 1000];

export const memoryRig: Rig = {
  name: "memory",
  legs: [
    { client: "quic", relay: "quic" },
    { client: "webtransport", relay: "quic" },
    { client: "quic", relay: "webtransport" },
  ],
  exact: true,
  exhaustive: true,
  lanes: 1,

  async openLane(): Promise<Lane> {
    let clock = new VirtualClock();
    return {
      now: (): number => clock.now(),
      changed(): void {},
      linger: (): Promise<void> => clock.advance(50),
      async close(): Promise<void> {},

      async connect({ traffic, legs, hook, onEvent }): Promise<Record<Side, Connection>> {
        clock = new VirtualClock();
        const front = connectedPair({ clock, kind: legs.client, protocol: protocolOn(legs.client, traffic) });
        const back = connectedPair({ clock, kind: legs.relay, protocol: protocolOn(legs.relay, traffic) });
        new Engine({ clock, hook, onEvent }).startSession({ client: front.server, relay: back.client });
        return { client: front.client, relay: back.server };
      },

      async until<T>(probe: () => T): Promise<T | undefined> {
        let value = probe();
        for (const ms of PATIENCE_STEPS_MS) {
          if (value) break;
          await clock.advance(ms);
          value = probe();
        }
        return value || undefined;
      },
    };
  },
};
