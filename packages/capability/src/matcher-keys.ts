import type { DraftId } from "@moqtap/wire";
import { codecFor } from "./registry.js";

/** What a matcher can be keyed on, in the order in which keys are checked. */
export const MATCHER_KEYS = [
  "TrackAlias",
  "GroupId",
  "SubgroupId",
  "ObjectId",
  "Priority",
  "EveryNth",
  "Namespace",
  "TrackName",
  "Size",
] as const;
export type MatcherKey = (typeof MATCHER_KEYS)[number];

/** How an object arrives. */
export type MatchKind = "subgroup" | "fetch" | "datagram";

/** A rule keyed on something that no unit it could claim ever carries. */
export interface UnsupportedMatcherKey {
  readonly draft: DraftId;
  /** Undefined where the rule names no kind. */
  readonly kind: MatchKind | undefined;
  readonly key: MatcherKey;
}

const KEY_NEVER_CARRIED: Readonly<Record<MatchKind, MatcherKey | undefined>> = {
  subgroup: undefined,
  fetch: "TrackAlias",
  datagram: "SubgroupId",
};

/** Whether a rule keyed on `key` can ever claim a unit of `kind`, or of any kind if that is undefined. */
export function supportsMatcher(draft: DraftId, kind: MatchKind | undefined, key: MatcherKey): boolean {
  const traits = codecFor(draft)?.traits;
  if (!traits || (kind === "datagram" && !traits.hasDatagrams)) return false;
  const missing = kind === undefined ? Object.values(KEY_NEVER_CARRIED) : [KEY_NEVER_CARRIED[kind]];
  return missing.some((absent) => absent !== key);
}
