import type { MatchKind } from "@moqtap/capability";
import type { Side, Track } from "../hook/hook.js";

/** A value, a range with both ends included and either open, or a list that means any of them. */
export type Ranges = Range | readonly Range[];
export type Range = bigint | number | { readonly min?: bigint | number; readonly max?: bigint | number };

/** Claims the objects that meet every key given. One with no key but `from` also claims unparsed data. */
export interface Matcher {
  readonly from?: Side;
  readonly kind?: MatchKind;
  readonly trackAlias?: Ranges;
  readonly groupId?: Ranges;
  readonly subgroupId?: Ranges;
  readonly objectId?: Ranges;
  readonly priority?: Ranges;
  /** The nth, 2nth and so on of a session's objects that meet the other keys. */
  readonly everyNth?: number;
  readonly namespace?: readonly string[] | ((track: Track) => boolean);
  readonly trackName?: string | ((track: Track) => boolean);
  /** The payload's length. */
  readonly size?: Ranges;
}

/** A token bucket. Each direction has its own tokens, as on a full-duplex link. */
export interface BucketConfig {
  readonly name: string;
  readonly bitsPerSecond: number;
  /** Default: 20 ms of the rate, and at least 1,500. */
  readonly burstBytes?: number;
  /** Default "session". A shared bucket serves all sessions. */
  readonly scope?: "session" | "shared";
}

export interface ClassConfig {
  readonly name: string;
  /** Default: everything. */
  readonly match?: Matcher;
  /** With none, the class is not limited. */
  readonly bucket?: string;
  /** Under the "priority" discipline, lower goes first, as in MoQT. Default 128. */
  readonly priority?: number;
  /** Under the "weighted" discipline, this class's share of its bucket. Default 1. */
  readonly weight?: number;
}

/** Each stream's queue of shaped objects. Datagrams have one per class, and overflow always drops them. */
export interface QueueConfig {
  /** Default 1 MiB. */
  readonly maxBytes?: number;
  /** Default 256. */
  readonly maxObjects?: number;
  /** Default "block", which stalls the sender. "drop-tail" keeps any object that Drop would be refused on. */
  readonly overflow?: "block" | "drop-tail" | "reset";
  /** How long an object may wait for tokens. Default: for ever. */
  readonly maxAgeMs?: number;
  /** Default "deliver", which lets an expired object past its bucket. */
  readonly expiry?: "deliver" | "reset";
  /** The code of a reset by overflow or expiry. Default 2, DELIVERY_TIMEOUT. */
  readonly resetCode?: bigint | number;
}

/** Rate limits by class. The first class that matches wins. Control and request streams are exempt. */
export interface Shaping {
  readonly buckets: readonly BucketConfig[];
  readonly classes: readonly ClassConfig[];
  /** How classes that share a bucket take turns. Default "fifo". */
  readonly discipline?: "fifo" | "priority" | "weighted";
  readonly queue?: QueueConfig;
}

/** Wire bytes. What has been seen is delivered, dropped, or still queued. */
export interface ClassCounters {
  seenBytes: number;
  deliveredBytes: number;
  droppedBytes: number;
}

const DEFAULT_QUEUE: Required<QueueConfig> = {
  maxBytes: 1024 * 1024,
  maxObjects: 256,
  overflow: "block",
  maxAgeMs: Number.POSITIVE_INFINITY,
  expiry: "deliver",
  resetCode: 2n,
};

export function resolveQueue(queue: QueueConfig = {}): Required<QueueConfig> {
  return { ...DEFAULT_QUEUE, ...Object.fromEntries(Object.entries(queue).filter(([, value]) => value !== undefined)) };
}

/** Throws an error that names the first thing wrong with `shaping`. */
export function validateShaping({ buckets, classes, discipline, queue = {} }: Shaping): void {
  requireDistinct("bucket", buckets);
  requireDistinct("class", classes);
  for (const { name, bitsPerSecond, burstBytes, scope } of buckets) {
    requireAtLeast(1, `bitsPerSecond of bucket "${name}"`, bitsPerSecond ?? Number.NaN);
    requireAtLeast(1, `burstBytes of bucket "${name}"`, burstBytes);
    requireOneOf(`scope of bucket "${name}"`, scope, ["session", "shared"]);
  }
  for (const { name, bucket, weight, match } of classes) {
    requireOneOf(
      `bucket of class "${name}"`,
      bucket,
      buckets.map((known) => known.name),
    );
    requireAtLeast(Number.MIN_VALUE, `weight of class "${name}"`, weight);
    requireAtLeast(1, `everyNth of class "${name}"`, match?.everyNth);
  }
  requireOneOf("discipline", discipline, ["fifo", "priority", "weighted"]);
  requireOneOf("queue's overflow", queue.overflow, ["block", "drop-tail", "reset"]);
  requireOneOf("queue's expiry", queue.expiry, ["deliver", "reset"]);
  requireAtLeast(1, "queue's maxBytes", queue.maxBytes);
  requireAtLeast(1, "queue's maxObjects", queue.maxObjects);
  requireAtLeast(0, "queue's maxAgeMs", queue.maxAgeMs);
  requireAtLeast(0, "queue's resetCode", queue.resetCode === undefined ? undefined : Number(BigInt(queue.resetCode)));
}

function requireDistinct(what: string, items: readonly { name: string }[]): void {
  const repeated = items.find(({ name }, index) => items.findIndex((other) => other.name === name) < index);
  if (repeated) throw new RangeError(`Shaping has more than one ${what} named "${repeated.name}".`);
}

function requireAtLeast(least: number, what: string, value: number | undefined): void {
  if (value === undefined || (Number.isFinite(value) && value >= least)) return;
  const bound = least === Number.MIN_VALUE ? "above 0" : `of at least ${least}`;
  throw new RangeError(`In shaping, the ${what} must be a number ${bound}, not ${value}.`);
}

function requireOneOf(what: string, value: string | undefined, known: readonly string[]): void {
  if (value === undefined || known.includes(value)) return;
  throw new RangeError(`In shaping, the ${what} is "${value}". Use one of: ${known.join(", ")}.`);
}
