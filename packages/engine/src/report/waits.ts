// Why a stream's queue stood still, and for how long. A unit's share is the difference between two readings.

import type { WaitCause, Waited } from "../contract/events.js";

/** A shorter stay in the proxy is no wait, and a shorter part of one is not worth a mention. */
const LEAST_STAY_MS = 5;
const LEAST_PART_MS = 1;

type Totals = Readonly<Record<WaitCause, number>>;

const NO_TIME: Totals = {
  action: 0,
  shaping: 0,
  blackhole: 0,
  sender: 0,
  "queue-full": 0,
  "stream-credit": 0,
  "flow-control": 0,
  network: 0,
};
const CAUSES = Object.keys(NO_TIME) as WaitCause[];

/** A time in which one cause held. */
interface Stretch {
  cause: WaitCause | undefined;
  readonly since: number;
  /** The totals of all earlier stretches. */
  readonly before: Totals;
  /** The latest unit whose delay or hold stopped the queue. */
  readonly behind: number | undefined;
}

export interface Reading {
  readonly at: number;
  readonly stretch: Stretch;
}

/** When a unit went from the queue to the transport, and what kept it there. */
export interface Handover {
  readonly reading: Reading;
  readonly cause: WaitCause;
}

function totalAt({ at, stretch }: Reading, cause: WaitCause): number {
  return stretch.before[cause] + (cause === stretch.cause ? at - stretch.since : 0);
}

function totalsAt(reading: Reading): Totals {
  const { cause, before } = reading.stretch;
  return cause ? { ...before, [cause]: totalAt(reading, cause) } : before;
}

/** For a datagram, which is in no queue and so has waits of its own. */
export function readingAfter(at: number, totals: Partial<Totals>): Reading {
  return { at, stretch: { cause: undefined, since: at, before: { ...NO_TIME, ...totals }, behind: undefined } };
}

export class WaitLedger {
  readonly #clock: { now(): number };
  #stretch: Stretch = { cause: undefined, since: 0, before: NO_TIME, behind: undefined };

  constructor(clock: { now(): number }) {
    this.#clock = clock;
  }

  get behind(): number | undefined {
    return this.#stretch.behind;
  }

  read(): Reading {
    return { at: this.#clock.now(), stretch: this.#stretch };
  }

  /** From now on, whatever is not yet with the transport waits for `cause`. */
  waitsFor(cause: WaitCause, behind: number | undefined): void {
    if (cause === this.#stretch.cause && behind === this.#stretch.behind) return;
    const reading = this.read();
    this.#stretch = { cause, since: reading.at, before: totalsAt(reading), behind };
  }

  /** A transport may learn only later that it was the peer's limit, and not the path, that kept it from sending. */
  blameInsteadOfNetwork(cause: WaitCause): void {
    if (this.#stretch.cause === "network") this.#stretch.cause = cause;
  }

  /** What `unit`, which has just left, waited for. The longest comes first. */
  waitsOf(unit: number, arrival: Reading, { reading, cause: last }: Handover): Waited[] | undefined {
    const now = this.#clock.now();
    if (now - arrival.at < LEAST_STAY_MS) return undefined;
    const { behind } = reading.stretch;
    const waits: Waited[] = [];
    for (const cause of CAUSES) {
      const end = totalAt(reading, cause) + (cause === last ? now - reading.at : 0);
      const ms = Math.round((end - totalAt(arrival, cause)) * 10) / 10;
      if (ms < LEAST_PART_MS) continue;
      waits.push(cause === "action" && behind !== undefined && behind !== unit ? { cause, ms, behind } : { cause, ms });
    }
    return waits.length > 0 ? waits.sort((a, b) => b.ms - a.ms) : undefined;
  }
}
