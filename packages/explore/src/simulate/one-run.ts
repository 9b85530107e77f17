// One scenario in simulated time, from the proxy's start to its close.

import { inspect } from "node:util";
import { loadInstalledDrafts } from "@moqtap/capability";
import type { Side } from "@moqtap/engine";
import { protocolsFor } from "@moqtap/peers";
import { WebTransportError } from "@moqtap/peers/web";
import type { ProxyEvent, ProxyOptions, RunningProxy, Verdict } from "@moqtap/proxy";
import { type ClientReports, launchProxy, secretHider } from "@moqtap/proxy/internal";
import { cutShort, limitsOf, type MemberPlan, type Result, resultOf, supervise } from "@moqtap/proxy/internal/running";
import { ScenarioError } from "@moqtap/scenario";
import type { ScenarioRun } from "@moqtap/scenario/internal";
import { Client, describeError } from "./client.js";
import { withSimulatedGlobals } from "./globals.js";
import { Leg } from "./leg.js";
import type { SimulateOptions, Simulation } from "./options.js";
import { Program } from "./program.js";
import { Stage } from "./stage.js";
import { startUpstream } from "./upstream.js";

const DEFAULT_TIMEOUT_MS = 60_000;
const DEFAULT_LATENCY_MS = 5;
const DEFAULT_URL = "https://relay.test/";
const LISTEN = "moqtap.test:4443";
const MAX_OUTPUT_LINES = 20;
const MAX_LINE_LENGTH = 300;

interface Setting {
  readonly stage: Stage;
  readonly legs: { readonly client: Leg; readonly relay: Leg };
  readonly options: ProxyOptions;
}

interface Cast extends Setting {
  readonly proxy: RunningProxy;
  readonly run: ScenarioRun;
  readonly reports: ClientReports;
}

export function settingOf(given: SimulateOptions): Setting {
  const { client, upstream, url = DEFAULT_URL, draft, until, timeoutMs, signal, latencyMs, ...rest } = given;
  const stage = new Stage();
  const leg = (): Leg => new Leg(stage.clock, latencyMs ?? DEFAULT_LATENCY_MS);
  const legs = { client: leg(), relay: leg() };
  const options = {
    ...rest,
    upstream: typeof upstream === "string" ? upstream : url,
    listen: LISTEN,
    clock: stage.clock,
    transport: legs.client.transport,
    upstreamTransport: legs.relay.transport,
  };
  return { stage, legs, options };
}

/** What only a simulation can add: that it could not go on, or that its scripted upstream died. */
function qualified(
  result: Result,
  refusal: string | undefined,
  death: string | undefined,
  verdict: Verdict,
  tests: Side | undefined,
): Result {
  if (refusal !== undefined)
    return { ...result, ...cutShort(verdict, refusal), endedBy: "refused", mayHideFailure: true };
  if (death === undefined) return result;
  if (result.outcome === "fail") return { ...result, reasons: [...result.reasons, death] };
  if (tests === "relay" && result.sessions > 0) return { ...result, outcome: "fail", reasons: [death] };
  return { ...result, outcome: "inconclusive", reasons: [death, ...result.reasons], mayHideFailure: true };
}

async function conduct(cast: Cast, given: SimulateOptions, plan: MemberPlan): Promise<Omit<Simulation, "events">> {
  const { stage, legs, options, proxy, run, reports } = cast;
  const { upstream, draft, url = DEFAULT_URL } = given;
  const { port, pathname, search } = new URL(url);
  const limits = limitsOf(plan, run.scenario, DEFAULT_TIMEOUT_MS);
  const reported: unknown[] = [];
  const report = (each: unknown): void => {
    reported.push(each);
    try {
      reports.take(each, `report ${reported.length}`);
    } catch (error) {
      // The verdict names it. A command would not hear of it either.
      if (!(error instanceof ScenarioError)) throw error;
    }
  };
  stage.seed = run.scenario.spec.seed ?? 0n;
  const relay = new Program("the upstream", stage, { WebTransportError });
  // A replay serves both kinds of client, whichever was recorded, and WebTransport takes only https.
  const origin = typeof upstream === "string" ? proxy.url.replace(/^moqt:/, "https:") : proxy.url;
  const client = new Client({ stage, leg: legs.client, url: origin + pathname + search, draft, report });
  try {
    if (typeof upstream !== "string") {
      await startUpstream(upstream, { program: relay, leg: legs.relay, stage, port: Number(port || 443), draft });
    }
    const startedAt = stage.now();
    client.start(given.client);
    const ending = await supervise({ ...limits, proxy, run, client, time: stage, interruption: stage.interruption });

    const hide = secretHider({ ...options, reveal: { ...options.reveal, tokens: false } });
    const cut = (text: string): string => hide(text).slice(0, MAX_LINE_LENGTH);
    const tell = ({ name, crash }: Program, when = ""): string | undefined =>
      crash && `${name} ${crash.how}${when}: ${cut(describeError(crash.error))}`;
    const { crash } = client.program;
    const words = {
      failed: tell(client.program) ?? "",
      overran: `the client was still running after ${limits.timeoutMs} ms`,
      endedOddly: client.endedAsAsked ? undefined : tell(client.program, " while it was being stopped"),
    };
    const output = crash ? inspect(crash.error).split("\n", MAX_OUTPUT_LINES).map(cut) : [];
    const verdict = (failures?: readonly string[]): Verdict => reports.qualify(run.verdict(failures));
    const result = resultOf({ ...limits, ...ending, words, output, unreadReports: reports.unread, verdict });
    return {
      type: "Verdict",
      scenario: plan.name,
      durationMs: stage.now() - startedAt,
      ...qualified(result, stage.refusal, tell(relay), verdict(), run.scenario.spec.tests),
      reports: reported,
      ...(crash && !client.endedAsAsked && { error: crash.error }),
      ...(relay.crash && { upstreamError: relay.crash.error }),
    };
  } finally {
    client.program.end();
    relay.end();
  }
}

export async function runOne(
  given: SimulateOptions,
  plan: MemberPlan,
  observe?: (event: ProxyEvent) => void,
): Promise<Simulation> {
  const { stage, legs, options: common } = settingOf(given);
  const events: ProxyEvent[] = [];
  const onEvent = (event: ProxyEvent): void => {
    events.push(event);
    observe?.(event);
    given.onEvent?.(event);
  };
  const options = { ...common, ...plan.options, onEvent };
  if (given.draft !== undefined) {
    await loadInstalledDrafts();
    protocolsFor(given.draft, "quic");
  }
  const { proxy, control } = await launchProxy(options, typeof given.upstream === "string" ? undefined : given.draft);
  const cast = {
    stage,
    legs,
    options,
    proxy,
    run: control?.run as ScenarioRun,
    reports: control?.reports as ClientReports,
  };
  if (given.signal?.aborted) stage.interrupt();
  given.signal?.addEventListener("abort", stage.interrupt);
  return withSimulatedGlobals(async () => {
    try {
      const result = await conduct(cast, given, plan);
      control?.conclude(result, plan.name);
      return { ...result, events };
    } finally {
      given.signal?.removeEventListener("abort", stage.interrupt);
      await stage.finish(proxy.close());
    }
  });
}
