// What becomes of each failure: a finding, the repeat of one, or a doubt.

import type { Candidate } from "./candidates.js";
import { Confirmation } from "./confirm.js";
import {
  bugOf,
  type Case,
  caseOf,
  causeOf,
  type Memo,
  recordingOf,
  type Saved,
  type Shelf,
  sentenceOf,
  signOf,
} from "./handover.js";
import type { Doubt, Finding } from "./options.js";
import { newViolation } from "./oracles/violation.js";
import type { Pack, Planner } from "./planner.js";
import type { Runner } from "./runner.js";
import { Shrinker, sideEffectsOf, suspectsOf } from "./shrink.js";
import type { Norm } from "./traffic/norm.js";
import { other } from "./traffic/unit.js";
import type { Failure, Trials } from "./trials.js";

const NOT_RUN = { failed: 0, runs: 0 };

interface Known {
  readonly finding: Finding & { readonly alsoAfter: string[] };
  readonly memo: Memo;
}

interface Tools {
  readonly runner: Runner;
  readonly trials: Trials;
  readonly planner: Planner;
  readonly shelf: Shelf;
  /** Of the clean runs. */
  readonly norm: Norm;
  onFinding(finding: Finding): void;
}

export class Findings {
  readonly flaky: Doubt[] = [];
  readonly fixed: string[] = [];
  readonly #known: Known[] = [];
  readonly #tools: Tools;
  /** How a peer has failed in a way that was not the fault's doing. */
  readonly #signsOfFlakiness = new Set<string>();
  /** What is being shrunk or confirmed. */
  #inHand: { readonly shrinker: Shrinker; confirmation?: Confirmation } | undefined;

  constructor(tools: Tools) {
    this.#tools = tools;
  }

  get confirmed(): Finding[] {
    return this.#known.map(({ finding }) => finding);
  }

  /** Runs a file from an earlier search. Resolves with a note if that decides nothing. */
  async retry({ path, data, memo }: Saved): Promise<string | undefined> {
    const { runner, trials } = this.#tools;
    const confirmation = new Confirmation(runner, path, { ...trials.pace.limits, expect: trials.pace.expect });
    const { outcome, reasons } = (await confirmation.runWithFault("saved")).result;
    if (outcome === "inconclusive") return `The saved ${path} was inconclusive: ${reasons[0]}.`;
    const foundAtRun = runner.count;
    const symptom = String(data.description ?? reasons[0]);
    const peer = data.tests === "relay" ? "relay" : "client";
    if (outcome === "pass") this.fixed.push(path);
    else if (await confirmation.holds(true)) this.#keep({ symptom, peer, memo }, confirmation, foundAtRun);
    else this.flaky.push({ symptom, withFault: confirmation.withFault, without: confirmation.without });
    return undefined;
  }

