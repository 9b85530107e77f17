// When the departing leg is the bottleneck, the proxy chooses what goes first. It follows the drafts' section
// "Priorities": the subscriber's priority, then the publisher's, then the group order, then the lower subgroup.

import type { GroupOrder } from "@moqtap/wire";
import { ChurnMap } from "../contract/churn-map.js";
import type { Side } from "../hook/hook.js";
import { DEFAULT_PRIORITY, type Request } from "../protocol/request.js";

/** Only a track's first streams are told apart. The others wait behind them in any case. */
const RANKS = 256;
const SMALL_ALIASES = 2n ** 32n;

/** The transport sends the highest first. A stream that has not been read yet has 0. */
function transportPriority(subscriber: number, publisher: number, rank: number): number {
  return -1 - ((subscriber * 256 + publisher) * RANKS + rank);
}

export const PRIORITY = {
  control: 2,
  request: 1,
  unparsed: transportPriority(DEFAULT_PRIORITY, DEFAULT_PRIORITY, 0),
  padding: transportPriority(256, 0, 0),
} as const;

/** Where a subgroup stream stands, or a fetch stream with no `trackAlias`. */
export interface Position {
  readonly trackAlias?: bigint;
  readonly groupId?: bigint;
  readonly subgroupId?: bigint;
  /** Undefined where the track's default applies. */
  readonly priority?: number;
}

interface Origin {
  readonly from: Side;
  /** The request that the stream answers, as far as that is known by now. */
  readonly request: Request | undefined;
}

/** A number where one is exact, since text has to be joined and hashed for each stream. */
function queueKey(from: Side, trackAlias: bigint, priority = 256): number | string {
  const kind = 2 * priority + Number(from === "client");
  return trackAlias < SMALL_ALIASES ? 1024 * Number(trackAlias) + kind : `${trackAlias}/${kind}`;
}

export class Scheduled {
  readonly trackAlias: bigint | undefined;
  readonly groupId: bigint | undefined;
  readonly subgroupId: bigint | undefined;
  readonly priority: number | undefined;
  /** Names its queue. */
  readonly key: number | string | Scheduled;

  constructor(
    readonly origin: Origin,
    { trackAlias, groupId, subgroupId, priority }: Position,
    readonly target: { setPriority(priority: number): void },
  ) {
    this.trackAlias = trackAlias;
    this.groupId = groupId;
    this.subgroupId = subgroupId;
    this.priority = priority;
    this.key = trackAlias === undefined ? this : queueKey(origin.from, trackAlias, priority);
  }
}

/** The streams of one track that have the same publisher's priority, in the order in which they should go. */
interface Queue {
  readonly streams: Scheduled[];
  order: GroupOrder | undefined;
}

function compare(order: GroupOrder | undefined, a: Scheduled, b: Scheduled): number {
  const groups = Number((a.groupId ?? 0n) - (b.groupId ?? 0n));
  return (order === "descending" ? -groups : groups) || Number((a.subgroupId ?? 0n) - (b.subgroupId ?? 0n));
}

/** One session's data streams that still have something to send. */
export class Priorities {
  readonly #queues = new ChurnMap<Scheduled["key"], Queue>();

  add(stream: Scheduled): void {
    const { key } = stream;
    const queue = this.#queues.get(key) ?? this.#newQueue(key);
    const index = queue.streams.findLastIndex((other) => compare(queue.order, other, stream) <= 0) + 1;
    if (index === queue.streams.length) queue.streams.push(stream);
    else queue.streams.splice(index, 0, stream);
    this.#apply(queue, index, Math.max(index + 1, RANKS));
  }

  remove(stream: Scheduled): void {
    const { key } = stream;
    const queue = this.#queues.get(key);
    const index = queue?.streams.indexOf(stream) ?? -1;
    if (!queue || index < 0) return;
    if (index === 0) queue.streams.shift();
    else queue.streams.splice(index, 1);
    if (queue.streams.length === 0) this.#queues.delete(key);
    else this.#apply(queue, index, RANKS);
  }

  /** A control message has changed what is known of `request`. */
  refresh(request: Request): void {
    for (const queue of this.#queues.values()) {
      const own = queue.streams[0]?.origin.request;
      if (own === request || own?.updates === request) this.#apply(queue, 0, queue.streams.length);
    }
  }

  #newQueue(key: Scheduled["key"]): Queue {
    const queue = { streams: [], order: undefined };
    this.#queues.set(key, queue);
    return queue;
  }

  #apply(queue: Queue, start: number, end: number): void {
    const { streams } = queue;
    const first = streams[0] as Scheduled;
    const { request } = first.origin;
    const order = request?.groupOrder;
    if (order !== queue.order) {
      queue.order = order;
      streams.sort((a, b) => compare(order, a, b));
      this.#apply(queue, 0, streams.length);
      return;
    }
    const subscriber =
      (first.trackAlias === undefined ? request?.fetchPriority : request?.subscriberPriority) ?? DEFAULT_PRIORITY;
    const publisher = first.priority ?? request?.publisherPriority ?? DEFAULT_PRIORITY;
    for (let index = start; index < Math.min(end, streams.length); index++) {
      const rank = order ? Math.min(index, RANKS - 1) : 0;
      streams[index]?.target.setPriority(transportPriority(subscriber, publisher, rank));
    }
  }
}
