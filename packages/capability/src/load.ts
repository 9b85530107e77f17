import { existsSync, readdirSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { DraftId } from "@moqtap/wire";
import { draftOfPackage, packageOf } from "./names.js";
import { draftIsCompiled, installedDrafts } from "./registry.js";

export interface LoadOptions {
  /** Files or directories, as paths or file URLs, to resolve from. Default: the working directory and entry point. */
  readonly from?: string | URL | readonly (string | URL)[];
}

/** Imports every `@moqtap/draft-NN` and `@moqtap/lite-NN` that the application has, and returns all registered drafts. */
export async function loadInstalledDrafts({ from }: LoadOptions = {}): Promise<DraftId[]> {
  const starts = from === undefined ? [process.cwd(), ...process.argv.slice(1, 2)] : [from].flat();
  const homes = new Map<DraftId, string>();
  for (const directory of starts.map(toPath).flatMap(ancestors)) {
    for (const draft of draftsUnder(directory)) if (!homes.has(draft)) homes.set(draft, directory);
  }
  await Promise.all([...homes].map(([draft, directory]) => importDraft(draft, directory)));
  return installedDrafts();
}

function toPath(start: string | URL): string {
  const path = start instanceof URL || start.startsWith("file:") ? fileURLToPath(start) : resolve(start);
  // A command in `.bin` is a link; its dependencies lie beside its target.
  return existsSync(path) ? realpathSync(path) : path;
}

function ancestors(path: string): string[] {
  return dirname(path) === path ? [path] : [path, ...ancestors(dirname(path))];
}

// Listing the scope, rather than trying imports, tells a broken package from an absent one.
function draftsUnder(directory: string): DraftId[] {
  const scope = join(directory, "node_modules", "@moqtap");
  if (!existsSync(scope)) return [];
  return readdirSync(scope).flatMap((name) => draftOfPackage(`@moqtap/${name}`) ?? []);
}

async function importDraft(draft: DraftId, directory: string): Promise<void> {
  if (draftIsCompiled(draft)) return;
  const name = packageOf(draft);
  try {
    await import(pathToFileURL(createRequire(join(directory, "package.json")).resolve(name)).href);
    if (!draftIsCompiled(draft)) throw new Error("it registered no codec");
  } catch (cause) {
    const why = cause instanceof Error ? cause.message : String(cause);
    throw new Error(`${name} is installed under ${directory} but failed to load: ${why}`, { cause });
  }
}
