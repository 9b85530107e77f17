// Other people's subscribers, each as a plain command that plays the upstream's track to its end.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { installNpm, installPackages } from "@moqtap/interop/install";
import { buildSync } from "esbuild";
import type { Peer } from "../common/moqtap.js";
import { startUpstream } from "./upstream.js";

const SOURCES = fileURLToPath(new URL("../../../players", import.meta.url));

function moqNet(version: string, subscription: unknown): string[] {
  const home = installNpm(`moq-net-${version}`, `@moq/net@${version}`);
  const outfile = join(home, "player.mjs");
  // One file starts several times faster than the package does.
  buildSync({
    stdin: { contents: readFileSync(join(SOURCES, "moq-net.js"), "utf8"), resolveDir: home },
    define: { SUBSCRIPTION: JSON.stringify(subscription) },
    bundle: true,
    format: "esm",
    external: ["node:*"],
    outfile,
  });
  return [process.execPath, fileURLToPath(new URL("moq-net-main.js", import.meta.url)), outfile, "moqt-16"];
}

function python(interpreter: string, script: string, ...args: string[]): string[] {
  return [interpreter, "-B", join(SOURCES, script), ...args];
}

const interopPython = (): string => installPackages("requirements.txt");
const olderMoqRs = (): string => installPackages(join(SOURCES, "moq-rs-0.4.1.txt"), "venv-moq-rs-0.4.1");

export const PLAYERS = {
  "moq-net-0.1.7": { draft: 16, install: () => moqNet("0.1.7", 0) },
  "moq-net-0.3.4": { draft: 16, install: () => moqNet("0.3.4", { latencyMax: 10_000 }) },
  "moq-rs-0.4.1": { draft: 18, install: () => python(olderMoqRs(), "moq_rs_player.py") },
  "moq-rs-0.5.1": { draft: 18, install: () => python(interopPython(), "moq_rs_player.py") },
  "aiomoqt-0.13.3": { draft: 16, install: () => python(interopPython(), "aiomoqt_player.py", "16") },
  "aiomoqt-0.13.3-draft-18": { draft: 18, install: () => python(interopPython(), "aiomoqt_player.py", "18") },
} as const satisfies Record<string, { draft: number; install(): string[] }>;

export type PlayerName = keyof typeof PLAYERS;

const commands = new Map<PlayerName, string[]>();

/** Installing blocks this process, which is also the upstream, so it must be over before any run begins. */
export function install(player: PlayerName): string[] {
  const command = commands.get(player) ?? PLAYERS[player].install();
  commands.set(player, command);
  return command;
}

export function realPeer(player: PlayerName): Peer {
  return async () => {
    const command = install(player);
    const { url, close } = await startUpstream(PLAYERS[player].draft);
    return { args: ["--upstream", url, "--", ...command], close };
  };
}
