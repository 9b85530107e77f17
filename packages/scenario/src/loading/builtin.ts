// The scenarios that ship with moqtap.

import { readdirSync, readFileSync } from "node:fs";
import { BUILTIN_DIRECTORY } from "../builtin-directory.js";
import { suggest } from "../syntax/building-blocks.js";
import { ScenarioError } from "./problems.js";

const EXTENSION = ".yaml";

export const BUILTIN_PREFIX = "builtin:";

/** The names of the shipped scenarios. */
export function builtinNames(): string[] {
  return readdirSync(BUILTIN_DIRECTORY)
    .filter((file) => file.endsWith(EXTENSION))
    .map((file) => file.slice(0, -EXTENSION.length))
    .sort();
}

/** The YAML of a shipped scenario, named with or without `builtin:`. */
export function builtinText(given: string): string {
  const name = given.startsWith(BUILTIN_PREFIX) ? given.slice(BUILTIN_PREFIX.length) : given;
  const names = builtinNames();
  if (!names.includes(name))
    throw new ScenarioError(`No built-in scenario is named "${name}". ${suggest(name, names)}`);
  return readFileSync(new URL(name + EXTENSION, BUILTIN_DIRECTORY), "utf8");
}
