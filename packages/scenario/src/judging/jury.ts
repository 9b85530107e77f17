// Shows each observation to everything that judges, and puts their findings together.

import type { Side, Timer } from "@moqtap/engine";
import type { Observation, SessionFacts } from "../matching/observation.js";
import type { ExpectationSpec } from "../syntax/expectations.js";
import type { ScenarioSpec } from "../syntax/scenario.js";
import { ClientReports } from "./client-reports.js";
import { Counting, type CountingContext } from "./counting.js";
import { Delivery } from "./delivery.js";
import { DeliveryBound } from "./delivery-bound.js";
import { doubted, type Judge } from "./judge.js";
import { MetricBound } from "./metric.js";
import { Peers, type Spoiler } from "./peers.js";
import { KeepsPlaying } from "./playing.js";
import { ReceivedCheck } from "./received.js";
import { relayFailureIn, Setting } from "./setting.js";
import { sidesUnderTest } from "./under-test.js";
import { decide, type ExpectationReport, type Fault, type RuleReport, type Verdict } from "./verdict.js";

export interface JuryContext {
  wakeAt(time: number, callback: (now: number) => void): Timer;
  mayBeCutOff(side: Side): boolean;
  /** Whether a rule still makes a unit wait that came from the same side as `unit`, and no later. */
  holds(unit: Observation): boolean;
}

/** What the rules and the caller have to add, at the time of a verdict. */
export interface Standing {
  readonly now: number;
  readonly open: readonly SessionFacts[];
  readonly rules: readonly RuleReport[];
  readonly required: readonly Fault[];
  readonly failures: readonly string[];
}

export class Jury {
  readonly setting: Setting;
  readonly peers: Peers;
  readonly reports = new ClientReports();
  readonly delivery = new Delivery();
  readonly context: CountingContext;
  readonly #spec: ScenarioSpec;
  readonly #names: readonly string[];
  readonly #judges: readonly Judge[];
  readonly #stated: readonly Side[];
  readonly #reached = new Set<Side>();
  readonly #holds: JuryContext["holds"];
  #relayDown: Spoiler | undefined;

  /** `names` has each expectation's title. */
  constructor(spec: ScenarioSpec, names: readonly string[], { wakeAt, mayBeCutOff, holds }: JuryContext) {
    this.#holds = holds;
    this.#stated = sidesUnderTest(spec);
    this.#spec = spec;
    this.#names = names;
    this.setting = new Setting(spec);
    this.peers = new Peers({ isTested: (side) => this.#isTested(side), mayBeCutOff });
    this.context = { peers: this.peers, wakeAt };
    this.#judges = spec.expect.map((each) => this.#judgeOf(each));
  }

  /** A fault has reached this side. */
  reached(side: Side): void {
    this.#reached.add(side);
  }

  observe(seen: Observation): void {
    const isNews = !seen.signal && !seen.isLast;
    if (isNews && !seen.departed) {
      this.peers.observe(seen);
      // A relay under test that goes down after a fault has failed the test. Before that, there was no test.
      const reason = this.#reached.size > 0 && this.#isTested("relay") ? relayFailureIn(seen.event) : undefined;
      if (reason) this.#relayDown ??= { at: seen.time, reason };
      else this.setting.observe(seen);
    }
    if (isNews) this.delivery.observe(seen);
    for (const judge of this.#judges) judge.observe?.(seen);
  }

  /** `unit` will not leave. `byFault` says that the scenario asked for that. */
  discarded(unit: Observation, byFault: boolean): void {
    this.delivery.lost(unit);
    if (byFault) for (const judge of this.#judges) if (judge instanceof KeepsPlaying) judge.withheld(unit);
  }

  verdict({ now, open, rules, required, failures }: Standing): Omit<Verdict, "violations" | "conformance"> {
    const { setting, peers, reports } = this;
    const blind = this.#spec.expect.map((spec) => setting.whyBlind(spec, open));
    const expectations = this.#judges.map((judge, index): ExpectationReport => {
      const judgement = judge.judge(now);
      const why = blind[index];
      return { name: this.#names[index] ?? "", ...(why ? doubted(why, judgement.decided) : judgement) };
    });
    const spoilers = [...peers.spoilers(), ...(setting.ownLoss ? [setting.ownLoss] : [])];
    const relayDeath = expectations.some(({ outcome }) => outcome === "fail")
      ? undefined
      : (peers.relayDeath() ?? this.#relayDown);
    const ownFailures = [
      ...failures.map((reason) => ({ reason })),
      ...reports.failures,
      ...(relayDeath ? [relayDeath] : []),
    ];
    const { sessions } = setting;
    const settingProblems = setting.problems(open);
    const { failedAt, ...decision } = decide({
      sessions,
      expectations,
      required,
      settingProblems,
      failures: ownFailures,
      spoilers,
    });

    const unfired = required.filter(({ happened }) => !happened);
    const gaveUp =
      sessions > 0 &&
      now >= (this.#spec.giveUpAfter ?? Number.POSITIVE_INFINITY) &&
      (unfired.length > 0 || blind.some(Boolean)) &&
      unfired.length === required.length;
    // A relay that has died in silence may be the real cause of a failure.
    const confirmed = failedAt === undefined || spoilers.length > 0 || peers.relayOutlived(failedAt);
    const onlyUnsuited =
      decision.outcome === "inconclusive" &&
      sessions > 0 &&
      !setting.isRelayDown &&
      spoilers.length + ownFailures.length === 0;
    const noFault = unfired.length === required.length ? unfired[0]?.whyNot : undefined;
    const hasFired = (name: string): boolean => rules.some((rule) => rule.name === name && rule.fired > 0);
    return {
      ...decision,
      failedAt,
      decided: (decision.decided && confirmed) || gaveUp || setting.isSpoilt(open),
      inapplicable: onlyUnsuited ? (setting.wrongDraft(open) ?? noFault ?? blind.find(Boolean)) : undefined,
      sessions,
      rules,
      expectations,
      metrics: Object.fromEntries(reports.metrics),
      delivery: this.delivery.report(now, hasFired),
    };
  }

  #isTested(side: Side): boolean {
    if (this.#stated.length > 0) return this.#stated.includes(side);
    return this.#reached.size > 0 ? this.#reached.has(side) : side === "client";
  }

  #judgeOf(spec: ExpectationSpec): Judge {
    const { check } = spec;
    const { reports, delivery, context } = this;
    if (check.kind === "count") return new Counting(spec, context, true);
    if (check.kind === "delivery") return new DeliveryBound({ ...spec, check }, delivery, context);
    const judge =
      check.kind === "metric"
        ? new MetricBound({ ...spec, check })
        : check.kind === "received"
          ? new ReceivedCheck({ ...spec, check }, reports, delivery)
          : new KeepsPlaying({ ...spec, check }, { ...context, delivery, reports, holds: this.#holds });
    reports.listen(judge);
    return judge;
  }
}
