// The objects of one group. Nearly all come in order, and those are kept as bare numbers: thousands of small objects
// that live for seconds cost more to collect than to check.

import type { Location } from "@moqtap/wire";
import { indexFrom } from "./kept-groups.js";

/** An object, and the event that showed it. */
export interface Place extends Location {
  readonly seq: number;
}

/** How objects came: on one subgroup's stream, or as datagrams. */
export interface Carrier {
  readonly isDatagram: boolean;
  subgroupId: bigint | undefined;
  readonly priority: number | undefined;
}

/** An object that was sent, with what must be the same if it is sent again. */
export interface Sent extends Place {
  readonly size: number;
  readonly carrier: Carrier;
}

/** An object, and those with the next IDs that came the same way. */
export interface Run extends Sent {
  /** The `seq` and then the size of each. */
  following: number[] | undefined;
}

const NO_RUNS: readonly Run[] = [];
const lengthOf = ({ following }: Run): number => 1 + (following?.length ?? 0) / 2;
const lastIdOf = (run: Run): bigint => run.object + BigInt(lengthOf(run) - 1);

/** Where the first run that reaches `id` is, or would be. */
function indexOfRun(runs: readonly Run[], id: bigint): number {
  return indexFrom(runs.length, id, (index) => lastIdOf(runs[index] as Run));
}

export class SentObjects {
  #count = 0;
  #highestRun: Run | undefined;
  /** In order of ID. */
  #lowerRuns: Run[] | undefined;

  get objectCount(): number {
    return this.#count;
  }

  /** The first object whose ID is at least `id`. */
  firstFrom(id: bigint): Sent | undefined {
    const lower = this.#lowerRuns ?? NO_RUNS;
    const run = lower.at(indexOfRun(lower, id)) ?? this.#highestRun;
    if (!run || id <= run.object) return run;
    const at = 2 * (Number(id - run.object) - 1);
    const [seq, size = 0] = run.following?.slice(at, at + 2) ?? [];
    return seq === undefined ? undefined : { group: run.group, object: id, seq, size, carrier: run.carrier };
  }

  /** If an object with its ID is kept already, returns that one instead. */
  keep(sent: Run): Sent | undefined {
    const highest = this.#highestRun;
    const gap = highest ? Number(sent.object - highest.object) - lengthOf(highest) : 0;
    if (!highest) {
      this.#highestRun = sent;
    } else if (gap === 0 && sent.carrier === highest.carrier) {
      highest.following ??= [];
      highest.following.push(sent.seq, sent.size);
    } else {
      this.#lowerRuns ??= [];
      if (gap >= 0) {
        this.#lowerRuns.push(highest);
        this.#highestRun = sent;
      } else {
        const known = this.firstFrom(sent.object);
        if (known?.object === sent.object) return known;
        this.#lowerRuns.splice(indexOfRun(this.#lowerRuns, sent.object), 0, sent);
      }
    }
    this.#count++;
    return undefined;
  }

  forget(): void {
    // A run's first object may live on as its track's lowest.
    for (const run of this.#lowerRuns ?? NO_RUNS) run.following = undefined;
    if (this.#highestRun) this.#highestRun.following = undefined;
    this.#count = 0;
    this.#highestRun = undefined;
    this.#lowerRuns = undefined;
  }
}
