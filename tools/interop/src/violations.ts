// What the checker found in all runs together. A violation is the peer's, so it fails no run.

import type { Conformance } from "@moqtap/proxy";

/** A violation, with the name of the software that committed it. */
export type Sighting = Pick<
  Conformance["violations"][number],
  "by" | "rule" | "level" | "draft" | "section" | "text"
> & {
  readonly peer: string;
};

/** One row for each peer, side, rule and level, under a header. */
export function violationRows(sightings: readonly Sighting[]): string[][] {
  const kinds = new Map<string, { readonly first: Sighting; readonly drafts: Set<string> }>();
  for (const each of sightings) {
    const key = [each.level, each.peer, each.by, each.rule].join(" ");
    const kind = kinds.get(key) ?? { first: each, drafts: new Set() };
    kinds.set(key, kind);
    kind.drafts.add(`${each.draft} (${each.section})`);
  }
  const rows = [...kinds]
    .sort(([a], [b]) => a.localeCompare(b))
    .map(([, { first, drafts }]) => {
      const { level, peer, by, rule, text } = first;
      return [level, `${peer} as ${by}`, rule, [...drafts].sort().join(", "), text];
    });
  return [["Level", "Peer", "Rule", "Draft (section)", "The first time"], ...rows];
}
