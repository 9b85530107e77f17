// Installs the peers, at pinned versions, from their registries into a directory that git ignores.

import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const SOURCES = fileURLToPath(new URL("../peers", import.meta.url));
const INSTALL_MS = 600_000;
const NEW_ENOUGH = "import sys; sys.exit(sys.version_info < (3, 12))";

/** Holds the peers and the logs of the last run. */
export const CACHE = fileURLToPath(new URL("../node_modules/.cache/peers", import.meta.url));

export type PeerName = "aiomoqt" | "moq-rs" | "moqtransport";

/** How to start a peer, or why it cannot be had. */
export type Installed = { readonly command: readonly string[] } | { readonly missing: string };

function run(command: string, ...args: string[]): void {
  execFileSync(command, args, { cwd: SOURCES, stdio: ["ignore", 2, 2], timeout: INSTALL_MS });
}

function installPython(): string[] {
  const python = join(CACHE, "venv", "bin", "python");
  if (!existsSync(python)) {
    const candidates = process.env.PYTHON ? [process.env.PYTHON] : ["python3", "python3.12", "python3.13"];
    const base = candidates.find((candidate) => spawnSync(candidate, ["-c", NEW_ENOUGH]).status === 0);
    if (!base) throw new Error(`none of ${candidates.join(", ")} is Python 3.12 or later; name one in PYTHON`);
    run(base, "-m", "venv", join(CACHE, "venv"));
  }
  run(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r", "requirements.txt");
  return [python, "-B"];
}

function installGo(): string[] {
  const binary = join(CACHE, "moqtransport");
  run("go", "build", "-C", "go", "-buildvcs=false", "-o", binary, ".");
  return [binary];
}

function attempt(install: () => string[]): Installed {
  try {
    return { command: install() };
  } catch (error) {
    return { missing: (error as Error).message };
  }
}

export function installPeers(): Record<PeerName, Installed> {
  mkdirSync(CACHE, { recursive: true });
  const python = attempt(installPython);
  const script = (name: string): Installed =>
    "command" in python ? { command: [...python.command, join(SOURCES, name)] } : python;
  return { aiomoqt: script("aiomoqt_peer.py"), "moq-rs": script("moq_rs_peer.py"), moqtransport: attempt(installGo) };
}
