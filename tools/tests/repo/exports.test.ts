import { pathToFileURL } from "node:url";
import { entryPointsOf, nodeEntries, published } from "@moqtap/packaging/workspace";
import { expect, it } from "vitest";
import { follow, parseModule, pathOf } from "./modules.js";

/** Every name in the declarations of a built file, through `export *`. */
function declaredNames(path: string): string[] {
  const module = parseModule(path.replace(/\.js$/, ".d.ts"));
  return module.parsed.module.staticExports
    .flatMap(({ entries }) => entries)
    .flatMap(({ exportName, moduleRequest }) => {
      if (exportName.kind !== "None") return [exportName.name ?? "default"];
      const entry = nodeEntries.get(moduleRequest.value);
      return declaredNames(entry === undefined ? follow(module, moduleRequest.value) : pathOf(entry));
    });
}

async function sectionOf({ specifier, condition, file }): Promise<string> {
  const values = Object.keys(await import(pathToFileURL(file).href));
  const declared = [...new Set(declaredNames(pathOf(file)))].sort();
  expect(declared, `the declarations of ${specifier}`).toEqual(expect.arrayContaining(values));
  const lines = declared.map((name) => `  ${values.includes(name) ? "value" : "type "} ${name}\n`);
  return `${specifier}${condition === "default" ? "" : ` (${condition})`}\n${lines.join("")}`;
}

it("each package exports what exports.txt lists (after a deliberate change: npm run update:exports)", async () => {
  const sections = await Promise.all(published.flatMap(entryPointsOf).map(sectionOf));
  await expect(sections.join("\n")).toMatchFileSnapshot("./exports.txt");
});
