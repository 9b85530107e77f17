import { existsSync } from "node:fs";
import { join } from "node:path";
import { allPackages } from "@moqtap/packaging/workspace";
import { describe, expect, it } from "vitest";
import { folderCircles } from "./folder-circles.js";
import { parseModule, pathOf, sourcesOf } from "./modules.js";

const withSources = allPackages.filter(({ dir }) => existsSync(join(dir, "src")));

it.each(withSources.map((each) => [each.manifest.name, each]))("%s has no circle between folders", (_name, each) => {
  expect(folderCircles(pathOf(join(each.dir, "src")), sourcesOf(each))).toEqual([]);
});

describe("the search for circles", () => {
  const circlesIn = (files) =>
    folderCircles(
      "src",
      Object.entries(files).map(([path, text]) => parseModule(`src/${path}`, text)),
    );

  it.each([
    'import { x } from "../a/x.js";',
    'import type { X } from "../a/x.js";',
    'export type { X } from "../a/x.js";',
    'export * from "../a/x.js";',
    'await import("../a/x.js");',
    'type X = import("../a/x.js").X;',
  ])("finds one that %s closes, though no file is in a circle", (line) => {
    expect(circlesIn({ "a/w.ts": 'import "../b/y.js";', "a/x.ts": "", "b/y.ts": "", "b/z.tsx": line })).toEqual([
      "a/w.ts imports ../b/y.js, b/z.tsx imports ../a/x.js",
    ]);
  });

  it("finds one through three folders, one inside another", () => {
    const files = { "a/x.ts": 'import "./in/y.js";', "a/in/y.ts": 'import "../../c/z.js";' };
    expect(circlesIn({ ...files, "c/z.ts": "" })).toEqual([]);
    expect(circlesIn({ ...files, "c/z.ts": 'import "../a/x.js";' })).toHaveLength(1);
  });

  it("counts the files directly in src as one folder, except those that nothing imports", () => {
    const files = { "main.ts": 'import "./a/x.js";', "a/x.ts": 'import "../shared.js";', "shared.ts": "" };
    expect(circlesIn(files)).toEqual([]);
    expect(circlesIn({ ...files, "index.ts": 'import "./main.js";' })).toEqual([
      "a/x.ts imports ../shared.js, main.ts imports ./a/x.js",
    ]);
  });
});
