// What the checker remembers of one peer of one session, and how long it waits.

import { LRUCache } from "lru-cache";

export const LIMITS = {
  requests: 2048,
  /** Unanswered ones, of one request. */
  updates: 64,
  aliases: 1024,
  streams: 4096,
  /** A track keeps this many groups for ever, and more while they are recent, since a backlog comes in any order. */
  groupsOfTrack: 16,
  recentGroupsOfTrack: 1024,
  /** Objects and subgroups, of all tracks together. */
  objects: 32_768,
  /** Published objects, of all sessions together, to compare with what the relay sends. */
  originals: 4096,
  gaps: 16,
  /** IDs out of sequence, token aliases, active namespaces, waiting messages and open questions: of each. */
  entries: 4096,
} as const;

/** How long one stream may lag behind another before its silence means anything. */
export const REORDER_MS = 1000;
/** How long a peer may take to act, and its data in flight to arrive. */
export const PATIENCE_MS = 5000;

/** For how long a group is recent. */
export const RECENT_MS = 10_000;

export const FORGOTTEN = "traffic past what the checker remembers";

/** A map that forgets what was used longest ago. It grows as it fills, which `max` would not. */
export function recentMap<Key extends {}, Value extends {}>(
  maxSize: number,
  forget: (value: Value) => void,
): LRUCache<Key, Value> {
  return new LRUCache({
    maxSize,
    sizeCalculation: (): number => 1,
    dispose: (value, _, reason): void => {
      if (reason === "evict") forget(value);
    },
  });
}
