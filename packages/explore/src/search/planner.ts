// Chooses each run's faults: every candidate once, several to a run; then pairs; then whatever chance gives.

import type { Candidate } from "./candidates.js";
import { isFinal } from "./faults/fault.js";
import { MAX_RULES, type Pairing, pairsOf } from "./pairs.js";
import { clash } from "./relations.js";
import { ASIDE, Singles } from "./singles.js";
import { sortBy } from "./traffic/lists.js";

const MAX_FAULTS = 9;
const MAX_LOSSES = 4;
const MAX_ATTEMPTS = 3;
/** How far down the list to look for what else fits into a run. */
const LOOKAHEAD = 400;
/** Where there are more single faults than fit into so many runs, the rest take turns with pairs. */
const SINGLES_FIRST = 40;
/** Among the runs with pairs. */
const RANDOM_EVERY = 8;

export type Stage = "singles" | "pairs" | "random";

/** One or two faults that are to be tried, and what has come of that. */
export interface Goal extends Pairing {
  attempts: number;
  state: "open" | "covered" | "unfired";
}

export interface Pack {
  readonly stage: Stage;
  readonly faults: readonly Candidate[];
  readonly goals: readonly (readonly [Goal, readonly Candidate[]])[];
}

export interface PlanOptions {
  readonly chance: () => number;
  /** Whether it is for a peer that the user is unlikely to be asking about. */
  readonly isAside: (fault: Candidate) => boolean;
  /** Only ever draws by chance, for comparison. */
  readonly atRandom: boolean;
}

/** Whether one could hide what the other does. */
function masks(a: Candidate, b: Candidate, isSweeping: (fault: Candidate) => boolean): boolean {
  if (clash(a, b) || [a, b].some((each) => isFinal(each) || isSweeping(each))) return true;
  const isLight = a.weight === "light" || b.weight === "light";
  const isLossy = a.harm === "group" || b.harm === "group";
  if (isLight && !isLossy) return false;
  if (a.site.stream && b.site.stream && a.site.unit.name !== b.site.unit.name) return false;
  // What a loss does wrong shows in the next group.
  const end = ({ span, harm, site }: Candidate): number =>
    span[1] + (harm === "group" && !isLight ? (site.stream?.flow.periodMs ?? 0) / 2 : 0);
  const start = ({ span, harm, site }: Candidate): number =>
    harm === "group" ? (site.stream?.header?.unit.time ?? span[0]) : span[0];
  return start(a) <= end(b) && start(b) <= end(a);
}

export class Planner {
  readonly candidates: Candidate[] = [];
  readonly singles: Goal[] = [];
  #pairs: Goal[] = [];
  /** Sets of labels that a finding has, and that would hide whatever else their run could show. */
  readonly #bans: (readonly string[])[] = [];
  readonly #options: PlanOptions;
  readonly #ranking: Singles;
  readonly #mild = new Set<string>();
  readonly #isSweeping = ({ weight, labels }: Candidate): boolean =>
    weight === "sweeping" && !this.#mild.has(labels.family);
  #runs = 0;
  #pairRuns = 0;

  constructor(options: PlanOptions) {
    this.#options = options;
    this.#ranking = new Singles(options.chance, options.isAside);
  }

  get pairs(): readonly Goal[] {
    return this.#pairs;
  }

