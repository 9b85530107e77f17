// The scenarios that ship with moqtap, and their suites.

import { readdirSync, readFileSync } from "node:fs";
import { BUILTIN_DIRECTORY } from "../builtin-directory.js";
import { suggest } from "../syntax/building-blocks.js";
import { ScenarioError } from "./problems.js";

const EXTENSION = ".yaml";

export const BUILTIN_PREFIX = "builtin:";

/** One run of a suite. */
export interface SuiteMember {
  /** `builtin:NAME`. */
  readonly scenario: string;
  readonly vars: Record<string, unknown>;
}

const member = (name: string, vars: SuiteMember["vars"] = {}): SuiteMember => ({
  scenario: BUILTIN_PREFIX + name,
  vars,
});

/** For a scenario in which the relay publishes unless told otherwise. */
const FROM_CLIENT = { from: "client" };

/** The scenarios that test each kind of peer, in the order in which they run. */
const SUITES: ReadonlyMap<string, readonly SuiteMember[]> = new Map([
  [
    "player",
    [
      member("objects-before-subscribe-ok"),
      member("reset-before-first-byte"),
      member("fin-before-header"),
      member("newer-group-first"),
    ],
  ],
  ["publisher", [member("stopped-subgroup", FROM_CLIENT), member("stream-credit-runs-out")]],
  [
    "relay",
    [
      member("stream-before-setup"),
      member("fin-before-header", FROM_CLIENT),
      member("stopped-subgroup"),
      member("last-viewer-leaves"),
    ],
  ],
]);

const bare = (given: string): string => (given.startsWith(BUILTIN_PREFIX) ? given.slice(BUILTIN_PREFIX.length) : given);

/** The names of the suites: the kinds of peer that they test. */
export function builtinSuiteNames(): string[] {
  return [...SUITES.keys()];
}

/** The members of `builtin:player`, `builtin:publisher` or `builtin:relay`. Without its prefix, a name is a file's. */
export function builtinSuite(name: string): SuiteMember[] | undefined {
  const members = name.startsWith(BUILTIN_PREFIX) ? SUITES.get(bare(name)) : undefined;
  return members && structuredClone([...members]);
}

/** The names of the shipped scenarios. */
export function builtinNames(): string[] {
  return readdirSync(BUILTIN_DIRECTORY)
    .filter((file) => file.endsWith(EXTENSION))
    .map((file) => file.slice(0, -EXTENSION.length))
    .sort();
}

/** The YAML of a shipped scenario, named with or without `builtin:`. */
export function builtinText(given: string): string {
  const name = bare(given);
  if (SUITES.has(name)) {
    throw new ScenarioError(
      `builtin:${name} is a suite, and each of its scenarios needs a proxy of its own. ` +
        `Use "moqtap run builtin:${name}", or name one of those that "moqtap scenarios ${name}" lists.`,
    );
  }
  const names = builtinNames();
  if (!names.includes(name)) {
    throw new ScenarioError(`No built-in scenario is named "${name}". ${suggest(name, [...names, ...SUITES.keys()])}`);
  }
  return readFileSync(new URL(name + EXTENSION, BUILTIN_DIRECTORY), "utf8");
}
