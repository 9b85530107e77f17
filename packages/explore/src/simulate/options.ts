// What `simulate` takes and gives.

import type { DraftId } from "@moqtap/capability";
import type { Clock, Connection } from "@moqtap/engine";
import type { WebTransportLike } from "@moqtap/peers/web";
import type { ProxyEvent, ProxyOptions } from "@moqtap/proxy";
import { isReplay, OptionError } from "@moqtap/proxy/internal";
import type { RunReport, SuiteReport } from "@moqtap/proxy/internal/running";

export interface DialSettings {
  /** The protocols to offer. Default: the one of the `draft` option. */
  readonly protocols?: readonly string[];
}

/** What the client is given. */
export interface ClientContext {
  /** The proxy's address, with the path and query of the `url` option. */
  readonly url: string;
  /** It dials the proxy, whatever host it is given. The client also finds it as `globalThis.WebTransport`. */
  readonly WebTransport: new (
    url: string | URL,
    options?: DialSettings,
  ) => WebTransportLike;
  /** A new session that is ready. */
  connect(settings?: DialSettings): Promise<WebTransportLike>;
  /** A new session as `@moqtap/peers` takes it. */
  dial(settings?: DialSettings): Promise<Connection>;
  /** Takes `{ received }`, `{ metric, value }` or `{ fail }`. After a malformed one the run cannot pass. */
  report(report: unknown): void;
  /** Aborted when the run is over. A client that has taken it then has two seconds to report and return. */
  readonly signal: AbortSignal;
  readonly clock: Clock;
}

/** A session that the proxy has opened to a scripted upstream. Use `connection` or `transport`, and not both. */
export interface UpstreamSession {
  readonly connection: Connection;
  readonly transport: WebTransportLike;
  readonly protocol: string | undefined;
  /** The path and query. Empty on raw QUIC. */
  readonly path: string;
  readonly clock: Clock;
}

export type Serve = (session: UpstreamSession) => unknown;

/** An upstream whose sessions share something, as a relay's do. */
export interface ScriptedUpstream {
  /** Called once for each run. */
  start(context: { readonly clock: Clock }): Serve | Promise<Serve>;
  /** How long it runs before the client starts. Default 0. */
  readonly headStartMs?: number;
}

const NO_SOCKETS = "a simulation has no sockets";
const NO_CERTIFICATES = "a simulation has no certificates";

/** The proxy's options that a simulation refuses, and why. */
const REFUSED = {
  network: "a simulation has no packets to impair. Use latencyMs, shaping or a blackhole rule",
  ui: 'a simulation is over too soon to watch. Use record, and then "moqtap view"',
  hook: "a verdict needs a scenario. Use startProxy with a VirtualClock",
  clock: "each run makes its own",
  listen: NO_SOCKETS,
  transport: NO_SOCKETS,
  upstreamTransport: NO_SOCKETS,
  insecure: NO_CERTIFICATES,
  upstreamHash: NO_CERTIFICATES,
  ca: NO_CERTIFICATES,
  cert: NO_CERTIFICATES,
  key: NO_CERTIFICATES,
};

export interface SimulateOptions extends Omit<ProxyOptions, keyof typeof REFUSED | "upstream" | "scenario"> {
  /** A path, `builtin:NAME` or an object. A list of them, or a built-in suite, makes one run each. Default `{}`. */
  readonly scenario?: string | object | readonly (string | object)[];
  /** `replay:FILE`, or code that serves each session. */
  readonly upstream: string | Serve | ScriptedUpstream;
  /** Called once for each run. Returning is a command's exit with 0, and throwing is its failure. */
  readonly client: (context: ClientContext) => unknown;
  /** What a scripted upstream speaks, and what `connect` and `dial` offer. Default: the client's first offer. */
  readonly draft?: DraftId;
  /** The address that a scripted upstream pretends to have. `moqt://` makes it raw QUIC. Default `https://relay.test/`. */
  readonly url?: string;
  /** Default "exit", and in a built-in suite "decided". */
  readonly until?: "exit" | "decided";
  /** In simulated time, for each run. Default 60,000. */
  readonly timeoutMs?: number;
  /** One way, on each side of the proxy. Default 5. */
  readonly latencyMs?: number;
  /** Interrupts the simulation. */
  readonly signal?: AbortSignal;
}

/** What `moqtap run --report` writes, and what the run saw. Its times are simulated. */
export interface Simulation extends RunReport {
  readonly events: readonly ProxyEvent[];
  /** What the client reported. */
  readonly reports: readonly unknown[];
  /** What the client threw, if it did. */
  readonly error?: unknown;
  /** What a scripted upstream threw, if it did. */
  readonly upstreamError?: unknown;
}

export type SimulatedSuite = SuiteReport<Simulation>;

function requireTime(name: string, ms: unknown): void {
  if (ms === undefined || (Number.isFinite(ms) && Number(ms) >= 0)) return;
  throw new OptionError(`${name} must be a number of milliseconds, from 0 up, not ${JSON.stringify(String(ms))}.`);
}

function checkUpstream({ upstream, url }: SimulateOptions): void {
  if (typeof upstream === "function") return;
  if (typeof upstream === "object" && typeof upstream?.start === "function") {
    requireTime("upstream.headStartMs", upstream.headStartMs);
  } else if (typeof upstream !== "string") {
    throw new OptionError('upstream must be "replay:FILE", a function that serves a session, or an object with start.');
  } else if (!isReplay(upstream)) {
    throw new OptionError('A real upstream cannot be simulated. Record it, and give upstream as "replay:FILE".');
  } else if (url !== undefined) {
    throw new OptionError("url is for a scripted upstream. A replay has no address.");
  }
}

/** Throws on what the proxy does not check itself. */
export function checkOptions(options: SimulateOptions): void {
  if (typeof options?.client !== "function") throw new OptionError("client must be a function that runs your client.");
  for (const [name, value] of Object.entries(options)) {
    const why = Object.hasOwn(REFUSED, name) && value !== undefined && REFUSED[name as keyof typeof REFUSED];
    if (why) throw new OptionError(`The option ${name} cannot be simulated: ${why}.`);
  }
  checkUpstream(options);
  const { until, timeoutMs, latencyMs, scenario } = options;
  if (until !== undefined && until !== "exit" && until !== "decided") {
    throw new OptionError(`until must be "exit" or "decided", not ${JSON.stringify(until)}.`);
  }
  if (Array.isArray(scenario) && scenario.length === 0) throw new OptionError("The list of scenarios is empty.");
  requireTime("timeoutMs", timeoutMs);
  requireTime("latencyMs", latencyMs);
}
