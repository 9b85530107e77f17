import { type DraftId, loadInstalledDrafts } from "@moqtap/capability";
import {
  type Clock,
  type Conformance,
  type Counters,
  Engine,
  ReleaseTimer,
  type SessionControl,
  type Shaping,
} from "@moqtap/engine";
import { type ScenarioApi, scenarioApi } from "./faults/scenario-api.js";
import type { ScenarioControl, Surroundings } from "./faults/scenario-control.js";
import { Gateway } from "./gateway/gateway.js";
import { legOptions } from "./gateway/leg-options.js";
import { openListener } from "./gateway/listener.js";
import type { LiveChecker } from "./live-checker.js";
import { isReplay, parseListen, parseUpstream, requireApart, urlOf } from "./options/addresses.js";
import { asOptionError, certificateOf, checkOptions, trustOf } from "./options/check-options.js";
import { OptionError } from "./options/errors.js";
import { splitLimits } from "./options/limits.js";
import { arePlain, type PlainOptions, type ProxyOptions } from "./options/options.js";
import { resolveTransport } from "./options/transports.js";
import type { ReplayTransport } from "./replay/replay-transport.js";
import type { Watcher } from "./watcher.js";

const DEFAULT_LISTEN = "127.0.0.1:4443";

/** A proxy that is listening. */
export interface RunningProxy extends ScenarioApi {
  /** Where clients connect, with the upstream's scheme and no path. */
  readonly url: string;
  readonly port: number;
  /** SHA-256 of the proxy's certificate, in lower-case hex. Empty on a transport that needs none. */
  readonly certificateHash: string;
  /** The name of the transport that listens. */
  readonly transport: string;
  /** Where the page and the control API are, under the `ui` option. */
  readonly uiUrl: string | undefined;
  counters(): Counters;
  /** The violations so far, and what was judged. It needs `onEvent`, `scenario`, `record` or `ui`. */
  conformance(): Conformance;
  /** The sessions that are open, oldest first. */
  sessions(): SessionControl[];
  /** Replaces the shaping. */
  setShaping(shaping: Shaping | undefined): void;
  /** Closes every session cleanly, and frees the port. */
  close(): Promise<void>;
}

/** The scenario package is slow to load, so a proxy that needs none does without. */
async function applyScenario(
  options: ProxyOptions,
  surroundings: Surroundings,
): Promise<{ options: PlainOptions; control?: ScenarioControl }> {
  if (!surroundings.watched && arePlain(options)) return { options };
  const { ScenarioControl } = await import("./faults/scenario-control.js");
  const control = await asOptionError(() => ScenarioControl.create(options, surroundings));
  return { options: control.options, control };
}

/** The page, the control API and the recorder load only when one is asked for. */
async function watcherOf(options: ProxyOptions): Promise<Watcher | undefined> {
  if ((options.ui ?? false) === false && options.record === undefined) return undefined;
  return (await import("./watcher.js")).Watcher.create(options);
}

async function replayOf(options: ProxyOptions, clock: Clock): Promise<ReplayTransport | undefined> {
  if (!isReplay(options.upstream)) return undefined;
  return (await import("./replay/replay-transport.js")).ReplayTransport.open(options, clock);
}

async function startChecker(...given: ConstructorParameters<typeof LiveChecker>): Promise<LiveChecker> {
  return new (await import("./live-checker.js")).LiveChecker(...given);
}

/** Starts a proxy in front of `options.upstream`. Rejects with an error that names the cause. */
export async function startProxy(options: ProxyOptions): Promise<RunningProxy> {
  return (await launchProxy(options)).proxy;
}

