// The shaded bands that say which group a lane's objects belong to.

import type { Id } from "../../trace/trace.js";

const LEAST_WIDTH = 12;

export interface Stretch {
  left: number;
  right: number;
}

export interface GroupBand extends Stretch {
  /** The fullest first. */
  readonly labels: readonly string[];
}

function labelsOf(ids: readonly Id[]): string[] {
  if (ids.length === 1) return [`group ${ids[0]}`, `${ids[0]}`];
  return [`groups ${ids.join(", ")}`, ids.join(", "), `${ids.length} groups`];
}

/** Groups can arrive side by side. A band ends wherever one starts or ends, so that its label names all that is in it. */
export function groupBands(groups: ReadonlyMap<Id, Stretch>): GroupBand[] {
  const edges = [...groups].flatMap(([id, { left, right }]) => [
    { id, x: left },
    { id, x: right },
  ]);
  const open = new Set<Id>();
  const bands: GroupBand[] = [];
  let left = 0;
  for (const { id, x } of edges.sort((a, b) => a.x - b.x)) {
    if (open.size > 0 && x - left >= LEAST_WIDTH) bands.push({ left, right: x, labels: labelsOf([...open]) });
    if (!open.delete(id)) open.add(id);
    left = x;
  }
  return bands;
}
