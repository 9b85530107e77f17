// Finds tracks, groups, objects and control messages by what a user types, such as "video 3/2".

import { printable, trackLabel } from "../shared/text.js";
import type { SessionTrace } from "./trace.js";

export interface Found {
  readonly session: number;
  readonly seq: number;
  readonly time: number;
  readonly name: string;
  /** Such as "3/2" or "group 3". */
  readonly ids: string;
}

const MAX_FOUND = 20;
const WITH_IDS = /^(?:(.*?)\s+)??(?:group\s+)?(\d+)(?:\s*(?:\/|,?\s*object\s)\s*(\d+))?$/;

export function includesFolded(text: string, part: string): boolean {
  return text.toLowerCase().includes(part.trim().toLowerCase());
}

/** The first such object of each track whose name has `name` in it. */
function* objectsOf(session: SessionTrace, name: string, group?: string, object?: string): Generator<Found> {
  const { objects } = session;
  const wanted = new Map(
    session.lanes.filter(({ label }) => includesFolded(label, name)).map((lane) => [lane.id, lane]),
  );
  const isId = (given: string | undefined): ((id: unknown) => boolean) => {
    const [number, text] = [Number(given), given && String(BigInt(given))];
    return (id) => given === undefined || id === number || id === text;
  };
  const [isGroup, isObject] = [isId(group), isId(object)];
  const ids = object === undefined ? (group === undefined ? "" : `group ${group}`) : `${group}/${object}`;
  for (let index = 0; index < objects.seq.length && wanted.size > 0; index++) {
    const lane = isGroup(objects.group[index]) && wanted.get(objects.lane[index] as number);
    if (!lane || !isObject(objects.object[index])) continue;
    wanted.delete(lane.id);
    const [seq, time] = [objects.seq[index] as number, objects.arrival[index] as number];
    yield { session: session.id, seq, time, name: lane.label, ids };
  }
}

function* foundIn(session: SessionTrace, query: string): Generator<Found> {
  const [, name = "", group, object] = WITH_IDS.exec(query) ?? [];
  if (group !== undefined) yield* objectsOf(session, name, group, object);
  yield* objectsOf(session, query);
  for (const { seq, event } of session.messages) {
    if (!includesFolded(event.message.type, query)) continue;
    const name = `${printable(event.message.type)} ${event.track ? trackLabel(event.track) : ""}`;
    yield { session: session.id, seq, time: event.time, name, ids: "" };
  }
}

export function search(sessions: readonly SessionTrace[], typed: string): Found[] {
  const query = typed.trim().toLowerCase();
  const results: Found[] = [];
  for (const session of query === "" ? [] : sessions) {
    for (const found of foundIn(session, query)) if (results.push(found) === MAX_FOUND) return results;
  }
  return results;
}
