// Builds the code of the package in the working directory, as a few bundles in place of a file for each module.
// Node takes most of a millisecond to load a file, however small, and a command needs hundreds of modules.
// Arguments name further entries, beyond the package's exports, as paths under src.
import { readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";

const { exports } = JSON.parse(readFileSync("package.json", "utf8"));
const targets = Object.values(exports).flatMap((target) =>
  typeof target === "string" ? target : Object.values(target),
);
const exported = targets.flatMap((target) => /^\.\/dist\/(.*)\.js$/.exec(target)?.[1] ?? []);

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: [...exported, ...process.argv.slice(2)].map((entry) => `src/${entry}.ts`),
  outbase: "src",
  outdir: "dist",
  packages: "external",
  bundle: true,
  // Entries share one copy of each module, and lazy imports stay lazy.
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  logLevel: "warning",
});
