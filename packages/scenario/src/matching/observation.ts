// Events in the terms that selectors use, with what earlier events of the session have told.

import { createHash } from "node:crypto";
import type { DraftId } from "@moqtap/capability";
import { codecFor } from "@moqtap/capability/internal";
import type { HeaderInfo, ProxyEvent, SessionControl, Side, Track } from "@moqtap/engine";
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

/** Stands in for the `trackId` of a fetch whose request was not seen. */
const UNKNOWN_TRACK = 0;

type Located = Pick<HeaderInfo, "trackAlias" | "groupId" | "subgroupId" | "priority"> & {
  readonly streamKind?: string;
};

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
  draft: DraftId | undefined;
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
  /**
   * A peer's close may wait long for the other peer to take what came before it. A window must not run out meanwhile,
   * so the end is shown twice: "begun" to expectations that count, and "completed" to everything else.
   */
  readonly ending?: "begun" | "completed";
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

/** Follows one session's events. */
export class SessionView {
  readonly facts: SessionFacts;
  control: SessionControl | undefined;
  /** Units that have arrived and not yet left, by `seq`. */
  readonly inFlight = new RecentObservations(MAX_UNITS_IN_FLIGHT, MAX_BYTES_IN_FLIGHT);
  private readonly groups = new RecentMap<number, { next: number; indexes: RecentMap<bigint, number> }>(MAX_TRACKS);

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
        this.facts.draft = event.draft;
        this.facts.codec = event.draft === undefined ? undefined : codecFor(event.draft);
        return {};
      case "DraftAgreed":
        this.facts.agreed = true;
        return {};
      case "ControlMessage":
        if (event.from === "client") this.name(event.message.type, event.role);
        return { site: "control", stream: event.streamRole, size: event.size, alias: event.trackAlias };
      case "StreamOpened":
      case "StreamIdentified":
        // Leaving out a unidirectional control stream keeps counts equal on all drafts.
        return event.direction === "uni" && event.streamRole === "data" ? { site: "stream-open" } : {};
      case "StreamHeader":
        return { site: "stream-header", ...this.positionOf(event, event.trackId) };
      case "Object":
      case "Datagram": {
        const site = event.type === "Object" ? "object" : "datagram";
        return { site, ...this.positionOf(event, event.trackId), object: event.objectId, size: event.payloadLength };
      }
      case "StreamEnded": {
        const { header, trackId, end, from } = event;
        const position = header ? this.positionOf(header, trackId) : { stream: event.streamRole };
        const canceller = end.kind === "Reset" ? from : from === "client" ? "relay" : "client";
        const unsubscriber = event.cancels === "subscribe" ? canceller : undefined;
        return {
          site: end.kind === "Cancelled" ? undefined : "stream-end",
          ...position,
          size: event.bytes,
          unsubscriber,
        };
      }
      default:
        return {};
    }
  }

  private name(type: string, role: string): void {
    for (const [name, { sends }] of Object.entries(this.namings)) {
      if (sends === type || fold(sends) === fold(role)) this.facts.names.add(name);
    }
  }

  private positionOf(unit: Located, trackId: number | undefined): Position {
    const { streamKind: stream, trackAlias: alias, groupId: group, subgroupId: subgroup, priority } = unit;
    const groupIndex = group === undefined ? undefined : this.indexOf(trackId ?? UNKNOWN_TRACK, group);
    return { stream, alias, group, groupIndex, subgroup, priority };
  }

  private indexOf(trackId: number, group: bigint): number {
    const known = this.groups.obtain(trackId, () => ({ next: 0, indexes: new RecentMap(MAX_GROUPS_PER_TRACK) }));
    return known.indexes.obtain(group, () => known.next++);
  }
}
