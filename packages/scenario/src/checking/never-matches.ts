// Why no traffic of a draft could meet a selector.

import { hasLastingControl } from "@moqtap/capability/internal";
import type { Codec, RuleLevel } from "@moqtap/wire";
import { eventsOf, valueMatches } from "../matching/matching.js";
import { CANCEL_ROLES, roleSentAs } from "../matching/observation.js";
import { fold, isMap, suggest } from "../syntax/building-blocks.js";
import { fieldsOfEvent } from "../syntax/event-fields.js";
import type { Selector, Site } from "../syntax/match.js";

type Key = keyof Selector;

const EVENT_OF_SITE: Readonly<Record<Site, string>> = {
  control: "ControlMessage",
  "stream-open": "StreamOpened",
  "stream-header": "StreamHeader",
  object: "Object",
  datagram: "Datagram",
  "stream-end": "StreamEnded",
};

const ALWAYS: readonly string[] = ["on", "event", "session", "time", "fields", "after"];
const OF_TRACK: readonly Key[] = ["from", "to", "namespace", "track", "mainTrack", "alias"];
const OF_GROUP: readonly Key[] = [...OF_TRACK, "group", "groupIndex", "liveIndex", "priority"];

/** The keys that each event can meet, besides those that all can. Any other event has only a side. */
const KEYS_OF_EVENT: Readonly<Record<string, readonly Key[]>> = {
  ControlMessage: [...OF_TRACK, "stream", "message", "role", "size", "code"],
  StreamHeader: [...OF_GROUP, "stream", "subgroup"],
  Object: [...OF_GROUP, "stream", "subgroup", "object", "size"],
  Datagram: [...OF_GROUP, "object", "size"],
  StreamEnded: [...OF_GROUP, "stream", "subgroup", "size", "end", "code"],
  SessionStarted: [],
  SessionRefused: [],
  DraftDetected: [],
  DraftAgreed: [],
  SessionEnded: ["by", "code"],
  Violation: ["by"],
};

const CONTROL_ONLY_ROLES: readonly string[] = ["setup", "max-request-id", "requests-blocked"];
const NAMESPACE_SUBSCRIPTION_ROLES: readonly string[] = [
  "subscribe-namespace",
  "namespace",
  "namespace-done",
  "request-ok",
  "request-error",
];

/** The draft's message types that a selector admits. */
export function messagesOf({ message, role }: Selector, codec: Codec): string[] {
  return [...codec.messages]
    .filter(
      ([type, { roles }]) => (message?.includes(type) ?? true) && (role?.some((each) => roles.includes(each)) ?? true),
    )
    .map(([type]) => type);
}

/** The streams on which a selector could find these messages. */
export function streamsOf({ stream }: Selector, types: readonly string[], { messages, traits }: Codec): string[] {
  const roles = types.flatMap((type) => messages.get(type)?.roles ?? []);
  const onRequestStream = {
    none: false,
    "namespace-subscriptions": roles.some((role) => NAMESPACE_SUBSCRIPTION_ROLES.includes(role)),
    all: roles.some((role) => !CONTROL_ONLY_ROLES.includes(role)),
  }[traits.requestStreams];
  const onControl = hasLastingControl(traits) || roles.includes("setup");
  const possible = [...(onControl ? ["control" as const] : []), ...(onRequestStream ? ["request" as const] : [])];
  return possible.filter((each) => stream?.includes(each) ?? true);
}

/** The names in a wanted value, without the ranges and patterns that no message could be built from. */
function namesIn(wanted: unknown, spell = (name: string): string => name): object | null {
  if (!isMap(wanted) || "glob" in wanted || "hex" in wanted) return null;
  return Object.fromEntries(Object.entries(wanted).map(([name, part]) => [spell(name), namesIn(part)]));
}

const asParameterName = (name: string): string => name.replace(/[-\s]|(?<=[a-z])(?=[A-Z])/g, "_");

/** A misspelt parameter or inner field. The codec names it when asked to build a message with it. */
function whyNoPart(field: string, wanted: unknown, types: readonly string[], codec: Codec): string | undefined {
  const written = namesIn(wanted);
  if (!written) return undefined;
  const spellings = [written, namesIn(wanted, asParameterName)];
  const reasons = types
    .filter((type) => codec.messages.get(type)?.fields.includes(field))
    .flatMap((type) =>
      spellings.map((names) => {
        try {
          return void codec.buildMessage(type, { [field]: names });
        } catch (error) {
          return `${(error as Error).message}.`;
        }
      }),
    );
  return reasons.includes(undefined) ? undefined : reasons[0];
}

function whyNoMessage(selector: Selector, codec: Codec): string | undefined {
  const { message, role, fields = {} } = selector;
  const types = messagesOf(selector, codec);
  if (types.length === 0) {
    const [first] = message ?? [];
    if (first === undefined || codec.messages.has(first)) {
      return `the draft has no ${first ?? "message"} with the role ${role?.join(" or ")}.`;
    }
    const mend = `${suggest(first, [...codec.messages.keys()])} A "role" holds on every draft.`;
    return `the draft has no message ${message?.join(" or ")}. ${mend}`;
  }
  const known = [...new Set(types.flatMap((type) => codec.messages.get(type)?.fields ?? []))];
  const strayField = whyNoField(selector, "the message", known);
  if (strayField) return strayField;
  const strayPart = Object.entries(fields)
    .map(([field, wanted]) => whyNoPart(field, wanted, types, codec))
    .find(Boolean);
  if (strayPart) return strayPart;
  if (streamsOf(selector, types, codec).length > 0) return undefined;
  return `the draft does not send it on a ${selector.stream?.join(" or ")} stream.`;
}

