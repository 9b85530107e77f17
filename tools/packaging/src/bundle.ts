// Joins the built packages into the root's dist/, as one package with every draft.
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, posix, relative, sep } from "node:path";
import { build, type Plugin } from "esbuild";
import {
  drafts,
  nodeEntries,
  packageNamed,
  publicSubpaths,
  published,
  root,
  rootManifest,
  SCOPE,
} from "./workspace.js";

const dist = join(root, "dist");
// dist stands for the top of every package, and this for its dist: "../package.json" and "../prebuilt" still resolve.
const code = join(dist, "code");
const GENERATED = "generated";

/** The source of each library entry, by its path under dist/code. `moqtap/NAME` stands for `@moqtap/NAME`. */
const libraryEntries = new Map<string, string>([
  [
    "lib/index",
    `export * from "@moqtap/proxy";
export { explore, simulate } from "@moqtap/explore";
export { Capabilities, draftIsCompiled, loadInstalledDrafts } from "@moqtap/capability";\n`,
  ],
  ...publicSubpaths.map((subpath) => [`lib/${subpath}`, `export * from "${SCOPE}${subpath}";\n`] as const),
]);

function generatedEntries(sources: ReadonlyMap<string, string>): Plugin {
  const everyDraft = drafts.map(({ manifest }) => `import "${manifest.name}";\n`).join("");
  return {
    name: GENERATED,
    setup(bundler): void {
      bundler.onResolve({ filter: /.*/ }, ({ kind, path }) =>
        kind === "entry-point" ? { path, namespace: GENERATED } : undefined,
      );
      bundler.onLoad({ filter: /.*/, namespace: GENERATED }, ({ path }) => ({
        contents: everyDraft + sources.get(path),
        resolveDir: root,
      }));
    },
  };
}

async function bundleCode(): Promise<void> {
  const main = join(packageNamed("@moqtap/cli").dir, "dist", "main.js");
  const sources = new Map([...libraryEntries, ["moqtap", `import ${JSON.stringify(main)};`]]);
  await build({
    absWorkingDir: root,
    entryPoints: [...sources.keys()].map((path) => ({ in: path, out: path })),
    plugins: [generatedEntries(sources)],
    alias: Object.fromEntries(nodeEntries),
    // Other people's packages are the root's dependencies. One of them loads its own modules by path.
    packages: "external",
    bundle: true,
    // Keeps lazy imports lazy.
    splitting: true,
    outdir: code,
    format: "esm",
    platform: "node",
    target: "node20",
    logLevel: "warning",
  });
  const command = join(code, "moqtap.js");
  writeFileSync(command, `#!/usr/bin/env node\n${readFileSync(command, "utf8")}`);
}

function typesPathOf(builtFile: string): string {
  return join(dist, "types", relative(join(root, "packages"), builtFile));
}

/** Writes declarations whose imports of workspace packages lead to the copies in dist/types. */
function writeDeclarations(path: string, text: string): void {
  const linked = text.replace(/(?<=(?:from |import ?\(?)")@moqtap\/[^"]+/g, (specifier) => {
    const entry = nodeEntries.get(specifier);
    if (entry === undefined) throw new Error(`${path} imports ${specifier}, which no published package exports.`);
    return `./${relative(dirname(path), typesPathOf(entry)).replaceAll(sep, posix.sep)}`;
  });
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, linked);
}

function bundleTypes(): void {
  for (const { dir } of published) {
    const built = join(dir, "dist");
    for (const name of readdirSync(built, { recursive: true, encoding: "utf8" })) {
      const file = join(built, name);
      if (file.endsWith(".d.ts")) writeDeclarations(typesPathOf(file), readFileSync(file, "utf8"));
    }
  }
  for (const [path, source] of libraryEntries) writeDeclarations(join(code, `${path}.d.ts`), source);
}

/** Copies what the packages ship besides code, such as the QUIC binding and the built-in scenarios. */
function copyData(): void {
  for (const { dir, manifest } of published) {
    const shipped = new Set(manifest.files?.map((pattern) => pattern.replace(/^!|\/.*/g, "")));
    for (const name of shipped) {
      // The binding is absent where there is no Rust.
      if (name === "dist" || name === "bin" || !existsSync(join(dir, name))) continue;
      cpSync(join(dir, name), join(dist, name), { recursive: true, force: false, errorOnExist: true });
    }
  }
  writeFileSync(join(dist, "package.json"), JSON.stringify({ type: "module", version: rootManifest.version }));
}

/** Writes the root package's files. The workspace must be built. */
export async function bundle(): Promise<void> {
  rmSync(dist, { recursive: true, force: true });
  await bundleCode();
  bundleTypes();
  copyData();
}
