import { type LegOptions, TransportError } from "@moqtap/engine";
import type { Settings } from "./native.js";

/** The ALPN of HTTP/3, and so of WebTransport. */
export const H3 = "h3";
/** The control stream and QPACK's two. */
const HTTP3_UNI_STREAMS = 3;
/** QUIC keeps a record for every stream that the peer may open, used or not. */
const MOST_STREAMS = 65_536;
const LARGEST_VALUE = 2 ** 31 - 1;
/** NATs forget a silent flow, whatever its idle timeout. */
const SLOWEST_KEEP_ALIVE_MS = 10_000;

/** The period of keep-alives that holds off an idle timeout, even if one is lost. */
export function keepAliveFor(idleTimeoutMs: number): number {
  return Math.min(idleTimeoutMs / 3, SLOWEST_KEEP_ALIVE_MS);
}

function whole(name: string, value: number, least: number, most: number): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  throw new TransportError("unsupported", `${name} must be a whole number from ${least} to ${most}, not ${value}`);
}

function alpnBytes(protocol: string): Buffer {
  const bytes = Buffer.from(protocol, "latin1");
  if (bytes.length >= 1 && bytes.length <= 255 && bytes.toString("latin1") === protocol) return bytes;
  throw new TransportError("unsupported", `${JSON.stringify(protocol)} is no ALPN: that is 1 to 255 bytes`);
}

/** Checks a leg's options and fills in the defaults. */
export function rawSettings(options: LegOptions, protocols: readonly string[]): Settings {
  const idleTimeoutMs = whole("idleTimeoutMs", Math.ceil(options.idleTimeoutMs ?? 30_000), 1, LARGEST_VALUE);
  return {
    alpn: protocols.map(alpnBytes),
    maxUniStreams: whole("maxUniStreams", options.maxUniStreams ?? 4096, 0, MOST_STREAMS),
    maxBidiStreams: whole("maxBidiStreams", options.maxBidiStreams ?? 4096, 0, MOST_STREAMS),
    streamWindow: whole("streamWindow", options.streamWindow ?? 256 * 1024, 1, LARGEST_VALUE),
    largestStreamWindow: options.streamWindow ?? 2 ** 20,
    connectionWindow: whole("connectionWindow", options.connectionWindow ?? 64 * 2 ** 20, 1, LARGEST_VALUE),
    idleTimeoutMs,
    keepAliveMs: whole("keepAliveMs", Math.ceil(options.keepAliveMs ?? keepAliveFor(idleTimeoutMs)), 0, LARGEST_VALUE),
    keepAliveFollowsPeer: options.keepAliveMs === undefined,
  };
}

/** `options` with another idle timeout. That may be a peer's, so one that is too long is cut and not refused. */
export function withIdleTimeout(options: LegOptions, idleTimeoutMs: number | undefined): LegOptions {
  if (idleTimeoutMs === undefined) return options;
  const cut = Math.min(Math.ceil(idleTimeoutMs), LARGEST_VALUE);
  return { ...options, idleTimeoutMs: whole("idleTimeoutMs", cut, 1, LARGEST_VALUE) };
}

/** As `rawSettings`, with room for HTTP/3's own streams and, at a server, for the client's CONNECT. */
export function http3Settings(options: LegOptions, isServer: boolean): Settings {
  const settings = rawSettings(options, [H3]);
  return {
    ...settings,
    maxUniStreams: settings.maxUniStreams + HTTP3_UNI_STREAMS,
    maxBidiStreams: settings.maxBidiStreams + (isServer ? 1 : 0),
  };
}
