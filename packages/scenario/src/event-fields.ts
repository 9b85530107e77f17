// The fields that each event has. The compiler holds this table to the engine's types.

import type { ProxyEvent } from "@moqtap/engine";

const COMMON = ["type", "seq", "time", "sessionId"] as const;
const PLACE = ["from", "streamId", "key"] as const;
const SUBJECT = [...PLACE, "site", "unit", "rule"] as const;
const POSITION = ["streamKind", "trackAlias", "groupId", "subgroupId", "priority", "track"] as const;
const OBJECT = [...POSITION, "objectId", "status", "marker", "payloadLength", "indexInStream", "extensions"] as const;

const FIELDS = {
  SessionStarted: ["client", "relay", "remoteAddress", "path"],
  SessionRefused: ["remoteAddress", "cause", "reason"],
  SessionEnded: ["by", "code", "reason", "failed"],
  DraftDetected: ["draft", "source", "installed"],
  MessageEdited: [...PLACE, "unit", "edit"],
  StreamOpened: [...PLACE, "direction", "replyKey"],
  StreamHeader: [...PLACE, ...POSITION, "streamType", "subgroupIdMode", "endOfGroup", "hasExtensions", "requestId"],
  Object: [...PLACE, ...OBJECT],
  Datagram: [...OBJECT, "from", "decoded", "endOfGroup", "size"],
  StreamEnded: [...PLACE, "streamRole", "end", "bytes", "track"],
  ParseError: [...PLACE, "error", "field", "offset"],
  ActionApplied: [...SUBJECT, "action", "effect", "releasedBy"],
  ActionRefused: [...SUBJECT, "action", "refusal"],
  ActionFailed: [...SUBJECT, "action", "error"],
  Impairment: [...SUBJECT, "impairment"],
  Shaped: [...PLACE, "class", "outcome", "unit"],
} as const;

/** A control message's fields are its draft's, and no selector sees the others. */
type Listed = Exclude<ProxyEvent["type"], "ControlMessage" | "Forwarded" | "Payload" | "HookFailed">;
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
