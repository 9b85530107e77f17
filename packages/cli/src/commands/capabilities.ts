import {
  type ActionKind,
  Capabilities,
  type DraftId,
  draftIsCompiled,
  loadInstalledDrafts,
  type Site,
  type StreamShape,
  type Support,
} from "@moqtap/capability";
import { ACTION_KINDS, explainPrecondition, explainRefusal, SITES } from "@moqtap/capability/internal";
import { toJson } from "@moqtap/proxy/internal";
import { type Command, Option } from "commander";
import { parseDraft } from "../drafts.js";
import { colors, formatTable } from "../output/text.js";

interface Flags {
  readonly draft?: DraftId;
  readonly stream?: StreamShape;
  readonly json?: boolean;
}

export function addCapabilitiesCommand(program: Command): void {
  program
    .command("capabilities")
    .description("show which action is carried out at which site")
    .option("--draft <n>", "default: the default draft or, with --json, every installed draft", parseDraft)
    .addOption(
      new Option("--stream <kind>", "default: each site's usual stream").choices([
        "subgroup",
        "fetch",
        "control",
        "request",
      ]),
    )
    .option("--json", "print one JSON value per cell")
    .action(showCapabilities);
}

async function showCapabilities({ draft, stream, json }: Flags): Promise<void> {
  const installed = await loadInstalledDrafts();
  const supportOf = (table: Capabilities, site: Site, action: ActionKind): Support =>
    stream ? table.supportsOn(site, action, stream) : table.supports(site, action);
  if (json) {
    const tables = (draft === undefined ? installed : [draft]).map(Capabilities.forDraft);
    const cells = tables.flatMap((table) =>
      SITES.flatMap((site) =>
        ACTION_KINDS.map((action) =>
          toJson({ draft: table.draft, site, action, support: supportOf(table, site, action) }),
        ),
      ),
    );
    console.log(cells.join("\n"));
    return;
  }

  const table = Capabilities.forDraft(draft);
  const notes: string[] = [];
  const rows = ACTION_KINDS.map((action) => [
    action,
    ...SITES.map((site) => cell(supportOf(table, site, action), notes)),
  ]);
  const title = `Draft ${table.draft}${draftIsCompiled(table.draft) ? "" : " (not installed)"}`;
  console.log(`${title}${stream ? `, on a ${stream} stream` : ""}\n\n${formatTable([["", ...SITES], ...rows])}\n`);
  console.log("no   refused with WrongSite\n.    no return value can ask for it here");
  for (const [index, note] of notes.entries()) console.log(`[${index + 1}]  ${note}`);
}

/** A cell's text. What does not fit in it is added to `notes`. */
function cell(support: Support, notes: string[]): string {
  const noted = (text: string, note: string): string => {
    if (!notes.includes(note)) notes.push(note);
    return `${text} [${notes.indexOf(note) + 1}]`;
  };
  switch (support.kind) {
    case "Yes":
      return colors.green("yes");
    case "Conditional":
      return colors.yellow(noted("if", `${support.precondition}: ${explainPrecondition(support.precondition)}`));
    case "No": {
      const { refusal } = support;
      return refusal.kind === "WrongSite"
        ? "no"
        : colors.red(noted("no", `${refusal.kind}: ${explainRefusal(refusal)}`));
    }
    case "NotAttemptable":
      return colors.dim(".");
    case "Unreachable":
      return noted(
        "never",
        `the hook is not called, and ${support.instead} is reported: ${explainRefusal(support.refusal)}`,
      );
  }
}
