import type { RunningProxy } from "@moqtap/proxy";
import { asOptionError, launchProxy, OptionError, toJson } from "@moqtap/proxy/internal";
import type { ScenarioRun } from "@moqtap/scenario/internal";
import { type Command, Option } from "commander";
import { EXIT, isOutputWhole } from "../exit-codes.js";
import { interrupted } from "../interrupt.js";
import { eventPrinter } from "../output/event-printer.js";
import { announce } from "../output/listening.js";
import { addProxyFlags, type ProxyFlags, proxyOptionsOf } from "../proxy-flags.js";
import { ClientCommand } from "../run/client-command.js";
import { prepareReportFile, writeReportFile } from "../run/report-file.js";
import { junitOf, type RunReport, summaryOf } from "../run/reports.js";
import { cutShort, type Result, supervise } from "../run/supervise.js";
import { waitForUpstream } from "../run/wait-upstream.js";

interface RunFlags extends ProxyFlags {
  readonly until: "exit" | "decided";
  readonly timeout?: string;
  readonly waitUpstream?: string;
  readonly junit?: string;
  readonly report?: string;
}

interface Plan {
  readonly flags: RunFlags;
  readonly words: readonly string[];
  readonly timeoutMs: number | undefined;
  readonly waitMs: number | undefined;
  readonly stop: AbortController;
}

const EXIT_OF_OUTCOME = { pass: EXIT.done, fail: EXIT.failed, inconclusive: EXIT.inconclusive };

export function addRunCommand(program: Command): void {
  const command = program
    .command("run")
    .description("start the proxy with a scenario, run a client through it, and give a verdict")
    .usage("<scenario> --upstream <url> [options] -- <command...>")
    .argument(
      "<words...>",
      "a scenario file or builtin:NAME, then the command, which gets MOQTAP_URL, MOQTAP_CERT_HASH and MOQTAP_API_URL",
    );
  addProxyFlags(command, "127.0.0.1:0")
    .addOption(
      new Option("--until <when>", "end when the command exits, or stop it once the verdict is decided")
        .choices(["exit", "decided"])
        .default("exit"),
    )
    .option("--timeout <duration>", "stop the command after this long, such as 30s")
    .addOption(new Option("--wait-upstream [duration]", "wait for the relay to answer first").preset("30s"))
    .option("--junit <file>", "write the result as JUnit XML")
    .option("--report <file>", "write the result as JSON")
    // Exit code 1 is for a failed test, and a run that could not be made is none.
    .action((given: string[], flags: RunFlags) => asOptionError(() => runScenario(given, flags)));
}

/** The proxy's address, with the upstream's path and query exactly as they were given. */
function clientUrl(proxy: RunningProxy, upstream: string): string {
  return proxy.url.replace(/\/$/, "") + upstream.trim().replace(/^[^:]*:\/\/[^/?#]*|#.*$/g, "");
}

async function conduct(
  proxy: RunningProxy,
  run: ScenarioRun,
  { flags, words, timeoutMs, waitMs, stop }: Plan,
): Promise<Result> {
  if (waitMs !== undefined) {
    if (!(await waitForUpstream(flags.upstream, flags.upstreamTransport ?? flags.transport, waitMs, stop.signal))) {
      const reason = stop.signal.aborted ? "the run was interrupted" : `the relay did not answer within ${waitMs} ms`;
      return { ...cutShort(run.verdict(), reason), endedBy: "upstream", exit: undefined };
    }
  }
  const variables = {
    MOQTAP_URL: clientUrl(proxy, flags.upstream),
    MOQTAP_CERT_HASH: proxy.certificateHash,
    MOQTAP_API_URL: proxy.uiUrl,
    ...(flags.uiToken === undefined ? {} : { MOQTAP_API_TOKEN: flags.uiToken }),
  };
  const command = await ClientCommand.start(words, variables, flags.json === true);
  return supervise({ proxy, run, command, until: flags.until, timeoutMs, interruption: stop.signal });
}

/** Commander does not say which words came after `--`. If all did, the first is the command and no scenario. */
function lacksScenario(given: readonly string[], { scenario }: RunFlags): boolean {
  return scenario === undefined && process.argv.indexOf("--") === process.argv.length - given.length - 1;
}

async function runScenario(given: string[], flags: RunFlags): Promise<void> {
  const [scenario = "", ...words] = flags.scenario === undefined ? given : [flags.scenario, ...given];
  if (words.length === 0 || lacksScenario(given, flags)) {
    throw new OptionError("Give a scenario, then -- and the command that runs your client.");
  }
  const { readDuration } = await import("@moqtap/scenario/internal");
  const [timeoutMs, waitMs] = await asOptionError(() => [
    flags.timeout === undefined ? undefined : readDuration(flags.timeout, "--timeout"),
    flags.waitUpstream === undefined ? undefined : readDuration(flags.waitUpstream, "--wait-upstream"),
  ]);
  await Promise.all([flags.junit, flags.report].map(prepareReportFile));

  const printer = flags.quiet ? undefined : eventPrinter(flags.json === true);
  const { proxy, control } = await launchProxy({
    // The command always gets the API. `--ui` says where, and shows the address.
    ...(await proxyOptionsOf({ ...flags, ui: flags.ui ?? true })),
    scenario,
    onEvent: printer?.onEvent,
  });
  const stop = new AbortController();
  void interrupted().then(() => stop.abort());
  await announce(proxy, flags);

  const startedAt = performance.now();
  const plan = { flags, words, timeoutMs, waitMs, stop };
  const result = await conduct(proxy, control?.run as ScenarioRun, plan).finally(() => proxy.close());
  printer?.finish();

  const report: RunReport = { type: "Verdict", scenario, durationMs: performance.now() - startedAt, ...result };
  if (flags.report !== undefined) await writeReportFile(flags.report, `${toJson(report)}\n`);
  if (flags.junit !== undefined) await writeReportFile(flags.junit, await junitOf(report));
  if (!isOutputWhole()) {
    const verdict = [report.outcome, ...report.reasons].join("; ");
    throw new OptionError(`The run's output is incomplete. Its verdict would have been: ${verdict}`);
  }
  console.log(flags.json ? toJson(report) : summaryOf(report));
  process.exitCode = EXIT_OF_OUTCOME[report.outcome];
}
