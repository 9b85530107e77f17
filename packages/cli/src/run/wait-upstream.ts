// Waits for a relay that was started just before the run.

import { setTimeout as sleep } from "node:timers/promises";
import { TransportError } from "@moqtap/engine";
import { loadTransport, type TransportName } from "@moqtap/proxy";

const ATTEMPT_MS = 1000;
const PAUSE_MS = 100;
const DEFAULT_PORT = 443;

/** True once the relay answers in any way, even with a refusal. The probe carries no path, and so no token. */
export async function waitForUpstream(
  upstream: string,
  transportName: TransportName | undefined,
  limitMs: number,
  signal: AbortSignal,
): Promise<boolean> {
  const transport = await loadTransport(transportName);
  const { protocol, hostname, port } = new URL(upstream);
  const address = { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port || DEFAULT_PORT) };
  const request =
    protocol === "https:"
      ? ({ kind: "webtransport", path: "/", protocols: [] } as const)
      : ({ kind: "quic", protocols: ["moq-00"] } as const);
  const deadline = performance.now() + limitMs;
  while (!signal.aborted && performance.now() < deadline) {
    try {
      const probe = { ...address, ...request, trust: { kind: "insecure" }, timeoutMs: ATTEMPT_MS, signal } as const;
      (await transport.dial(probe)).close(0n, new Uint8Array());
      return true;
    } catch (error) {
      if (!(error instanceof TransportError)) throw error;
      if (!["unreachable", "bad-address", "aborted"].includes(error.failure)) return true;
      await sleep(PAUSE_MS);
    }
  }
  return false;
}
