// Puts each variable's value where "${name}" stands.

import { isFreeKey, isMap, suggest } from "../syntax/building-blocks.js";
import type { Expansion } from "./expansion.js";
import { type Locate, lazyProblem, type Path, type Problem, refuse } from "./problems.js";

export type Variables = Readonly<Record<string, unknown>>;

const WHOLE = /^\$\{([^{}]*)\}$/;
/** A doubled dollar sign stands for itself. */
const REFERENCE = /\$(\$?)\{([^{}]*)\}/g;

/** A copy of `data` without its `vars`, in which every reference is replaced. `overrides` must name declared ones. */
export function substitute(data: unknown, overrides: Variables, locate: Locate, expansion: Expansion): unknown {
  expansion.addData(data);
  if (!isMap(data) || !isMap(data.vars ?? {})) return data;
  const { vars, ...rest } = data;
  const declared = Object.keys(vars ?? {});
  // An undefined value, such as an unset environment variable, would take its key out of a match.
  const given = Object.entries(overrides).filter(([, value]) => value !== undefined);
  const values = new Map([...Object.entries(vars ?? {}), ...given]);
  const problems: Problem[] = [];
  const unknown = (name: string, path: Path): void => {
    problems.push(lazyProblem(path, () => `no variable "${name}" is declared under vars. ${suggest(name, declared)}`));
  };
  for (const name of Object.keys(overrides)) if (!declared.includes(name)) unknown(name, ["vars"]);

  const lookUp = (name: string, path: Path): unknown => {
    if (!values.has(name)) unknown(name, path);
    expansion.addData(values.get(name));
    // A copy, since the loader fills files in where they stand.
    return structuredClone(values.get(name));
  };
  const inText = (text: string, path: Path): unknown => {
    const [, only] = WHOLE.exec(text) ?? [];
    if (only !== undefined) return lookUp(only, path);
    return text.replace(REFERENCE, (reference, escaped: string, name: string) => {
      if (escaped) return reference.slice(1);
      const value = lookUp(name, path);
      if (typeof value !== "object") return String(value);
      problems.push({ path, message: `"${name}" is not text, so it must stand alone.` });
      return "";
    });
  };
  const walk = (node: unknown, path: Path): unknown => {
    if (typeof node === "string") return inText(node, path);
    if (Array.isArray(node)) return node.map((item, index) => walk(item, [...path, index]));
    if (!isMap(node)) return node;
    return Object.fromEntries(
      Object.entries(node).map(([key, item]) => [key, isFreeKey(key) ? item : walk(item, [...path, key])]),
    );
  };
  const result = walk(rest, []);
  refuse(problems, locate);
  return result;
}

/** Makes text that looks like a reference survive another `substitute`. */
export function escapeReferences(text: string): string {
  return text.replace(/\$\{[^{}]*\}/g, (reference) => `$${reference}`);
}