  add(candidates: readonly Candidate[]): void {
    const { chance, isAside, atRandom } = this.#options;
    const singles = candidates.filter(({ isOnlyForPairs }) => !isOnlyForPairs);
    this.candidates.push(...singles);
    this.singles.push(...this.#ranking.rank(singles).map((goal): Goal => ({ ...goal, attempts: 0, state: "open" })));
    this.singles.sort((a, b) => a.rank - b.rank);
    const pairs = (atRandom ? [] : pairsOf(candidates, chance)).map((pair): Goal => {
      const aside = pair.choices[0]?.some((fault) => isAside(fault) || fault.setting.base.length > 0);
      return { ...pair, rank: pair.rank + (aside ? 3 : 0), attempts: 0, state: "open" };
    });
    this.#pairs = sortBy([...this.#pairs, ...pairs], ({ rank }) => rank);
  }

  /** Undefined once findings have ruled out every fault. */
  next(): Pack | undefined {
    if (this.#options.atRandom) return this.#draw();
    const isOpen = ({ state }: Goal): boolean => state === "open";
    const singles = this.#nearest(this.singles.filter(isOpen));
    const openPairs = this.#pairs.filter(isOpen);
    const packPairs = (): Pack | undefined => this.#pack("pairs", this.#nearest(openPairs));
    const isLate = ++this.#runs > SINGLES_FIRST;
    const urgent = singles.filter(({ rank }) => rank < ASIDE);
    if (urgent.length > 0) {
      const fillers = [...(isLate ? openPairs.slice(0, LOOKAHEAD) : []), ...singles.slice(urgent.length)];
      const isPairsTurn = isLate && this.#runs % 2 === 0;
      return (isPairsTurn ? packPairs() : undefined) ?? this.#pack("singles", [...urgent, ...fillers]);
    }
    const turn = ++this.#pairRuns % RANDOM_EVERY;
    const lesser = turn % 2 === 1 && turn < 5 ? this.#pack("singles", singles) : undefined;
    const planned = lesser ?? (turn === 0 ? undefined : packPairs());
    return planned ?? this.#pack("singles", singles) ?? this.#draw();
  }

  /** `passed` are the faults that took effect in a run that showed nothing wrong, or that are to blame if it did. */
  settle({ goals, faults }: Pack, passed: ReadonlySet<Candidate>, wasFailure: boolean): void {
    for (const [goal, own] of goals) {
      if (own.every((fault) => passed.has(fault))) goal.state = "covered";
      // A pair that did not meet has had its turn. A single gets one more, alone.
      else if (++goal.attempts >= MAX_ATTEMPTS || (!wasFailure && (own.length > 1 || goals.length === 1)))
        goal.state = "unfired";
    }
    const keys = new Set(faults.filter((fault) => passed.has(fault)).map(({ labels }) => labels.key));
    if (goals.length === 0) for (const goal of this.singles) if (keys.has(goal.key)) goal.state = "covered";
  }

  /** The client takes such faults in its stride, so they can share a run with others. */
  foundMild({ labels }: Candidate): void {
    this.#mild.add(labels.family);
  }

  ban(labels: readonly string[]): void {
    this.#bans.push(labels);
  }

  isBanned(faults: readonly Candidate[]): boolean {
    return this.#bans.some((labels) => {
      const unused = new Set(faults);
      return labels.every((label) => {
        const fault = [...unused].find((each) => Object.values(each.labels).includes(label));
        return fault !== undefined && unused.delete(fault);
      });
    });
  }

  /** The first goal that no finding has ruled out, and those that may join it in a run. */
  #nearest(open: readonly Goal[]): Goal[] {
    const first = open.findIndex(({ choices }) => choices.some((own) => !this.isBanned(own)));
    return first < 0 ? [] : open.slice(first, first + LOOKAHEAD);
  }

  /** Takes each of `wanted` in turn, if it fits beside those before it. */
  #pack(stage: Stage, wanted: readonly Goal[]): Pack | undefined {
    const faults: Candidate[] = [];
    const goals: [Goal, readonly Candidate[]][] = [];
    // Pairs may have a fault in common, which lets one GOAWAY meet several others in a run.
    const added = (own: readonly Candidate[]): Candidate[] => own.filter((fault) => !faults.includes(fault));
    const fits = (own: readonly Candidate[]): boolean => {
      const all = [...faults, ...added(own)];
      if (all.length > MAX_FAULTS || all.filter(({ harm }) => harm === "group").length > MAX_LOSSES) return false;
      // A fault that may end everything would keep those before it from being judged.
      if (faults.length > 0 && added(own).some(isFinal)) return false;
      const others = faults.filter((fault) => !own.includes(fault));
      return !added(own).some((a) => others.some((b) => masks(a, b, this.#isSweeping))) && !this.isBanned(all);
    };
    for (const goal of wanted) {
      const choice = goal.attempts > 1 && faults.length > 0 ? undefined : goal.choices.find(fits);
      if (!choice) continue;
      faults.push(...added(choice));
      goals.push([goal, choice]);
      if (goal.attempts > 1) break;
    }
    return faults.length > 0 ? { stage, faults, goals } : undefined;
  }

  #draw(): Pack | undefined {
    const { chance, atRandom } = this.#options;
    const pool = this.candidates.filter((fault) => !this.isBanned([fault]));
    const wanted = atRandom ? 1 + Math.floor(chance() * MAX_RULES) : MAX_RULES;
    const faults: Candidate[] = [];
    for (const fault of sortBy(pool, chance)) {
      const all = [...faults, fault];
      const rules = [...all, ...fault.setting.base].reduce((sum, { ruleCount }) => sum + ruleCount, 0);
      const isWasted = !atRandom && isFinal(fault) && pool.some((each) => !isFinal(each));
      if (rules <= MAX_RULES && !isWasted && !faults.some((each) => clash(each, fault)) && !this.isBanned(all))
        faults.push(fault);
      if (faults.length >= wanted) break;
    }
    return faults.length > 0 ? { stage: "random", faults, goals: [] } : undefined;
  }
}
