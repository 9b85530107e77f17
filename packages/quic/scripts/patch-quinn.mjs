// Copies quinn-proto, as cargo fetched it, to where native/.cargo/config.toml looks for it, and applies native/patches.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const crate = join(import.meta.dirname, "../native");
const copy = join(crate, "target/patched/quinn-proto");
const stamp = `${copy}.sha256`;
const INSTALL = { cargo: "Rust from https://rustup.rs", git: "git" };

/** The patch files, in the order in which they apply. */
export const patches = readdirSync(join(crate, "patches"))
  .filter((name) => name.endsWith(".patch"))
  .sort()
  .map((name) => join(crate, "patches", name));

/** Returns what the program printed. If it fails, so does this process. */
export function run(program, args, options) {
  const { status, error, stdout } = spawnSync(program, args, {
    stdio: ["inherit", "pipe", "inherit"],
    encoding: "utf8",
    maxBuffer: Number.POSITIVE_INFINITY,
    ...options,
  });
  if (status === 0) return stdout;
  console.error(
    error
      ? `Cannot run ${program} (${error.code}). Install ${INSTALL[program]} to build the QUIC binding.`
      : `${program} could not build the QUIC binding.`,
  );
  process.exit(1);
}

function fetchedSource() {
  // From outside the crate's folder cargo does not see the override, so it names the original.
  const cwd = dirname(crate);
  const [, host] = run("cargo", ["-vV"], { cwd }).match(/^host: (\S+)/m);
  const flags = ["--locked", "--format-version=1", "--filter-platform", host];
  const metadata = run("cargo", ["metadata", ...flags, "--manifest-path", join(crate, "Cargo.toml")], { cwd });
  return dirname(JSON.parse(metadata).packages.find(({ name }) => name === "quinn-proto").manifest_path);
}

/** Leaves a copy that is up to date alone, so that cargo does not compile it again. */
export function patchQuinn() {
  const hash = createHash("sha256");
  for (const file of [join(crate, "Cargo.lock"), ...patches]) hash.update(readFileSync(file));
  const digest = hash.digest("hex");
  if (existsSync(copy) && existsSync(stamp) && readFileSync(stamp, "utf8") === digest) return;

  for (const old of [stamp, copy]) rmSync(old, { recursive: true, force: true });
  cpSync(fetchedSource(), copy, { recursive: true });
  // If git finds the repository around the copy, it takes paths from that one's root and skips them without a word.
  const env = { ...process.env, GIT_DIR: join(copy, "no-repository") };
  for (const patch of patches) run("git", ["-c", "core.autocrlf=false", "apply", patch], { cwd: copy, env });
  writeFileSync(stamp, digest);
}