/** As `startProxy`, with the control of its scenario. Under `ui` there always is one, and it can be changed. */
export async function launchProxy(
  given: ProxyOptions,
  upstreamDraft?: DraftId,
): Promise<{ proxy: RunningProxy; control: ScenarioControl | undefined }> {
  const upstream = isReplay(given.upstream) ? undefined : parseUpstream(given.upstream);
  const address = parseListen(given.listen ?? DEFAULT_LISTEN);
  if (upstream) requireApart(address, upstream);
  const trust = await asOptionError(() => {
    checkOptions(given);
    return trustOf(given);
  });
  const [drafts, transport, dialler, watcher] = await Promise.all([
    loadInstalledDrafts(),
    resolveTransport(given.transport),
    resolveTransport((upstream && given.upstreamTransport) ?? given.transport),
    watcherOf(given),
  ]);

  const certificate = await certificateOf(given, transport);
  const clock = given.clock ?? new ReleaseTimer(undefined, transport.alarm ?? dialler.alarm);
  const replayed = await replayOf(given, clock);
  const upstreamTransport = replayed ?? dialler;
  const { options, control } = await applyScenario(given, {
    clock,
    live: (given.ui ?? false) !== false,
    watched: watcher !== undefined,
    upstreamDraft,
    transports: { client: transport, relay: upstreamTransport },
    setShaping: (shaping): void => engine.setShaping(shaping),
    reportChange: (change): void => engine.reportChange(change),
    counters: (): Counters => engine.counters(),
    conformance: (): Conformance | undefined => checker?.conformance(),
  });
  const checker: LiveChecker | undefined =
    (options.onEvent ?? watcher) &&
    (await startChecker(clock, (finding) => engine.reportViolation(finding), control?.network !== undefined));
  const { own: ownLimits, engine: limits } = splitLimits(options.limits);
  const engine: Engine = await asOptionError(
    () => new Engine({ ...options, ...watcher?.tap(options), judge: checker?.judge, limits, clock }),
  );
  if (upstream && !upstreamTransport.kinds.includes(upstream.kind)) {
    throw new OptionError(
      `A moqt:// upstream is raw QUIC, which needs the quic transport, not ${upstreamTransport.name}.`,
    );
  }
  if (drafts.length === 0) {
    console.error("moqtap: no @moqtap/draft-NN package is installed, so all traffic is forwarded unparsed.");
  }
  for (const [flag, draft] of Object.entries({
    "--require-draft": options.requireDraft,
    "--assume-draft": options.assumeDraft,
  })) {
    if (draft === undefined || drafts.includes(draft)) continue;
    console.error(
      `moqtap: draft ${draft} (${flag}) is not installed, so its sessions are not decoded. "moqtap drafts" lists those that are.`,
    );
  }

  const gateway: Gateway = new Gateway({
    engine,
    clock,
    options,
    limits: ownLimits,
    upstream,
    transport: upstreamTransport,
    dial: {
      ...legOptions(upstreamTransport, options.legs?.relay),
      packets: control?.packetNetwork.packets("relay"),
      trust,
      timeoutMs: ownLimits.maxDialMs,
    },
    authority: (): string => new URL(url).host,
  });
  const listener = await openListener(
    transport,
    {
      ...legOptions(transport, options.legs?.client),
      packets: control?.packetNetwork.packets("client"),
      ...address,
      cert: certificate.cert,
      key: certificate.key,
      onClientFailed: (remoteAddress, cause): void => engine.reportRefused(remoteAddress, "client-failed", cause),
    },
    certificate.hash,
    (request) => void gateway.serve(request),
  );
  const isRaw = (upstream?.kind ?? replayed?.replay.clientKind) === "quic" && transport.kinds.includes("quic");
  const url = urlOf(isRaw ? "quic" : "webtransport", { host: address.host, port: listener.port });

  let closed: Promise<void> | undefined;
  const proxy: Omit<RunningProxy, "uiUrl"> = {
    ...scenarioApi(control),
    url,
    port: listener.port,
    certificateHash: certificate.hash,
    transport: transport.name,
    counters: (): Counters => engine.counters(),
    conformance(): Conformance {
      if (checker) return checker.conformance();
      throw new OptionError("Nothing observes this proxy, so it judges nothing. Give it onEvent, or `scenario: {}`.");
    },
    sessions: (): SessionControl[] => engine.sessions(),
    setShaping: (shaping): void => (control ? control.useShaping(shaping) : engine.setShaping(shaping)),
    close(): Promise<void> {
      gateway.stop();
      control?.conclude();
      closed ??= engine
        .close("moqtap: the proxy is shutting down")
        .finally(() => replayed?.replay.close())
        .then(() => listener.close())
        .finally(() => watcher?.close());
      return closed;
    },
  };
  const uiUrl = await watcher?.start({ proxy, control, clock }).catch(async (error) => {
    await proxy.close();
    throw error;
  });
  return { proxy: { ...proxy, uiUrl }, control };
}
