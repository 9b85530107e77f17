// What is kept in memory of a track: a few numbers for each object and each stream's end. The rest stays in the file.

import type { Location } from "@moqtap/wire";

export const STEP = {
  /** A stream's end. Its `id` is the code of a reset. */
  end: 1,
  reset: 2,
  datagram: 4,
  /** The first object of its subgroup. */
  first: 8,
  /** Its stream holds the last object of the group. */
  endOfGroup: 16,
  /** An object after which its stream ends, with no step for that. */
  last: 32,
  /** Later lines showed that it must be left out. */
  void: 64,
} as const;

export interface Step {
  readonly time: number;
  /** Where its line starts. */
  readonly offset: number;
  /** How much further on the line with its payload starts, or zero. */
  readonly toPayload: number;
  /** The same number for the steps of one stream. */
  readonly stream: number;
  readonly group: bigint;
  readonly id: bigint;
  readonly flags: number;
}

const AT = { time: 0, offset: 8, group: 16, id: 24, toPayload: 32, stream: 36, flags: 40 } as const;
const ROW_BYTES = 41;
const PAGE_ROWS = 64;

export function isObject({ flags }: Step): boolean {
  return (flags & (STEP.end | STEP.void)) === 0;
}

export function locationOf({ group, id }: Step): Location {
  return { group, object: id };
}

/** Packed, since a long recording has millions. */
export class Steps {
  length = 0;
  readonly #pages: DataView[] = [];
  /** Pages double in size up to a limit, so that a short track takes little. Each one's first index. */
  readonly #starts: number[] = [];
  #capacity = 0;

  /** Returns the step's index. */
  push(step: Step): number {
    if (this.length === this.#capacity) {
      const rows = Math.min(Math.max(PAGE_ROWS, this.length), PAGE_ROWS * 256);
      this.#pages.push(new DataView(new ArrayBuffer(rows * ROW_BYTES)));
      this.#starts.push(this.length);
      this.#capacity += rows;
    }
    this.set(this.length, step);
    return this.length++;
  }

  set(index: number, step: Step): void {
    const [page, row] = this.#find(index);
    page.setFloat64(row + AT.time, step.time);
    page.setFloat64(row + AT.offset, step.offset);
    page.setBigUint64(row + AT.group, step.group);
    page.setBigUint64(row + AT.id, step.id);
    page.setUint32(row + AT.toPayload, step.toPayload);
    page.setUint32(row + AT.stream, step.stream);
    page.setUint8(row + AT.flags, step.flags);
  }

  at(index: number): Step {
    const [page, row] = this.#find(index);
    return {
      time: page.getFloat64(row + AT.time),
      offset: page.getFloat64(row + AT.offset),
      group: page.getBigUint64(row + AT.group),
      id: page.getBigUint64(row + AT.id),
      toPayload: page.getUint32(row + AT.toPayload),
      stream: page.getUint32(row + AT.stream),
      flags: page.getUint8(row + AT.flags),
    };
  }

  flag(index: number, flag: number): void {
    const [page, row] = this.#find(index);
    page.setUint8(row + AT.flags, page.getUint8(row + AT.flags) | flag);
  }

  *[Symbol.iterator](): Generator<Step> {
    for (let index = 0; index < this.length; index++) yield this.at(index);
  }

  #find(index: number): [DataView, number] {
    const page = firstIndexWhere(this.#starts.length, (each) => (this.#starts[each] as number) > index) - 1;
    return [this.#pages[page] as DataView, (index - (this.#starts[page] as number)) * ROW_BYTES];
  }
}

/** `holds` must be false up to some index, and true from there on. Gives `length` if it never holds. */
export function firstIndexWhere(length: number, holds: (index: number) => boolean): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (holds(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
