// What the API can say of sessions, streams and tracks, gathered from their events.

import { type SessionInfo, type StreamInfo, trackLabel } from "@moqtap/dashboard";
import type { ProxyEvent, Side, Track } from "@moqtap/engine";
import { trackLine } from "@moqtap/recording/internal";
import { LRUCache } from "lru-cache";

const MAX_ENDED_SESSIONS = 1000;
/** Paths and reasons come from the wire. */
const MAX_ENDED_CHARACTERS = 4 * 1024 * 1024;
/** Names come from the wire, so the rest share one label. */
const MAX_TRACKS = 256;
const MAX_LABEL_LENGTH = 200;

interface Entry {
  info: SessionInfo;
  readonly streams: Map<string, StreamInfo>;
}

export type TrackTotals = Record<Side, { objects: number; bytes: number }>;

/** The ID of a reply's stream is known only once something arrives on it. */
function amend(
  streams: Entry["streams"],
  { key, streamId }: { key: string; streamId: bigint },
  fields: Partial<StreamInfo>,
): void {
  const stream = streams.get(key);
  if (stream) streams.set(key, { ...stream, streamId: String(streamId), ...fields });
}

export class Directory {
  /** By track label. */
  readonly tracks = new Map<string, TrackTotals>();
  readonly #sessions = new Map<number, Entry>();
  readonly #ended = new LRUCache<number, SessionInfo>({
    max: MAX_ENDED_SESSIONS,
    maxSize: MAX_ENDED_CHARACTERS,
    sizeCalculation: (info): number => Math.min(JSON.stringify(info).length, MAX_ENDED_CHARACTERS),
    dispose: (_, id): void => void this.#sessions.delete(id),
  });
  readonly #labels = new WeakMap<Track, string>();

  sessions(): SessionInfo[] {
    return [...this.#sessions.values()].map(({ info }) => info);
  }

  session(id: number): Readonly<Entry> | undefined {
    return this.#sessions.get(id);
  }

  add(event: ProxyEvent): void {
    if (event.type === "Object" || event.type === "Datagram") {
      const totals = this.#totalsOf(this.#labelOf(event.track) ?? "(unknown)")[event.from];
      totals.objects++;
      totals.bytes += event.payloadLength ?? 0;
    } else if (event.type === "SessionStarted") {
      const { sessionId: id, time: startedAt, client, relay, remoteAddress, path } = event;
      this.#sessions.set(id, { info: { id, startedAt, client, relay, remoteAddress, path }, streams: new Map() });
    } else {
      const entry = this.#sessions.get(event.sessionId);
      if (entry && !entry.info.ended) this.#update(entry, event);
    }
  }

  #update(entry: Entry, event: ProxyEvent): void {
    const { streams } = entry;
    switch (event.type) {
      case "DraftDetected":
        entry.info = { ...entry.info, draft: event.draft };
        break;
      case "StreamOpened": {
        const { key, replyKey, from, time: openedAt, streamRole: kind = "unknown" } = event;
        const stream = { streamId: String(event.streamId), kind, openedAt };
        streams.set(key, { key, from, ...stream });
        if (replyKey) streams.set(replyKey, { key: replyKey, from: from === "client" ? "relay" : "client", ...stream });
        break;
      }
      case "StreamIdentified":
        amend(streams, event, { kind: event.streamRole });
        break;
      case "StreamHeader":
        amend(streams, event, {
          kind: event.streamKind,
          track: this.#labelOf(event.track),
          groupId: event.groupId?.toString(),
        });
        break;
      case "ControlMessage":
        amend(streams, event, event.streamRole === "request" ? { track: this.#labelOf(event.track) } : {});
        break;
      case "StreamEnded":
        streams.delete(event.key);
        break;
      case "SessionEnded": {
        const { time: at, by, code, reason, failed } = event;
        entry.info = { ...entry.info, ended: { at, by, code: String(code), reason, failed } };
        streams.clear();
        this.#ended.set(entry.info.id, entry.info);
      }
    }
  }

  #labelOf(track: Track | undefined): string | undefined {
    if (track && !this.#labels.has(track)) {
      this.#labels.set(track, [...trackLabel(trackLine(track))].slice(0, MAX_LABEL_LENGTH).join(""));
    }
    return track && this.#labels.get(track);
  }

  #totalsOf(wanted: string): TrackTotals {
    const label = this.tracks.has(wanted) || this.tracks.size < MAX_TRACKS ? wanted : "(other)";
    let totals = this.tracks.get(label);
    if (!totals) {
      totals = { client: { objects: 0, bytes: 0 }, relay: { objects: 0, bytes: 0 } };
      this.tracks.set(label, totals);
    }
    return totals;
  }
}
