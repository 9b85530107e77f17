// Finds in one session's events what the relay sent. Events state units as they arrived, so no injected fault shows.

import { codecFor } from "@moqtap/capability/internal";
import type { ConnectionKind } from "@moqtap/engine";
import type { EventLine, EventOf, EventsLost, TrackLine } from "@moqtap/recording";
import { messageOfLine } from "@moqtap/recording/internal";
import type { Codec, DraftId, MessageFacts } from "@moqtap/wire";
import { isUnder, keyOf, toBytes } from "../../inputs.js";
import { hasRole } from "../../session.js";
import type { RecordedTrack, TrackName } from "./recorded-track.js";
import { type ObjectLine, type Source, TrackIndexer } from "./track-indexer.js";

/** Lines of data that may wait for the message which names their track. */
const MAX_UNNAMED = 65_536;
/** A header may claim any length. Filler is not made for more than this. */
const MAX_FILLER_BYTES = 256 * 1024 * 1024;
/** The effects that also stop the relay from sending the rest of a stream. */
const CUTS = new Set(["Truncated", "StreamReset", "StreamFinished", "StreamRejected", "SourceStopped"]);

type Line = Exclude<EventLine, EventsLost>;
type DataLine = EventOf<"StreamHeader" | "Object" | "Datagram" | "Payload" | "StreamEnded">;

export interface Announcement {
  readonly namespace: readonly Uint8Array[];
  /** The relay announced it by a request of its own, that no namespace subscription called for. */
  readonly unasked: boolean;
}

interface OpenStream extends Source {
  readonly track: TrackIndexer;
  /** The payload bytes that its objects' headers have promised. */
  promised: number;
  /** Its latest object, if that came without its payload. */
  lacking: { readonly seq: number; readonly length: number } | undefined;
}

function nameOf({ namespace, name, bytes }: TrackLine): TrackName | undefined {
  if (name === undefined) return undefined;
  const parts = bytes?.map((hex) => new Uint8Array(Buffer.from(hex, "hex"))) ?? [...namespace, name].map(toBytes);
  return { namespace: parts.slice(0, -1), trackName: parts.at(-1) as Uint8Array };
}

export class SessionIndexer {
  draft: DraftId | undefined;
  clientKind: ConnectionKind = "webtransport";
  readonly announcements = new Map<string, Announcement>();
  readonly counts = { withPayload: 0, withoutPayload: 0, fromClient: 0, unnamed: 0, cutStreams: 0, pushed: 0 };
  readonly #tracks = new Map<string, TrackIndexer>();
  readonly #aliases = new Map<string, TrackIndexer>();
  readonly #streams = new Map<string, OpenStream>();
  /** By alias, and the alias of each stream that waits. */
  readonly #unnamed = new Map<string, [DataLine, number][]>();
  readonly #unnamedStreams = new Map<string, string>();
  /** The prefix of each namespace subscription, by its stream. */
  readonly #prefixes = new Map<string, readonly Uint8Array[]>();
  /** The client's half of each of its bidirectional streams, by the relay's half. */
  readonly #openers = new Map<string, string>();
  #lastDataAt = 0;

  constructor(readonly id: number) {}

  get codec(): Codec | undefined {
    return this.draft === undefined ? undefined : codecFor(this.draft);
  }

