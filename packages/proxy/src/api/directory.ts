// What the API can say of sessions, streams and tracks, gathered from their events.

import { type SessionInfo, type StreamInfo, trackLabel } from "@moqtap/dashboard";
import type { ProxyEvent, Side, Track } from "@moqtap/engine";
import { trackLine } from "@moqtap/recording/internal";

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

export class Directory {
  /** By track label. */
  readonly tracks = new Map<string, TrackTotals>();
  readonly #sessions = new Map<number, Entry>();
  readonly #ended: { id: number; length: number }[] = [];
  #endedLength = 0;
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
        const { key, replyKey, from, time: openedAt } = event;
        const stream = { streamId: String(event.streamId), kind: "unknown", openedAt };
        streams.set(key, { key, from, ...stream });
        if (replyKey) streams.set(replyKey, { key: replyKey, from: from === "client" ? "relay" : "client", ...stream });
        break;
      }
      case "StreamHeader":
      case "ControlMessage": {
        const stream = streams.get(event.key);
        const header = event.type === "StreamHeader";
        const kind = header ? event.streamKind : event.streamRole;
        const track = kind === "control" ? undefined : this.#labelOf(event.track);
        const groupId = header ? event.groupId?.toString() : undefined;
        if (stream) streams.set(event.key, { ...stream, streamId: String(event.streamId), kind, track, groupId });
        break;
      }
      case "StreamEnded":
        streams.delete(event.key);
        break;
      case "SessionEnded": {
        const { time: at, by, code, reason, failed } = event;
        entry.info = { ...entry.info, ended: { at, by, code: String(code), reason, failed } };
        streams.clear();
        this.#keepEnded(entry.info);
      }
    }
  }

  #keepEnded(info: SessionInfo): void {
    const { length } = JSON.stringify(info);
    this.#ended.push({ id: info.id, length });
    this.#endedLength += length;
    while (this.#ended.length > MAX_ENDED_SESSIONS || this.#endedLength > MAX_ENDED_CHARACTERS) {
      const oldest = this.#ended.shift();
      if (!oldest) return;
      this.#sessions.delete(oldest.id);
      this.#endedLength -= oldest.length;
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
