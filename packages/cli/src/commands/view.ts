import { asOptionError, toJson } from "@moqtap/proxy/internal";
import type { Command } from "commander";
import { interrupted } from "../interrupt.js";
import { printable } from "../output/text.js";
import { parsePort } from "../watch-flags.js";

interface Flags {
  readonly port?: number;
  readonly json?: boolean;
}

export function addViewCommand(program: Command): void {
  program
    .command("view")
    .description("open a recording in the timeline page")
    .argument("<file>", "a file that --record wrote")
    .option("--port <n>", "default: a free one", parsePort)
    .option("--json", "print the page's address as JSON")
    .action(view);
}

async function view(file: string, { port, json }: Flags): Promise<void> {
  const { recordingPage, servePage } = await import("@moqtap/proxy/internal/viewing");
  const { Recording } = await import("@moqtap/recording");
  const { html, warnings } = await asOptionError(async () => recordingPage(await Recording.open(file)));
  for (const warning of warnings) console.error(`moqtap: warning: ${warning}`);
  const server = await servePage(html, port);
  const stop = interrupted();
  console.log(
    json
      ? toJson({ type: "Listening", uiUrl: server.url })
      : `Open ${server.url} to see ${printable(file)}. Ctrl-C ends.`,
  );
  await stop;
  await server.close();
}
