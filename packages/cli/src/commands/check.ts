import type { DraftId } from "@moqtap/capability";
import { asOptionError, toJson } from "@moqtap/proxy/internal";
import type { Command } from "commander";
import { draftLabel, parseDraft, requireCodec } from "../drafts.js";
import { EXIT } from "../exit-codes.js";
import { colors, printable } from "../output/text.js";
import { type ScenarioFlags, scenarioOptionsOf, setOption } from "../scenario-flags.js";

interface CheckFlags extends Pick<ScenarioFlags, "set"> {
  readonly draft?: DraftId;
  readonly json?: boolean;
}

export function addCheckCommand(program: Command): void {
  program
    .command("check")
    .description("say which rules of a scenario a draft would refuse or could never match")
    .argument("<scenario>", "a scenario file, or builtin:NAME")
    .option("--draft <n>", "default: every installed draft that the scenario admits", parseDraft)
    .addOption(setOption())
    .option("--json", "print one JSON value per finding")
    .action(check);
}

async function check(name: string, flags: CheckFlags): Promise<void> {
  const { checkScenario, loadScenario } = await import("@moqtap/scenario");
  const { draftsToCheck, notesOn } = await import("@moqtap/scenario/internal");
  const { vars } = await scenarioOptionsOf(flags);
  const scenario = await asOptionError(() => loadScenario(name, { vars }));
  await requireCodec(flags.draft);
  const drafts = await asOptionError(() => draftsToCheck(scenario, flags.draft));
  const findings = checkScenario(scenario, { draft: flags.draft });

  for (const finding of findings) {
    const label = finding.severity === "error" ? colors.red("error") : colors.yellow("warning");
    console.log(flags.json ? toJson(finding) : `${label}: ${printable(finding.message)}`);
  }
  if (findings.length === 0 && !flags.json) {
    console.log(`Nothing would be refused or go unmatched on draft ${drafts.map(draftLabel).join(", ")}.`);
  }
  // A program that reads JSON may take any line for a fault, so it gets notes only on a draft that it names.
  for (const note of flags.json && flags.draft === undefined ? [] : notesOn(scenario, drafts)) {
    console.log(flags.json ? toJson(note) : `note: ${printable(note.message)}`);
  }
  if (findings.some(({ severity }) => severity === "error")) process.exitCode = EXIT.failed;
}
