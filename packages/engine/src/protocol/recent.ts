import { LRUCache } from "lru-cache";
import type { Track } from "../hook/hook.js";

const MAX_BYTES = 8 * 1024 * 1024;
/** With short names, that is 16,384 entries. */
const LEAST_WEIGHT = 512;

/** Roughly what a track costs: each name as bytes and as text. */
export function weightOf(track: Track | undefined): number {
  const names = track ? [...track.namespaceBytes, track.nameBytes] : [];
  return names.reduce((sum, name) => sum + 64 + 3 * (name?.length ?? 0), 0);
}

/** A map of what a peer can add to at will. When it is full, it forgets what was used longest ago. */
export function recentMap<Key extends bigint | number | string, Value extends {}>(
  weigh: (value: Value, key: Key) => number,
): LRUCache<Key, Value> {
  return new LRUCache({
    maxSize: MAX_BYTES,
    sizeCalculation: (value, key): number => Math.max(LEAST_WEIGHT, weigh(value, key)),
  });
}
