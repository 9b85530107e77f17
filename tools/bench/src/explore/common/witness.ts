// The scenario that was written for each known bug, to show that the bug is real.

import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { parse } from "yaml";

export interface Witness {
  readonly path: string;
  readonly scenario: {
    readonly description: string;
    readonly tests: "client" | "relay";
    readonly rules: readonly object[];
  };
}

export function witnessOf(set: "real" | "broadcast" | "conference", bug: string): Witness {
  const path = fileURLToPath(new URL(`../../../bugs/${set}/${bug}.yaml`, import.meta.url));
  return { path, scenario: parse(readFileSync(path, "utf8")) };
}
