// With no settings, the proxy has no idle timeout or keep-alives of its own to speak of. It tells each peer the other's
// timeout, and the engine passes keep-alives on.

import type { LegOptions, Transport } from "@moqtap/engine";
import type { LegSettings } from "../options/options.js";

/** QUIC takes the lower of the two ends' idle timeouts, so a long one leaves the choice to each peer. */
const LONG_IDLE_TIMEOUT_MS = 600_000;

export function legOptions(transport: Transport, { maxDatagramSize: _, ...options }: LegSettings = {}): LegOptions {
  if (!transport.negotiatesIdleTimeout || options.idleTimeoutMs !== undefined) return options;
  return { ...options, idleTimeoutMs: LONG_IDLE_TIMEOUT_MS, keepAliveMs: options.keepAliveMs ?? 0 };
}

/** What to announce on a leg with these settings, given what the peer on the other leg announced. */
export function passedOnIdleTimeout(
  settings: LegSettings | undefined,
  announced: number | undefined,
): number | undefined {
  return settings?.idleTimeoutMs === undefined && announced ? Math.min(announced, LONG_IDLE_TIMEOUT_MS) : undefined;
}
