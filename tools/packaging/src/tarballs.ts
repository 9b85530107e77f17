import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { requireBinding } from "./binding.js";
import { draftOf, type Manifest, type Package, published, root, rootManifest } from "./workspace.js";

/** The folder of tarballs, which belongs beside an application's package.json. */
export const FOLDER = "moqtap-packages";

function fileNameOf({ name, version }: Manifest): string {
  return `${name.replace("@", "").replace("/", "-")}-${version}.tgz`;
}

function shelfOf(each: Package): string {
  return `${FOLDER}/${draftOf(each) === undefined ? "core" : "drafts"}`;
}

/** Where a package's tarball is, from the application's directory. */
export function tarballOf(each: Package): string {
  return `${shelfOf(each)}/${fileNameOf(each.manifest)}`;
}

/** Where the single `moqtap` package's tarball is, from the application's directory. */
export const rootTarball: string = `${FOLDER}/${fileNameOf(rootManifest)}`;

// Unlike npm, pnpm turns `workspace:^` into a range, and gives each package the root's LICENSE.
function pnpmPack(destination: string, selection: readonly string[]): void {
  const pnpm = join(root, "node_modules", "pnpm", "bin", "pnpm.cjs");
  const args = [pnpm, ...selection, "pack", "--pack-destination", destination];
  try {
    execFileSync(process.execPath, args, { cwd: root, stdio: ["ignore", "pipe", "inherit"] });
  } catch (cause) {
    throw new Error(`pnpm could not pack into ${destination}:\n${(cause as { stdout: Buffer }).stdout}`, { cause });
  }
}

/** Packs every package, and the single `moqtap` package, into a new folder in `directory`. */
export function packAll(directory: string): void {
  requireBinding();
  // Two versions of a package in one folder would both match the documented wildcards.
  if (mkdirSync(join(directory, FOLDER), { recursive: true }) === undefined) {
    throw new Error(`${join(directory, FOLDER)} already exists. Remove it, or name another directory.`);
  }
  for (const shelf of new Set(published.map(shelfOf))) {
    const names = published.filter((each) => shelfOf(each) === shelf).map(({ manifest }) => manifest.name);
    pnpmPack(join(directory, shelf), ["--recursive", ...names.map((name) => `--filter=${name}`)]);
  }
  pnpmPack(join(directory, FOLDER), []);
  const overrides = published.map((each) => `  "${each.manifest.name}": file:${tarballOf(each)}\n`);
  writeFileSync(join(directory, FOLDER, "overrides.yaml"), `overrides:\n${overrides.join("")}`);
}
