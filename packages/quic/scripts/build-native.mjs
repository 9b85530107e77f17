// Builds the binding with cargo into prebuilt/<platform>-<arch>.node. Does nothing if the sources have not changed.
import { createHash } from "node:crypto";
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { licencesOf } from "./licences.mjs";
import { patches, patchQuinn, run } from "./patch-quinn.mjs";

const crate = join(import.meta.dirname, "../native");
const prebuilt = join(import.meta.dirname, "../prebuilt");
const binary = join(prebuilt, `${process.platform}-${process.arch}.node`);
const stamp = `${binary}.sha256`;
const library = { darwin: "libmoqtap_quic.dylib", win32: "moqtap_quic.dll" }[process.platform] ?? "libmoqtap_quic.so";

const hash = createHash("sha256");
const sources = readdirSync(join(crate, "src")).map((name) => join("src", name));
for (const source of ["Cargo.toml", "Cargo.lock", "build.rs", ...sources.sort(), ...patches]) {
  hash.update(readFileSync(resolve(crate, source)));
}
const digest = hash.digest("hex");
if (existsSync(binary) && existsSync(stamp) && readFileSync(stamp, "utf8") === digest) process.exit(0);

const target = resolve(process.env.CARGO_TARGET_DIR ?? join(crate, "target"));
const flags = ["--release", "--locked", "--message-format=json-render-diagnostics", "--target-dir", target];
patchQuinn();
const messages = run("cargo", ["build", ...flags], { cwd: crate });

// Writing over a library that a running process has loaded would crash that process.
mkdirSync(prebuilt, { recursive: true });
const fresh = `${binary}.${process.pid}.tmp`;
copyFileSync(join(target, "release", library), fresh);
renameSync(fresh, binary);
writeFileSync(`${binary}.notices.txt`, licencesOf(messages));
writeFileSync(stamp, digest);
