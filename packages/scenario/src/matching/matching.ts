// Whether an observation meets a selector.

import { isDeepStrictEqual } from "node:util";
import type { Track } from "@moqtap/engine";
import type { Codec, ControlMessage, DraftId } from "@moqtap/wire";
import { BadValue, fold, isMap } from "../syntax/building-blocks.js";
import type { Selector } from "../syntax/match.js";
import { namespaceMatches, patternMatches, trackMatches } from "../syntax/patterns.js";
import { type Code, type DraftRange, type Range, readHex, readId, readRange, splitDraft } from "../syntax/values.js";
import { asCancelMessage, type Observation, type SessionFacts } from "./observation.js";

const utf8 = new TextEncoder();

/** True where there are no ranges. */
export function within(ranges: readonly Range[] | undefined, value: bigint | number | undefined): boolean {
  if (!ranges) return true;
  return value !== undefined && ranges.some(({ min = value, max = value }) => value >= min && value <= max);
}

export function isAmongDrafts(ranges: readonly DraftRange[] | undefined, draft: DraftId | undefined): boolean {
  if (!ranges || draft === undefined) return !ranges;
  const { family, number } = splitDraft(draft);
  return within(
    ranges.filter((range) => range.family === family),
    number,
  );
}

function among(choices: readonly string[] | undefined, value: string | undefined): boolean {
  return !choices || (value !== undefined && choices.includes(value));
}

export function sessionMatches(choices: Selector["session"], { id, names }: SessionFacts): boolean {
  return choices?.some((each) => (typeof each === "string" ? names.has(each) : within([each], id))) ?? true;
}

/** Whether `session` may be the return of the client that `cut` met: it looks the same, and was dialled afterwards. */
export function isRedialOf(session: SessionFacts, cut: Observation): boolean {
  return session.id > cut.session.id && session.client === cut.session.client && session.requestedAt >= cut.time;
}

/** The fields of events that hold free text. Any other string is a tag, which may be written in any case. */
const TEXT_FIELDS: ReadonlySet<string> = new Set([
  "reason",
  "error",
  "detail",
  "text",
  "violation",
  "path",
  "protocol",
  "remoteAddress",
  "rule",
  "class",
  "name",
  "namespace",
]);

function scalarMatches(wanted: unknown, actual: unknown, field: string): boolean {
  if (typeof actual === "string" && (isMap(wanted) || TEXT_FIELDS.has(field))) {
    return scalarMatches(wanted, utf8.encode(actual), field);
  }
  if (typeof actual === "bigint" || typeof actual === "number") {
    const text = typeof wanted === "boolean" ? String(Number(wanted)) : String(wanted);
    return within([readRange(text, readId)], actual);
  }
  if (!(actual instanceof Uint8Array)) return actual !== undefined && fold(String(wanted)) === fold(String(actual));
  if (!isMap(wanted)) return patternMatches(utf8.encode(String(wanted)), actual);
  return patternMatches("glob" in wanted ? { glob: String(wanted.glob) } : readHex(String(wanted.hex)), actual);
}

/** A map names only the parts that matter. Parameters are named by their type. */
export function valueMatches(wanted: unknown, actual: unknown, field = ""): boolean {
  if (Array.isArray(wanted)) {
    if (!Array.isArray(actual)) return wanted.some((choice) => valueMatches(choice, actual, field));
    return wanted.length === actual.length && wanted.every((item, index) => valueMatches(item, actual[index], field));
  }
  if (isMap(wanted) && Array.isArray(actual)) {
    return Object.entries(wanted).every(([type, value]) => actual.some((pair) => valueMatches({ type, value }, pair)));
  }
  if (isMap(wanted) && isMap(actual))
    return Object.entries(wanted).every(([key, part]) => valueMatches(part, actual[key], key));
  try {
    return scalarMatches(wanted, actual, field);
  } catch (error) {
    if (error instanceof BadValue) return false;
    throw error;
  }
}

/** Whether `wanted` is the draft's name for the value that a field has. */
function namesValue(wanted: unknown, message: ControlMessage, field: string, codec: Codec | undefined): boolean {
  return [wanted].flat().some((name) => {
    try {
      return codec && isDeepStrictEqual(codec.buildMessage(message.type, { [field]: name })[field], message[field]);
    } catch {
      return false;
    }
  });
}

