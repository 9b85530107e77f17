// Joins the built packages into the root's dist/ and prebuilt/, as one package with every draft.
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, posix, relative, sep } from "node:path";
import { build, type Plugin } from "esbuild";
import { builtBindings } from "./binding.js";
import { drafts, nodeEntries, packageNamed, published, root, SCOPE } from "./workspace.js";

const dist = join(root, "dist");
const GENERATED = "generated";

/** The source of each library entry, by its path under dist. `moqtap/NAME` stands for `@moqtap/NAME`. */
const libraryEntries = new Map<string, string>([
  [
    "lib/index",
    `export * from "@moqtap/proxy";
export { Capabilities, draftIsCompiled, loadInstalledDrafts } from "@moqtap/capability";\n`,
  ],
  ...[...nodeEntries.keys()]
    .filter((specifier) => !specifier.endsWith("/internal"))
    .map((specifier) => [`lib/${specifier.slice(SCOPE.length)}`, `export * from "${specifier}";\n`] as const),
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
    // Splitting keeps lazy imports lazy. Chunks lie directly in dist, as the packages' own files do,
    // so that "../package.json" and "../prebuilt" still lead to the top of the package.
    splitting: true,
    outdir: dist,
    format: "esm",
    platform: "node",
    target: "node20",
    logLevel: "warning",
  });
  const command = join(dist, "moqtap.js");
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
  for (const [path, source] of libraryEntries) writeDeclarations(join(dist, `${path}.d.ts`), source);
}

/** Writes the root package's files. The workspace must be built. */
export async function bundle(): Promise<void> {
  const prebuilt = join(root, "prebuilt");
  for (const output of [dist, prebuilt]) rmSync(output, { recursive: true, force: true });
  await bundleCode();
  bundleTypes();
  for (const binding of builtBindings()) cpSync(binding, join(prebuilt, basename(binding)));
}
