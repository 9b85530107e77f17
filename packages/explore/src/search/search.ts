// Learn, try, shrink, confirm, hand over.

import type { Side } from "@moqtap/engine";
import { isReplay } from "@moqtap/proxy/internal";
import { SeededRandom } from "../simulate/seeded-random.js";
import { type Candidate, candidatesIn, type Setting, settingOf } from "./candidates.js";
import { Confirmation } from "./confirm.js";
import { coverageOf, describeTraffic, notesOn } from "./coverage.js";
import { type FaultKind, SIDES } from "./faults/fault.js";
import { kindsNamed } from "./faults/kinds.js";
import { type Case, caseOf, causeOf, type Memo, recordingOf, Shelf, signOf } from "./handover.js";
import { learn } from "./learn.js";
import type { Doubt, Explored, ExploreOptions, Finding } from "./options.js";
import { type Pack, Planner } from "./planner.js";
import { Halt, Runner } from "./runner.js";
import { other } from "./traffic/trace.js";
import { type Failure, isFailure, type Trial, Trials } from "./trials.js";

const NOT_RUN = { failed: 0, runs: 0 };

interface Known {
  readonly finding: Finding & { readonly alsoAfter: string[] };
  readonly memo: Memo;
}

export class Search {
  readonly #options: ExploreOptions;
  readonly #runner: Runner;
  readonly #planner: Planner;
  readonly #shelf: Shelf;
  readonly #kinds: readonly FaultKind[];
  readonly #peers: readonly Side[];
  readonly #known: Known[] = [];
  readonly #flaky: Doubt[] = [];
  readonly #fixed: string[] = [];
  readonly #notes = new Set<string>();
  /** How the client has failed with no fault at all. */
  readonly #signsOfFlakiness = new Set<string>();
  /** The faults whose new sessions have been learned. */
  readonly #followed = new Set<string>();
  /** The failure that is being shrunk or confirmed. */
  #inHand: { readonly draft: Case; readonly confirmation?: Confirmation } | undefined;
  #isRelayAside = false;

  constructor(options: ExploreOptions, atRandom: boolean) {
    const { seed = 0, out = "moqtap-findings", tests, upstream } = options;
    const random = new SeededRandom(String(seed));
    const isAside = ({ target }: Candidate): boolean => this.#isRelayAside && target === "relay";
    this.#options = options;
    this.#kinds = kindsNamed(options.faults);
    this.#peers = tests ? [tests] : typeof upstream === "string" && isReplay(upstream) ? ["client"] : SIDES;
    this.#runner = new Runner(options);
    this.#planner = new Planner({ chance: () => random.fraction(), isAside, atRandom });
    this.#shelf = new Shelf(out);
  }