function whyNoCode(selector: Selector, event: string, codec: Codec): string | undefined {
  const { codes } = codec;
  const ofMessages = messagesOf(selector, codec).map((type) => codes.byMessage.get(type));
  const tables = event === "ControlMessage" ? ofMessages : [event === "SessionEnded" ? codes.termination : codes.reset];
  const names = tables.flatMap((table) => [...(table?.values() ?? [])]);
  if (!selector.code?.every((code) => typeof code === "string" && !names.includes(code))) return undefined;
  return `the draft has no such code as ${selector.code.join(" or ")}. ${suggest(String(selector.code[0]), names)}`;
}

function whyNoData(
  { stream, alias, group, groupIndex, liveIndex, subgroup, priority }: Selector,
  event: string,
): string | undefined {
  if (priority?.every(({ min = 0 }) => min > 255)) return "a priority is at most 255.";
  if (!stream || stream.includes("subgroup")) return undefined;
  if (event !== "StreamEnded" && !stream.includes("fetch"))
    return `a ${stream.join(" or ")} stream carries no objects.`;
  if (liveIndex) return "what is fetched is not live.";
  if (alias) return "only a subgroup stream has an alias. Match on track.";
  const needsGroup = event !== "Object" && (group || groupIndex || subgroup || priority);
  return needsGroup ? "only a subgroup stream belongs to one group." : undefined;
}

function whyNoField({ fields = {} }: Selector, owner: string, known: readonly string[]): string | undefined {
  const stray = Object.keys(fields).find((field) => !known.includes(field));
  return stray === undefined ? undefined : `${owner} has no field "${stray}". ${suggest(stray, known)}`;
}

const LEVELS: readonly RuleLevel[] = ["must", "should", "suspect"];

/** A misspelt name would make a `never` hold for ever. */
function whyNoViolation({ by, fields = {} }: Selector, codec: Codec): string | undefined {
  if (by?.every((each) => each === "proxy")) return "only the client and the relay are judged.";
  const names = { rule: Object.keys(codec.rules), level: LEVELS };
  for (const [field, known] of Object.entries(names)) {
    const wanted = [fields[field] ?? []].flat();
    const couldMatch = (each: unknown): boolean => known.some((name) => valueMatches(each, name, field));
    if (wanted.length === 0 || wanted.some(couldMatch)) continue;
    return `the draft has no ${field} ${JSON.stringify(wanted[0])}. ${suggest(String(wanted[0]), known)}`;
  }
  return undefined;
}

function whyNoEnd({ end, on, to }: Selector): string | undefined {
  if (!end?.every((each) => each === "cancelled")) return undefined;
  if (on)
    return 'a cancelled stream does not reach stream-end. A mark or expectation sees it with "event: StreamEnded".';
  return to && "a cancelled stream's end never leaves. Use from.";
}

function whyNotThisEvent(selector: Selector, event: string, codec: Codec): string | undefined {
  const allowed = [...ALWAYS, ...(KEYS_OF_EVENT[event] ?? ["from"])];
  const stray = (Object.keys(selector) as Key[]).find((key) => selector[key] !== undefined && !allowed.includes(key));
  if (stray) {
    const mend = event === "StreamOpened" ? " Nothing has been read yet: use stream-header." : "";
    return `${selector.on ?? event} has no "${stray}".${mend}`;
  }
  if (event === "Datagram" && !codec.traits.hasDatagrams) return "the draft has no datagrams.";
  if (event === "Violation")
    return whyNoField(selector, event, fieldsOfEvent(event)) ?? whyNoViolation(selector, codec);
  const why =
    event === "ControlMessage"
      ? whyNoMessage(selector, codec)
      : (whyNoField(selector, event, fieldsOfEvent(event)) ?? whyNoEnd(selector) ?? whyNoData(selector, event));
  return why ?? whyNoCode(selector, event, codec);
}

/** Whether a selector takes a cancelled request stream for the message that other drafts have. */
export function selectsCancel({ role = [], message, fields }: Selector, codec: Codec): boolean {
  const isCancel = role.some((each) => Object.values(CANCEL_ROLES).includes(each));
  return isCancel && !message && !fields && codec.traits.requestStreams === "all";
}

/** For a mark or an expectation. */
export function whyNeverSelects(selector: Selector, codec: Codec): string | undefined {
  const { role = [], message, fields } = selector;
  const isAnswer = role.includes("request-error") || role.includes("publish-done");
  const selectsEnd = isAnswer && !message && !fields && codec.traits.requestsEndBy === "stream-end";
  return selectsEnd || selectsCancel(selector, codec) || selector.fired !== undefined
    ? undefined
    : whyNeverMatches(selector, codec);
}

/** For a rule. Undefined if it could match. */
export function whyNeverMatches(selector: Selector, codec: Codec): string | undefined {
  const events = selector.on ? [EVENT_OF_SITE[selector.on]] : eventsOf(selector);
  const reasons = events.map((event) => whyNotThisEvent(selector, event, codec));
  return reasons.includes(undefined) ? undefined : reasons[0];
}

/** For a session's name, which a message type or a role gives. */
export function whyNeverSent(sends: readonly string[], codec: Codec): string | undefined {
  const { messages } = codec;
  const roles = [...messages.values()].flatMap((each) => each.roles);
  if (sends.some((each) => messages.has(each) || roles.some((role) => fold(role) === fold(roleSentAs(each, codec)))))
    return undefined;
  return `the draft has no message or role ${sends.join(" or ")}. ${suggest(sends[0] ?? "", [...messages.keys()])}`;
}
