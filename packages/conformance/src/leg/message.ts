import { createHash } from "node:crypto";
import type { ControlMessage, Filter, Location, MessageFacts, MessageRole } from "@moqtap/wire";
import type { Deed } from "./leg.js";

/** A control message that a peer sent or was told. */
export interface Message extends Deed {
  readonly role: MessageRole;
  readonly facts: MessageFacts;
  readonly fields: ControlMessage;
  /** Its direction of its stream. Undefined on a stream that the proxy opened and does not read. */
  readonly key: string | undefined;
  readonly onControlStream: boolean;
  /** The engine's number for the request that it is about. */
  readonly number: number | undefined;
  /** The number of the request that opened its stream, which is another for an update. */
  readonly streamNumber: number | undefined;
  /** It is the first thing that the opener of a request stream sent. */
  readonly opensStream: boolean;
  /** The event shows it with something hidden. */
  readonly redacted: boolean;
}

export interface Parameter {
  /** The draft's name for it, or its number where the draft has none. */
  readonly type: string | bigint;
  readonly value: unknown;
}

/** A message's parameters, or SETUP's options. */
export function parametersOf({ fields }: Message): readonly Parameter[] {
  return (fields.parameters ?? fields.setupOptions ?? []) as readonly Parameter[];
}

export function parameter(message: Message, name: string): unknown {
  return parametersOf(message).find(({ type }) => type === name)?.value;
}

const LONGEST_KEPT_NAME = 64;

/** Equal for equal bytes, and short. Undefined where a secret was hidden in it, since two names may then look alike. */
export function nameKey(parts: readonly Uint8Array[], redacted: boolean): string | undefined {
  const text = parts.map((part) => `${part.length}:${Buffer.from(part).toString("latin1")}`).join("");
  if (redacted && text.includes("redacted")) return undefined;
  return text.length > LONGEST_KEPT_NAME ? createHash("sha256").update(text).digest("base64") : text;
}

export const FIRST: Location = { group: 0n, object: 0n };

export type End = NonNullable<Filter["end"]>;

export function isBefore(a: Location, b: Location): boolean {
  return a.group < b.group || (a.group === b.group && a.object < b.object);
}

export function isPast({ group, object }: Location, end: End): boolean {
  return group > end.group || (group === end.group && end.object !== undefined && object > end.object);
}

/** A filter's start, where it does not depend on how far the track has got. */
export function fixedStart(filter: Filter | undefined): Location | undefined {
  const start = filter?.start;
  return typeof start === "object" && "group" in start ? start : filter?.floor;
}

export function placeText({ group, object }: End): string {
  return object === undefined ? `group ${group}` : `object ${object} of group ${group}`;
}
