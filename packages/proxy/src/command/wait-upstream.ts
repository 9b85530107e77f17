// Waits for a relay that was started just before the run.

import { setTimeout as sleep } from "node:timers/promises";
import { type Transport, TransportError } from "@moqtap/engine";
import { resolveTransport, type TransportName } from "../options/transports.js";

/** A relay that is about to listen is found soon, and a distant one has time to answer. */
const ATTEMPTS_MS = [100, 100, 100, 200, 200, 500];
const LONGEST_ATTEMPT_MS = 1000;
const PAUSE_MS = 50;
const DEFAULT_PORT = 443;

/**
 * Undefined once the relay answers in any way, even with a refusal; else why it did not.
 * The probe carries no path, and so no token.
 */
export async function waitForUpstream(
  upstream: string,
  given: TransportName | Transport | undefined,
  limitMs: number,
  signal: AbortSignal,
): Promise<string | undefined> {
  const transport = await resolveTransport(given);
  const { protocol, hostname, port } = new URL(upstream);
  const address = { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port || DEFAULT_PORT) };
  const request =
    protocol === "https:"
      ? ({ kind: "webtransport", path: "/", protocols: [] } as const)
      : ({ kind: "quic", protocols: ["moq-00"] } as const);
  const deadline = performance.now() + limitMs;
  let lastError = "";
  for (let attempt = 0; !signal.aborted && performance.now() < deadline; attempt++) {
    try {
      const timeoutMs = ATTEMPTS_MS[attempt] ?? LONGEST_ATTEMPT_MS;
      const probe = { ...address, ...request, trust: { kind: "insecure" }, timeoutMs, signal } as const;
      (await transport.dial(probe)).close(0n, new Uint8Array());
      return undefined;
    } catch (error) {
      if (!(error instanceof TransportError)) throw error;
      if (!["unreachable", "bad-address", "aborted"].includes(error.failure)) return undefined;
      if (error.failure !== "aborted") lastError = `; the last dial said: ${error.message}`;
      await sleep(PAUSE_MS);
    }
  }
  return `the relay did not answer within ${limitMs} ms${lastError}`;
}
