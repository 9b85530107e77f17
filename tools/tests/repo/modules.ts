import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { type Package, root } from "@moqtap/packaging/workspace";
import { type ParseResult, parseSync, Visitor, type VisitorObject } from "oxc-parser";

/** A parsed file. `path` is from the top of the checkout. */
export interface Module {
  readonly path: string;
  readonly text: string;
  readonly parsed: ParseResult;
}

/** A path as the tests write it: from the top of the checkout, with slashes. */
export function pathOf(file: string): string {
  return relative(root, file).replaceAll(sep, "/");
}

export function parseModule(path: string, text = readFileSync(resolve(root, path), "utf8")): Module {
  const parsed = parseSync(path, text);
  if (parsed.errors[0]) throw new Error(`${path} does not parse: ${parsed.errors[0].message}`);
  return { path, text, parsed };
}

/** The TypeScript files under a package's src. */
export function sourcesOf({ dir }: Package): Module[] {
  return readdirSync(join(dir, "src"), { recursive: true, encoding: "utf8" })
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => parseModule(pathOf(join(dir, "src", name))));
}

export function visit({ parsed }: Module, visitor: VisitorObject): void {
  new Visitor(visitor).visit(parsed.program);
}

/** Every literal specifier that a module imports or exports from, lazily or for types too. */
export function importsOf(module: Module): string[] {
  const specifiers: string[] = [];
  const note = ({ source }): void => {
    if (source?.type === "Literal") specifiers.push(source.value);
  };
  visit(module, {
    ImportDeclaration: note,
    ImportExpression: note,
    ExportAllDeclaration: note,
    ExportNamedDeclaration: note,
    TSImportType: note,
  });
  return specifiers;
}

/** The path that a relative specifier in `module` leads to. */
export function follow(module: Module, specifier: string): string {
  return pathOf(resolve(root, dirname(module.path), specifier));
}