  get objectCount(): number {
    return [...this.#tracks.values()].reduce((sum, track) => sum + track.objectCount, 0);
  }

  add(line: Line, offset: number): void {
    switch (line.type) {
      case "SessionStarted":
        this.clientKind = line.client.kind;
        break;
      case "DraftDetected":
        this.draft = line.draft;
        break;
      case "StreamOpened":
        if (line.from === "client" && line.replyKey) this.#openers.set(line.replyKey, line.key);
        break;
      case "ControlMessage":
        this.#onMessage(line);
        break;
      case "ActionApplied":
        if (line.from === "relay" && CUTS.has(line.effect.kind) && this.#streams.has(line.key ?? ""))
          this.counts.cutStreams++;
        break;
      case "StreamEnded":
        this.#openers.delete(line.key);
        if (line.cancels === "subscribe") this.#trackOf(line)?.ended(line.time, false);
        if (line.means === "publish-done") this.#trackOf(line)?.ended(line.time, true);
        if (line.from === "relay") this.#onData(line, offset);
        break;
      case "Object":
      case "Datagram":
      case "StreamHeader":
      case "Payload":
        if (line.from === "relay") this.#onData(line, offset);
        else if (line.type === "Object" || line.type === "Datagram") this.counts.fromClient++;
    }
  }

  finish(): RecordedTrack[] {
    const { codec } = this;
    for (const stream of this.#streams.values()) this.#cut(stream, this.#lastDataAt, MAX_FILLER_BYTES);
    this.#streams.clear();
    const found = [...this.#tracks.values()].filter((track) => track.exists || track.objectCount > 0);
    return codec ? found.map((track) => track.finish(codec, this.id, this.#lastDataAt)) : [];
  }

  #trackOf({ track }: { readonly track?: TrackLine | undefined }): TrackIndexer | undefined {
    if (track?.name === undefined) return undefined;
    const key = JSON.stringify(track.bytes ?? [track.namespace, track.name]);
    const indexer = this.#tracks.get(key) ?? new TrackIndexer(nameOf(track) as TrackName);
    this.#tracks.set(key, indexer);
    return indexer;
  }

  /** Empty if the draft is not installed. */
  #factsOf(line: EventOf<"ControlMessage">): Partial<MessageFacts> {
    return this.codec?.describe(messageOfLine(line)) ?? {};
  }

  #onMessage(line: EventOf<"ControlMessage">): void {
    const { from, role, key, time } = line;
    if (from === "client") {
      if (role === "unsubscribe") this.#trackOf(line)?.ended(time, false);
      if (role === "subscribe-namespace") this.#prefixes.set(`${key}`, this.#factsOf(line).namespace ?? []);
      return;
    }
    if (role === "namespace" || role === "publish-namespace") this.#onAnnouncement(line);
    const track = this.#trackOf(line);
    if (role === "publish-done") track?.ended(time, true);
    if (!track || !["subscribe-ok", "publish", "request-ok", "fetch-ok"].includes(role)) return;
    const facts = this.#factsOf(line);
    // An early draft's TRACK_STATUS may say that there is no such track.
    if (facts.code !== undefined) return;
    track.described(facts);
    if (role === "publish") this.counts.pushed++;
    if (role === "subscribe-ok" || role === "publish") track.accepted(time, facts);
    if (role !== "request-ok" && facts.trackAlias !== undefined) this.#named(String(facts.trackAlias), track);
  }

  #onAnnouncement(line: EventOf<"ControlMessage">): void {
    const { namespace: stated } = this.#factsOf(line);
    if (!stated || !this.codec) return;
    const isRequest = line.role === "publish-namespace";
    const namespace = [...(isRequest ? [] : (this.#prefixes.get(this.#openers.get(line.key) ?? "") ?? [])), ...stated];
    const mayAnswer =
      !hasRole(this.codec, "namespace") && [...this.#prefixes.values()].some((each) => isUnder(namespace, each));
    const unasked = (isRequest && !mayAnswer) || this.announcements.get(keyOf(namespace))?.unasked === true;
    this.announcements.set(keyOf(namespace), { namespace, unasked });
  }

  #named(alias: string, track: TrackIndexer): void {
    this.#aliases.set(alias, track);
    const waiting = this.#unnamed.get(alias) ?? [];
    this.#unnamed.delete(alias);
    for (const [line] of waiting) if ("key" in line) this.#unnamedStreams.delete(line.key);
    for (const [line, offset] of waiting) this.#onData(line, offset);
    this.counts.unnamed -= waiting.filter(([{ type }]) => type === "Object" || type === "Datagram").length;
  }

  #onData(line: DataLine, offset: number): void {
    const key = line.type === "Datagram" ? undefined : line.key;
    const waitsFor = key === undefined ? undefined : this.#unnamedStreams.get(key);
    const stream = key === undefined ? undefined : this.#streams.get(key);
    if (waitsFor !== undefined) {
      this.#await(waitsFor, line, offset);
    } else if (line.type === "Payload") {
      if (stream) this.#onPayload(stream, line, offset);
    } else if (line.type === "StreamEnded") {
      if (stream) this.#onEnd(stream, line);
    } else if (line.type === "StreamHeader" || line.objectId !== undefined) {
      const source = stream ?? this.#open(line, offset);
      if (source && key !== undefined) this.#streams.set(key, source);
      if (source && line.type !== "StreamHeader") this.#onObject(source, line as ObjectLine, offset);
    }
  }

  #open(line: EventOf<"StreamHeader" | "Object" | "Datagram">, offset: number): OpenStream | undefined {
    const { trackAlias, request } = line;
    const track = this.#trackOf(line) ?? this.#aliases.get(trackAlias ?? "");
    if (!track) {
      if (trackAlias !== undefined) this.#await(trackAlias, line, offset);
      return undefined;
    }
    // Where a group is one stream, that stream ends it.
    const endOfGroup = ("endOfGroup" in line && line.endOfGroup) || this.codec?.traits.objectIds === "by-position";
    return { track, owner: `${request} ${trackAlias}`, endOfGroup, promised: 0, lacking: undefined };
  }

  #await(alias: string, line: DataLine, offset: number): void {
    if (line.type === "Object" || line.type === "Datagram") this.counts.unnamed++;
    const waiting = this.#unnamed.get(alias) ?? [];
    if (this.counts.unnamed > MAX_UNNAMED) return;
    if ("key" in line) this.#unnamedStreams.set(line.key, alias);
    // Only whether it has a payload matters here.
    waiting.push(["payload" in line && line.payload ? { ...line, payload: "" } : line, offset]);
    this.#unnamed.set(alias, waiting);
  }

  #onObject(stream: OpenStream, line: ObjectLine, offset: number): void {
    const { marker, payload, payloadLength: length = 0, seq, time } = line;
    if (marker !== undefined) return;
    this.#lastDataAt = Math.max(this.#lastDataAt, time);
    stream.track.addObject(line, offset, stream);
    stream.promised += length;
    stream.lacking = length > 0 && payload === undefined ? { seq, length } : undefined;
    if (length > 0) this.counts[stream.lacking ? "withoutPayload" : "withPayload"]++;
  }

  #onPayload(stream: OpenStream, { unit }: EventOf<"Payload">, offset: number): void {
    if (stream.lacking?.seq !== unit) return;
    stream.lacking = undefined;
    this.counts.withoutPayload--;
    this.counts.withPayload++;
    if (!stream.last) return;
    const { steps, index } = stream.last;
    const step = steps.at(index);
    steps.set(index, { ...step, toPayload: offset - step.offset });
  }

