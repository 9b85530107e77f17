// Makes a clone ready to run with only Node and npm: installs, builds, and compiles the QUIC binding if Rust is there.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";

const root = join(import.meta.dirname, "..");
const { packageManager } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const env = {
  ...process.env,
  PATH: [join(root, "node_modules", ".bin"), process.env.PATH].join(delimiter),
  TURBO_TELEMETRY_DISABLED: "1",
  npm_config_update_notifier: "false",
};

function run(command, args, stdio) {
  // Windows finds npx and turbo only through a shell.
  return spawnSync(command, args, { cwd: root, env, stdio, shell: process.platform === "win32" });
}

/** Progress goes to standard error, so that what runs next has standard output to itself. */
function step(title, command, args) {
  console.error(`==> ${title}`);
  return run(command, args, ["ignore", process.stderr, process.stderr]).status === 0;
}

/** As `step`, but the output is shown only if it fails. */
function quietStep(title, command, args) {
  console.error(`==> ${title}`);
  const { status, stdout, stderr } = run(command, args, "pipe");
  if (status !== 0) console.error(`${stdout}${stderr}`);
  return status === 0;
}

function requireStep(kind, title, command, args) {
  if (kind(title, command, args)) return;
  console.error(`Set-up failed at "${command} ${args.join(" ")}". The cause is above.`);
  process.exit(1);
}

const stamp = join(root, "node_modules", ".installed-lockfile");
const lockfile = createHash("sha256")
  .update(readFileSync(join(root, "pnpm-lock.yaml")))
  .digest("hex");
if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== lockfile) {
  const install = ["install", "--frozen-lockfile", "--config.confirmModulesPurge=false"];
  requireStep(step, "Installing dependencies", "npx", ["-y", packageManager, ...install]);
  writeFileSync(stamp, lockfile);
}

requireStep(quietStep, "Checking types and building", "turbo", ["run", "build", "--output-logs=errors-only"]);

if (process.env.MOQTAP_NO_NATIVE || run("cargo", ["--version"], "ignore").status !== 0) {
  console.error("==> Not building the QUIC binding, which needs Rust's cargo");
} else {
  const built = step("Building the QUIC binding (a minute or two, the first time)", "node", [
    "packages/quic/scripts/build-native.mjs",
  ]);
  if (!built) console.error("==> Going on without a new QUIC binding");
}
