import { loadInstalledDrafts } from "@moqtap/capability";
import {
  type Counters,
  Engine,
  type LegOptions,
  ReleaseTimer,
  type SessionControl,
  type Shaping,
  type Transport,
} from "@moqtap/engine";
import { parseListen, parseUpstream, urlOf } from "./addresses.js";
import { asOptionError, certificateOf, checkOptions, trustOf } from "./check-options.js";
import { OptionError } from "./errors.js";
import { Gateway } from "./gateway.js";
import { openListener } from "./listener.js";
import type { LegSettings, ProxyOptions } from "./options.js";
import { loadTransport, type TransportName } from "./transports.js";

const DEFAULT_LISTEN = "127.0.0.1:4443";

/** A proxy that is listening. */
export interface RunningProxy {
  /** Where clients connect, with the upstream's scheme and no path. */
  readonly url: string;
  readonly port: number;
  /** SHA-256 of the proxy's certificate, in lower-case hex. */
  readonly certificateHash: string;
  /** The name of the transport that listens. */
  readonly transport: string;
  counters(): Counters;
  /** The sessions that are open, oldest first. */
  sessions(): SessionControl[];
  /** Replaces the shaping. */
  setShaping(shaping: Shaping | undefined): void;
  /** Closes every session cleanly, and frees the port. */
  close(): Promise<void>;
}

function resolveTransport(given: TransportName | Transport | undefined): Transport | Promise<Transport> {
  return typeof given === "object" ? given : loadTransport(given);
}

function legOptions({ maxDatagramSize: _, ...options }: LegSettings = {}): LegOptions {
  return options;
}

/** Starts a proxy in front of `options.upstream`. Rejects with an error that names the cause. */
export async function startProxy(options: ProxyOptions): Promise<RunningProxy> {
  const upstream = parseUpstream(options.upstream);
  const address = parseListen(options.listen ?? DEFAULT_LISTEN);
  const { maxSessions: _, ...limits } = options.limits ?? {};
  const [engine, trust] = await asOptionError(async () => {
    checkOptions(options);
    return [new Engine({ ...options, limits, clock: new ReleaseTimer() }), await trustOf(options)] as const;
  });
  const [drafts, certificate, transport, upstreamTransport] = await Promise.all([
    loadInstalledDrafts(),
    certificateOf(options),
    resolveTransport(options.transport),
    resolveTransport(options.upstreamTransport ?? options.transport),
  ]);
  if (!upstreamTransport.kinds.includes(upstream.kind)) {
    throw new OptionError(
      `A moqt:// upstream is raw QUIC, which needs the quic transport, not ${upstreamTransport.name}.`,
    );
  }
  if (drafts.length === 0) {
    console.error("moqtap: no @moqtap/draft-NN package is installed, so all traffic is forwarded unparsed.");
  }

  const gateway: Gateway = new Gateway({
    engine,
    options,
    upstream,
    transport: upstreamTransport,
    dial: { ...legOptions(options.legs?.relay), trust },
    authority: (): string => new URL(url).host,
  });
  const listener = await openListener(
    transport,
    {
      ...legOptions(options.legs?.client),
      ...address,
      cert: certificate.cert,
      key: certificate.key,
      onClientFailed: (remoteAddress, cause): void => engine.reportRefused(remoteAddress, "client-failed", cause),
    },
    certificate.hash,
    (request) => void gateway.serve(request),
  );
  const clientKind = transport.kinds.includes(upstream.kind) ? upstream.kind : "webtransport";
  const url = urlOf(clientKind, { host: address.host, port: listener.port });

  let closed: Promise<void> | undefined;
  return {
    url,
    port: listener.port,
    certificateHash: certificate.hash,
    transport: transport.name,
    counters: (): Counters => engine.counters(),
    sessions: (): SessionControl[] => engine.sessions(),
    setShaping: (shaping): void => engine.setShaping(shaping),
    close(): Promise<void> {
      gateway.stop();
      closed ??= engine.close("moqtap: the proxy is shutting down").then(() => listener.close());
      return closed;
    },
  };
}
