// The order in which single faults are tried: each sort once, before any comes again in another place.

import type { Candidate } from "./candidates.js";
import { isFinal, nounOf } from "./faults/fault.js";
import type { Pairing } from "./pairs.js";
import { needsOwnRun } from "./relations.js";
import { groupBy, sortBy } from "./traffic/lists.js";

/** Added to the rank of a fault that can wait until the pairs are well under way. */
export const ASIDE = 100;
/** And to that of the lesser faults that follow another, so that the clean runs' traffic comes first. */
const SEQUEL = 10;

/** The same for faults that put peers in the same position, on whichever track or viewer. */
function situationOf({ name, variant, target, site, harm, setting: { sites, base } }: Candidate): string {
  const { session, role } = site.unit;
  const publishes = sites.sample.media.some((unit) => unit.session === session && unit.from === "client");
  // A new session starts differently after each cause, and then goes on alike.
  const cause = role === "setup" || session.id === base[0]?.site.unit.session.id ? base[0]?.kind : base.length;
  return [name, variant, target, nounOf(site), site.phase, harm, publishes, cause].join();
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
    const { labels, setting, ruleCount } = fault;
    const turn = this.#turns.get(labels.family) ?? 0;
    this.#turns.set(labels.family, turn + 1);
    const rank = ruleCount / 4 + Math.log2(1 + turn) + Number(isFinal(fault)) + (this.isAside(fault) ? ASIDE : 0);
    const isSequel = setting.base.length > 0;
    if (!needsOwnRun(fault)) return isSequel ? rank + SEQUEL + (turn > 0 ? ASIDE : 0) : rank;
    const situation = situationOf(fault);
    const isRepeat = this.#situations.has(situation);
    this.#situations.add(situation);
    if (isSequel && (isRepeat || !this.#isWorthASequel(fault))) return rank + SEQUEL + ASIDE;
    return isRepeat ? rank + ASIDE : rank;
  }

  /** What follows a fault gets a run of its own for that fault again, a start or a retry that fails, or a new sort of fault. */
  #isWorthASequel({ site, name, variant, kind, endsRequest, setting: { base } }: Candidate): boolean {
    const { role, session } = site.unit;
    if (role === "setup") return kind === "delay" || kind === "close";
    if (endsRequest) return role === "subscribe" || session.id === base[0]?.site.unit.session.id;
    return !this.#names.has(name) || (name === base[0]?.name && variant === base[0].variant && site.phase === "middle");
  }
}
