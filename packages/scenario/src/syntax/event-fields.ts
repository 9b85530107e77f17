// The fields that each event has. The compiler holds this table to the engine's types.

import type { ProxyEvent } from "@moqtap/engine";
import { EVENT_TYPES } from "@moqtap/engine/internal";

const COMMON = ["type", "seq", "time", "sessionId"] as const;
const PLACE = ["from", "streamId", "key"] as const;
const SUBJECT = [...PLACE, "site", "unit", "rule"] as const;
const BELONGING = ["track", "trackId", "request"] as const;
const CLOSURE = ["code", "bare", "reason", "failed"] as const;
const POSITION = ["streamKind", "trackAlias", "groupId", "subgroupId", "priority", ...BELONGING] as const;
const OBJECT = [
  ...POSITION,
  "objectId",
  "status",
  "marker",
  "timestamp",
  "payloadLength",
  "indexInStream",
  "extensions",
] as const;

const FIELDS = {
  SessionStarted: ["client", "relay", "remoteAddress", "path", "requestedAt"],
  SessionRefused: ["remoteAddress", "cause", "reason"],
  PeerClosed: [...CLOSURE, "from", "endsSession"],
  SessionEnded: [...CLOSURE, "by"],
  StreamCreditSpent: ["from", "rule"],
  DrainSignalled: ["from", "signal"],
  DraftAgreed: ["draft"],
  DraftDetected: ["draft", "source", "installed"],
  MessageEdited: [...PLACE, "unit", "edit"],
  StreamOpened: [...PLACE, "direction", "replyKey", "injected", "streamRole"],
  StreamIdentified: [...PLACE, "direction", "streamRole"],
  StreamHeader: [...PLACE, ...POSITION, "streamType", "subgroupIdMode", "endOfGroup", "hasExtensions", "requestId"],
  Object: [...PLACE, ...OBJECT],
  Datagram: [...OBJECT, "from", "decoded", "endOfGroup", "size"],
  StreamEnded: [...PLACE, "streamRole", "end", "bytes", "header", "cancels", "means", "requestRole", ...BELONGING],
  ParseError: [...PLACE, "error", "kind", "field", "offset", "messageType", "size", "raw"],
  Violation: ["by", "rule", "level", "draft", "section", "text", "evidence"],
  ActionApplied: [...SUBJECT, "action", "effect", "releasedBy", "askedMs"],
  ActionRefused: [...SUBJECT, "action", "refusal"],
  ActionFailed: [...SUBJECT, "action", "error"],
  StreamWaitEnded: [...SUBJECT, "action", "releasedBy"],
  Discarded: [...PLACE, "unit", "cause"],
  Impairment: [...SUBJECT, "impairment"],
  Shaped: [...PLACE, "class", "outcome", "unit"],
} as const;

/**
 * A selector sees a departure through `to`, and a scenario has no payloads and no hook of the user's. What the proxy
 * itself wrote, asked or changed says nothing about a peer.
 */
const UNSEEN = [
  "Forwarded",
  "Payload",
  "HookFailed",
  "Told",
  "PeerAnswered",
  "PeerSilent",
  "RulesChanged",
  "ShapingChanged",
  "NetworkChanged",
  "Configured",
  "LongestGap",
  "Judged",
] as const;

export const SELECTABLE_EVENTS: readonly ProxyEvent["type"][] = EVENT_TYPES.filter(
  (type) => !UNSEEN.some((each) => each === type),
);

/** A control message's fields are its draft's. */
type Listed = Exclude<ProxyEvent["type"], "ControlMessage" | (typeof UNSEEN)[number]>;
/** A scenario is shown no payloads. */
type Missing<Type extends Listed> = Exclude<
  keyof Extract<ProxyEvent, { type: Type }>,
  (typeof FIELDS)[Type][number] | (typeof COMMON)[number] | "payload"
>;
type Complete = { readonly [Type in Listed]: [Missing<Type>] extends [never] ? readonly string[] : Missing<Type> };

export function fieldsOfEvent(type: string): string[] {
  const table: Readonly<Record<string, readonly string[]>> = FIELDS satisfies Complete;
  return [...COMMON, ...(table[type] ?? [])];
}
