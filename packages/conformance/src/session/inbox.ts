// What is on its way to one peer. A unit counts as told when it reaches the proxy, unless an action says otherwise.
// That is never later than the truth, so it can prove that a peer did not know something yet, and never that it knew.

import type { Leg } from "../leg/leg.js";
import { FORGOTTEN, LIMITS } from "../leg/limits.js";

interface Slot {
  /** Units of one queue are told in order. */
  readonly queue: string;
  readonly unit: number;
  readonly request: number | undefined;
  tell: (() => void)[];
  held: boolean;
  /** Later units about other requests may overtake it. */
  letsPass: boolean;
  awaitsReplacement: boolean;
}

export class Inbox {
  readonly #queues = new Map<string, Slot[]>();
  readonly #byUnit = new Map<number, Slot>();
  /** The queues that may be able to move. */
  readonly #stirred = new Set<string>();

  constructor(private readonly leg: Leg) {}

  add(queue: string, unit: number, request: number | undefined, tell: () => void): void {
    if (this.#byUnit.size >= LIMITS.entries) {
      this.leg.excuse(FORGOTTEN);
      return;
    }
    const slot = { queue, unit, request, tell: [tell], held: false, letsPass: false, awaitsReplacement: false };
    const slots = this.#queues.get(queue) ?? [];
    slots.push(slot);
    this.#queues.set(queue, slots);
    this.#byUnit.set(unit, slot);
    this.#stir(queue);
  }

  has(unit: number | undefined): unit is number {
    return unit !== undefined && this.#byUnit.has(unit);
  }

  hold(unit: number, letsPass: boolean): void {
    this.#change(unit, { held: true, letsPass });
  }

  release(unit: number): void {
    this.#change(unit, { held: false });
  }

  /** An action on a unit that was held has failed, because its stream ended first. */
  abandon(unit: number): void {
    if (this.#byUnit.get(unit)?.held) this.drop(unit);
  }

  drop(unit: number): void {
    this.#change(unit, { held: false, awaitsReplacement: false, tell: [] });
  }

  /** Something else will be written in the unit's place. */
  withdraw(unit: number): void {
    this.#change(unit, { awaitsReplacement: true, tell: [] });
  }

  /** It may be called for each of several messages that replace one. */
  replace(unit: number, tell: () => void): void {
    const slot = this.#byUnit.get(unit);
    this.#change(unit, {
      awaitsReplacement: false,
      tell: [...(slot?.awaitsReplacement ? [] : (slot?.tell ?? [])), tell],
    });
  }

  /** Tells the peer all that nothing holds back. */
  flush(): void {
    for (const queue of this.#stirred) this.#advance(queue);
    this.#stirred.clear();
  }

  #advance(queue: string): void {
    const slots = this.#queues.get(queue) ?? [];
    const waiting: Slot[] = [];
    const behind = new Set<number | undefined>();
    let at = 0;
    for (; at < slots.length; at++) {
      const slot = slots[at] as Slot;
      const waits = slot.held || slot.awaitsReplacement;
      if (waits && !slot.letsPass) break;
      if (waits || (slot.request !== undefined && behind.has(slot.request))) {
        waiting.push(slot);
        behind.add(slot.request);
        continue;
      }
      this.#byUnit.delete(slot.unit);
      for (const tell of slot.tell) tell();
    }
    if (at > waiting.length) slots.splice(0, at, ...waiting);
    if (slots.length === 0) this.#queues.delete(queue);
  }

  #change(unit: number, change: Partial<Slot>): void {
    const slot = this.#byUnit.get(unit);
    if (!slot) return;
    this.leg.unseen += Number(change.awaitsReplacement ?? slot.awaitsReplacement) - Number(slot.awaitsReplacement);
    Object.assign(slot, change);
    this.#stir(slot.queue);
  }

  #stir(queue: string): void {
    this.#stirred.add(queue);
    this.leg.surroundings.hasMail = true;
  }
}
