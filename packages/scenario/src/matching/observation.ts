// Events in the terms that selectors use, with what earlier events of the session have told.

import { createHash } from "node:crypto";
import type { DraftId } from "@moqtap/capability";
import { codecFor } from "@moqtap/capability/internal";
import type { HeaderInfo, ProxyEvent, SessionControl, Side, Track } from "@moqtap/engine";
import type { Codec, ControlMessage, MessageRole } from "@moqtap/wire";
import type { Phase } from "../syntax/actions.js";
import { fold } from "../syntax/building-blocks.js";
import type { Site } from "../syntax/match.js";
import type { ScenarioSpec } from "../syntax/scenario.js";
import { GroupCounter } from "./live-edge.js";
import { RecentMap } from "./recent-map.js";
import { RecentObservations } from "./recent-observations.js";

import { Volumes } from "./volumes.js";

const MAX_TRACKS = 4096;
const MAX_UNITS_IN_FLIGHT = 65_536;
const MAX_BYTES_IN_FLIGHT = 128 * 1024 * 1024;
const MAX_KEY_LENGTH = 128;

/** The message that cancels each kind of request, on the drafts that have one. */
export const CANCEL_ROLES: Partial<Record<MessageRole, MessageRole>> = {
  subscribe: "unsubscribe",
  fetch: "fetch-cancel",
  "subscribe-namespace": "unsubscribe-namespace",
  "publish-namespace": "publish-namespace-done",
};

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
  readonly liveIndex?: number;
  readonly subgroup?: bigint;
  readonly priority?: number;
}

/** What selectors know of a session. */
export interface SessionFacts {
  readonly id: number;
  readonly names: Set<string>;
  /** The host that dialled, and what it asked for. A client's redial has the same. */
  client: string;
  /** When its client's request came, in ms since the first session started. */
  requestedAt: number;
  readonly volumes: Volumes;
  /** Its latest bytes that did not parse, in words. */
  parseError?: string;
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
  readonly trackId?: number;
  readonly object?: bigint;
  readonly size?: number;
  /** The message before redaction. Only a rule is shown it. */
  readonly message?: ControlMessage;
  /** A control message's, or that of the message which a cancelled request stream stands for. */
  readonly role?: MessageRole;
  /** Set where this end of a request stream is how the draft cancels, refuses or ends a request. */
  readonly cancel?: { readonly role: MessageRole; readonly from: Side };
  /** On a signal: the rule kept its unit from the peer. */
  readonly withheld?: boolean;
  readonly departed?: boolean;
  /** Follows a session's end and the marks on it. No selector sees it. */
  readonly isLast?: boolean;
  readonly signal?: { readonly name: string; readonly phase: Phase };
}

/** A unit's own parts. */
type Unit = Pick<Observation, "event" | "session" | "site" | "from" | "key" | "track" | "trackId" | "object" | "size">;

/** An object's arrival or departure. It is spelt out, since V8 makes a literal many times faster than a spread. */
function ofObject(unit: Unit, position: Position, time: number, departed: true | undefined): Observation {
  const { event, session, site, from, key, track, trackId, object, size } = unit;
  const { stream, alias, group, groupIndex, liveIndex, subgroup, priority } = position;
  // biome-ignore format: two lines read better than eighteen
  return {
    event, session, time, site, from, key, track, trackId, object, size, departed,
    stream, alias, group, groupIndex, liveIndex, subgroup, priority,
  };
}

export function departureOf(arrival: Observation, time: number): Observation {
  const isObject = arrival.site === "object" || arrival.site === "datagram";
  return isObject ? ofObject(arrival, arrival, time, true) : { ...arrival, time, departed: true };
}

const trackKeys = new WeakMap<Track, string>();

/** The same text for the same track, in every run. */
export function trackKey({ track, alias }: Pick<Observation, "track" | "alias">): string {
  if (!track) return String(alias ?? "");
  let key = trackKeys.get(track);
  if (key === undefined) {
    key = keyOf(track);
    trackKeys.set(track, key);
  }
  return key;
}

