// Reads a recording once, and finds what there is to replay.

import { existsSync, statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { packageOf } from "@moqtap/capability/internal";
import type { ConnectionKind } from "@moqtap/engine";
import { Recording, RecordingError } from "@moqtap/recording";
import { EventFile } from "@moqtap/recording/internal";
import type { Codec } from "@moqtap/wire";
import { isUnder, keyOf } from "../../inputs.js";
import { inStep } from "./laps.js";
import type { RecordedTrack } from "./recorded-track.js";
import { type Announcement, SessionIndexer } from "./session-indexer.js";

export interface Contents {
  readonly path: string;
  /** The file as it was when it was read. */
  readonly stamp: string | undefined;
  readonly tracks: readonly RecordedTrack[];
  readonly announcements: readonly Announcement[];
  /** These two are of the session that has the most objects. */
  readonly codec: Codec;
  readonly clientKind: ConnectionKind;
  /** Where the replay differs from what the relay sent, or the choice that was made. */
  readonly notes: readonly string[];
}

/** A suite or a search replays one file many times. */
let latest: { readonly only: number | undefined; readonly contents: Contents } | undefined;

/** Differs once the file has been changed or replaced. Undefined for anything but a plain file. */
function stampOf(path: string): string | undefined {
  try {
    const stats = statSync(path, { bigint: true });
    return stats.isFile() ? [stats.dev, stats.ino, stats.size, stats.mtimeNs].join() : undefined;
  } catch {
    return undefined;
  }
}

type Count = keyof SessionIndexer["counts"];

const total = (sessions: readonly SessionIndexer[], count: Count): number =>
  sessions.reduce((sum, { counts }) => sum + counts[count], 0);

function whyEmpty(sessions: readonly SessionIndexer[]): string {
  const undecoded = sessions.find(({ codec }) => !codec);
  if (sessions.length === 0) return "it has no session";
  if (undecoded?.draft !== undefined) return `its draft is not installed (${packageOf(undecoded.draft)})`;
  if (total(sessions, "fromClient") > 0) return "only the client sent objects. Record a subscriber's session";
  if (total(sessions, "unnamed") > 0) return "no message in it names the track of any object";
  return undecoded ? "its traffic was not decoded" : "the relay sent no objects";
}

function notesOn(used: readonly SessionIndexer[]): string[] {
  const notes: Readonly<Partial<Record<Count, (count: number) => string>>> = {
    withoutPayload: (count) =>
      total(used, "withPayload") === 0
        ? "It has no payloads, so objects carry filler of the same sizes. To play real media, record with --show-payloads."
        : `${count} of its objects have no recorded payload, and carry filler of the same size.`,
    unnamed: (count) => `${count} objects are left out, because no message in it names their track.`,
    cutStreams: (count) => `An injected fault cut ${count} of its streams. The rest of those was never recorded.`,
    pushed: () => "The relay offered tracks with PUBLISH. The replay sends them only to a client that subscribes.",
  };
  return Object.entries(notes).flatMap(([name, note]) => {
    const count = total(used, name as Count);
    return count > 0 ? [note(count)] : [];
  });
}

/** A track's namespace counts as announced, even if the recorded client never asked. */
function announcementsOf(used: readonly SessionIndexer[], tracks: readonly RecordedTrack[]): Announcement[] {
  const all = new Map(used.toReversed().flatMap(({ announcements }) => [...announcements]));
  const announced = [...all.values()];
  for (const { namespace } of tracks) {
    if (announced.some((each) => isUnder(namespace, each.namespace))) continue;
    all.set(keyOf(namespace), { namespace, unasked: false });
  }
  return [...all.values()];
}

async function indexSessions(recording: Recording, only: number | undefined): Promise<SessionIndexer[]> {
  const sessions = new Map<number, SessionIndexer>();
  const batches = recording.read((line, offset) => {
    if (line.type === "EventsLost" || line.sessionId === 0) return;
    const session = sessions.get(line.sessionId) ?? new SessionIndexer(line.sessionId);
    sessions.set(session.id, session);
    if ((only ?? session.id) === session.id) session.add(line, offset);
  });
  for await (const _ of batches);
  const chosen = only === undefined ? [...sessions.values()] : [sessions.get(only) ?? []].flat();
  if (chosen.length > 0 || sessions.size === 0) return chosen;
  const ids = [...sessions.keys()];
  const have = ids.length === 1 ? `only session ${ids[0]}` : `sessions ${ids[0]} to ${ids.at(-1)}`;
  throw new RecordingError(`${recording.path} has no session ${only}. It has ${have}.`);
}

/** Rejects with a RecordingError. */
export async function readContents(path: string, only: number | undefined): Promise<Contents> {
  const stamp = stampOf(path);
  if (!stamp && existsSync(path)) {
    throw new RecordingError(`Cannot replay ${path}: it is read many times over, so it must be a plain file.`);
  }
  const file = { path: resolve(path), stamp };
  if (stamp && latest?.contents.stamp === stamp && latest.only === only) return { ...latest.contents, ...file };
  latest = { only, contents: { ...(await findContents(path, only)), ...file } };
  return latest.contents;
}

/** The index holds places in the file, so it fits no other state of it. */
export function reopen({ path, stamp }: Contents): EventFile {
  if (stampOf(path) !== stamp) throw new RecordingError(`${basename(path)} has changed since the replay began`);
  return new EventFile(path);
}

/** With several sessions, each track comes from the fullest one that has it. */
async function findContents(path: string, only: number | undefined): Promise<Omit<Contents, "path" | "stamp">> {
  const recording = await Recording.open(path);
  const sessions = await indexSessions(recording, only);
  const fullest = sessions.toSorted((a, b) => b.objectCount - a.objectCount);
  const found = fullest.flatMap((session) => session.finish());
  const hasObjects = ({ live, history }: RecordedTrack): boolean => live.length + history.length > 0;
  if (!found.some(hasObjects)) {
    throw new RecordingError([`Cannot replay ${path}: ${whyEmpty(sessions)}.`, ...recording.warnings()].join(" "));
  }

  const byName = new Map<string, RecordedTrack>();
  for (const track of [...found.filter(hasObjects), ...found]) {
    const key = keyOf([...track.namespace, track.trackName]);
    if (!byName.has(key)) byName.set(key, track);
  }
  const tracks = inStep([...byName.values()]);
  const used = fullest.filter(({ id }) => tracks.some(({ sessionId }) => sessionId === id));
  const notes = [...recording.warnings(), ...notesOn(used)];
  const withObjects = new Set(found.filter(hasObjects).map(({ sessionId }) => sessionId));
  if (withObjects.size > 1) {
    const ids = used.map(({ id }) => id).join(", then ");
    notes.push(`${withObjects.size} of its sessions have objects. Tracks come from session ${ids}.`);
  }
  const [{ codec }, { clientKind }] = [tracks[0] as RecordedTrack, used[0] as SessionIndexer];
  return { tracks, announcements: announcementsOf(used, tracks), codec, clientKind, notes };
}
