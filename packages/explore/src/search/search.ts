// Learns the traffic, and then tries faults on it until the budget is spent.

import type { Side } from "@moqtap/engine";
import { isReplay } from "@moqtap/proxy/internal";
import { SeededRandom } from "../simulate/seeded-random.js";
import { type Candidate, candidatesIn, type Setting, settingOf } from "./candidates.js";
import { coverageOf, describeTraffic, notesOn } from "./coverage.js";
import { type FaultKind, SIDES } from "./faults/fault.js";
import { kindsNamed } from "./faults/kinds.js";
import { Findings } from "./findings.js";
import { Follower } from "./follow.js";
import { Shelf } from "./handover.js";
import { learn } from "./learn.js";
import type { Explored, ExploreOptions, Finding } from "./options.js";
import { type Pack, Planner } from "./planner.js";
import { Halt, Runner } from "./runner.js";
import { isFailure, type Trial, Trials } from "./trials.js";

/** Whether the client stayed in its session after a fault that invited it to move. */
function isTakenInStride({ faults: [fault, more], fired, setting, evidence }: Trial): boolean {
  const stayed = evidence.trace.sessions.size <= setting.norm.sessions;
  return fault?.invitesRedial === true && fault.harm === "none" && !more && fired.has(fault) && stayed;
}

export class Search {
  readonly #options: ExploreOptions;
  readonly #runner: Runner;
  readonly #planner: Planner;
  readonly #shelf: Shelf;
  readonly #kinds: readonly FaultKind[];
  readonly #peers: readonly Side[];
  readonly #notes = new Set<string>();
  #findings: Findings | undefined;
  #isRelayAside = false;
  /** What the latest run that could be made was given. */
  #latest: readonly Candidate[] = [];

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
      if (error.mayBeRelay && this.#latest.length > 0) {
        const before = this.#latest.map(({ words }) => words).join("; ");
        reasons.push(`if the relay has died, search again with an upstream command. In the run before: ${before}`);
      }
    }
    const { confirmed: findings = [], flaky = [], fixed = [] } = this.#findings ?? {};
    const unconfirmed = (await this.#findings?.unconfirmed()) ?? [];
    const coverage = coverageOf(this.#planner, this.#notes);
    if (reasons.length + findings.length + coverage.fired === 0)
      reasons.push("the search ended before any fault was judged");
    return {
      type: "Explored",
      outcome: findings.length > 0 ? "found" : reasons.length > 0 ? "inconclusive" : "nothing",
      reasons,
      runs: this.#runner.count,
      durationMs: Math.round(this.#runner.elapsedMs),
      findings,
      flaky,
      unconfirmed,
      fixed,
      coverage,
    };
  }

  async #search(): Promise<void> {
    const [options, runner, planner, shelf] = [this.#options, this.#runner, this.#planner, this.#shelf];
    const saved = await shelf.saved();
    const { pace, traces } = await learn(runner, options);
    const trials = new Trials(runner, pace, options.tests);
    const setting = settingOf(traces);
    const { norm } = setting;
    const onFinding = (finding: Finding): void => options.onProgress?.({ type: "Finding", ...finding });
    const findings = new Findings({ runner, trials, planner, shelf, norm, onFinding });
    this.#findings = findings;
    const isWatcherOnly = norm.tracks.every(({ from }) => from === "relay");
    this.#isRelayAside =
      this.#peers.length > 1 && isWatcherOnly && !("upstreamCommand" in options && options.upstreamCommand);
    for (const note of notesOn(setting, pace)) this.#notes.add(note);
    this.#offer(setting);
    const traffic = describeTraffic(setting);
    if (planner.singles.length === 0)
      throw new Halt(`there is nothing to try: ${traffic}, and no fault that was asked for fits that`);
    options.onProgress?.({ type: "Learned", traffic, faults: planner.singles.length, pairs: planner.pairs.length });

    const follower = new Follower(trials);
    const isDone = (): boolean => options.first === true && findings.confirmed.length > 0;
    for (const file of saved) {
      const note = isDone() ? undefined : await findings.retry(file);
      if (note) this.#notes.add(note);
    }
    for (let pack = planner.next(); pack && !isDone(); pack = planner.next())
      await this.#try(pack, trials, findings, follower);
  }

  #offer(setting: Setting): void {
    this.#planner.add(candidatesIn(setting, this.#kinds, this.#peers));
  }

  async #try(pack: Pack, trials: Trials, findings: Findings, follower: Follower): Promise<void> {
    const trial = await trials.attempt(pack.stage, (pack.faults[0] as Candidate).setting, pack.faults);
    this.#latest = pack.faults;
    if (trials.failsOnLoss)
      this.#notes.add("The client fails after any loss of media, so its exit was not judged after one.");
    if (!isFailure(trial)) {
      this.#planner.settle(pack, trial.fired, false);
      if (isTakenInStride(trial)) this.#planner.foundMild(trial.faults[0] as Candidate);
      const sequel = await follower.follow(trial);
      return sequel && this.#offer(sequel);
    }
    const { peer } = trial.symptom;
    const isTested = this.#peers.includes(peer);
    if (!isTested) this.#notes.add(`Some runs told nothing, since the ${peer} failed and is not under test.`);
    // A fault that has made the other peer fail by itself would only do so again.
    this.#planner.settle(
      pack,
      new Set(isTested ? await findings.pursue(trial, pack) : []),
      isTested || pack.goals.length > 1,
    );
  }
}
