// Makes a directory whose node_modules holds one draft, and runs the in-memory sweep there on every draft's traffic.

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { cp, mkdtemp, readFile, realpath, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { serialize } from "node:v8";
import type { Run } from "./run.js";
import type { Traffic } from "./traffic.js";

const MATRIX = fileURLToPath(new URL("..", import.meta.url));
const TIME_LIMIT_MS = 300_000;

export async function runInOneDraftInstall(draft: number, traffic: readonly Traffic[]): Promise<Run> {
  const home = await mkdtemp(join(tmpdir(), "moqtap-one-draft-"));
  try {
    for (const name of ["@moqtap/engine", `@moqtap/draft-${String(draft).padStart(2, "0")}`]) {
      await install(name, MATRIX, home);
    }
    await cp(join(MATRIX, "dist"), join(home, "matrix"), { recursive: true });
    await writeFile(join(home, "package.json"), '{ "type": "module" }');
    await writeFile(join(home, "traffic.v8"), serialize(traffic));
    const args = [join("matrix", "one-draft-main.js"), String(draft), "traffic.v8", "run.json"];
    await promisify(execFile)(process.execPath, args, { cwd: home, timeout: TIME_LIMIT_MS });
    return JSON.parse(await readFile(join(home, "run.json"), "utf8"));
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
