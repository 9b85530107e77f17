// The order in which single faults are tried: each sort once, before any comes again in another place.

import type { Candidate } from "./candidates.js";
import { isFinal, needsOwnRun, type Pairing } from "./pairs.js";
import { groupBy, sortBy } from "./traffic/lists.js";

/** Added to the rank of a fault that can wait until the pairs have begun. */
export const ASIDE = 100;
/** And to that of a fault in a later session, so that the first sessions come first. */
const SEQUEL = 10;

/** The same for faults that put peers in the same position, on whichever track or viewer. */
function situationOf({ labels, site: { unit, phase }, harm, setting: { sites } }: Candidate): string {
  const publishes = sites.sample.media.some(({ session, from }) => session === unit.session && from === "client");
  return `${labels.variant} ${phase} ${harm} ${publishes} ${sites.leadsToOthers(unit)}`;
}

/** Ranks the faults of one setting after another, with those of the earlier ones in mind. */
export class Singles {
  /** How many goals each family has had. */
  readonly #turns = new Map<string, number>();
  readonly #situations = new Set<string>();
  readonly #names = new Set<string>();

  constructor(
    private readonly chance: () => number,
    private readonly isAside: (fault: Candidate) => boolean,
  ) {}

  rank(candidates: readonly Candidate[]): Pairing[] {
    const kinds = [...new Set(candidates.map(({ kind }) => kind))];
    const byKey = groupBy(candidates, ({ labels }) => labels.key);
    const families = groupBy(byKey, ([, [{ labels }]]) => labels.family);
    const plainness = ({ variant, site }: Candidate): number =>
      Number(variant !== undefined) + Number(site.phase !== "middle") / 2;
    const goals = [...families.values()].flatMap((alike) =>
      sortBy(alike, ([, [first]]) => plainness(first)).map(([key, own]) => ({
        key,
        rank: kinds.indexOf(own[0].kind) / kinds.length + this.#nextRank(own[0]),
        choices: sortBy(own, ({ site }) => (site.stream?.position ?? 0) + 2 * this.chance()).map((fault) => [fault]),
      })),
    );
    for (const { name } of candidates) this.#names.add(name);
    return goals;
  }

  #nextRank(fault: Candidate): number {
    const { labels, setting, name, ruleCount } = fault;
    const turn = this.#turns.get(labels.family) ?? 0;
    this.#turns.set(labels.family, turn + 1);
    const situation = situationOf(fault);
    const isRepeat = needsOwnRun(fault) && this.#situations.has(situation);
    this.#situations.add(situation);
    const [base] = setting.base;
    const isSequel = base !== undefined && name !== base.name;
    const isAside = this.isAside(fault) || isRepeat || (base && turn > 0) || (isSequel && !this.#isWorthASequel(fault));
    return (
      ruleCount / 4 + Math.log2(1 + turn) + Number(isFinal(fault)) + (isSequel ? SEQUEL : 0) + (isAside ? ASIDE : 0)
    );
  }

  /** A later session gets a run of its own for what is particular to it: its start, its retries, or a new sort of fault. */
  #isWorthASequel(fault: Candidate): boolean {
    const { site, endsRequest, name } = fault;
    const isRetried = endsRequest !== undefined && site.unit.role === "subscribe";
    return !needsOwnRun(fault) || site.unit.role === "setup" || isRetried || !this.#names.has(name);
  }
}
