// Each request of a run, from its first message to its end.

import type { Side } from "@moqtap/engine";
import { groupBy } from "./lists.js";
import { endOf, other, requestOf, roleOf, type Unit } from "./unit.js";

const ENDINGS: readonly unknown[] = [
  "request-error",
  "publish-done",
  "unsubscribe",
  "fetch-cancel",
  "unsubscribe-namespace",
  "publish-namespace-done",
  "publish-namespace-cancel",
];

export interface Request {
  readonly asked: Unit;
  /** Its messages and its data. */
  readonly units: readonly Unit[];
  /** Infinite if it was still open when the run ended. */
  readonly endedAt: number;
  /** Undefined unless it ended before its session did. */
  readonly endedBy: Side | undefined;
}

/** Who ends its request by this unit, if anyone does. */
function enderOf(unit: Unit, all: readonly Unit[]): Side | undefined {
  // A peer may stop a request's stream once it has read the request, and still serve it.
  if (unit.stream === "request" && endOf(unit) === "Stopped") {
    const goesOn = all.some(({ from, site, time }) => from !== unit.from && site !== "stream-end" && time > unit.time);
    return goesOn ? undefined : other(unit.from);
  }
  const ends = ENDINGS.includes(roleOf(unit)) || (unit.site === "stream-end" && unit.stream === "fetch");
  return ends && unit.leftAt !== undefined ? (unit.cancel ?? unit).from : undefined;
}

export function requestsOf(units: readonly Unit[], endedSessions: ReadonlyMap<number, number>): Request[] {
  const known = units.filter((unit) => requestOf(unit) !== undefined);
  return [...groupBy(known, (unit) => `${unit.session.id} ${requestOf(unit)}`).values()].flatMap((own) => {
    const asked = own.find(({ site }) => site === "control");
    if (!asked) return [];
    const end = own.find((unit) => enderOf(unit, own));
    const endedAt = end?.leftAt ?? end?.time ?? endedSessions.get(asked.session.id) ?? Number.POSITIVE_INFINITY;
    return { asked, units: own, endedAt, endedBy: end && enderOf(end, own) };
  });
}

export const isSubscription = ({ asked }: Request, by: Side, name: string | undefined): boolean =>
  asked.role === "subscribe" && asked.from === by && asked.name === name;

export const belongsTo = (unit: Unit, { asked }: Request): boolean =>
  unit.session === asked.session && requestOf(unit) === requestOf(asked);