function fieldsMatch(fields: Readonly<Record<string, unknown>>, seen: Observation): boolean {
  const { event, session } = seen;
  if (event.type !== "ControlMessage") return valueMatches(fields, event);
  const message = seen.message ?? event.message;
  return Object.entries(fields).every(
    ([field, wanted]) => valueMatches(wanted, message[field]) || namesValue(wanted, message, field, session.codec),
  );
}

function codeOf({
  event,
  session: { codec },
}: Observation): [bigint | undefined, ReadonlyMap<bigint, string> | undefined] {
  if (event.type === "SessionEnded") return [event.code, codec?.codes.termination];
  if (event.type === "StreamEnded") return [event.end.code, codec?.codes.reset];
  if (event.type !== "ControlMessage") return [undefined, undefined];
  return [codec?.describe(event.message).code, codec?.codes.byMessage.get(event.message.type)];
}

function codeMatches(choices: readonly Code[], seen: Observation): boolean {
  const [code, names] = codeOf(seen);
  return code !== undefined && choices.some((choice) => choice === code || choice === names?.get(code));
}

export function namesMatch(keys: Selector, track: Track | undefined): boolean {
  return (
    (!keys.track || trackMatches(keys.track, track)) && (!keys.namespace || namespaceMatches(keys.namespace, track))
  );
}

/** Whether the keys that describe a unit hold, whatever kind of observation this is. */
export function keysMatch(keys: Selector, seen: Observation): boolean {
  const { event } = seen;
  const control = event.type === "ControlMessage" ? event : undefined;
  return (
    (keys.from === undefined || keys.from === seen.from) &&
    among(keys.message, control?.message.type) &&
    among(keys.role, seen.role) &&
    among(keys.stream, seen.stream) &&
    among(keys.by, event.type === "SessionEnded" || event.type === "Violation" ? event.by : undefined) &&
    among(keys.end, event.type === "StreamEnded" ? event.end.kind.toLowerCase() : undefined) &&
    within(keys.alias, seen.alias) &&
    within(keys.group, seen.group) &&
    within(keys.groupIndex, seen.groupIndex) &&
    within(keys.liveIndex, seen.liveIndex) &&
    within(keys.subgroup, seen.subgroup) &&
    within(keys.object, seen.object) &&
    within(keys.priority, seen.priority) &&
    within(keys.size, seen.size) &&
    within(keys.time, seen.time) &&
    sessionMatches(keys.session, seen.session) &&
    namesMatch(keys, seen.track) &&
    (keys.mainTrack === undefined ||
      keys.mainTrack === seen.session.volumes.isLargest(seen.trackId, (track) => namesMatch(keys, track))) &&
    (!keys.code || codeMatches(keys.code, seen)) &&
    (!keys.fields || fieldsMatch(keys.fields, seen))
  );
}

/** The events that a selector is about. Where it does not say, its keys do, and objects are the default. */
export function eventsOf({ event, message, role, by, end }: Selector): readonly string[] {
  if (event) return event;
  if (message || role) return ["ControlMessage"];
  if (by) return ["SessionEnded"];
  return end ? ["StreamEnded"] : ["Object", "Datagram"];
}

/** Whether only a session that is decoded can have what it selects. */
export function needsDecoding(selector: Selector): boolean {
  const { fired, on, namespace, track, alias, group, groupIndex, liveIndex, mainTrack, subgroup, priority } = selector;
  if (
    [namespace, track, alias, group, groupIndex, liveIndex, mainTrack, subgroup, priority].some(
      (key) => key !== undefined,
    )
  )
    return true;
  if (fired !== undefined) return false;
  if (on) return on === "control" || on === "object";
  return eventsOf(selector).some((type) => type === "ControlMessage" || type === "Object" || type === "Violation");
}

export function selects(selector: Selector, seen: Observation): boolean {
  if (
    seen.cancel &&
    seen.site !== "control" &&
    selector.role?.includes(seen.cancel.role) &&
    selector.fired === undefined
  ) {
    return selects({ ...selector, on: "control" }, asCancelMessage(seen) as Observation);
  }
  const { fired, on, to } = selector;
  if (fired !== undefined)
    return seen.signal?.name === fired && seen.signal.phase === "fired" && keysMatch(selector, seen);
  if (seen.signal || (to === undefined ? seen.departed : !seen.departed || seen.from === to)) return false;
  return (on ? on === seen.site : eventsOf(selector).includes(seen.event.type)) && keysMatch(selector, seen);
}
