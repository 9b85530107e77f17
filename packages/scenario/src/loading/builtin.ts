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

/** With groups of 2 s, the last of a player's faults comes 6 s after it subscribes. */
const SOON = { giveUp: "10s" };
/** The time counts from the publisher's session, and a viewer may start well after it. */
const LATER = { giveUp: "20s" };

function member(name: string, vars: SuiteMember["vars"] = {}): SuiteMember {
  return { scenario: BUILTIN_PREFIX + name, vars: vars };
}

function withVars(common: SuiteMember["vars"]): (each: SuiteMember) => SuiteMember {
  return ({ scenario, vars }) => ({ scenario, vars: { ...vars, ...common } });
}

/** The scenarios that test each kind of peer, in the order in which they run. The player's must fit in 100 s. */
const SUITES: ReadonlyMap<string, readonly SuiteMember[]> = new Map([
  [
    "player",
    [
      member("lost-keyframe"),
      member("late-keyframe"),
      member("reset-group"),
      member("outage"),
      member("bandwidth-step"),
      member("goaway"),
      member("clean-close"),
      member("objects-before-subscribe-ok"),
      member("reset-before-first-byte"),
      member("fin-before-header"),
      member("newer-group-first", { needs: "newer-group" }),
    ].map(withVars(SOON)),
  ],
  [
    "publisher",
    [
      member("stopped-subgroup", { from: "client" }),
      member("outage", { from: "client" }),
      member("stream-credit-runs-out"),
    ].map(withVars(LATER)),
  ],
  [
    "relay",
    [
      member("stream-before-setup"),
      member("reset-before-first-byte", { to: "relay" }),
      member("fin-before-header", { from: "client" }),
      member("large-objects-in-slices", { size: "1kB..", slice: 500 }),
      member("stopped-subgroup"),
      // A relay may keep a subscription for a while, in case a viewer comes back.
      member("last-viewer-leaves", { within: "40s" }),
    ].map(withVars(LATER)),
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
