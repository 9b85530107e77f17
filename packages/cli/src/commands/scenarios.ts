import { asOptionError, toJson } from "@moqtap/proxy/internal";
import type { Command } from "commander";
import { formatTable } from "../output/text.js";

export function addScenariosCommand(program: Command): void {
  program
    .command("scenarios")
    .description("list the built-in scenarios, or print one")
    .argument("[name]", "the scenario to print as YAML")
    .option("--json", "print one JSON value per scenario")
    .action(showScenarios);
}

async function showScenarios(wanted: string | undefined, flags: { readonly json?: boolean }): Promise<void> {
  const { builtinNames, builtinText, loadScenario } = await import("@moqtap/scenario");
  const entries = await asOptionError(() =>
    Promise.all(
      (wanted === undefined ? builtinNames() : [wanted.replace(/^builtin:/, "")]).map(async (name) => {
        const { data } = await loadScenario(`builtin:${name}`);
        return { name, description: String(data.description), report: data["x-report"], yaml: builtinText(name) };
      }),
    ),
  );
  if (flags.json) {
    for (const entry of entries) console.log(toJson(entry));
  } else if (wanted === undefined) {
    console.log(formatTable(entries.map(({ name, description }) => [`builtin:${name}`, description])));
  } else {
    for (const { yaml } of entries) process.stdout.write(yaml);
  }
}