function keyOf(track: Track): string {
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
  private readonly groups = new RecentMap<number, GroupCounter>(MAX_TRACKS);

  constructor(
    id: number,
    private readonly namings: NonNullable<ScenarioSpec["sessions"]> = {},
  ) {
    const unknown = { detected: false, agreed: false, draft: undefined, codec: undefined };
    this.facts = { id, names: new Set(), client: "", requestedAt: 0, volumes: new Volumes(), ...unknown };
  }

  observe(event: ProxyEvent, time: number): Observation {
    const { from, key, track, trackId } = event as Pick<Observation, "from" | "key" | "track" | "trackId">;
    const session = this.facts;
    if (event.type !== "Object" && event.type !== "Datagram") {
      return { event, session, time, from, key, track, trackId, ...this.details(event, time) };
    }
    const { objectId: object, payloadLength: size } = event;
    const site = event.type === "Object" ? "object" : "datagram";
    if (trackId !== undefined) session.volumes.add(event.from, trackId, track, size ?? 0);
    const unit = { event, session, site, from, key, track, trackId, object, size } as const;
    return ofObject(unit, this.positionOf(event, event, time), time, undefined);
  }

  private details(event: ProxyEvent, time: number): Partial<Observation> {
    switch (event.type) {
      case "SessionStarted": {
        const host = event.remoteAddress?.replace(/:\d+$/, "");
        this.facts.client = shortKey(`${host} ${event.client.kind} ${event.path}`);
        this.facts.requestedAt = time - (event.time - (event.requestedAt ?? event.time));
        return {};
      }
      case "ParseError":
        this.facts.parseError = `the ${event.from} sent what does not parse (${event.error})`;
        return {};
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
        return {
          site: "control",
          role: event.role,
          stream: event.streamRole,
          size: event.size,
          alias: event.trackAlias,
        };
      case "StreamOpened":
      case "StreamIdentified":
        // Leaving out a unidirectional control stream keeps counts equal on all drafts.
        return event.direction === "uni" && event.streamRole === "data" ? { site: "stream-open" } : {};
      case "StreamHeader":
        return { site: "stream-header", ...this.positionOf(event, event, time) };
      case "StreamEnded": {
        const { header, cancels, means, end, from } = event;
        const position = header ? this.positionOf(header, event, time) : { stream: event.streamRole };
        const canceller = end.kind !== "Stopped" ? from : from === "client" ? "relay" : "client";
        const role = cancels ? CANCEL_ROLES[cancels] : means;
        return {
          site: end.kind === "Cancelled" ? undefined : "stream-end",
          ...position,
          size: event.bytes,
          cancel: role && { role, from: canceller },
        };
      }
      default:
        return {};
    }
  }

  private name(type: string, role: string): void {
    for (const [name, { sends }] of Object.entries(this.namings)) {
      if (sends.some((each) => each === type || fold(roleSentAs(each, this.facts.codec)) === fold(role)))
        this.facts.names.add(name);
    }
  }

  private positionOf(
    unit: Located,
    { trackId, request }: { readonly trackId?: number; readonly request?: number },
    time: number,
  ): Position {
    const { streamKind: stream, trackAlias: alias, groupId: group, subgroupId: subgroup, priority } = unit;
    if (group === undefined) return { stream, alias, subgroup, priority };
    const counter = this.groups.obtain(trackId ?? UNKNOWN_TRACK, () => new GroupCounter());
    const { groupIndex, liveIndex } = counter.indexesOf(group, stream === "fetch" ? "fetch" : request, time);
    return { stream, alias, group, groupIndex, liveIndex, subgroup, priority };
  }
}

/** Where namespaces are never offered unasked, a publisher shows itself by answering with one. */
export function roleSentAs(sends: string, codec: Codec | undefined): string {
  if (!codec || fold(sends) !== fold("publish-namespace")) return sends;
  return [...codec.messages.values()].some(({ roles }) => roles.includes("publish-namespace")) ? sends : "namespace";
}

/** A cancelled request stream, as the control message that it stands for. */
export function asCancelMessage(seen: Observation): Observation | undefined {
  return seen.cancel && { ...seen, ...seen.cancel, site: "control", stream: "request" };
}
