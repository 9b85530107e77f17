import type { Extension, ObjectFields } from "@moqtap/wire";

/** Text is sent as UTF-8. */
export type Name = string | Uint8Array;
/** A tuple. A single string is split at each "/". */
export type Namespace = string | readonly Name[];

/** An object to publish. */
export interface ObjectInput {
  readonly groupId: bigint | number;
  /** Default 0, or the object's ID where it has a stream of its own. */
  readonly subgroupId?: bigint | number;
  readonly objectId: bigint | number;
  /** Default 128. */
  readonly priority?: number;
  readonly payload?: Uint8Array | string;
  /** In milliseconds, where the protocol has timestamps. */
  readonly timestamp?: bigint | number;
  readonly status?: bigint;
  readonly extensions?: readonly Extension[];
}

export const DEFAULT_PRIORITY = 128;

const encoder = new TextEncoder();

export function toBytes(name: Name): Uint8Array {
  return typeof name === "string" ? encoder.encode(name) : name;
}

export function toTuple(namespace: Namespace): Uint8Array[] {
  return (typeof namespace === "string" ? namespace.split("/") : namespace).map(toBytes);
}

/** Equal exactly for equal tuples. */
export function keyOf(tuple: readonly Uint8Array[]): string {
  return tuple.map((part) => `${part.join()};`).join("");
}

export function isUnder(namespace: readonly Uint8Array[], prefix: readonly Uint8Array[]): boolean {
  return keyOf(namespace.slice(0, prefix.length)) === keyOf(prefix);
}

export function compareIds(a: bigint, b: bigint): number {
  return a === b ? 0 : a < b ? -1 : 1;
}

/** The fields of an object that do not come from a subgroup's header. */
export function bodyOf(object: Omit<ObjectInput, "groupId">): ObjectFields {
  const { objectId, payload, status, extensions, timestamp } = object;
  return {
    objectId: BigInt(objectId),
    payload: payload === undefined ? undefined : toBytes(payload),
    timestamp: timestamp === undefined ? undefined : BigInt(timestamp),
    status,
    extensions,
  };
}

/** The fields of an object that states its own place, as on a fetch stream. */
export function placedBodyOf(object: ObjectInput): ObjectFields & { readonly groupId: bigint } {
  const { groupId, subgroupId = 0, priority = DEFAULT_PRIORITY } = object;
  return { ...bodyOf(object), groupId: BigInt(groupId), subgroupId: BigInt(subgroupId), priority };
}
