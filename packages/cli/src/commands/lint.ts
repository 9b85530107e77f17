import { type DraftId, loadInstalledDrafts } from "@moqtap/capability";
import type { Violation } from "@moqtap/conformance";
import { asOptionError, OptionError, toJson } from "@moqtap/proxy/internal";
import type { Command } from "commander";
import { parseDraft, requireCodec } from "../drafts.js";
import { EXIT } from "../exit-codes.js";
import { conformanceLines, describeViolation, PAINT_OF_LEVEL } from "../output/conformance.js";
import { colors, formatTable } from "../output/text.js";

interface Flags {
  readonly list?: boolean;
  readonly draft?: DraftId;
  readonly json?: boolean;
  readonly quiet?: boolean;
}

export function addLintCommand(program: Command): void {
  program
    .command("lint")
    .description("name the peer that broke the protocol in a recording")
    .argument("[file]", "a file that --record wrote")
    .option("--list", "print the rules; with a file, also whether its traffic exercised each")
    .option("--draft <n>", "with --list: only that draft's rules, with their sections", parseDraft)
    .option("--json", "print one JSON value per line")
    .option("--quiet", "print only the summary")
    .action((file: string | undefined, flags: Flags) => asOptionError(() => lint(file, flags)));
}

async function listRules({ draft, json }: Flags, exercised?: readonly string[]): Promise<void> {
  const { RULES, rulesOf } = await import("@moqtap/conformance");
  const rules =
    draft === undefined
      ? Object.entries(RULES).map(([rule, { level, summary }]) => ({ rule, level, summary }))
      : rulesOf(await requireCodec(draft));
  const rows = rules.map((each) => ({ section: undefined, ...each, exercised: exercised?.includes(each.rule) }));
  if (json) {
    for (const row of rows) console.log(toJson({ type: "Rule", ...row }));
    return;
  }
  const cells = rows.map(({ rule, level, section, exercised, summary }) =>
    [rule, level, section, exercised === undefined ? undefined : exercised ? "exercised" : "-", summary].filter(
      (cell) => cell !== undefined,
    ),
  );
  console.log(formatTable(cells));
}

function lineOf(violation: Violation): string {
  const place = `${(violation.time / 1000).toFixed(3).padStart(9)} s${violation.sessionId}`;
  return `${colors.dim(place)} ${PAINT_OF_LEVEL[violation.level](describeViolation(violation))}`;
}

async function lint(file: string | undefined, flags: Flags): Promise<void> {
  if (flags.draft !== undefined && !flags.list) {
    throw new OptionError("--draft goes with --list. A recording says which draft each session spoke.");
  }
  if (file === undefined) {
    if (!flags.list) throw new OptionError("Give a recording, or --list for the rules.");
    return listRules(flags);
  }
  if (flags.draft !== undefined) await requireCodec(flags.draft);
  const [{ Checker, Tally }, { Recording }, { eventsOf }] = await Promise.all([
    import("@moqtap/conformance"),
    import("@moqtap/recording"),
    import("@moqtap/recording/internal"),
    loadInstalledDrafts(),
  ]);
  const recording = await Recording.open(file);
  const tally = new Tally();
  const checker = new Checker({
    onViolation(violation): void {
      tally.add(violation);
      if (!flags.quiet) console.log(flags.json ? toJson(violation) : lineOf(violation));
    },
  });
  for await (const events of eventsOf(recording)) for (const event of events) checker.observe(event);
  checker.finish();

  const conformance = { violations: tally.list(), ...checker.coverage() };
  const { violations, exercised } = conformance;
  for (const warning of recording.warnings()) console.error(`moqtap: warning: ${warning}`);
  if (flags.list) await listRules(flags, exercised);
  if (flags.json) console.log(toJson({ type: "Conformance", ...conformance }));
  else
    console.log(
      [...(flags.list || (violations.length > 0 && !flags.quiet) ? [""] : []), ...conformanceLines(conformance)].join(
        "\n",
      ),
    );
  if (violations.some(({ level }) => level === "must")) process.exitCode = EXIT.failed;
  else if (exercised.length === 0) process.exitCode = EXIT.inconclusive;
}
