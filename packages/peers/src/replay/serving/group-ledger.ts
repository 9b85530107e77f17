/** A gap is given up on when this many newer ones are open. */
const MAX_GAPS = 64;

interface Gap {
  readonly firstDropped: bigint;
  readonly lastDropped: bigint;
}

/** Finds the groups that a subscription skips, for a protocol on which the publisher must account for each. */
export class GroupLedger {
  /** Ascending. */
  #gaps: Gap[] = [];

  constructor(
    /** The group after the largest that has been sent. */
    public next: bigint,
    private readonly onDropped: (gap: Gap) => void,
  ) {}

  sent(group: bigint): void {
    if (group > this.next) this.#gaps.push({ firstDropped: this.next, lastDropped: group - 1n });
    if (group >= this.next) this.next = group + 1n;
    else this.#gaps = this.#gaps.flatMap((gap) => without(gap, group));
    if (this.#gaps.length > MAX_GAPS) this.onDropped(this.#gaps.shift() as Gap);
  }

  /** Nothing more will be sent, of the groups below `end`. */
  close(end: bigint): void {
    if (end > this.next) this.#gaps.push({ firstDropped: this.next, lastDropped: end - 1n });
    if (end > this.next) this.next = end;
    for (const gap of this.#gaps.splice(0)) this.onDropped(gap);
  }
}

function without(gap: Gap, group: bigint): Gap[] {
  if (group < gap.firstDropped || group > gap.lastDropped) return [gap];
  const parts = [
    { ...gap, lastDropped: group - 1n },
    { ...gap, firstDropped: group + 1n },
  ];
  return parts.filter(({ firstDropped, lastDropped }) => firstDropped <= lastDropped);
}
