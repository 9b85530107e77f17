// What a search tried, and what it could not see.

import type { Setting } from "./candidates.js";
import type { Pace } from "./learn.js";
import type { Count, Coverage } from "./options.js";
import type { Goal, Planner } from "./planner.js";
import { groupBy } from "./traffic/lists.js";

function countOf(goals: readonly Goal[], planner: Planner): Count {
  const open = goals.filter(({ state }) => state === "open");
  const setAside = open.filter(({ choices }) => choices.every((faults) => planner.isBanned(faults))).length;
  const fired = goals.filter(({ state }) => state === "covered").length;
  return { fired, notFired: goals.length - open.length - fired, setAside, notTried: open.length - setAside };
}

export function coverageOf(planner: Planner, notes: Iterable<string>): Coverage {
  const kinds = [...groupBy(planner.singles, ({ choices }) => choices[0]?.[0]?.kind ?? "")];
  return {
    ...countOf(planner.singles, planner),
    kinds: Object.fromEntries(kinds.map(([kind, goals]) => [kind, countOf(goals, planner)])),
    pairs: countOf(planner.pairs, planner),
    notes: [...notes],
  };
}

export function describeTraffic({ norm, sites }: Setting): string {
  const tracks = norm.tracks.map(
    ({ from, name = "a track", pooled, ends }) =>
      `${from === "relay" ? "watches" : "publishes"} ${name} (${pooled.count} objects${ends ? ", to its end" : ""})`,
  );
  const sessions = `${norm.sessions} session${norm.sessions === 1 ? "" : "s"} of ${sites.drafts.length > 0 ? `draft ${sites.drafts.join(" and ")}` : "a protocol that is not decoded"}`;
  return `in ${sessions}, the client ${tracks.slice(0, 6).join(" and ") || "carries no media"}`;
}

/** The blind spots that the clean runs show. */
export function* notesOn({ norm }: Setting, { watchMs }: Pace): Iterable<string> {
  const watched = norm.tracks.filter(({ from }) => from === "relay");
  const unseen = watched.filter(({ reporting }) => !reporting).map(({ name }) => name ?? "a track");
  if (unseen.length > 0) {
    yield `Silent loss in the client cannot be seen on ${unseen.join(", ")}: it does not report all that it receives there. See MOQTAP_REPORT.`;
  }
  if (norm.tracks.length === 0) yield "No media was delivered in the clean runs, so only control messages had faults.";
  else if (!norm.tracks.some(({ ends }) => ends))
    yield "No track ended in the clean runs, so the order of a track's end and its last groups was not searched.";
  if (watchMs !== undefined)
    yield `The client plays on until it is stopped, so each run watched its first ${watchMs / 1000} s.`;
}
