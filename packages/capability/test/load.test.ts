import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterEach, beforeEach, expect, test } from "vitest";

const packages = join(import.meta.dirname, "../..");
const capability = pathToFileURL(join(packages, "capability/dist/node.js")).href;
let app = "";

beforeEach(() => {
  app = mkdtempSync(join(tmpdir(), "moqtap-load-"));
  mkdirSync(join(app, "node_modules/@moqtap"), { recursive: true });
});
afterEach(() => rmSync(app, { recursive: true }));

const installed = (name) => join(app, "node_modules/@moqtap", name);
const link = (name) => symlinkSync(join(packages, name), installed(name), "junction");

/** Evaluates `expression` in a fresh process, where `c` is the capability package. */
function evaluate(expression, cwd = app) {
  const script = `import * as c from "${capability}";
    console.log(JSON.stringify(await (async () => ${expression})().catch((error) => error.message)));`;
  writeFileSync(join(app, "main.mjs"), script);
  return JSON.parse(execFileSync(process.execPath, [join(app, "main.mjs")], { cwd, encoding: "utf8" }));
}

test("with one draft installed, it alone is compiled and it is the default", () => {
  link("draft-07");
  const facts = "[await c.loadInstalledDrafts(), c.draftIsCompiled(7), c.draftIsCompiled(14), c.defaultDraft()]";
  expect(evaluate(facts)).toEqual([[7], true, false, 7]);
});

test.each([
  [["draft-11", "draft-14", "draft-18"], 14],
  [["draft-11", "draft-18"], 18],
])("the default among %j is %i, found from the entry point too", (names, draft) => {
  for (const name of names) link(name);
  expect(evaluate("(await c.loadInstalledDrafts(), c.Capabilities.forDraft().draft)", tmpdir())).toBe(draft);
});

test("`from` replaces the default places", () => {
  link("draft-07");
  expect(evaluate(`c.loadInstalledDrafts({ from: ${JSON.stringify(tmpdir())} })`)).toEqual([]);
});

test.each([
  ["throws", 'throw new Error("boom")', "boom"],
  ["registers nothing", "", "registered no codec"],
  ["lacks its files", undefined, "Cannot find module"],
])("a draft that %s is an error, not an absent draft", (_, source, cause) => {
  mkdirSync(installed("draft-09"));
  writeFileSync(join(installed("draft-09"), "package.json"), '{ "type": "module", "exports": "./index.js" }');
  if (source !== undefined) writeFileSync(join(installed("draft-09"), "index.js"), source);
  expect(evaluate("c.loadInstalledDrafts()")).toMatch(
    new RegExp(`@moqtap/draft-09 is installed .* failed to load: .*${cause}`),
  );
});

test("two copies of the package share one registry", () => {
  for (const name of ["draft-16", "wire"]) link(name);
  for (const part of ["dist", "package.json"]) {
    cpSync(join(packages, "capability", part), join(installed("capability"), part), { recursive: true });
  }
  const other = '(await import("@moqtap/capability"))';
  const facts = `(await c.loadInstalledDrafts(), [${other}.draftIsCompiled(16), ${other}.classify === c.classify])`;
  expect(evaluate(facts)).toEqual([true, false]);
});
