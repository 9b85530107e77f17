// From a run that failed to the fewest and plainest faults that still do.

import type { Candidate } from "./candidates.js";
import { groupKey } from "./oracles/evidence.js";
import { sortBy } from "./traffic/lists.js";
import type { Unit } from "./traffic/unit.js";
import { type Failure, isFailure, type Trials } from "./trials.js";

/** The faults that took a unit, the likeliest cause first. `isKnown` faults have failed before. */
export function suspectsOf(
  { faults, evidence, symptom }: Failure,
  isKnown: (fault: Candidate) => boolean,
): Candidate[] {
  const { at, unit } = symptom;
  const shownAt = at ?? unit?.time;
  const ranked = faults.flatMap((fault) => {
    const strikes = evidence.strikes.filter((strike) => strike.fault === fault);
    const [first] = strikes;
    if (!first) return [];
    const isOnIt =
      unit !== undefined && strikes.some((strike) => strike.unit && groupKey(strike.unit) === groupKey(unit));
    const seconds = shownAt === undefined ? 0 : Math.abs(shownAt - first.time) / 1000;
    return {
      fault,
      rank: seconds - 20 * Number(isKnown(fault)) - 10 * Number(isOnIt) + Number(fault.weight === "light") / 10,
    };
  });
  return sortBy(ranked, ({ rank }) => rank).map(({ fault }) => fault);
}

/** The swaps with a message that happened in this run, though no rule was for them: a slow write makes data late, too. */
export function sideEffectsOf({ faults, evidence }: Failure, candidates: readonly Candidate[]): Candidate[] {
  const { trace } = evidence;
  return candidates.filter(({ site, until, setting, name }) => {
    const isGiven = faults.some((fault) => fault.name === name || fault.setting !== setting);
    if (!until || (site.stream && until.stream) || isGiven) return false;
    const [held, first] = [site.unitIn(trace), until.unitIn(trace)];
    if (!held || first?.leftAt === undefined) return false;
    const { time, leftAt } = first;
    // To the receiver, one late group of a track is like another.
    const isAlike = (unit: Unit): boolean =>
      unit.session === held.session && unit.from === held.from && unit.name === held.name && !evidence.isExcused(unit);
    const alike = site.stream ? trace.media.filter(isAlike) : [];
    return [held, ...alike].some((unit) => unit.time < time && (unit.leftAt ?? Number.POSITIVE_INFINITY) > leftAt);
  });
}

export class Shrinker {
  /** The smallest failure so far. */
  best: Failure;
  /** Whether any run but the first has failed. */
  #hasRepeated = false;
  readonly #tried: (readonly Candidate[])[] = [];

  constructor(
    private readonly trials: Trials,
    failure: Failure,
  ) {
    this.best = failure;
  }

  /** `meant` are the faults that were put together on purpose. False if it would not fail again even with every fault. */
  async removeFaults(meant: readonly (readonly Candidate[])[]): Promise<boolean> {
    const { faults } = this.best;
    // Most failures need one fault, and most of the rest two.
    const pair = meant.find((own) => own.length > 1 && own.includes(faults[0] as Candidate));
    const two = pair?.filter((fault) => faults.includes(fault)) ?? faults.slice(0, 2);
    for (const guess of [faults.slice(0, 1), two]) {
      if (guess.length < faults.length && (await this.fails(guess))) break;
    }
    if (faults.length > 2 && !this.#hasRepeated && !(await this.#halve()) && !(await this.fails(faults))) return false;
    while (this.best.faults.length > 3 && (await this.#halve()));
    for (const fault of this.best.faults.toReversed()) {
      if (this.best.faults.includes(fault)) await this.fails(this.best.faults.filter((each) => each !== fault));
    }
    return true;
  }

  /** Faults that need each other are close in time, so the halves are the earlier faults and the later ones. */
  async #halve(): Promise<boolean> {
    const [likeliest] = this.best.faults;
    const inTime = sortBy(this.best.faults, ({ site }) => site.unit.event.seq);
    const size = Math.floor(inTime.length / 2) + 1;
    const halves = sortBy([inTime.slice(0, size), inTime.slice(-size)], (half) =>
      Number(!half.includes(likeliest as Candidate)),
    );
    for (const half of halves) {
      if (half.length < inTime.length && (await this.fails(this.best.faults.filter((fault) => half.includes(fault)))))
        return true;
    }
    return false;
  }

  /** Tries each fault's plainest form in its place. */
  async simplify(candidates: readonly Candidate[]): Promise<void> {
    const [swap] = this.best.faults.some(({ until }) => until)
      ? []
      : sortBy(sideEffectsOf(this.best, candidates), ({ variant }) => Number(variant !== undefined));
    if (swap) await this.fails([swap]);
    for (const fault of this.best.faults.filter(({ plainer }) => plainer)) {
      const plain = candidates.find(
        ({ name, variant, site }) =>
          name === fault.plainer && variant === undefined && site.unit.session === fault.site.unit.session,
      );
      if (plain) await this.fails(this.best.faults.map((each) => (each === fault ? plain : each)));
    }
    for (const fault of this.best.faults.filter(({ variant }) => variant !== undefined)) {
      const alike = candidates.filter(
        ({ labels, variant }) => labels.family === fault.labels.family && variant === undefined,
      );
      const isAlone = this.best.faults.length === 1;
      const elsewhere = isAlone ? sortBy(alike, ({ site }) => Number(site.phase !== "middle")) : [];
      const plain = alike.find(({ site }) => site === fault.site) ?? elsewhere[0];
      if (plain) await this.fails(this.best.faults.map((each) => (each === fault ? plain : each)));
    }
  }

  async fails(faults: readonly Candidate[]): Promise<boolean> {
    const isSame = (earlier: readonly Candidate[]): boolean =>
      earlier.length === faults.length && earlier.every((fault) => faults.includes(fault));
    if (faults.length === 0 || this.#tried.some(isSame)) return false;
    this.#tried.push(faults);
    const trial = await this.trials.attempt("shrinking", this.best.setting, faults);
    if (!isFailure(trial) || trial.symptom.peer !== this.best.symptom.peer) return false;
    this.best = trial;
    this.#hasRepeated = true;
    return true;
  }
}
