// Installs the peers, at pinned versions, from their registries into a directory that git ignores.

import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const SOURCES = fileURLToPath(new URL("../peers", import.meta.url));
export const VIDEO_EXAMPLE = fileURLToPath(new URL("../../../examples/video", import.meta.url));
const INSTALL_MS = 600_000;
const NEW_ENOUGH = "import sys; sys.exit(sys.version_info < (3, 12))";
const FIREFOX_VERSION = "157.0";

const CACHE = fileURLToPath(new URL("../node_modules/.cache/peers", import.meta.url));
const HOME = resolve(process.env.MOQTAP_PEERS_DIR ?? CACHE);
/** Holds the logs of the last run. */
export const LOGS = join(CACHE, "logs");

export type PeerName = "aiomoqt" | "moq-rs" | "moqtransport" | "webtransport-go" | "firefox" | "video";

/** How to start each peer, or why it cannot be had. */
export type Peers = Partial<Record<PeerName, { readonly command?: readonly string[]; readonly missing?: string }>>;

function run(command: string, ...args: string[]): void {
  const { error, status } = spawnSync(command, args, { cwd: SOURCES, stdio: ["ignore", 2, 2], timeout: INSTALL_MS });
  if (error) throw new Error(`cannot run ${command}: ${(error as NodeJS.ErrnoException).code}`);
  if (status !== 0) throw new Error(`failed: ${command} ${args.join(" ")}`);
}

/** Returns the Python that has them. Releases that cannot stand side by side each need a `venv` of their own. */
export function installPackages(requirements: string, venv = "venv"): string {
  const python = join(HOME, venv, "bin", "python");
  if (!existsSync(python)) {
    const candidates = process.env.PYTHON ? [process.env.PYTHON] : ["python3", "python3.12", "python3.13"];
    const base = candidates.find((candidate) => spawnSync(candidate, ["-c", NEW_ENOUGH]).status === 0);
    if (!base) throw new Error(`none of ${candidates.join(", ")} is Python 3.12 or later; name one in PYTHON`);
    run(base, "-m", "venv", join(HOME, venv));
  }
  run(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r", requirements);
  return python;
}

/** Installs packages from npm, each as NAME@VERSION, into a directory of this name, and returns its path. */
export function installNpm(name: string, ...packages: string[]): string {
  const prefix = join(HOME, name);
  run("npm", "install", "--prefix", prefix, "--ignore-scripts", "--no-audit", "--no-fund", "--silent", ...packages);
  return prefix;
}

function installPython(script: string): string[] {
  return [installPackages("requirements.txt"), "-B", join(SOURCES, script)];
}

/** Its command is only the Python that the example is to use. */
function installVideo(): string[] {
  run("ffmpeg", "-version");
  run(process.env.CHROMIUM ?? "chromium", "--version");
  run("npm", "install", "--prefix", VIDEO_EXAMPLE, "--no-audit", "--no-fund", "--loglevel", "error");
  return [installPackages(join(VIDEO_EXAMPLE, "requirements.txt"))];
}

function installGo(name: string): string[] {
  const binary = join(HOME, name);
  run("go", "build", "-C", name, "-buildvcs=false", "-o", binary, ".");
  return [binary];
}

function installFirefox(): string[] {
  const prefix = join(HOME, `firefox-${FIREFOX_VERSION}`);
  const binary = process.env.FIREFOX ?? join(prefix, "bin", "firefox");
  if (!process.env.FIREFOX && !existsSync(binary)) {
    if (spawnSync("micromamba", ["--version"]).error) {
      throw new Error("micromamba, which installs it, is not on PATH; or name a Firefox in FIREFOX");
    }
    const channel = ["--override-channels", "--channel", "conda-forge"];
    run("micromamba", "create", "--yes", "--quiet", "--prefix", prefix, ...channel, `firefox=${FIREFOX_VERSION}`);
  }
  // This also fails where the system lacks a library that Firefox needs, such as GTK.
  run(binary, "--version");
  return [process.execPath, fileURLToPath(new URL("firefox.js", import.meta.url)), binary];
}

const INSTALLERS: Readonly<Record<PeerName, () => string[]>> = {
  aiomoqt: () => installPython("aiomoqt_peer.py"),
  "moq-rs": () => installPython("moq_rs_peer.py"),
  moqtransport: () => installGo("moqtransport"),
  "webtransport-go": () => installGo("webtransport-go"),
  firefox: installFirefox,
  video: installVideo,
};

export function installPeers(names: readonly PeerName[]): Peers {
  mkdirSync(HOME, { recursive: true });
  const peers: Peers = {};
  for (const name of new Set(names)) {
    try {
      peers[name] = { command: INSTALLERS[name]() };
    } catch (error) {
      peers[name] = { missing: `${name} is not installed: ${(error as Error).message}` };
    }
  }
  return peers;
}

/** Why a row with these peers cannot be run, if it cannot. */
export function whyMissing(peers: Peers, names: readonly PeerName[]): string | undefined {
  return names.map((name) => peers[name]?.missing).find(Boolean);
}

export function commandOf(peers: Peers, name: PeerName): readonly string[] {
  return peers[name]?.command ?? [];
}
