// Finds folders of one package that import each other, directly or by way of others.

import { posix } from "node:path";
import { follow, importsOf, type Module } from "./modules.js";

/** For each folder, the folders that it imports, each with one import that does so. */
type Graph = Map<string, Map<string, string>>;

const stemOf = (path: string): string => path.replace(/\.[jt]sx?$/, "");

function graphOf(src: string, modules: readonly Module[]): Graph {
  const imports = modules.flatMap((module) =>
    importsOf(module)
      .filter((specifier) => specifier.startsWith("."))
      .map((specifier) => ({ path: module.path, specifier, target: stemOf(follow(module, specifier)) })),
  );
  const imported = new Set(imports.map(({ target }) => target));
  const graph: Graph = new Map();
  for (const { path, specifier, target } of imports) {
    const [from, to] = [posix.dirname(path), posix.dirname(target)];
    // An entry file stands above every folder.
    const isEntry = from === src && !imported.has(stemOf(path));
    if (from === to || isEntry) continue;
    const edges = graph.get(from) ?? new Map<string, string>();
    if (!edges.has(to)) edges.set(to, `${posix.relative(src, path)} imports ${specifier}`);
    graph.set(from, edges);
  }
  return graph;
}

/** The imports on a shortest way from `start` back to it. */
function circleThrough(graph: Graph, start: string): string[] | undefined {
  const ways = new Map<string, string[]>([[start, []]]);
  for (const [folder, way] of ways) {
    for (const [next, by] of graph.get(folder) ?? []) {
      if (next === start) return [...way, by];
      if (!ways.has(next)) ways.set(next, [...way, by]);
    }
  }
  return undefined;
}

/** Circles between the folders under `src`, each as the imports that close it. A subfolder is a folder of its own. */
export function folderCircles(src: string, modules: readonly Module[]): string[] {
  const graph = graphOf(src, modules);
  const circles = [...graph.keys()].map((folder) => circleThrough(graph, folder)?.sort().join(", "));
  return [...new Set(circles)].filter((circle) => circle !== undefined);
}
