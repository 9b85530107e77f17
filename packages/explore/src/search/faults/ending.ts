// What the faults that end a request have in common.

import { factsOf, type Match, type Site, type Sites } from "../traffic/sites.js";
import type { Unit } from "../traffic/unit.js";
import type { Harm, Parts } from "./fault.js";

/** Longer than a run goes on. */
const NEVER = "30s";

/** A peer can do without a track, unless that is its main one or leads it to others. */
export function harmOfEnding(unit: Unit, sites: Sites): Harm {
  const flow = sites.flows.find(
    ({ name, streams }) => name === unit.name && streams[0]?.objects[0]?.unit.session === unit.session,
  );
  return flow && !flow.isMain && flow.streams.every(({ isDispensable }) => isDispensable) ? "track" : "session";
}

/** The ID by which a message must name the request that `answer` accepts. Undefined if it differs from run to run. */
export function requestIdOf(answer: Site, sites: Sites): bigint | undefined {
  return sites.steady(answer, (unit) => factsOf(unit)?.requestId ?? 0n);
}

/** A message's numbers, as the `fields` of a rule. */
export function numbersOf(message: object): Record<string, bigint> {
  return Object.fromEntries(Object.entries(message).filter(([, value]) => typeof value === "bigint"));
}

/**
 * The rules that keep back what a publisher goes on to send, once its subscriber takes the request that `answer` accepts
 * to be over. They go by the request's IDs where they can, so that a second request for the track is served.
 */
export function silencing(answer: Site, sites: Sites, name: string, groups: Match = {}): Parts["rules"] {
  const { role: _, ...track } = answer.match;
  const rule = (suffix: string, on: string, match: Match, action: unknown): Parts["rules"][number] => ({
    name: `${name}-${suffix}`,
    on,
    match: { ...track, ...match },
    optional: true,
    do: action,
  });
  const { unit, codec, skip } = answer;
  if (unit.role === "fetch-ok")
    return [
      {
        ...rule("no-data", "stream-header", { stream: "fetch" }, { openAfter: NEVER }),
        ...(skip > 0 && { skip }),
        times: 1,
      },
    ];
  if (unit.role !== "subscribe-ok") return [];
  const alias = sites.steady(answer, (each) => each.alias);
  const data = { ...(alias !== undefined && { alias }), ...groups };
  const requestId = requestIdOf(answer, sites) ?? 0n;
  const done = codec.compose({ role: "publish-done", requestId, streamCount: 0n });
  const fields = done && unit.stream === "control" && codec.editor.referring(done, { requestId });
  return [
    sites.requestOf(unit)?.units.some(({ site }) => site === "datagram")
      ? rule("no-data", "datagram", data, "drop")
      : rule("no-data", "stream-header", { stream: "subgroup", ...data }, { openAfter: NEVER }),
    // On a request's own stream no ID tells it from a second request's, which must not be seen to end without one.
    rule("no-end", "control", { role: "publish-done", ...(fields && { fields }) }, fields ? "drop" : { delay: NEVER }),
  ];
}
