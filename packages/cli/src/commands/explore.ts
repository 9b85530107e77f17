import { loadInstalledDrafts } from "@moqtap/capability";
import { asOptionError, OptionError, secretHider, toJson } from "@moqtap/proxy/internal";
import { type Command, InvalidArgumentError, Option } from "commander";
import { EXIT, isOutputWhole } from "../exit-codes.js";
import { progressPrinter } from "../explore/progress.js";
import { rerunLine } from "../explore/rerun.js";
import { junitOfSearch, summaryOfSearch } from "../explore/summary.js";
import { interrupted } from "../interrupt.js";
import { addConnectionFlags, type ProxyFlags, proxyOptionsOf } from "../proxy-flags.js";
import { prepareReportFile, writeReportFile } from "../run/report-file.js";
import { parseSeed } from "../scenario-flags.js";

interface ExploreFlags extends ProxyFlags {
  readonly runs?: number;
  readonly budget?: string;
  readonly out: string;
  readonly first?: boolean;
  readonly faults?: readonly string[];
  readonly tests?: "client" | "relay";
  readonly until?: "exit" | "decided";
  readonly timeout?: string;
  readonly waitUpstream?: string;
  readonly upstreamCommand?: string;
  readonly junit?: string;
}

const EXIT_OF_OUTCOME = { nothing: EXIT.done, found: EXIT.failed, inconclusive: EXIT.inconclusive };

function parseRuns(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text.trim())) throw new InvalidArgumentError("Give a whole number from 1 up.");
  return Number(text);
}

function collectKinds(text: string, kinds: readonly string[] = []): string[] {
  return [...kinds, ...text.split(/[\s,]+/).filter(Boolean)];
}

export function addExploreCommand(program: Command): void {
  const command = program
    .command("explore")
    .description("search for the faults that break a client or its relay, and write the smallest scenario for each")
    .usage("--upstream <url> [options] -- <command...>")
    .argument("<command...>", "runs your client, as under run");
  addConnectionFlags(command, "127.0.0.1:0")
    .addOption(new Option("--wait-upstream [duration]", "wait for the relay to answer before each run").preset("30s"))
    .option("--upstream-command <line>", "start a fresh relay with this shell command for each run");
  const sharedWithRun = [...command.options];
  command
    .option("--runs <n>", "the most runs to make (default: 150, or no limit with --budget)", parseRuns)
    .option("--budget <duration>", "start no run after this long, such as 10min")
    .option("--seed <n>", "decides the order of faults that rank alike", parseSeed)
    .option("--out <directory>", "where findings go; those already there are tried first", "moqtap-findings")
    .option("--first", "stop at the first confirmed finding")
    .option("--faults <kinds>", "such as order,reset; or lawful (the default), illegal or all", collectKinds)
    .addOption(new Option("--tests <peer>", "search only this peer (default: both)").choices(["client", "relay"]))
    .addOption(
      new Option("--until <when>", "whether the command exits, or is stopped (default: what it shows)").choices([
        "exit",
        "decided",
      ]),
    )
    .option("--timeout <duration>", "how long the command may take to exit, or is watched if it plays on")
    .option("--junit <file>", "write the result as JUnit XML")
    .option("--json", "print one JSON value per line")
    .option("--quiet", "print no progress")
    .action((words: string[], flags: ExploreFlags) =>
      asOptionError(() => search(words, flags, (path) => rerunLine(path, command, sharedWithRun))),
    );
}

async function search(command: string[], flags: ExploreFlags, rerun: (scenario: string) => string): Promise<void> {
  const [{ explore }, { readDuration }] = await Promise.all([
    import("@moqtap/explore"),
    import("@moqtap/scenario/internal"),
  ]);
  const duration = (text: string | undefined, flag: string): number | undefined =>
    text === undefined ? undefined : readDuration(text, flag);
  const times = {
    budgetMs: duration(flags.budget, "--budget"),
    timeoutMs: duration(flags.timeout, "--timeout"),
    waitUpstreamMs: duration(flags.waitUpstream, "--wait-upstream"),
  };
  await prepareReportFile(flags.junit);
  const options = await proxyOptionsOf(flags);
  await loadInstalledDrafts();
  const hide = secretHider({ ...options, reveal: { ...options.reveal, tokens: false } });
  const stop = new AbortController();
  void interrupted().then(() => stop.abort());

  const { runs, out, first, faults, tests, until, upstreamCommand } = flags;
  const progress = progressPrinter(flags);
  const given = { runs, out, first, faults, tests, until, upstreamCommand, command, ...times };
  const result = await explore({ ...options, ...given, signal: stop.signal, onProgress: progress.show }).finally(
    progress.clear,
  );
  const findings = result.findings.map((finding) => ({ ...finding, rerun: hide(rerun(finding.scenario)) }));
  const explored = { ...result, findings };
  if (flags.junit !== undefined) await writeReportFile(flags.junit, await junitOfSearch(explored));
  if (!isOutputWhole())
    throw new OptionError(`The search's output is incomplete. It had ${findings.length} findings, in ${out}.`);
  console.log(flags.json ? toJson(explored) : summaryOfSearch(explored));
  process.exitCode = EXIT_OF_OUTCOME[explored.outcome];
}
