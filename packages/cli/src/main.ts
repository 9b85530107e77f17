import { createRequire } from "node:module";
import { messageOf, OptionError, withoutSecrets } from "@moqtap/proxy/internal";
import { Command, CommanderError } from "commander";
import { addCapabilitiesCommand } from "./commands/capabilities.js";
import { addCheckCommand } from "./commands/check.js";
import { addDecodeCommand } from "./commands/decode.js";
import { addDemoCommand } from "./commands/demo.js";
import { addDraftsCommand } from "./commands/drafts.js";
import { addExploreCommand } from "./commands/explore.js";
import { addExportCommand } from "./commands/export.js";
import { addLintCommand } from "./commands/lint.js";
import { addProxyCommand } from "./commands/proxy.js";
import { addRunCommand } from "./commands/run.js";
import { addScenariosCommand } from "./commands/scenarios.js";
import { addServeCommand } from "./commands/serve.js";
import { addViewCommand } from "./commands/view.js";
import { EXIT, lostOutput } from "./exit-codes.js";
import { printable } from "./output/text.js";

const HOOK_GRACE_MS = 1000;

const { version } = createRequire(import.meta.url)("../package.json") as { version: string };

/** A message may repeat an argument that was in the wrong place, and that may be the relay's URL. */
function hideUrls(message: string): string {
  const urls = process.argv.flatMap((word) => /[a-z]+:\/\/.*/is.exec(word) ?? []).sort((a, b) => b.length - a.length);
  return urls.reduce((text, url) => text.replaceAll(url, () => withoutSecrets(url)), message);
}

const program = new Command("moqtap")
  .description("A proxy for Media over QUIC that decodes any draft and injects exact faults.")
  .version(version)
  .exitOverride()
  .configureOutput({ outputError: (message, write) => write(hideUrls(message)) })
  .showHelpAfterError("Add --help to see the options.");

addDemoCommand(program);
addExploreCommand(program);
addProxyCommand(program);
addRunCommand(program);
addCheckCommand(program);
addScenariosCommand(program);
addCapabilitiesCommand(program);
addDraftsCommand(program);
addDecodeCommand(program);
addLintCommand(program);
addServeCommand(program);
addViewCommand(program);
addExportCommand(program);

// A reader that has had enough, such as `head`, is no error.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") lostOutput(`cannot write to standard output: ${error.message}`);
});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.done : EXIT.usage;
  } else {
    console.error(`moqtap: ${hideUrls(messageOf(error)).split("\n").map(printable).join("\n")}`);
    process.exitCode = error instanceof OptionError ? EXIT.usage : EXIT.failed;
  }
}

// A hook's own timers and sockets must not keep a finished command alive. A slow reader still gets all the output.
if (program.commands.some((command) => command.opts().hook !== undefined)) {
  process.stdout.write("", () => setTimeout(() => process.exit(), HOOK_GRACE_MS).unref());
}
