// One scenario, from the proxy's start to its close.

import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { ProxyEvent, ProxyOptions, RunningProxy, Verdict } from "@moqtap/proxy";
import { type ClientReports, isReplay, launchProxy, secretHider } from "@moqtap/proxy/internal";
import {
  cutShort,
  INTERRUPTED,
  type Limits,
  type MemberPlan,
  type Result,
  type RunReport,
  resultOf,
  type SuitePlan,
  supervise,
} from "@moqtap/proxy/internal/running";
import type { ScenarioRun } from "@moqtap/scenario/internal";
import { lostOutput } from "../exit-codes.js";
import { eventPrinter } from "../output/event-printer.js";
import { announce } from "../output/listening.js";
import type { ProxyFlags } from "../proxy-flags.js";
import { ClientCommand, isDueToStopping } from "./client-command.js";
import { CommandOutput } from "./command-output.js";
import { describeExit, describeOddEnding, quote } from "./exit-words.js";
import { PrivateDirectory } from "./private-directory.js";
import { ReportFeed } from "./report-feed.js";
import { waitForUpstream } from "./wait-upstream.js";

export interface Plan extends Limits {
  /** What reports call the scenario. */
  readonly name: string;
  readonly options: ProxyOptions;
  readonly flags: ProxyFlags;
  readonly command: readonly string[];
  readonly waitMs: number | undefined;
  readonly interruption: AbortSignal;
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

async function conduct({ proxy, run, reports, directory }: Stage, plan: Plan): Promise<Result> {
  const { flags, options, waitMs, interruption } = plan;
  const transport = flags.upstreamTransport ?? flags.transport;
  const silence =
    waitMs === undefined || isReplay(flags.upstream)
      ? undefined
      : await waitForUpstream(flags.upstream, transport, waitMs, interruption);
  if (silence !== undefined || interruption.aborted) {
    const verdict = cutShort(run.verdict(), interruption.aborted ? INTERRUPTED : (silence as string));
    const endedBy = silence === undefined ? "interrupt" : "upstream";
    return { ...verdict, endedBy, exit: undefined, output: [], mayHideFailure: false };
  }

  const feed = new ReportFeed(join(directory.path, "report.jsonl"), reports);
  const output = new CommandOutput(directory.path, [flags.json ? process.stderr : process.stdout, process.stderr]);
  const variables = {
    MOQTAP_URL: clientUrl(proxy, flags.upstream),
    MOQTAP_CERT_HASH: proxy.certificateHash,
    MOQTAP_API_URL: proxy.uiUrl,
    MOQTAP_REPORT: feed.path,
    ...(flags.uiToken === undefined ? {} : { MOQTAP_API_TOKEN: flags.uiToken }),
  };
  const command = await ClientCommand.start(plan.command, { variables, output, cleanUp: directory.remove }).catch(
    async (error) => {
      await feed.finish();
      throw error;
    },
  );
  const ending = await supervise({ ...plan, proxy, run, client: command, time: REAL_TIME });
  // Reports are kept and passed around, so they hide tokens even when events show them.
  const lastLines = await output.finish(secretHider({ ...options, reveal: { ...options.reveal, tokens: false } }));
  await feed.finish();
  const verdict = (failures?: readonly string[]): Verdict => reports.qualify(run.verdict(failures));
  const quoted = quote(lastLines);
  const words = {
    failed: describeExit(ending.exit) + quoted,
    overran: `the command was still running after ${plan.timeoutMs} ms${quoted}`,
    endedOddly: isDueToStopping(ending.exit) ? undefined : describeOddEnding(ending.exit) + quoted,
  };
  return resultOf({ ...plan, ...ending, words, output: lastLines, unreadReports: reports.unread, verdict });
}

export async function runOne(plan: Plan, observe?: (event: ProxyEvent) => void): Promise<RunReport> {
  const { flags, options, name } = plan;
  const printer = flags.quiet ? undefined : eventPrinter(flags.json === true);
  const directory = new PrivateDirectory();
  const onEvent = (event: ProxyEvent): void => {
    printer?.onEvent(event);
    observe?.(event);
  };
  const { proxy, control } = await launchProxy({ ...options, onEvent });
  try {
    await announce(proxy, flags);
    const stage = { proxy, directory, run: control?.run as ScenarioRun, reports: control?.reports as ClientReports };
    const startedAt = performance.now();
    const result = await conduct(stage, plan);
    return { type: "Verdict", scenario: name, durationMs: performance.now() - startedAt, ...result };
  } finally {
    await proxy.close();
    printer?.finish();
    directory.remove();
  }
}

/** A suite in which each member is one run of the command. */
export function suiteOf(plan: Omit<Plan, "until">, until: Limits["until"] | undefined): SuitePlan {
  const planOf = (member: MemberPlan): Plan => ({
    ...plan,
    ...member,
    options: { ...plan.options, ...member.options },
  });
  return {
    ...plan,
    until,
    now: REAL_TIME.now,
    run: (member, observe) => runOne(planOf(member), observe),
    onBroken: lostOutput,
  };
}
