// One sweep with its audit: the unit that is printed, and written as JSON.

import { type DraftId, draftIsCompiled } from "@moqtap/capability";
import { codecFor } from "@moqtap/capability/internal";
import { type Audit, audit } from "./audit.js";
import type { Rig } from "./rig.js";
import { type Cell, sweep } from "./sweep.js";
import { type Traffic, trafficOf } from "./traffic.js";

export interface Run extends Audit {
  readonly name: string;
  readonly seconds: number;
  readonly cells: readonly Cell[];
}

/** Throws if the draft is not installed. */
export function trafficFor(draft: DraftId): Traffic {
  const codec = codecFor(draft);
  if (!codec) throw new Error(`Draft ${draft} is not installed. Add it to test-matrix/package.json.`);
  return trafficOf(codec);
}

export async function run(rig: Rig, traffic: readonly Traffic[], name: string = rig.name): Promise<Run> {
  const started = performance.now();
  const builds = traffic.map((one, index) => {
    const installed = draftIsCompiled(one.draft);
    // Each install sweeps the whole table of the next draft, so that among them they cover every absent draft once.
    const followsInstalled = draftIsCompiled((traffic.at(index - 1) ?? one).draft);
    return { traffic: one, installed, unreachableOnly: !installed && !followsInstalled };
  });
  const swept = await sweep(rig, builds);
  return { name, seconds: (performance.now() - started) / 1000, ...audit(swept, builds), cells: swept.cells };
}

/** Everything that is wrong in a run, a line each. */
export function failuresOf({ cells, problems }: Run): string[] {
  const mismatches = cells.flatMap(({ draft, mismatches }) =>
    mismatches.map((mismatch) => `draft ${draft}, ${mismatch.case}: ${mismatch.problems.join(" | ")}`),
  );
  return [...mismatches, ...problems];
}