  /** Resolves with the faults that are to blame. */
  async pursue(first: Failure, { goals }: Pack): Promise<readonly Candidate[]> {
    const { runner, trials, planner } = this.#tools;
    const foundAtRun = runner.count;
    const isKnown = ({ labels }: Candidate): boolean =>
      this.#known.some(({ memo }) => memo.faults.some((label) => label.startsWith(`${labels.family},`)));
    const faults = suspectsOf(first, isKnown);
    if (faults.length === 0) {
      this.#doubt(first, {
        symptom: `Before any fault, ${first.symptom.words}.`,
        withFault: NOT_RUN,
        without: { failed: 1, runs: 1 },
      });
      return [];
    }
    const shrinker = new Shrinker(trials, { ...first, faults });
    this.#inHand = { shrinker };
    const isSuspect = this.#signsOfFlakiness.has(signOf(first));
    if ((isSuspect && !(await shrinker.fails(faults))) || !(await shrinker.removeFaults(goals.map(([, own]) => own)))) {
      this.#doubt(first, { symptom: sentenceOf(shrinker.best), withFault: { failed: 1, runs: 2 }, without: NOT_RUN });
      this.#inHand = undefined;
      return [];
    }

    const blamed = shrinker.best;
    if (!this.#knownAs(blamed)) await shrinker.simplify(planner.candidates);
    const known = this.#knownAs(shrinker.best);
    // Each repeat costs runs, so a second one rules out all faults of that name.
    const isRife = known && known.finding.alsoAfter.length > 0;
    if (known) known.finding.alsoAfter.push(causeOf(blamed));
    const holds = known !== undefined || (await this.#confirm(shrinker.best, foundAtRun));
    const isSideEffect = !known?.memo.faults.some((label) =>
      blamed.faults.some(({ labels }) => label.startsWith(labels.family)),
    );
    const width =
      !holds || (known && isSideEffect && !blamed.symptom.isTelling) ? "key" : isRife ? "family" : "variant";
    planner.ban(blamed.faults.map(({ labels }) => labels[width]));
    this.#inHand = undefined;
    return blamed.faults;
  }

  /** Once the search has ended: saves what it was working on, to be tried first next time. */
  async unconfirmed(): Promise<Doubt[]> {
    if (!this.#inHand) return [];
    const { shrinker, confirmation } = this.#inHand;
    const draft = await caseOf(shrinker.best, this.#tools.trials.pace);
    const { withFault = NOT_RUN, without = NOT_RUN, path = await this.#tools.shelf.put(draft) } = confirmation ?? {};
    return [{ symptom: draft.symptom, withFault, without, scenario: path }];
  }

  #knownAs(failure: Failure): Known | undefined {
    // A fault that is known to do this needs no others to explain it.
    const causes = [...failure.faults, ...sideEffectsOf(failure, this.#tools.planner.candidates)];
    const signs = [failure, ...causes.map((cause) => ({ ...failure, faults: [cause] }))].map(bugOf);
    return this.#known.find(({ memo }) => signs.includes(memo.failure));
  }

  #doubt(failure: Failure, doubt: Doubt): void {
    if (!this.#signsOfFlakiness.has(signOf(failure)) || doubt.withFault.failed > 1) this.flaky.push(doubt);
    this.#signsOfFlakiness.add(signOf(failure));
  }

  async #confirm(failure: Failure, foundAtRun: number): Promise<boolean> {
    const { runner, trials, shelf } = this.#tools;
    const begin = async (draft: Case): Promise<[Case, Confirmation, boolean]> => {
      const confirmation = new Confirmation(runner, await shelf.put(draft), draft.control);
      if (this.#inHand) this.#inHand.confirmation = confirmation;
      const { result } = await confirmation.runWithFault();
      return [draft, confirmation, result.outcome === "inconclusive"];
    };
    let [draft, confirmation, isUndecided] = await begin(await caseOf(failure, trials.pace));
    // One peer's failure can make the other fail first, which a verdict takes for the cause.
    if (isUndecided) {
      await shelf.remove(confirmation.path);
      [draft, confirmation] = await begin(await caseOf(failure, trials.pace, other(failure.symptom.peer)));
    }
    const holds = await confirmation.holds(!this.#signsOfFlakiness.has(signOf(failure)));
    const { withFault, without, path } = confirmation;
    if (holds) this.#keep(draft, confirmation, foundAtRun);
    else {
      await shelf.remove(path);
      this.#doubt(failure, { symptom: draft.symptom, withFault, without });
    }
    return holds;
  }

  #keep(
    { symptom, peer, memo }: Pick<Case, "symptom" | "peer" | "memo">,
    confirmation: Confirmation,
    foundAtRun: number,
  ): void {
    const { runner, planner, norm, onFinding } = this.#tools;
    const { path, withFault, without, failing } = confirmation;
    const finding: Known["finding"] = {
      scenario: path,
      recording: recordingOf(path),
      symptom,
      peer,
      standing: memo.forbidden || (failing && newViolation(failing, norm)?.by === peer) ? "forbidden" : "fragile",
      rules: failing?.result.rules.length ?? 0,
      withFault,
      without,
      alsoAfter: [],
      foundAtRun,
      confirmedAtRun: runner.count,
    };
    this.#known.push({ finding, memo });
    if (memo.faults.length > 0) planner.ban(memo.faults);
    onFinding(finding);
  }
}
