import { defaultDraft, loadInstalledDrafts } from "@moqtap/capability";
import { codecFor } from "@moqtap/capability/internal";
import { toJson } from "@moqtap/proxy/internal";
import type { Command } from "commander";
import { draftLabel } from "../drafts.js";
import { formatTable } from "../output/text.js";

export function addDraftsCommand(program: Command): void {
  program
    .command("drafts")
    .description("list the drafts that are installed")
    .option("--json", "print one JSON value per draft")
    .action(listDrafts);
}

async function listDrafts({ json }: { json?: boolean }): Promise<void> {
  const codecs = (await loadInstalledDrafts()).flatMap((draft) => codecFor(draft) ?? []);
  const drafts = codecs.map(({ draft, traits: { protocol, controlStreams, requestStreams } }) => ({
    draft,
    protocol,
    controlStreams,
    requestStreams,
    default: draft === defaultDraft(),
  }));
  if (json) {
    for (const draft of drafts) console.log(toJson(draft));
  } else if (drafts.length === 0) {
    console.log("No draft is installed. Each is a package, such as @moqtap/draft-14.");
  } else {
    const rows = drafts.map((row) => [
      draftLabel(row.draft) + (row.default ? " (default)" : ""),
      row.protocol,
      row.controlStreams,
      row.requestStreams,
    ]);
    console.log(formatTable([["Draft", "Protocol", "Control stream", "Request streams"], ...rows]));
  }
}
