import type { Transport } from "@moqtap/engine";
import { quicTransport, quicUnavailableReason } from "@moqtap/quic";
import { OptionError } from "./errors.js";

/** "quic" is raw QUIC and WebTransport over HTTP/3. "webtransport" is WebTransport over HTTP/2, and needs no binary. */
export type TransportName = "quic" | "webtransport";

let explainedFallback = false;

/** The named transport. By default "quic" where its binary loads, else "webtransport", with one note on why. */
export async function loadTransport(name?: TransportName): Promise<Transport> {
  if (name !== undefined && name !== "quic" && name !== "webtransport") {
    throw new OptionError(`Unknown transport ${JSON.stringify(name)}. Use quic or webtransport.`);
  }
  if (name !== "webtransport") {
    const missing = quicUnavailableReason();
    if (missing === undefined) return quicTransport;
    if (name === "quic") throw new Error(`The quic transport is not available. ${missing}`);
    if (!explainedFallback) {
      console.error(`moqtap: using WebTransport over HTTP/2, with no raw QUIC and no HTTP/3 for browsers. ${missing}`);
    }
    explainedFallback = true;
  }
  return (await import("@moqtap/webtransport")).webTransport;
}
