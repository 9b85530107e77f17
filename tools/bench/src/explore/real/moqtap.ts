// Runs the moqtap command on a real player, as its user would.

import { type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { commandOf, PLAYERS, type PlayerName } from "./players.js";
import { startUpstream } from "./upstream.js";

const MOQTAP = fileURLToPath(new URL("../../../../../packages/cli/bin/moqtap.js", import.meta.url));

/** `moqtap ARGS --upstream URL -- PLAYER`. With "inherit", its output is shown and not returned. */
export async function moqtap(
  player: PlayerName,
  args: readonly string[],
  stdio: StdioOptions = "pipe",
): Promise<{ code: number; output: string; errors: string }> {
  const command = commandOf(player);
  const upstream = await startUpstream(PLAYERS[player].draft);
  try {
    const all = [MOQTAP, ...args, "--upstream", upstream.url, "--insecure", "--", ...command];
    const child = spawn(process.execPath, all, { stdio });
    const [output = "", errors = "", [code]] = await Promise.all([
      child.stdout ? text(child.stdout) : "",
      child.stderr ? text(child.stderr) : "",
      once(child, "close"),
    ]);
    return { code: code ?? 2, output, errors };
  } finally {
    await upstream.close();
  }
}

/** The last line of a command under `--json`. */
export async function lastLine<Line>(player: PlayerName, args: readonly string[]): Promise<Line> {
  const { code, output, errors } = await moqtap(player, [...args, "--json"]);
  if (code === 2 || output === "") throw new Error(`moqtap ${args.join(" ")} failed on ${player}: ${errors}`);
  return JSON.parse(output.trimEnd().split("\n").at(-1) ?? "");
}