  async run(): Promise<Explored> {
    await this.#shelf.prepare();
    const reasons: string[] = [];
    try {
      await this.#search();
    } catch (error) {
      if (!(error instanceof Halt)) throw error;
      if (error.message) reasons.push(error.message);
    }
    const unconfirmed = await this.#keepWhatIsInHand();
    const coverage = coverageOf(this.#planner, this.#notes);
    const findings = this.#known.map(({ finding }) => finding);
    if (reasons.length + findings.length + coverage.fired === 0)
      reasons.push("no fault took effect before the search ended");
    return {
      type: "Explored",
      outcome: findings.length > 0 ? "found" : reasons.length > 0 ? "inconclusive" : "nothing",
      reasons,
      runs: this.#runner.count,
      durationMs: Math.round(this.#runner.elapsedMs),
      findings,
      flaky: this.#flaky,
      unconfirmed,
      fixed: this.#fixed,
      coverage,
    };
  }

  get #isDone(): boolean {
    return this.#options.first === true && this.#known.length > 0;
  }

  async #search(): Promise<void> {
    const saved = await this.#shelf.saved();
    const { pace, traces } = await learn(this.#runner, this.#options);
    const trials = new Trials(this.#runner, pace);
    const setting = settingOf(traces);
    const publishes = setting.norm.tracks.some(({ from }) => from === "client");
    this.#isRelayAside = this.#peers.length > 1 && !publishes && !Object(this.#options).upstreamCommand;
    for (const note of notesOn(setting, pace)) this.#notes.add(note);
    this.#offer(setting);
    const { singles, pairs } = this.#planner;
    const traffic = describeTraffic(setting);
    if (singles.length === 0)
      throw new Halt(`there is nothing to try: ${traffic}, and no fault that was asked for fits that`);
    this.#options.onProgress?.({ type: "Learned", traffic, faults: singles.length, pairs: pairs.length });

    for (const file of saved) if (!this.#isDone) await this.#retry(file, trials);
    for (let pack = this.#planner.next(); pack && !this.#isDone; pack = this.#planner.next())
      await this.#try(pack, trials);
  }

  #offer(setting: Setting): void {
    this.#planner.add(candidatesIn(setting, this.#kinds, this.#peers));
  }

  async #retry({ path, data, memo }: Awaited<ReturnType<Shelf["saved"]>>[number], trials: Trials): Promise<void> {
    const { limits, expect } = trials.pace;
    const confirmation = new Confirmation(this.#runner, path, { ...limits, expect });
    const { outcome, reasons } = (await confirmation.runWithFault("saved")).result;
    const foundAtRun = this.#runner.count;
    const symptom = String(data.description ?? reasons[0]);
    if (outcome === "pass") this.#fixed.push(path);
    else if (outcome === "inconclusive") this.#notes.add(`The saved ${path} was inconclusive: ${reasons[0]}.`);
    else if (!(await confirmation.holds(1)))
      this.#flaky.push({ symptom, withFault: confirmation.withFault, without: confirmation.without });
    else
      this.#keep(
        { symptom, peer: data.tests === "relay" ? "relay" : "client", memo, scenario: data },
        confirmation,
        foundAtRun,
      );
  }

  async #try(pack: Pack, trials: Trials): Promise<void> {
    const trial = await trials.attempt(pack.stage, (pack.faults[0] as Candidate).setting, pack.faults);
    if (trials.failsOnLoss)
      this.#notes.add("The client fails after any loss of media, so its exit was not judged after one.");
    if (!isFailure(trial)) {
      this.#planner.settle(pack, trial.fired, false);
      return this.#follow(trial, trials);
    }
    const isTested = this.#peers.includes(trial.symptom.peer);
    if (!isTested)
      this.#notes.add(`Some runs told nothing, since the ${trial.symptom.peer} failed and is not under test.`);
    const blamed = isTested && !this.#signsOfFlakiness.has(signOf(trial)) ? await this.#pursue(trial, trials) : [];
    this.#planner.settle(pack, new Set(blamed), true);
  }

  /** A fault after which the client plays on in a new session opens new places for faults. */
  async #follow({ faults: [fault, more], fired, setting, evidence }: Trial, trials: Trials): Promise<void> {
    const playsAgain = ({ trace }: Trial["evidence"]): boolean =>
      trace.media.some(({ session, leftAt }) => session.id > setting.norm.sessions && leftAt !== undefined) &&
      trace.result.outcome === "pass";
    const staysPut =
      fault?.invitesRedial && fault.harm === "none" && evidence.trace.sessions.size <= setting.norm.sessions;
    if (staysPut && fired.has(fault)) this.#planner.foundMild(fault);
    if (!fault || more || setting.base.length > 0 || fault.site.phase !== "middle" || !playsAgain(evidence)) return;
    const key = `${fault.name} ${fault.site.unit.session.id}`;
    if (this.#followed.has(key)) return;
    this.#followed.add(key);
    const again = await trials.attempt("clean", setting, [fault]);
    if (!again.symptom && playsAgain(again.evidence))
      this.#offer(settingOf([evidence.trace, again.evidence.trace], [fault]));
  }

  /** Resolves with the faults that are to blame. */
  async #pursue(first: Failure, trials: Trials): Promise<readonly Candidate[]> {
    const foundAtRun = this.#runner.count;
    const hold = (failure: Failure): void => {
      this.#inHand = { draft: caseOf(failure, trials.pace) };
    };
    const isKnown = ({ labels }: Candidate): boolean =>
      this.#known.some(({ memo }) => memo.faults.some((label) => label.startsWith(labels.family)));
    const plainer = ({ name, variant, site, target }: Candidate): Candidate | undefined =>
      variant === undefined ||
      (this.#known.length > 0 && isKnown(first.faults.find((each) => each.site === site) as Candidate))
        ? undefined
        : this.#planner.candidates.find(
            (each) => each.site === site && each.name === name && each.target === target && each.variant === undefined,
          );
    hold(first);
    const failure = await trials.shrink(first, isKnown, plainer, hold);
    const { faults } = failure;
    const draft = caseOf(failure, trials.pace);
    const known = this.#known.find(({ memo }) => memo.failure === draft.memo.failure);
    if (faults.length === 0) {
      this.#signsOfFlakiness.add(signOf(failure));
      this.#flaky.push({
        symptom: `Before any fault, ${failure.symptom.words}.`,
        withFault: NOT_RUN,
        without: { failed: 1, runs: 1 },
      });
    } else if (known) {
      // Each repeat costs runs, so a second one rules out all faults of that name.
      this.#planner.ban(
        faults.map(({ labels }) => (known.finding.alsoAfter.length > 0 ? labels.family : labels.variant)),
      );
      known.finding.alsoAfter.push(causeOf(failure));
    } else {
      await this.#confirm(failure, trials, foundAtRun);
    }
    this.#inHand = undefined;
    return first.faults.filter((fault) => faults.some(({ site }) => site === fault.site));
  }

  async #confirm(failure: Failure, trials: Trials, foundAtRun: number): Promise<void> {
    const begin = async (draft: Case): Promise<[Case, Confirmation, boolean]> => {
      const confirmation = new Confirmation(this.#runner, await this.#shelf.put(draft), draft.control);
      this.#inHand = { draft, confirmation };
      const { result } = await confirmation.runWithFault();
      return [draft, confirmation, result.outcome === "inconclusive"];
    };
    let [draft, confirmation, isUndecided] = await begin(caseOf(failure, trials.pace));
    // One peer's failure can make the other fail first, which a verdict takes for the cause.
    if (isUndecided) {
      await this.#shelf.remove(confirmation.path);
      [draft, confirmation] = await begin(caseOf(failure, trials.pace, other(failure.symptom.peer)));
    }
    if (await confirmation.holds(this.#flaky.length > 0 ? 0 : 1)) return this.#keep(draft, confirmation, foundAtRun);

    const { withFault, without, path } = confirmation;
    await this.#shelf.remove(path);
    this.#flaky.push({ symptom: draft.symptom, withFault, without });
    if (without.failed > 0) this.#signsOfFlakiness.add(signOf(failure));
    else this.#planner.ban(failure.faults.map(({ labels }) => labels.key));
  }

  #keep(
    { symptom, peer, memo, scenario }: Omit<Case, "name" | "control">,
    confirmation: Confirmation,
    foundAtRun: number,
  ): void {
    const { path, withFault, without } = confirmation;
    const finding = {
      scenario: path,
      recording: recordingOf(path),
      symptom,
      peer,
      standing: "fragile" as const,
      rules: Array.isArray(scenario.rules) ? scenario.rules.length : 0,
      withFault,
      without,
      alsoAfter: [],
      foundAtRun,
      confirmedAtRun: this.#runner.count,
    };
    this.#known.push({ finding, memo });
    if (memo.faults.length > 0) this.#planner.ban(memo.faults);
    this.#options.onProgress?.({ type: "Finding", ...finding });
  }

  async #keepWhatIsInHand(): Promise<Doubt[]> {
    if (!this.#inHand) return [];
    const { draft, confirmation } = this.#inHand;
    const { withFault = NOT_RUN, without = NOT_RUN, path = await this.#shelf.put(draft) } = confirmation ?? {};
    return [{ symptom: draft.symptom, withFault, without, scenario: path }];
  }
}
