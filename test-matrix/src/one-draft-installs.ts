// Makes a directory whose node_modules holds one draft, and runs the in-memory sweep there on every draft's traffic.

import { existsSync } from "node:fs";
import { cp, mkdtemp, readFile, realpath, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { packageOf } from "@moqtap/capability/internal";
import { runInChild } from "./child.js";
import type { InstallJob } from "./one-draft-main.js";
import type { Run } from "./run.js";

const MATRIX = fileURLToPath(new URL("..", import.meta.url));
const SUPPORT = "node_modules/@moqtap/tests";

export async function runInOneDraftInstall(job: InstallJob): Promise<Run> {
  const home = await mkdtemp(join(tmpdir(), "moqtap-one-draft-"));
  try {
    for (const name of ["@moqtap/engine", packageOf(job.draft)]) {
      await install(name, MATRIX, home);
    }
    // Only the peer is needed of the test support, and it depends on nothing.
    for (const part of ["package.json", "dist/support/peer.js", "dist/support/streams.js"]) {
      await cp(join(MATRIX, SUPPORT, part), join(home, SUPPORT, part));
    }
    await cp(join(MATRIX, "dist"), join(home, "matrix"), { recursive: true });
    await writeFile(join(home, "package.json"), '{ "type": "module" }');
    return await runInChild(join(home, "matrix", "one-draft-main.js"), job, home);
  } finally {
    await rm(home, { recursive: true });
  }
}

/** Copies a package as it would be packed, with all that it depends on. */
async function install(name: string, dependant: string, home: string): Promise<void> {
  const destination = join(home, "node_modules", name);
  if (existsSync(destination)) return;
  const places = createRequire(join(dependant, "package.json")).resolve.paths(name) ?? [];
  const found = places.map((place) => join(place, name)).find(existsSync);
  if (!found) throw new Error(`${name} cannot be found from ${dependant}`);
  const source = await realpath(found);
  const manifest = JSON.parse(await readFile(join(source, "package.json"), "utf8"));
  for (const part of name.startsWith("@moqtap/") ? ["package.json", ...manifest.files] : ["."]) {
    await cp(join(source, part), join(destination, part), { recursive: true });
  }
  for (const dependency of Object.keys(manifest.dependencies ?? {})) await install(dependency, source, home);
}
