import type { ReceivedObject, StreamEnding } from "./events.js";

/** What has come for one use of a track alias, or for one fetch. */
export class Arrivals {
  objects: ReceivedObject[] = [];
  opened = 0n;
  ended = 0n;
  /** How many streams PUBLISH_DONE has counted. */
  expected = 0n;
  /** Subscriptions that have this alias and have not ended. Undefined until the first has it. */
  users: number | undefined;
  onStreamStart: (() => void) | undefined;
  onStreamEnd: ((ending: StreamEnding) => void) | undefined;
}

/** Says which subscription data belongs to. Data can outrun SUBSCRIBE_OK, and an ended subscription's alias can return. */
export class Aliases {
  readonly #current = new Map<bigint, Arrivals>();
  /** Data under an ended subscription's alias, which an answer that is still to come may claim. */
  readonly #early = new Map<bigint, Arrivals>();
  readonly #unanswered = new Set<bigint>();

  /** A SUBSCRIBE's answer will name its alias. */
  expectAnswer(requestId: bigint): void {
    this.#unanswered.add(requestId);
  }

  /** That answer has come, or never will. */
  answered(requestId: bigint): void {
    this.#unanswered.delete(requestId);
    if (this.#unanswered.size > 0) return;
    // Nobody claimed these, so they were the ended subscription's late ones.
    for (const [alias, late] of this.#early) {
      const { objects } = this.#current.get(alias) as Arrivals;
      for (const object of late.objects) objects.push(object);
      late.objects = objects;
    }
    this.#early.clear();
  }

  /** A subscription takes `alias`, with whatever has outrun its answer. */
  claim(alias: bigint): Arrivals {
    const current = this.#current.get(alias);
    const arrivals = current && current.users !== 0 ? current : (this.#early.get(alias) ?? new Arrivals());
    arrivals.users = (arrivals.users ?? 0) + 1;
    this.#current.set(alias, arrivals);
    this.#early.delete(alias);
    return arrivals;
  }

  /** Where a new stream or a datagram with `alias` belongs. */
  arrivalsOf(alias: bigint): Arrivals {
    const current = this.#current.get(alias);
    const isOver = current?.users === 0 && current.opened >= current.expected;
    const book = isOver && this.#unanswered.size > 0 ? this.#early : this.#current;
    const arrivals = book.get(alias) ?? new Arrivals();
    book.set(alias, arrivals);
    return arrivals;
  }
}
