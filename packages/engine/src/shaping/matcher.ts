import { isDeepStrictEqual } from "node:util";
import type { MatcherKey } from "@moqtap/capability";
import type { Matcher, Range, Ranges } from "../contract/shaping.js";
import type { ObjectInfo, Track } from "../hook/hook.js";

const KEY_OF_FIELD = {
  trackAlias: "TrackAlias",
  groupId: "GroupId",
  subgroupId: "SubgroupId",
  objectId: "ObjectId",
  priority: "Priority",
  everyNth: "EveryNth",
  namespace: "Namespace",
  trackName: "TrackName",
  size: "Size",
} as const satisfies Record<Exclude<keyof Matcher, "from" | "kind">, MatcherKey>;

/** The value keys that a matcher names. */
export function keysOf(matcher: Matcher): MatcherKey[] {
  return Object.entries(KEY_OF_FIELD).flatMap(([field, key]) =>
    matcher[field as keyof Matcher] === undefined ? [] : key,
  );
}

function inRange(value: bigint | number, range: Range): boolean {
  const { min = value, max = value } = typeof range === "object" ? range : { min: range, max: range };
  return value >= min && value <= max;
}

function within(value: bigint | number | undefined, ranges: Ranges | undefined): boolean {
  if (ranges === undefined) return true;
  return value !== undefined && [ranges].flat().some((range) => inRange(value, range));
}

function namesMatch({ namespace, trackName }: Matcher, track: Track | undefined): boolean {
  if (namespace === undefined && trackName === undefined) return true;
  if (!track) return false;
  const inNamespace =
    typeof namespace === "function" ? namespace(track) : !namespace || isDeepStrictEqual(namespace, track.namespace);
  return inNamespace && (typeof trackName === "function" ? trackName(track) : (trackName ?? track.name) === track.name);
}

/** Whether an object meets every key but `from` and `everyNth`. */
export function matches(matcher: Matcher, object: ObjectInfo, track: Track | undefined): boolean {
  return (
    (matcher.kind ?? object.streamKind) === object.streamKind &&
    within(object.trackAlias, matcher.trackAlias) &&
    within(object.groupId, matcher.groupId) &&
    within(object.subgroupId, matcher.subgroupId) &&
    within(object.objectId, matcher.objectId) &&
    within(object.priority, matcher.priority) &&
    within(object.payloadLength, matcher.size) &&
    namesMatch(matcher, track)
  );
}
