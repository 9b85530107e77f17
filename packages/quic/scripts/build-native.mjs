// Builds the binding with cargo into prebuilt/<platform>-<arch>.node. Does nothing if the sources have not changed.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { licencesOf } from "./licences.mjs";

const crate = join(import.meta.dirname, "../native");
const prebuilt = join(import.meta.dirname, "../prebuilt");
const binary = join(prebuilt, `${process.platform}-${process.arch}.node`);
const stamp = `${binary}.sha256`;
const library = { darwin: "libmoqtap_quic.dylib", win32: "moqtap_quic.dll" }[process.platform] ?? "libmoqtap_quic.so";

const hash = createHash("sha256");
const sources = readdirSync(join(crate, "src")).map((name) => join("src", name));
for (const source of ["Cargo.toml", "Cargo.lock", "build.rs", ...sources.sort()]) {
  hash.update(readFileSync(join(crate, source)));
}
const digest = hash.digest("hex");
if (existsSync(binary) && existsSync(stamp) && readFileSync(stamp, "utf8") === digest) process.exit(0);

const target = resolve(process.env.CARGO_TARGET_DIR ?? join(crate, "target"));
const flags = ["--release", "--locked", "--message-format=json-render-diagnostics", "--target-dir", target];
const cargo = spawnSync("cargo", ["build", ...flags], {
  cwd: crate,
  stdio: ["inherit", "pipe", "inherit"],
  encoding: "utf8",
  maxBuffer: Number.POSITIVE_INFINITY,
});
if (cargo.status !== 0) {
  console.error(
    cargo.error
      ? `Cannot run cargo (${cargo.error.code}). Install Rust from https://rustup.rs to build the QUIC binding.`
      : "cargo could not build the QUIC binding.",
  );
  process.exit(1);
}

// Writing over a library that a running process has loaded would crash that process.
mkdirSync(prebuilt, { recursive: true });
const fresh = `${binary}.${process.pid}.tmp`;
copyFileSync(join(target, "release", library), fresh);
renameSync(fresh, binary);
writeFileSync(`${binary}.notices.txt`, licencesOf(cargo.stdout));
writeFileSync(stamp, digest);
