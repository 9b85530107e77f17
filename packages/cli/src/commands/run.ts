import { loadInstalledDrafts } from "@moqtap/capability";
import { asOptionError, OptionError, toJson } from "@moqtap/proxy/internal";
import type { RunReport, SuitePlan, SuiteReport } from "@moqtap/proxy/internal/running";
import { type Command, Option } from "commander";
import { EXIT, isOutputWhole } from "../exit-codes.js";
import { interrupted } from "../interrupt.js";
import { printable } from "../output/text.js";
import { addProxyFlags, type ProxyFlags, proxyOptionsOf } from "../proxy-flags.js";
import { junitOf } from "../run/junit.js";
import { prepareReportFile, writeReportFile } from "../run/report-file.js";
import { suiteSummaryOf, summaryOf } from "../run/summary.js";

interface RunFlags extends ProxyFlags {
  readonly until?: "exit" | "decided";
  readonly timeout?: string;
  readonly waitUpstream?: string;
  readonly upstreamCommand?: string;
  readonly strict?: boolean;
  readonly junit?: string;
  readonly report?: string;
}

const EXIT_OF_OUTCOME = { pass: EXIT.done, fail: EXIT.failed, inconclusive: EXIT.inconclusive };

export function addRunCommand(program: Command): void {
  const command = program
    .command("run")
    .description("run a client through the proxy, once for each scenario, and give a verdict")
    .usage("<scenario...> --upstream <url> [options] -- <command...>")
    .argument(
      "<words...>",
      "scenario files, builtin:NAME, or the suite builtin:player, builtin:publisher or builtin:relay; then the " +
        "command, which gets MOQTAP_URL, MOQTAP_CERT_HASH, MOQTAP_API_URL and MOQTAP_REPORT",
    );
  addProxyFlags(command, "127.0.0.1:0")
    .addOption(
      new Option(
        "--until <when>",
        "end when the command exits (the default), or stop it once the verdict is decided (the default in a built-in suite)",
      ).choices(["exit", "decided"]),
    )
    .option("--timeout <duration>", "stop the command after this long in each run, such as 30s")
    .addOption(new Option("--wait-upstream [duration]", "wait for the relay to answer first").preset("30s"))
    .option("--upstream-command <line>", "start the relay with this shell command for each run, and stop it after")
    .option("--strict", "fail the run if a peer breaks a MUST of its draft")
    .option("--junit <file>", "write the result as JUnit XML")
    .option("--report <file>", "write the result as JSON")
    // Exit code 1 is for a failed test, and a run that could not be made is none.
    .action((given: string[], flags: RunFlags) => asOptionError(() => run(given, flags)));
}

/** Commander does not say which words came after `--`. With no `--`, only the first is a scenario. */
function splitWords(given: readonly string[], { scenario }: RunFlags): { sources: string[]; command: string[] } {
  if (scenario !== undefined) return { sources: [scenario], command: [...given] };
  const dashes = process.argv.indexOf("--");
  const count = dashes < 0 ? 1 : given.length - (process.argv.length - dashes - 1);
  if (count < 1 || count >= given.length) {
    throw new OptionError("Give a scenario, then -- and the command that runs your client.");
  }
  return { sources: given.slice(0, count), command: given.slice(count) };
}

function progressOf({ json }: RunFlags): Pick<SuitePlan, "onStart" | "onResult"> {
  return {
    onStart(name, position, count): void {
      if (!json) console.log(`${position > 1 ? "\n" : ""}[${position}/${count}] ${printable(name)}`);
    },
    onResult: (report, outcome): void => console.log(json ? toJson(report) : summaryOf(report, outcome)),
  };
}

async function deliver(report: RunReport | SuiteReport, flags: RunFlags): Promise<void> {
  if (flags.report !== undefined) await writeReportFile(flags.report, `${toJson(report)}\n`);
  if (flags.junit !== undefined) {
    const [title, entries] =
      report.type === "Suite" ? [report.name, report.scenarios] : [report.scenario, [{ ...report, run: report }]];
    await writeReportFile(flags.junit, await junitOf(title, entries, report.durationMs));
  }
  if (!isOutputWhole()) {
    const verdict = [report.outcome, ...report.reasons].join("; ");
    throw new OptionError(`The run's output is incomplete. Its verdict would have been: ${verdict}`);
  }
  if (flags.json) console.log(toJson(report));
  else console.log(report.type === "Suite" ? suiteSummaryOf(report) : summaryOf(report));
  process.exitCode = EXIT_OF_OUTCOME[report.outcome];
}

async function run(given: string[], flags: RunFlags): Promise<void> {
  const { sources, command } = splitWords(given, flags);
  // These load the scenario package, which is slow, and which other commands can do without.
  const [{ readDuration }, { isSuite, membersOf, runSuite }, { runOne, suiteOf }] = await Promise.all([
    import("@moqtap/scenario/internal"),
    import("@moqtap/proxy/internal/running"),
    import("../run/one-run.js"),
  ]);
  const timeoutMs = flags.timeout === undefined ? undefined : readDuration(flags.timeout, "--timeout");
  const waitMs = flags.waitUpstream === undefined ? undefined : readDuration(flags.waitUpstream, "--wait-upstream");
  await Promise.all([flags.junit, flags.report].map(prepareReportFile));

  // The command always gets the API. `--ui` says where, and shows the address.
  const common = await proxyOptionsOf({ ...flags, ui: flags.ui ?? true, scenario: sources[0] });
  const options = { ...common, strict: flags.strict };
  await loadInstalledDrafts();
  const members = isSuite(sources) ? await membersOf(sources, options) : undefined;
  const stop = new AbortController();
  void interrupted().then(() => stop.abort());
  const { until, upstreamCommand } = flags;
  const plan = {
    name: sources.join(" "),
    options,
    flags,
    command,
    upstreamCommand,
    until,
    timeoutMs,
    waitMs,
    interruption: stop.signal,
  };
  if (!members) return deliver(await runOne(plan), flags);

  // Each run's printer of events listens to it.
  process.stdout.setMaxListeners(process.stdout.getMaxListeners() + members.length);
  return deliver(await runSuite(members, { ...suiteOf(plan), ...progressOf(flags) }), flags);
}
