// Translates between draft-neutral facts and intents, and the meanings that a draft gives its fields.

import type { GroupOrder, MessageFacts, MessageIntent, MessageRole, TrackFacts } from "../contract/roles.js";
import { endOf, filterOf } from "./filters.js";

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
  "timescale",
  "retentionMs",
  "maxRequestId",
  "firstUnprocessedRequestId",
  "firstGroup",
  "groupAfterLast",
  "namespaceOrdinal",
] as const;

const ORDER_FACTS = ["groupOrder", "fillGroupOrder", "trackGroupOrder"] as const;

const PRIORITY_FACTS = ["subscriberPriority", "fillPriority", "defaultPriority"] as const;

/** What a field stands for. */
export type Meaning =
  | (typeof PLAIN_FACTS)[number]
  | (typeof ORDER_FACTS)[number]
  | (typeof PRIORITY_FACTS)[number]
  | "selectedVersion"
  | "forward"
  | "paused"
  | "trackProperties"
  // The range that a request asks for. A value "plus one" is zero for none. A form is read as its name.
  | "rangeForm"
  | "fetchForm"
  | "joiningStart"
  | "startGroupPlusOne"
  | "endGroupPlusOne"
  | "floorGroup"
  | "startGroup"
  | "startObject"
  | "endGroup"
  | "endGroupDelta"
  | "endObject"
  | "endObjectPlusOne"
  // What holds a range: for subscriptions alone, or for fetches too. A fill's meanings are collected apart.
  | "subscriptionFilter"
  | "locationFilter"
  | "fill"
  // What the answer to a fetch will deliver.
  | "deliveryOrder"
  | "lastGroup"
  | "lastObject"
  | "lastObjectPlusOne"
  // The largest object, as one field or as two.
  | "contentExists"
  | "largest"
  | "largestGroup"
  | "largestObject"
  // The groups that a subscription will not deliver.
  | "firstDropped"
  | "lastDropped"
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
  | "namespaceCount";

export type Meanings = Partial<Record<Meaning, unknown>>;

const ORDER_ON_WIRE: Readonly<Record<GroupOrder, number>> = { ascending: 1, descending: 2 };
const ORDER_BY_VALUE: readonly (GroupOrder | undefined)[] = [undefined, "ascending", "descending"];
const DEFAULT_PRIORITY = 128;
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
  const { startGroup: group, startObject: object } = meanings as Partial<Record<Meaning, bigint>>;
  const end = endOf(meanings);
  return group === undefined || object === undefined ? undefined : end && { start: { group, object }, end };
}

export function factsFrom(role: MessageRole, own: Meanings): MessageFacts {
  const fill = own.fill as Meanings | undefined;
  const meanings = fill ? { ...own, fillPriority: fill.fillPriority, fillGroupOrder: fill.fillGroupOrder } : own;
  const facts: Partial<Record<keyof MessageFacts, unknown>> = { role };
  for (const name of PLAIN_FACTS) facts[name] = meanings[name];
  for (const name of ORDER_FACTS) facts[name] = ORDER_BY_VALUE[Number(meanings[name] ?? 0)];
  if (meanings.requestId !== undefined) facts.requester = ABOUT_RECEIVERS_REQUEST.has(role) ? "receiver" : "sender";
  for (const name of PRIORITY_FACTS) if (meanings[name] !== undefined) facts[name] = Number(meanings[name]);
  if (meanings.selectedVersion !== undefined) facts.versions = [meanings.selectedVersion];
  if (role === "fetch") facts.range = rangeOf(meanings);
  const { lastGroup: endGroup, lastObject: endObject, lastObjectPlusOne: endObjectPlusOne } = meanings;
  facts.fetchEnd = endOf({ endGroup, endObject, endObjectPlusOne });
  if (!facts.range) facts.filter = filterOf(meanings);
  if (fill) facts.fill = { filter: filterOf(fill) };
  const { forward, paused, largest, largestGroup: group, largestObject: object, trackProperties } = meanings;
  if ((forward ?? paused) !== undefined) facts.forward = forward === undefined ? !paused : Boolean(forward);
  facts.largest = largest ?? (group === undefined ? undefined : { group, object });
  if ((trackProperties as unknown[] | undefined)?.length) facts.trackProperties = trackProperties;
  return Object.fromEntries(Object.entries(facts).filter(([, fact]) => fact !== undefined)) as unknown as MessageFacts;
}

/** What is the default on every draft is left unsaid. */
function trackMeanings({ largest, defaultPriority, trackGroupOrder }: TrackFacts): Meanings {
  return {
    contentExists: largest && 1,
    largestGroup: largest?.group,
    largestObject: largest?.object,
    defaultPriority: defaultPriority === DEFAULT_PRIORITY ? undefined : defaultPriority,
    trackGroupOrder: trackGroupOrder === "descending" ? ORDER_ON_WIRE.descending : undefined,
  };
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
        locationFilter: true,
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
        trackProperties: intent.trackProperties,
      };
    case "goaway":
      // The intent does not say which requests were seen, so it claims none of them as safe to retry elsewhere.
      return { ...intent, firstUnprocessedRequestId: GENEROUS_MAX_REQUEST_ID + (intent.from === "client" ? 1n : 0n) };
    case "subscribe-ok":
    case "request-ok":
      return { ...intent, ...trackMeanings(intent) };
    case "publish-done":
      return { ...intent, ...trackMeanings(intent), code: intent.code ?? ["TRACK_ENDED"] };
    case "request-error":
      return { ...intent, code: intent.code ?? ["DOES_NOT_EXIST", "TRACK_DOES_NOT_EXIST"] };
    default:
      return intent;
  }
}