  #onEnd(stream: OpenStream, { key, end, time, bytes }: EventOf<"StreamEnded">): void {
    this.#streams.delete(key);
    const mayHaveCome = bytes - stream.promised + (stream.lacking?.length ?? 0);
    // A reset that follows the client's leaving says nothing of the track.
    if (end.kind === "Reset" && !stream.track.isUnwanted) {
      this.#dropUnfinished(stream, mayHaveCome);
      stream.track.endStream(stream, time, BigInt(end.code));
    } else if (end.kind === "Fin") {
      if (mayHaveCome < (stream.lacking?.length ?? 0)) this.#dropUnfinished(stream, mayHaveCome);
      stream.track.endStream(stream, time);
    } else {
      this.#cut(stream, time, mayHaveCome);
    }
  }

  /** The recording does not show how the stream went on, so it ends here as if it were whole. */
  #cut(stream: OpenStream, time: number, mayHaveCome: number): void {
    this.#dropUnfinished(stream, mayHaveCome);
    stream.track.endStream(stream, Math.min(time, this.#lastDataAt));
  }

  /** Leaves out a stream's last object, if its payload never came in full. */
  #dropUnfinished(stream: OpenStream, mayHaveCome: number): void {
    const { lacking } = stream;
    if (!lacking || (this.counts.withPayload === 0 && lacking.length <= mayHaveCome)) return;
    this.counts.withoutPayload--;
    stream.track.dropLast(stream);
  }
}
