// Every rule. Which of them a draft has, and where its text says so, is in that draft's package.

import type { Codec, RuleLevel, RuleName } from "@moqtap/wire";

export interface Rule {
  /** The level of a finding that is proven, unless the draft gives another. */
  readonly level: RuleLevel;
  readonly summary: string;
  /** One unit decides it, so it is still judged when the rest of the session cannot be. */
  readonly standsAlone?: true;
}

const must = (summary: string): Rule => ({ level: "must", summary });
const should = (summary: string): Rule => ({ level: "should", summary });
/** The wire cannot prove these, since a packet may always still be on its way, or the text only implies them. */
const suspect = (summary: string): Rule => ({ level: "suspect", summary });
const alone = (rule: Rule): Rule => ({ ...rule, standsAlone: true });

/** The rules, by name. */
export const RULES: Readonly<Record<RuleName, Rule>> = {
  "setup-first": must("The control stream starts with its sender's SETUP"),
  "setup-version": must("The server selects a version that was offered"),
  "setup-path": alone(must("Only a client on raw QUIC sends PATH")),
  "setup-authority": alone(must("Only a client on raw QUIC sends AUTHORITY")),
  "control-stream-closed": must("The control stream stays open while the session lasts"),
  "stream-type": alone(must("A unidirectional stream has a type that the draft defines")),
  "request-stream-start": must("A bidirectional stream starts with a request that may open one"),
  "wrong-stream": must("A message is sent on its kind of stream"),
  "request-fin-early": must("A request's stream is not finished before its reply and any PUBLISH_DONE"),
  "goaway-repeated": must("GOAWAY is sent once at most, for the session and for each request"),
  "goaway-uri": alone(must("A client's GOAWAY has no URI")),
  "goaway-id": alone(must("GOAWAY's request ID is one of the receiver's")),
  "goaway-accepted": must("A request that arrives after GOAWAY was sent is refused"),
  "goaway-by-requester": must("Only a request's receiver sends GOAWAY on its stream"),
  "request-after-goaway": suspect("No request is made after a GOAWAY has arrived"),

  "request-id-parity": must("A client's request IDs are even, and a server's odd"),
  "request-id-reused": must("No request ID is used twice"),
  "request-id-sequence": must("Request IDs are used in order"),
  "request-id-limit": must("Request IDs stay below the peer's maximum"),
  "request-limit-grows": must("The maximum request ID only grows"),
  "blocked-repeated": should("Being blocked is reported once for each maximum"),
  "reply-unknown-request": must("A reply names a request that was made"),
  "unknown-request": suspect("An ending or a fetch stream names a request that was made"),

  "subscribe-reply": must("A SUBSCRIBE gets one reply, of its own kind"),
  "publish-reply": must("A PUBLISH gets one reply, of its own kind"),
  "fetch-reply": must("A FETCH gets one reply, of its own kind"),
  "publish-namespace-reply": must("A published namespace gets one reply, of its own kind"),
  "subscribe-namespace-reply": must("A subscription to a prefix gets one reply, of its own kind"),
  "update-reply": must("An update gets one reply"),
  "reply-first": must("The reply to a namespace request comes first on its stream"),
  "subscribe-reply-first": must("SUBSCRIBE_OK comes before SUBSCRIBE_DROP"),
  "reply-properties": must("An acceptance has track properties only where it describes a track"),

  "update-unknown-request": must("An update names a request that was made"),
  "update-not-allowed": must("Only a requester or a subscriber sends an update"),
  "update-limit": must("Unanswered updates stay within the peer's maximum"),
  "update-widens": must("An update only narrows a subscription"),
  "update-start-back": must("An update may move a subscription's end, but does not move its start back"),
  "update-failed": suspect("A subscription whose update failed is ended"),
  "new-group-request": must("A new group is asked only of a track with dynamic groups"),
  "publish-state": must("Only a subscription's publisher reports its state"),

  "subscription-repeated": must("A subscriber has one subscription to a track at a time"),
  "duplicate-accepted": must("A second subscription to a track is refused"),
  "filter-range": alone(must("A filter does not end before it starts")),
  "start-group-early": must("A subscription does not start before the group that was asked for"),
  "alias-in-use": must("An alias does not stand for two tracks at once"),
  "alias-unexplained": suspect("Data uses an alias that some message gives"),
  "object-after-error": must("A refused subscription gets no objects"),
  "object-outside-filter": must("Objects lie within the subscription's filter"),
  "object-while-paused": must("A paused subscription gets no objects"),
  "data-after-cancel": suspect("Objects stop once their request is cancelled"),
  "data-after-done": suspect("No objects follow PUBLISH_DONE"),
  "stream-count": must("PUBLISH_DONE counts every stream that was opened"),

  "subgroup-split": suspect("A subgroup uses one stream, unless that is reset"),
  "subgroup-reopened": suspect("A subgroup that the subscriber stopped is not opened again"),
  "subgroup-priority": must("A subgroup has one priority"),
  "past-subgroup-end": must("No object follows the last of a finished subgroup"),
  "past-group-end": must("No object lies past the end of its group"),
  "past-track-end": must("No object lies past the end of its track"),
  "object-at-end-marker": must("No object has the place of a status that ends its group or track"),
  "object-differs": must("An object that is sent again is the same"),
  "delivery-mode": must("A track uses streams or datagrams, and not both"),
  "immutable-repeated": alone(must("An object has one set of immutable properties at most")),
  "group-gap": must("A declared gap in group IDs is true, and is stated once"),
  "object-gap": must("A declared gap in object IDs is true, and is stated once"),

  "fetch-range": alone(must("A fetch does not end before it starts")),
  "fetch-ok-range": must("FETCH_OK does not end before the fetch starts"),
  "fetch-order": must("Fetched groups keep their order, and objects rise within each"),
  "fetch-outside-range": must("Fetched objects lie within the range that was asked for"),
  "fetch-priority": must("A fetched subgroup has one priority"),
  "fetch-first-object": alone(must("The first fetched object inherits no field")),
  "joining-fetch-accepted": must("A fetch that joins no subscription is refused"),
  "joining-fetch-filter": must("A fetch joins only a subscription that starts at the next object"),

  "namespace-done-unknown": must("A namespace ends only after it was announced"),
  "namespace-repeated": must("A namespace that is active is not announced again"),
  "prefix-overlap-accepted": must("A prefix that overlaps an accepted one is refused"),

  "token-in-setup": alone(must("A client's SETUP neither uses nor deletes a token alias")),
  "token-alias-repeated": must("A token alias is not registered twice"),
  "token-unknown-accepted": must("A request with an unregistered token alias is refused"),
  "token-cache-size": must("Registered tokens fit in the peer's cache"),
  "token-alias-early": must("A token alias is not used or deleted while another stream's message about it is open"),

  "parameter-repeated": alone(must("A parameter is not repeated, unless its definition allows that")),
  "parameter-unknown": alone(must("A parameter is one that the draft defines for its message")),
  "message-type": alone(must("A message has a type that the draft defines")),
  "malformed-message": alone(must("A message is well formed")),
  "malformed-object": alone(must("A data stream's header and objects are well formed")),
  "malformed-datagram": alone(must("A datagram is well formed")),
  "fin-inside-object": alone(should("A stream is not finished inside an object")),
  "object-status": alone(should("An object's status is one that the draft defines")),
  "status-properties": alone(must("An object whose status bars properties has none")),

  "relay-object-changed": must("A relay forwards an object unchanged"),
  "relay-stream-order": must("A relay neither reorders nor drops objects inside a stream"),
  "relay-upstream-subscription": suspect("A relay subscribes upstream before it accepts a subscription"),
  "relay-properties": must("A relay passes on unknown and immutable properties"),
  "relay-forward-state": suspect("A relay asks upstream for objects while a subscriber wants them"),
  "relay-invalid-passed-on": must("A relay does not pass an invalid message to another session"),
};

/** A rule as one draft has it. */
export interface DraftRule {
  readonly rule: RuleName;
  readonly level: RuleLevel;
  readonly section: string;
  readonly summary: string;
}

export function ruleIn(codec: Codec, rule: RuleName): DraftRule | undefined {
  const stated = codec.rules[rule];
  if (stated === undefined) return undefined;
  const { level: usual, summary } = RULES[rule];
  const [section, level] = typeof stated === "string" ? [stated, usual] : stated;
  return { rule, level, section, summary };
}

/** The rules that a draft has. */
export function rulesOf(codec: Codec): DraftRule[] {
  return (Object.keys(RULES) as RuleName[]).flatMap((rule) => ruleIn(codec, rule) ?? []);
}
