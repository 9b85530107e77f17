// Makes a session live as long as a direct one would (RFC 9000, section 10.1). The proxy acknowledges each peer by
// itself, so it must pass on both the signs of life and their absence: it pings one peer after it has heard the other,
// and ends the session when either has been silent for the lower of their idle timeouts.
//
// It never pings unprompted. Most stacks put off their own keep-alive whenever a packet comes, and would look idle.

import type { Connection } from "../contract/transport.js";
import type { Side } from "../hook/hook.js";
import { otherSide, perSide, SIDES } from "../hook/sides.js";
import type { Lifetime } from "../lifetime/lifetime.js";

const CHECKS_PER_TIMEOUT = 20;
const MAX_ACK_DELAY_MS = 25;
/** Also how often peers are pinged if neither has a timeout, since the proxy's own legs do. */
const LONGEST_PAUSE_MS = 60_000;

interface Parts {
  readonly lifetime: Lifetime;
  readonly legs: Readonly<Record<Side, Connection>>;
}

export interface LivenessListener {
  /** False for a leg on which keep-alives were turned off. */
  mayPing(side: Side): boolean;
  /** Whether a fault holds traffic back, so that the peers' silence is the proxy's doing. */
  holdsTraffic(): boolean;
  lost(side: Side, cause: string): void;
}

export function watchLiveness({ lifetime, legs }: Parts, listener: LivenessListener): void {
  if (!SIDES.some((side) => legs[side].liveness)) return;
  const announced = perSide((side) => legs[side].liveness?.().idleTimeoutMs ?? Number.POSITIVE_INFINITY);
  const stricter: Side = announced.relay < announced.client ? "relay" : "client";
  const lowest = announced[stricter];
  const pause = Math.min(lowest / CHECKS_PER_TIMEOUT, LONGEST_PAUSE_MS);
  const delivered = perSide(() => 0);

  /** Whether `side` would have heard something since its last packet, were the two connected directly. */
  const isOwedPing = (side: Side, silentMs: number): boolean => {
    const other = legs[otherSide(side)];
    const before = delivered[side];
    delivered[side] = other.deliveredBytes ?? 0;
    const otherSpoke = (other.liveness?.().idleMs ?? 0) < silentMs;
    const proxyIsBusy = delivered[side] !== before || lifetime.blackholed || listener.holdsTraffic();
    return otherSpoke || proxyIsBusy || !Number.isFinite(lowest);
  };

  /** An idle timeout is never less than three probe timeouts. */
  const isOverdue = (silentMs: number): boolean =>
    silentMs >= lowest &&
    silentMs >= 3 * (2 * (legs.client.stats().rttMs + legs.relay.stats().rttMs) + MAX_ACK_DELAY_MS);

  const check = (): void => {
    for (const side of [stricter, otherSide(stricter)]) {
      if (!lifetime.isConnected(side) || !listener.mayPing(side)) continue;
      const silentMs = legs[side].liveness?.().silentMs ?? 0;
      if (isOverdue(silentMs)) {
        listener.lost(side, `idle timeout: nothing came from it for ${lowest} ms`);
        break;
      }
      if (silentMs >= pause && isOwedPing(side, silentMs)) legs[side].ping?.();
    }
    if (SIDES.some((side) => lifetime.reaches(side))) lifetime.after(pause, check);
  };
  lifetime.after(pause, check);
}
