import type { EngineOptions, LegOptions, Limits, Side, Transport } from "@moqtap/engine";
import type { TransportName } from "./transports.js";

/** What the proxy allows the peer on one leg. */
export interface LegSettings extends Omit<LegOptions, "packets"> {
  /** Larger datagrams are not sent to this peer, and each is reported. */
  readonly maxDatagramSize?: number;
}

export interface ProxyLimits extends Limits {
  /** Sessions that are open or being set up. Default 1,024. */
  readonly maxSessions: number;
}

export interface ProxyOptions extends Omit<EngineOptions, "clock" | "limits"> {
  /** `https://host:port/path` for WebTransport, or `moqt://host:port` for raw QUIC. */
  readonly upstream: string;
  /** `HOST:PORT`. Default 127.0.0.1:4443. Port 0 picks a free one. */
  readonly listen?: string;
  /** Accepts any certificate from the relay. */
  readonly insecure?: boolean;
  /** Accepts only the relay certificate with this SHA-256, in hex. */
  readonly upstreamHash?: string;
  /** The path of a PEM file with the authorities to trust for the relay, in place of the system's. */
  readonly ca?: string;
  /** The paths of the proxy's own PEM chain and key. Default: a kept certificate that browsers accept by hash. */
  readonly cert?: string;
  readonly key?: string;
  /** Default: "quic" where its binary loads, else "webtransport". */
  readonly transport?: TransportName | Transport;
  /** Default: the same as `transport`. */
  readonly upstreamTransport?: TransportName | Transport;
  readonly legs?: Partial<Record<Side, LegSettings>>;
  /** Keeps the relay's subprotocol answer from a WebTransport client, as some relays do. */
  readonly stripProtocol?: boolean;
  /** Points the URI of the relay's GOAWAY at the proxy, so that the client stays on it. */
  readonly rewriteGoaway?: boolean;
  readonly limits?: Partial<ProxyLimits>;
}
