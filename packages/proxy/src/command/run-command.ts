// One run of a command, from the proxy's start to its close.

import { join } from "node:path";
import type { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Verdict } from "@moqtap/scenario";
import type { ScenarioRun } from "@moqtap/scenario/internal";
import type { ClientReports } from "../faults/client-reports.js";
import { isReplay } from "../options/addresses.js";
import { OptionError } from "../options/errors.js";
import type { ProxyOptions } from "../options/options.js";
import { secretHider } from "../options/secrets.js";
import { cutShort, INTERRUPTED, type Result, type RunReport, resultOf } from "../running/result.js";
import { type GivenLimits, limitsOf, supervise } from "../running/supervise.js";
import { launchProxy, type RunningProxy } from "../start-proxy.js";
import { ClientCommand, isDueToStopping } from "./client-command.js";
import { CommandOutput } from "./command-output.js";
import { describeExit, describeOddEnding, quote } from "./exit-words.js";
import { PrivateDirectory } from "./private-directory.js";
import { RelayCommand } from "./relay-command.js";
import { ReportFeed } from "./report-feed.js";
import { waitForUpstream } from "./wait-upstream.js";

/** For a relay that the run starts itself. */
const DEFAULT_WAIT_MS = 30_000;

export interface CommandPlan extends GivenLimits {
  /** What reports call the scenario. */
  readonly name: string;
  readonly options: ProxyOptions;
  readonly command: readonly string[];
  /** A line for the shell, which starts a relay that listens at the upstream's address. */
  readonly upstreamCommand?: string | undefined;
  readonly waitMs: number | undefined;
  readonly interruption: AbortSignal;
  /** Where the command's standard output and standard error are shown. The relay's go with the second. */
  readonly shownOn?: readonly [Writable, Writable];
  onListening?(proxy: RunningProxy): Promise<void>;
  /** Takes each of the client's reports that could be read. */
  onReport?(report: unknown): void;
}

const REAL_TIME = { now: (): number => performance.now(), sleep };

interface Stage {
  readonly proxy: RunningProxy;
  readonly run: ScenarioRun;
  readonly reports: ClientReports;
  readonly directory: PrivateDirectory;
}

/** The proxy's address, with the upstream's path and query exactly as they were given. */
function clientUrl(proxy: RunningProxy, upstream: string): string {
  if (isReplay(upstream)) return proxy.url;
  return proxy.url.replace(/\/$/, "") + upstream.trim().replace(/^[^:]*:\/\/[^/?#]*|#.*$/g, "");
}

/** Reports are kept and passed around, so they hide tokens even when events show them. */
function hiderOf(options: ProxyOptions): (text: string) => string {
  return secretHider({ ...options, reveal: { ...options.reveal, tokens: false } });
}

async function conduct({ proxy, run, reports, directory }: Stage, plan: CommandPlan): Promise<Result> {
  const { options, waitMs, interruption, shownOn = [undefined, undefined] } = plan;
  const limits = limitsOf(plan, run.scenario);
  const transport = options.upstreamTransport ?? options.transport;
  const silence =
    waitMs === undefined || isReplay(options.upstream)
      ? undefined
      : await waitForUpstream(options.upstream, transport, waitMs, interruption);
  if (silence !== undefined || interruption.aborted) {
    const verdict = cutShort(run.verdict(), interruption.aborted ? INTERRUPTED : (silence as string));
    const endedBy = silence === undefined ? "interrupt" : "upstream";
    return { ...verdict, endedBy, exit: undefined, watchedMs: 0, output: [], mayHideFailure: false };
  }

  const feed = new ReportFeed(join(directory.path, "report.jsonl"), reports);
  const output = new CommandOutput(directory.path, shownOn);
  const variables = {
    MOQTAP_URL: clientUrl(proxy, options.upstream),
    MOQTAP_CERT_HASH: proxy.certificateHash,
    MOQTAP_API_URL: proxy.uiUrl,
    MOQTAP_REPORT: feed.path,
    ...(typeof options.ui === "object" && options.ui.token !== undefined && { MOQTAP_API_TOKEN: options.ui.token }),
  };
  const command = await ClientCommand.start(plan.command, { variables, output, cleanUp: directory.remove }).catch(
    async (error) => {
      await feed.finish();
      throw error;
    },
  );
  const ending = await supervise({ ...limits, interruption, proxy, run, client: command, time: REAL_TIME });
  const lastLines = await output.finish(hiderOf(options));
  await feed.finish();
  const verdict = (failures?: readonly string[]): Verdict => reports.qualify(run.verdict(failures));
  const quoted = quote(lastLines);
  const words = {
    failed: describeExit(ending.exit) + quoted,
    overran: `the command was still running after ${limits.timeoutMs} ms${quoted}`,
    endedOddly: isDueToStopping(ending.exit) ? undefined : describeOddEnding(ending.exit) + quoted,
  };
  return resultOf({ ...limits, ...ending, words, output: lastLines, unreadReports: reports.unread, verdict });
}

/** The relay's death comes before all that followed from it. It is a failure unless the client is under test. */
function withDeath(result: Result, death: string, { scenario }: ScenarioRun): Result {
  const outcome = result.sessions > 0 && scenario.spec.tests !== "client" ? "fail" : "inconclusive";
  return { ...result, outcome, reasons: [death], endedBy: "upstream", upstreamDeath: death };
}

async function conductWithRelay(stage: Stage, plan: CommandPlan, line: string): Promise<Result> {
  const relay = await RelayCommand.start(line, plan.shownOn?.[1]);
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  for (const signal of [relay.death, plan.interruption]) signal.addEventListener("abort", abort);
  if (plan.interruption.aborted) abort();
  let death: string | undefined;
  const { waitMs = DEFAULT_WAIT_MS } = plan;
  const result = await conduct(stage, { ...plan, waitMs, interruption: stop.signal }).finally(async () => {
    plan.interruption.removeEventListener("abort", abort);
    // Its sessions end first, since a relay may wait for them before it exits.
    await stage.proxy.close();
    death = await relay.stop(hiderOf(plan.options));
  });
  return death === undefined || plan.interruption.aborted ? result : withDeath(result, death, stage.run);
}

export async function runCommand(plan: CommandPlan): Promise<RunReport> {
  const { options, name, upstreamCommand } = plan;
  if (upstreamCommand !== undefined && isReplay(options.upstream)) {
    throw new OptionError("A replay stands in for the relay, so there is none for an upstream command to start.");
  }
  const directory = new PrivateDirectory();
  const { proxy, control } = await launchProxy(options).catch((error) => {
    directory.remove();
    throw error;
  });
  try {
    await plan.onListening?.(proxy);
    const stage = { proxy, directory, run: control?.run as ScenarioRun, reports: control?.reports as ClientReports };
    stage.reports.onTaken = plan.onReport;
    const startedAt = performance.now();
    const result = await (upstreamCommand === undefined
      ? conduct(stage, plan)
      : conductWithRelay(stage, plan, upstreamCommand));
    control?.conclude(result, name);
    return { type: "Verdict", scenario: name, durationMs: performance.now() - startedAt, ...result };
  } finally {
    await proxy.close();
    directory.remove();
  }
}
