import type { Transport } from "@moqtap/engine";
import { quicTransport, quicUnavailableReason } from "@moqtap/quic";
import { OptionError } from "./errors.js";

/** "quic" is raw QUIC and WebTransport over HTTP/3. "webtransport" is WebTransport over HTTP/2, and needs no binary. */
export type TransportName = "quic" | "webtransport";

let explainedFallback = false;

/** What is wrong with the QUIC binding and how to mend it, or undefined if it loads. */
function whyNoBinding(): string | undefined {
  const reason = quicUnavailableReason();
  return process.env.MOQTAP_NO_NATIVE === "1" ? `${reason} Unset that variable to use it.` : reason;
}

/** The named transport. By default "quic" where its binary loads, else "webtransport", with one note on why. */
export async function loadTransport(name?: TransportName): Promise<Transport> {
  if (name !== undefined && name !== "quic" && name !== "webtransport") {
    throw new OptionError(`Unknown transport ${JSON.stringify(name)}. Use quic or webtransport.`);
  }
  const missing = whyNoBinding();
  if (name !== "webtransport") {
    if (missing === undefined) return quicTransport;
    if (name === "quic") throw new Error(`The quic transport is not available. ${missing}`);
    if (!explainedFallback) {
      console.error(`moqtap: using WebTransport over HTTP/2, with no raw QUIC and no HTTP/3 for browsers. ${missing}`);
    }
    explainedFallback = true;
  }
  const { createWebTransport } = await import("@moqtap/webtransport");
  return createWebTransport(missing ?? "It is available here: choose it in place of webtransport.");
}

export function resolveTransport(given: TransportName | Transport | undefined): Transport | Promise<Transport> {
  return typeof given === "object" ? given : loadTransport(given);
}
