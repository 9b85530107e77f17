import { asOptionError, toJson } from "@moqtap/proxy/internal";
import type { SuiteMember } from "@moqtap/scenario/internal";
import type { Command } from "commander";
import { formatTable } from "../output/text.js";

interface Entry {
  readonly name: string;
  readonly description: string;
  /** The public bug report that it reproduces. */
  readonly report: unknown;
  readonly suites: readonly string[];
  readonly yaml: string;
}

export function addScenariosCommand(program: Command): void {
  program
    .command("scenarios")
    .description("list the built-in scenarios and suites, or print one")
    .argument("[name]", "the scenario to print as YAML, or the suite to list")
    .option("--json", "print one JSON value per scenario")
    .action((wanted, flags) => asOptionError(() => showScenarios(wanted, flags)));
}

async function entryOf(scenario: string): Promise<Entry> {
  const { builtinText, loadScenario } = await import("@moqtap/scenario");
  const { builtinSuite, builtinSuiteNames } = await import("@moqtap/scenario/internal");
  const name = withoutPrefix(scenario);
  const { data } = await loadScenario(`builtin:${name}`);
  const suites = builtinSuiteNames().filter((suite) =>
    builtinSuite(`builtin:${suite}`)?.some((member) => withoutPrefix(member.scenario) === name),
  );
  return { name, description: String(data.description), report: data["x-report"], suites, yaml: builtinText(name) };
}

function withoutPrefix(name: string): string {
  return name.replace(/^builtin:/, "");
}

/** The arguments that make `moqtap run` run this member alone. */
function argumentsOf({ scenario, vars }: SuiteMember): string {
  return [scenario, ...Object.entries(vars).map(([name, value]) => `--set ${name}=${String(value)}`)].join(" ");
}

async function showSuite(members: readonly SuiteMember[], json: boolean): Promise<void> {
  const rows = await Promise.all(members.map(async (member) => ({ member, entry: await entryOf(member.scenario) })));
  if (json) for (const { member, entry } of rows) console.log(toJson({ ...entry, vars: member.vars }));
  else console.log(formatTable(rows.map(({ member, entry }) => [argumentsOf(member), entry.description])));
}

async function showAll(json: boolean): Promise<void> {
  const { builtinNames } = await import("@moqtap/scenario");
  const { builtinSuiteNames } = await import("@moqtap/scenario/internal");
  const entries = await Promise.all(builtinNames().map(entryOf));
  if (json) {
    for (const entry of entries) console.log(toJson(entry));
    return;
  }
  const suites = builtinSuiteNames().map((suite) => [
    `builtin:${suite}`,
    `A suite that tests a ${suite}. "moqtap scenarios ${suite}" lists its scenarios.`,
  ]);
  console.log(formatTable([...suites, ...entries.map(({ name, description }) => [`builtin:${name}`, description])]));
}

async function showScenarios(wanted: string | undefined, { json = false }: { readonly json?: boolean }): Promise<void> {
  if (wanted === undefined) return showAll(json);
  const { builtinSuite } = await import("@moqtap/scenario/internal");
  const members = builtinSuite(`builtin:${withoutPrefix(wanted)}`);
  if (members) return showSuite(members, json);
  const entry = await entryOf(wanted);
  if (json) console.log(toJson(entry));
  else process.stdout.write(entry.yaml);
}
