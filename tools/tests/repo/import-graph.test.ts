import { isBuiltin } from "node:module";
import { drafts, entryPointsOf, packageNamed, published, SCOPE } from "@moqtap/packaging/workspace";
import { describe, expect, it } from "vitest";
import { firstTableOf } from "./markdown.js";
import { follow, importsOf, type Module, parseModule, pathOf, sourcesOf, visit } from "./modules.js";

const namesIn = (cell) => [...cell.matchAll(/`(.+?)`/g)].map(([, name]) => name);

/** What lies directly below each package. It may import those, and whatever lies below them. */
const BELOW = Object.fromEntries(
  firstTableOf("docs/architecture.md").flatMap(([packages, imports]) =>
    namesIn(packages).map((name) => [name, namesIn(imports)]),
  ),
);

const layerOf = (each) => each.manifest.name.slice(SCOPE.length).replace(/\d+$/, "NN");
const reachableFrom = (layer) => BELOW[layer].flatMap((next) => [SCOPE + next, ...reachableFrom(next)]);
const packageOf = (specifier) => specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");
const isRelative = (specifier) => specifier.startsWith(".");

describe.each(published.map((each) => [each.manifest.name, each]))("%s", (_name, each) => {
  const { dependencies, peerDependencies, devDependencies } = each.manifest;
  const installed = Object.keys({ ...dependencies, ...peerDependencies });
  const imports = sourcesOf(each).flatMap((module) => importsOf(module).map((specifier) => ({ module, specifier })));
  const offenders = (offends) => imports.filter(offends).map(({ module, specifier }) => `${module.path}: ${specifier}`);

  it("imports and depends on only the packages below it", () => {
    expect(Object.keys(BELOW)).toContain(layerOf(each));
    const allowed = reachableFrom(layerOf(each));
    const isAbove = (name) => name.startsWith(SCOPE) && !allowed.includes(name);
    expect(offenders(({ specifier }) => isAbove(packageOf(specifier)))).toEqual([]);
    expect(installed.filter(isAbove)).toEqual([]);
  });

  it("reaches no other package by a relative path", () => {
    const home = `${pathOf(each.dir)}/`;
    const leaves = ({ module, specifier }) => isRelative(specifier) && !follow(module, specifier).startsWith(home);
    expect(offenders(leaves)).toEqual([]);
  });

  it("declares what it imports", () => {
    const isUndeclared = ({ module, specifier }) => {
      // The page is bundled when it is built, so its libraries are not needed afterwards.
      const inPage = module.path.startsWith("packages/dashboard/src/ui/");
      const declared = inPage ? [...installed, ...Object.keys(devDependencies ?? {})] : installed;
      return !isRelative(specifier) && !isBuiltin(specifier) && !declared.includes(packageOf(specifier));
    };
    expect(offenders(isUndeclared)).toEqual([]);
  });
});

it("only Capabilities and the executor use classify", () => {
  const importsClassify = ({ parsed }: Module) =>
    parsed.module.staticImports.some(({ entries }) => entries.some(({ importName }) => importName.name === "classify"));
  const readsClassify = (module: Module) => {
    let reads = false;
    visit(module, {
      MemberExpression({ property }) {
        reads ||= property.type === "Identifier" && property.name === "classify";
      },
    });
    return reads;
  };
  const users = published.flatMap(sourcesOf).filter((module) => importsClassify(module) || readsClassify(module));
  expect(users.map(({ path }) => path).sort()).toEqual([
    "packages/capability/src/capabilities.ts",
    "packages/engine/src/decide/executor.ts",
  ]);
});

describe("code that runs in browsers", () => {
  const NODE_GLOBALS = ["Buffer", "process", "require", "setImmediate", "global", "__dirname"];
  const portable = [packageNamed("@moqtap/wire"), packageNamed("@moqtap/capability"), ...drafts];
  const entries = portable.flatMap(entryPointsOf).filter(({ condition }) => condition === "default");

  /** What the built file, and the files of its package that it imports, need from outside the portable entries. */
  function needsOf(file: string): string[] {
    const needs: string[] = [];
    const paths = new Set([pathOf(file)]);
    for (const path of paths) {
      const module = parseModule(path);
      for (const specifier of importsOf(module)) {
        if (isRelative(specifier)) paths.add(follow(module, specifier));
        else if (!entries.some((entry) => entry.specifier === specifier)) needs.push(`${path}: ${specifier}`);
      }
      const noteGlobal = (node) => NODE_GLOBALS.includes(node.name) && needs.push(`${path}: ${node.name}`);
      visit(module, {
        MemberExpression: ({ object }) => noteGlobal(object),
        CallExpression: ({ callee }) => noteGlobal(callee),
      });
    }
    return needs;
  }

  it.each(entries)("$specifier needs nothing from Node", ({ file }) => {
    expect(needsOf(file)).toEqual([]);
  });

  it("would be caught: capability's entry for Node does need it", () => {
    const forNode = portable.flatMap(entryPointsOf).find(({ condition }) => condition === "node");
    expect(needsOf(forNode.file)).toEqual(
      expect.arrayContaining([
        "packages/capability/dist/node.js: node:fs",
        "packages/capability/dist/node.js: process",
      ]),
    );
  });
});
