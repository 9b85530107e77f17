// Translates between draft-neutral facts and intents, and the meanings that a draft gives its fields.

import type { GroupOrder, MessageFacts, MessageIntent, MessageRole } from "../contract/roles.js";

/** Meanings whose field holds the fact of the same name as it is. */
const PLAIN_FACTS = [
  "requestId",
  "relatedRequestId",
  "namespace",
  "trackName",
  "trackAlias",
  "code",
  "reason",
  "streamCount",
  "versions",
  "path",
  "authority",
  "uri",
] as const;

const ORDER_FACTS = ["groupOrder", "fillGroupOrder", "trackGroupOrder"] as const;

const PRIORITY_FACTS = ["subscriberPriority", "fillPriority", "defaultPriority"] as const;

/** What a field stands for. */
export type Meaning =
  | (typeof PLAIN_FACTS)[number]
  | (typeof ORDER_FACTS)[number]
  | (typeof PRIORITY_FACTS)[number]
  | "selectedVersion"
  | "maxRequestId"
  | "firstUnprocessedRequestId"
  // The range that a fetch asks for. An end object "plus one" is zero for the whole group.
  | "rangeForm"
  | "startGroup"
  | "startObject"
  | "endGroup"
  | "endGroupDelta"
  | "endObject"
  | "endObjectPlusOne"
  // What the answer to a fetch will deliver.
  | "deliveryOrder"
  | "lastGroup"
  | "lastObject"
  | "lastObjectPlusOne"
  | "largestGroup"
  | "largestObject"
  // The bounds of what a subscription delivers.
  | "firstGroup"
  | "groupAfterLast"
  // A namespace as one string with slashes, and an ID that is both the request's and the track's alias.
  | "joinedNamespace"
  | "subscriptionId"
  // Priorities of which the higher goes first, and orders that are 1 for ascending and 0 for descending.
  | "subscriberUrgency"
  | "publisherUrgency"
  | "subscriberOrdered"
  | "publisherOrdered"
  // Zero if the namespace has ended.
  | "namespaceActive"
  | "namespaceCount"
  // Which namespace message of its stream this refers to, from zero.
  | "namespaceOrdinal";

export type Meanings = Partial<Record<Meaning, unknown>>;

const ORDER_ON_WIRE: Readonly<Record<GroupOrder, number>> = { ascending: 1, descending: 2 };
const ORDER_BY_VALUE: readonly (GroupOrder | undefined)[] = [undefined, "ascending", "descending"];
const GENEROUS_MAX_REQUEST_ID = 1_000_000_000n;

const ABOUT_RECEIVERS_REQUEST: ReadonlySet<MessageRole> = new Set<MessageRole>([
  "subscribe-ok",
  "fetch-ok",
  "request-ok",
  "request-error",
  "publish-done",
  "publish-namespace-cancel",
]);

function rangeOf(meanings: Meanings): MessageFacts["range"] {
  const { startGroup, startObject, endGroup, endGroupDelta, endObject, endObjectPlusOne } = meanings as Partial<
    Record<Meaning, bigint>
  >;
  if (startGroup === undefined || startObject === undefined) return undefined;
  const group = endGroupDelta === undefined ? endGroup : startGroup + endGroupDelta;
  if (group === undefined) return undefined;
  const object = endObjectPlusOne ? endObjectPlusOne - 1n : endObject;
  return {
    start: { group: startGroup, object: startObject },
    end: object === undefined ? { group } : { group, object },
  };
}

export function factsFrom(role: MessageRole, meanings: Meanings): MessageFacts {
  const facts: Partial<Record<keyof MessageFacts, unknown>> = { role };
  for (const name of PLAIN_FACTS) facts[name] = meanings[name];
  for (const name of ORDER_FACTS) facts[name] = ORDER_BY_VALUE[Number(meanings[name] ?? 0)];
  if (meanings.requestId !== undefined) facts.requester = ABOUT_RECEIVERS_REQUEST.has(role) ? "receiver" : "sender";
  for (const name of PRIORITY_FACTS) if (meanings[name] !== undefined) facts[name] = Number(meanings[name]);
  if (meanings.selectedVersion !== undefined) facts.versions = [meanings.selectedVersion];
  if (role === "fetch") facts.range = rangeOf(meanings);
  return Object.fromEntries(Object.entries(facts).filter(([, fact]) => fact !== undefined)) as unknown as MessageFacts;
}

/** A `code` or a `rangeForm` is given as the names that drafts have for it. */
export function meaningsFrom(intent: MessageIntent, version: bigint | undefined): Meanings {
  switch (intent.role) {
    case "setup": {
      const maxRequestId = intent.maxRequestId ?? GENEROUS_MAX_REQUEST_ID;
      return { ...intent, maxRequestId, versions: [version], selectedVersion: version };
    }
    case "fetch": {
      const { start, end } = intent.range;
      return {
        ...intent,
        groupOrder: ORDER_ON_WIRE[intent.groupOrder],
        rangeForm: [end.object === undefined ? "ABSOLUTE_START_GROUP_END" : "ABSOLUTE_RANGE"],
        startGroup: start.group,
        startObject: start.object,
        endGroup: end.group,
        endGroupDelta: end.group - start.group,
        endObject: end.object,
        endObjectPlusOne: end.object === undefined ? 0n : end.object + 1n,
      };
    }
    case "fetch-ok":
      return {
        requestId: intent.requestId,
        deliveryOrder: ORDER_ON_WIRE[intent.groupOrder],
        lastGroup: intent.end.group,
        lastObject: intent.end.object,
        lastObjectPlusOne: intent.end.object + 1n,
        largestGroup: intent.largest?.group,
        largestObject: intent.largest?.object,
      };
    case "goaway":
      // The intent does not say which requests were seen, so it claims none of them as safe to retry elsewhere.
      return { ...intent, firstUnprocessedRequestId: GENEROUS_MAX_REQUEST_ID + (intent.from === "client" ? 1n : 0n) };
    case "publish-done":
      return { ...intent, code: ["TRACK_ENDED"] };
    case "request-error":
      return { ...intent, code: ["DOES_NOT_EXIST", "TRACK_DOES_NOT_EXIST"] };
    default:
      return intent;
  }
}
