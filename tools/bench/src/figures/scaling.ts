// Whether an object costs more when more streams are open, or more objects are queued.

import { Contest, cpuPerObject } from "../contest.js";
import { ENDLESS, type Load } from "../load.js";
import { atMost, type Findings } from "../report.js";
import { delaying, HOOK, type Side } from "../sides.js";
import { ratioOf } from "../stats.js";

function growth(few: Side, many: Side, load: (side: Side) => Load, figure: string): Promise<Findings> {
  return Contest.among([few, many], async (contest) => {
    await contest.warmUp({ ...ENDLESS, writesPerSecond: 10_000 }, 3);
    const results = await contest.measure(load, 1.5);
    const ratio = ratioOf(results.of(many, cpuPerObject), results.of(few, cpuPerObject));
    return { verdicts: [atMost(figure, ratio, 1.3, "×")], tables: [] };
  });
}

export function openStreams(): Promise<Findings> {
  const many = { ...HOOK };
  const load = (side: Side): Load => ({ ...ENDLESS, writesPerSecond: 10_000, streams: side === many ? 2000 : 200 });
  return growth(HOOK, many, load, "Ten times the open streams, 200 to 2,000");
}

export function queuedUnits(): Promise<Findings> {
  const load = (): Load => ({ ...ENDLESS, writesPerSecond: 10_000, streams: 10 });
  return growth(delaying(HOOK, 20), delaying(HOOK, 200), load, "Ten times the queued objects, 200 to 2,000");
}
