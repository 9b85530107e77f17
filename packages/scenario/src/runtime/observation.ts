// Events in the terms that selectors use, with what earlier events of the session have told.

import { createHash } from "node:crypto";
import { codecFor } from "@moqtap/capability";
import type { ProxyEvent, SessionControl, Side, Track } from "@moqtap/engine";
import type { Codec, ControlMessage } from "@moqtap/wire";
import type { Phase } from "../syntax/actions.js";
import { fold } from "../syntax/building-blocks.js";
import type { Site } from "../syntax/match.js";
import type { ScenarioSpec } from "../syntax/scenario.js";
import { RecentMap } from "./recent-map.js";
import { RecentObservations } from "./recent-observations.js";

const MAX_TRACKS = 4096;
const MAX_GROUPS_PER_TRACK = 1024;
const MAX_UNITS_IN_FLIGHT = 65_536;
const MAX_BYTES_IN_FLIGHT = 128 * 1024 * 1024;
const MAX_KEY_LENGTH = 128;

/** Where a unit belongs. A stream's end has its header's. */
interface Position {
  readonly stream?: string;
  readonly alias?: bigint;
  readonly group?: bigint;
  readonly groupIndex?: number;
  readonly subgroup?: bigint;
  readonly priority?: number;
}

/** What selectors know of a session. */
export interface SessionFacts {
  readonly id: number;
  readonly names: Set<string>;
  /** False until something has said what the session speaks. */
  detected: boolean;
  /** True once the relay has said so too. Until then the draft is a guess. */
  agreed: boolean;
  draft: number | undefined;
  codec: Codec | undefined;
}

/** An event, a unit's departure, or a rule or mark reaching a phase. */
export interface Observation extends Position {
  readonly event: ProxyEvent;
  readonly session: SessionFacts;
  /** In ms since the first session started. */
  readonly time: number;
  /** Set where the event is a unit that a rule could take. */
  readonly site?: Site;
  readonly from?: Side;
  readonly key?: string;
  readonly track?: Track;
  readonly object?: bigint;
  readonly size?: number;
  /** The message before redaction. Only a rule is shown it. */
  readonly message?: ControlMessage;
  /** The subscriber, where this end of a request stream is how the draft unsubscribes. */
  readonly unsubscriber?: Side;
  readonly departed?: boolean;
  /** Follows a session's end and the marks on it. No selector sees it. */
  readonly isLast?: boolean;
  readonly signal?: { readonly name: string; readonly phase: Phase };
}

/** The same text for the same track, in every run. */
export function trackKey({ track, alias }: Pick<Observation, "track" | "alias">): string {
  if (!track) return String(alias ?? "");
  const key = JSON.stringify([track.namespace, track.name]);
  // Names that are not UTF-8 can read the same.
  if (!key.includes("\ufffd")) return key;
  return [...track.namespaceBytes, track.nameBytes ?? []].map((part) => Buffer.from(part).toString("hex")).join("/");
}

/** A map's key for text from the wire, which may be of any length. */
export function shortKey(text: string): string {
  return text.length <= MAX_KEY_LENGTH ? text : createHash("sha256").update(text).digest("hex");
}

const shortKeys = new WeakMap<Track, string>();

function shortKeyOf(track: Track): string {
  const key = shortKeys.get(track) ?? shortKey(trackKey({ track }));
  shortKeys.set(track, key);
  return key;
}

/** Follows one session's events. */
export class SessionView {
  readonly facts: SessionFacts;
  control: SessionControl | undefined;
  /** Units that have arrived and not yet left, by `seq`. */
  readonly inFlight = new RecentObservations(MAX_UNITS_IN_FLIGHT, MAX_BYTES_IN_FLIGHT);
  private readonly streams = new Map<string, Position>();
  private readonly groups = new RecentMap<string, { next: number; indexes: RecentMap<bigint, number> }>(MAX_TRACKS);
  /** By the key of either direction of a request stream. */
  private readonly requests = new Map<string, { subscriber?: Side }>();
  private readonly openedUni = new Set<Side>();

  constructor(
    id: number,
    private readonly namings: NonNullable<ScenarioSpec["sessions"]> = {},
  ) {
    this.facts = { id, names: new Set(), detected: false, agreed: false, draft: undefined, codec: undefined };
  }

