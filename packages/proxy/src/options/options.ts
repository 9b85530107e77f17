import type { Clock, EngineOptions, LegOptions, ProxyEvent, Shaping, Side, Transport } from "@moqtap/engine";
import type { ProxyLimits } from "./limits.js";
import type { TransportName } from "./transports.js";

/** What the proxy allows the peer on one leg. */
export interface LegSettings extends Omit<LegOptions, "packets"> {
  /** Larger datagrams are not sent to this peer, and each is reported. */
  readonly maxDatagramSize?: number;
}

export interface UiOptions {
  /** Default 0, which picks a free one. */
  readonly port?: number;
  /** Default 127.0.0.1. Any address but loopback needs a token. */
  readonly host?: string;
  /** What clients must send as `Authorization: Bearer`. */
  readonly token?: string;
  /** Further names by which clients reach this server, such as a container's. */
  readonly allowedHosts?: readonly string[];
}

export interface RecordOptions {
  readonly path: string;
  /** Replaces a file that exists. Default false. */
  readonly overwrite?: boolean;
  /** Called if the recording stops early, as on a full disk. Default: prints the message on standard error. */
  readonly onFailure?: (message: string) => void;
}

export interface ProxyOptions extends Omit<EngineOptions, "clock" | "judge" | "limits" | "shaping"> {
  /** `https://host:port/path` for WebTransport, `moqt://host:port` for raw QUIC, or `replay:FILE` for a recording. */
  readonly upstream: string;
  /** Is told where a replay differs from its recording, and why it refused a client. Default: standard error. */
  readonly onReplayNote?: (text: string) => void;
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
  /** Default: real time. With a VirtualClock and a memory transport, a run is the same every time. */
  readonly clock?: Clock;
  readonly legs?: Partial<Record<Side, LegSettings>>;
  /** Keeps the relay's subprotocol answer from a WebTransport client, as some relays do. */
  readonly stripProtocol?: boolean;
  /** Points the URI of the relay's GOAWAY at the proxy, so that the client stays on it. */
  readonly rewriteGoaway?: boolean;
  readonly limits?: Partial<ProxyLimits>;
  /** A scenario file's path, `builtin:NAME`, or a scenario as an object. Not together with `hook`. */
  readonly scenario?: string | object;
  /** Values for the scenario's `vars`. */
  readonly vars?: Readonly<Record<string, unknown>>;
  /** Replaces the scenario's `seed`, for its rules and the network alike. */
  readonly seed?: number | bigint;
  /** A violation of level `must` fails the scenario's verdict. */
  readonly strict?: boolean;
  /** What a scenario has under `shaping`, such as `{ rate: "2Mbit" }`, or the engine's own form. */
  readonly shaping?: Shaping | Readonly<Record<string, unknown>>;
  /** What a scenario has under `network`, such as "lte". It needs the quic transport. */
  readonly network?: string | object;
  /** Serves the live page and the control API: on a free loopback port, on this port, or as the object says. */
  readonly ui?: boolean | number | UiOptions;
  /** Writes the events to a new file at this path, as they happen. */
  readonly record?: string | RecordOptions;
}

/** Options in which nothing is left in a scenario's syntax. */
export type PlainOptions = Omit<ProxyOptions, "shaping"> & { readonly shaping?: Shaping };

/** The engine's form gives each bucket `bitsPerSecond`, where a scenario's gives a `rate`. */
export function isEngineShaping(shaping: ProxyOptions["shaping"]): shaping is Shaping {
  const buckets = shaping?.buckets;
  return Array.isArray(buckets) && ![shaping, ...buckets].some((holder) => "rate" in Object(holder));
}

/** Whether the options can be used without the scenario package. */
export function arePlain(options: ProxyOptions): options is PlainOptions {
  const { scenario, network, shaping } = options;
  return scenario === undefined && network === undefined && (shaping === undefined || isEngineShaping(shaping));
}

/** The proxy may need these events for itself. An observer gets them only under `departures`. */
export function isDeparture({ type }: ProxyEvent): boolean {
  return type === "Forwarded" || type === "Discarded";
}
