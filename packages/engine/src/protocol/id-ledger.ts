// One side's numbers for its requests or aliases, as it knows them ("own") and as the other side was told them.

import { recentMap } from "./recent.js";

/** Far from what a session counts up to, and still a small varint. */
const FIRST_SPARE = 1_000_000n;

export interface Numbering {
  readonly first: bigint;
  readonly step: bigint;
  /** The receiver expects each number in turn, so one that the proxy takes moves all later ones up. */
  readonly inTurn: boolean;
}

/** From the own number `from` on, the told one is larger by `by`. */
interface Shift {
  readonly from: bigint;
  readonly by: bigint;
}

/** What the proxy took for itself has an own number that no peer can send, with the parity of the told one. */
export function ownOfInjected(told: bigint): bigint {
  return -2n - told;
}

export class IdLedger {
  readonly #numbering: Numbering;
  readonly #isKnown: (own: bigint) => boolean;
  /** In ascending order. It grows with the faults, and not with the traffic. */
  readonly #shifts: Shift[] = [];
  #exceptions: Record<"toTold" | "toOwn", ReturnType<typeof recentMap<bigint, bigint>>> | undefined;
  #nextOwn = 0n;
  #nextTold: bigint;

  constructor(numbering: Numbering, isKnown: (own: bigint) => boolean) {
    this.#numbering = numbering;
    this.#isKnown = isKnown;
    this.#nextTold = numbering.first + (numbering.inTurn ? 0n : FIRST_SPARE);
  }

  toTold(own: bigint): bigint {
    return this.#exceptions?.toTold.get(own) ?? own + (this.#shifts.findLast(({ from }) => from <= own)?.by ?? 0n);
  }

  toOwn(told: bigint): bigint {
    return (
      this.#exceptions?.toOwn.get(told) ?? told - (this.#shifts.findLast(({ from, by }) => from + by <= told)?.by ?? 0n)
    );
  }

  /**
   * For a told number that parts what may have been processed from what has not, as in GOAWAY: an own number above
   * everything that was told below it. No draft has such a number and takes IDs in turn.
   */
  boundToOwn(told: bigint): bigint {
    const { first, step } = this.#numbering;
    let bound = told;
    // It comes from a number that the owner never used, so it says nothing in the owner's terms.
    if (this.isTaken(told) || this.isTaken(told - step)) {
      if (this.#nextOwn < bound) bound = this.#nextOwn || first;
      while (bound > first && this.toTold(bound - step) >= told) bound -= step;
    }
    for (const [own, moved] of this.#exceptions?.toTold.entries() ?? []) {
      if (moved < told && own >= bound) bound = own + step;
    }
    return bound;
  }

  /** Whether an edit or an injection has taken this told number. */
  isTaken(told: bigint): boolean {
    return this.#exceptions?.toOwn.has(told) ?? false;
  }

  /** The number to tell for one that its owner has just begun to use. */
  issue(own: bigint): bigint {
    const { step, inTurn } = this.#numbering;
    this.#forget(own);
    let told = this.toTold(own);
    if (this.isTaken(told) && inTurn && own >= this.#nextOwn) {
      while (this.isTaken(told)) told += step;
      this.#shifts.push({ from: own, by: told - own });
    } else if (this.isTaken(told)) {
      told = this.spare();
      this.bind(own, told);
    }
    if (own >= this.#nextOwn) this.#nextOwn = own + step;
    if (inTurn && told >= this.#nextTold) this.#nextTold = told + step;
    return told;
  }

  /** A told number that is free, until it is bound. */
  spare(): bigint {
    while (this.#isInUse(this.#nextTold)) this.#nextTold += this.#numbering.step;
    return this.#nextTold;
  }

  /** A number that is in use stays its first user's, as far as answers go. */
  bind(own: bigint, told: bigint): void {
    this.#forget(own);
    const collides = this.#isInUse(told);
    this.#exceptions ??= { toTold: recentMap(() => 0), toOwn: recentMap(() => 0) };
    this.#exceptions.toTold.set(own, told);
    if (!collides) this.#exceptions.toOwn.set(told, own);
  }

  #isInUse(told: bigint): boolean {
    const own = this.toOwn(told);
    // A request that was dropped has left its turn free.
    const wasSent = !this.#numbering.inTurn || told < this.#nextTold;
    return this.isTaken(told) || (wasSent && this.#isKnown(own) && this.toTold(own) === told);
  }

  #forget(own: bigint): void {
    const told = this.#exceptions?.toTold.get(own);
    if (told === undefined) return;
    this.#exceptions?.toTold.delete(own);
    if (this.#exceptions?.toOwn.get(told) === own) this.#exceptions.toOwn.delete(told);
  }
}