  observe(event: ProxyEvent, time: number): Observation {
    const { from, key, track } = event as Pick<Observation, "from" | "key" | "track">;
    return { event, session: this.facts, time, from, key, track, ...this.details(event) };
  }

  private details(event: ProxyEvent): Partial<Observation> {
    switch (event.type) {
      case "DraftDetected":
        this.facts.detected = true;
        this.facts.agreed = event.source === "protocol" || event.source === "server-setup";
        this.facts.draft = event.draft;
        this.facts.codec = event.draft === undefined ? undefined : codecFor(event.draft);
        return {};
      case "ControlMessage": {
        if (event.from === "client") this.name(event.message.type, event.role);
        // A reply that confirms the client's only offer gives no event of its own.
        else if (event.role === "setup") this.facts.agreed = true;
        const request = event.streamRole === "request" ? this.requests.get(event.key) : undefined;
        if (request && event.role === "subscribe") request.subscriber = event.from;
        if (request && (event.role === "publish-done" || event.role === "request-error"))
          request.subscriber = undefined;
        const alias = this.facts.codec?.describe(event.message).trackAlias;
        return { site: "control", stream: event.streamRole, size: event.size, alias };
      }
      case "StreamOpened":
        if (event.replyKey) this.pair(event.key, event.replyKey);
        return event.direction === "uni" && !this.opensControl(event.from) ? { site: "stream-open" } : {};
      case "StreamHeader": {
        const position = this.positionOf(event);
        this.streams.set(event.key, position);
        return { site: "stream-header", ...position };
      }
      case "Object":
      case "Datagram": {
        const site = event.type === "Object" ? "object" : "datagram";
        const position = this.positionOf(event);
        // Some headers leave the subgroup's ID to the first object.
        if (event.type === "Object" && event.streamKind === "subgroup" && event.indexInStream === 0) {
          this.streams.set(event.key, position);
        }
        return { site, ...position, object: event.objectId, size: event.payloadLength };
      }
      case "StreamEnded": {
        const position = this.streams.get(event.key) ?? { stream: event.streamRole };
        this.streams.delete(event.key);
        const site = event.end.kind === "Cancelled" ? undefined : "stream-end";
        return { site, ...position, size: event.bytes, unsubscriber: this.unsubscriberOf(event) };
      }
      default:
        return {};
    }
  }

  private pair(...keys: string[]): void {
    const request = {};
    for (const key of keys) this.requests.set(key, request);
  }

  /** A subscriber resets its own direction and stops the other. Whichever comes first counts. */
  private unsubscriberOf({ key, from, end }: Extract<ProxyEvent, { type: "StreamEnded" }>): Side | undefined {
    const request = this.requests.get(key);
    const subscriber = request?.subscriber;
    this.requests.delete(key);
    if (!request || end.kind !== (from === subscriber ? "Reset" : "Stopped")) return undefined;
    request.subscriber = undefined;
    return subscriber;
  }

  private name(type: string, role: string): void {
    for (const [name, { sends }] of Object.entries(this.namings)) {
      if (sends === type || fold(sends) === fold(role)) this.facts.names.add(name);
    }
  }

  /** Where control is unidirectional it is each side's first stream. Leaving it out keeps counts equal on all drafts. */
  private opensControl(from: Side): boolean {
    const isFirst = !this.openedUni.has(from);
    this.openedUni.add(from);
    return isFirst && this.facts.codec?.traits.controlStreams === "unidirectional";
  }

  private positionOf(event: Extract<ProxyEvent, { type: "StreamHeader" | "Object" | "Datagram" }>): Position {
    const { streamKind: stream, trackAlias: alias, groupId: group, subgroupId: subgroup, priority } = event;
    const groupIndex = group === undefined ? undefined : this.indexOf(event.from, event.track, alias, group);
    return { stream, alias, group, groupIndex, subgroup, priority };
  }

  private indexOf(from: Side, track: Track | undefined, alias: bigint | undefined, group: bigint): number {
    const known = this.groups.obtain(from + (track ? shortKeyOf(track) : trackKey({ alias })), () => {
      // Groups that outran the track's name were counted under its alias.
      const unnamed = from + trackKey({ alias });
      const early = alias === undefined ? undefined : this.groups.get(unnamed);
      if (early) this.groups.delete(unnamed);
      return early ?? { next: 0, indexes: new RecentMap(MAX_GROUPS_PER_TRACK) };
    });
    return known.indexes.obtain(group, () => known.next++);
  }
}
