// How a scenario runs:
//
// Every event becomes an Observation. Marks and the jury look at it. If it is a unit, the hook is called next and the
// rules look at the same Observation. A rule or mark that reaches a phase is one more Observation, a signal, which
// opens the latches that holds wait on and the windows that expectations count in.

import type {
  Clock,
  Conformance,
  DiscardCause,
  Gap,
  Hook,
  HookFactory,
  Judgement,
  ProxyEvent,
  Side,
  Timer,
} from "@moqtap/engine";
import { stringify } from "yaml";
import { actsOnSession } from "../actions/build-action.js";
import { unmatchableProblems } from "../checking/check.js";
import { GapNews } from "../judging/gaps.js";
import { Jury } from "../judging/jury.js";
import { UNCHECKED, withConformance } from "../judging/strict.js";
import { type Fault, faultOf, type Verdict } from "../judging/verdict.js";
import { NOWHERE, type Scenario } from "../loading/load.js";
import { read, refuse, ScenarioError } from "../loading/problems.js";
import { expectationProblems } from "../loading/references.js";
import { withTimesMoved } from "../matching/describe.js";
import { selects } from "../matching/matching.js";
import { departureOf, type Observation, type SessionFacts, SessionView } from "../matching/observation.js";
import type { Phase } from "../syntax/actions.js";
import { expectation } from "../syntax/expectations.js";
import type { RuleSpec } from "../syntax/scenario.js";
import { EVERY_SITE, hookFor, needsOf } from "./hook.js";
import { WHOLE_RUN } from "./rule.js";
import type { Situation } from "./rule-warnings.js";
import { Rulebook } from "./rulebook.js";
import { SessionRules } from "./session-rules.js";
import { Waiters } from "./waiters.js";

const ALL_PHASES: readonly Phase[] = ["arrived", "fired", "forwarded"];
const ASKED_FOR: readonly DiscardCause[] = ["action", "shaping", "blackhole"];

export interface RunOptions {
  /** The engine's clock. */
  readonly clock: Clock;
  /** Hooks every site, so that open sessions obey rules that are added later. */
  readonly live?: boolean;
  /** How the faults that are not rules stand. */
  readonly otherFaults?: () => readonly Fault[];
  /** Whether the scenario's network could explain that side's silence. */
  readonly mayBeCutOff?: (side: Side) => boolean;
  /** What the checker has found so far. */
  readonly conformance?: () => Conformance | undefined;
  /** A violation of level `must` fails the run. */
  readonly strict?: boolean;
}

function oneLine(written: unknown): string {
  return stringify(written, { collectionStyle: "flow", lineWidth: 0, aliasDuplicateObjects: false }).trim();
}

/** A scenario at work. Give the engine its `hook` and its `onEvent`, with `departures: true`. */
export class ScenarioRun {
  readonly rulebook: Rulebook;
  readonly #options: RunOptions;
  readonly #jury: Jury;
  readonly #waiters: Waiters;
  readonly #sessions = new Map<number, SessionRules>();
  /** For events that belong to no open session. */
  readonly #outside = new SessionView(0);
  /** The marks that a unit matched on arrival, until it leaves. */
  readonly #marked = new WeakMap<Observation, string[]>();
  /** The rules and marks that have fired. */
  readonly #fired = new Set<string>();
  readonly #alarms = new Set<Timer>();
  readonly #gaps = new GapNews();
  #latestSession: SessionFacts | undefined;
  #latestUnit: Observation | undefined;
  #latestSeq = 0;
  #startedAt: number | undefined;
  #stoppedAt: number | undefined;
  #faultsAtStop: readonly Fault[] | undefined;
  #conformanceAtStop: Conformance | undefined;

  constructor(
    readonly scenario: Scenario,
    options: RunOptions,
  ) {
    const { clock, mayBeCutOff = (): boolean => false } = options;
    const { spec, data } = scenario;
    const names = spec.expect.map(({ name }, index) => name ?? oneLine((data.expect as unknown[])[index]));
    this.#options = options;
    this.#jury = new Jury(spec, names, {
      mayBeCutOff,
      wakeAt: (time, callback) => this.#wakeAt(time, callback),
      holds: (unit) => this.#sessions.get(unit.session.id)?.holds(unit) ?? false,
    });
    this.#waiters = new Waiters(
      this.#jury.context,
      () => this.elapsed(),
      (each) => this.#jury.setting.whyBlind(each, this.#open),
    );
    this.rulebook = new Rulebook({
      clock,
      elapsed: (): number => this.elapsed(),
      sessionIds: (): number[] => [...this.#sessions.keys()],
      due: (rule, scope): void => {
        for (const [id, session] of this.#sessions) {
          if (scope === WHOLE_RUN || scope === id) session.trigger(rule, this.elapsed());
        }
      },
    });
    this.rulebook.adopt(scenario);
  }

  readonly hook: HookFactory = (control): Hook => {
    const session = this.#sessions.get(control.id);
    if (!session) return {};
    session.view.control = control;
    this.#jury.peers.attach(control);
    const { rules, marks } = this.scenario.spec;
    const unitOf = (seq: number): Observation | undefined => {
      if (this.#stoppedAt !== undefined) return undefined;
      return this.#latestUnit?.event.seq === seq ? this.#latestUnit : session.view.inFlight.get(seq);
    };
    const sites = this.#options.live ? EVERY_SITE : needsOf(rules, marks).sites;
    return hookFor(session, unitOf, sites, () => this.rulebook.needs);
  };

  readonly onEvent = (event: ProxyEvent): void => {
    if (this.#stoppedAt !== undefined) return;
    this.#latestSeq = event.seq;
    if (event.type === "SessionStarted") this.#startSession(event);
    const session = this.#sessions.get(event.sessionId);
    const view = session?.view ?? this.#outside;
    // A fault that a peer's close shows to have fired came before that close.
    if (event.type === "PeerClosed") session?.onEvent(event);
    if (event.type === "Discarded") this.#discarded(view, event.unit, event.cause);
    if (event.type === "Forwarded") this.#departed(view, event.unit);
    else if (event.type !== "Payload") this.#arrived(view, event);
    if (event.type !== "PeerClosed") session?.onEvent(event);
    if (session && event.type === "SessionEnded") this.#endSession(session);
  };

  /** Takes one of the client's reports, even after `stop`. Throws a ScenarioError that says what is wrong with it. */
  report(given: unknown): void {
    this.#jury.reports.add(given, this.elapsed());
  }

  /** Resolves with the last event that counted once the expectation holds, and rejects once it cannot. */
  async waitFor(written: object): Promise<ProxyEvent | undefined> {
    const spec = read(expectation, written, NOWHERE, ["waitFor"]);
    if (spec.check.kind !== "count") {
      throw new ScenarioError(
        "waitFor: it takes a selector, never or order. Put any other expectation in the scenario.",
      );
    }
    const rules = this.rulebook.rules.map((rule) => rule.spec);
    refuse(expectationProblems({ ...this.scenario.spec, rules }, spec, ["waitFor"]), NOWHERE);
    refuse(unmatchableProblems(spec, ["waitFor"]), NOWHERE);
    return this.#waiters.add(spec, oneLine(written));
  }

  /** How the run stands if it ends now. `failures` are those that only the caller knows of. */
  verdict(failures: readonly string[] = []): Verdict {
    const open = this.#open;
    const rules = this.rulebook.rules.map((rule) => rule.report());
    const standing = { now: this.elapsed(), open, rules, required: this.#requiredFaults(open), failures };
    const conformance = this.#conformanceAtStop ?? this.#options.conformance?.() ?? UNCHECKED;
    return withConformance(this.#jury.verdict(standing), conformance, this.#options.strict === true);
  }

  /** A verdict as events state it. */
  judgementOf({ outcome, reasons, failedAt, expectations }: Verdict, scenario?: string): Judgement {
    const timeOf = (ms: number | undefined): number | undefined =>
      Number.isFinite(ms) ? (ms as number) + (this.#startedAt ?? 0) : undefined;
    const textOf = (text: string): string => withTimesMoved(text, this.#startedAt ?? 0);
    const shown = expectations.map(({ name, outcome, detail, failedAt }) => ({
      name,
      outcome,
      detail: textOf(detail),
      failedAt: timeOf(failedAt),
    }));
    return { scenario, outcome, reasons: reasons.map(textOf), failedAt: timeOf(failedAt), expectations: shown };
  }

  /** The longest gaps that have changed since the last call, and whether time alone could change another. */
  takeGaps(): { gaps: Gap[]; awaitsMore: boolean } {
    const isOver = this.#stoppedAt !== undefined;
    const gaps = this.#gaps.take(this.#jury.delivery.tracks, this.elapsed(), this.#startedAt ?? 0, isOver);
    return { gaps, awaitsMore: this.#gaps.awaitsMore };
  }

  situation(): Situation {
    const sessions = this.#sessions.size > 0 ? this.#open : [this.#latestSession];
    const { tracks } = this.#jury.delivery;
    return {
      elapsed: this.elapsed(),
      codecs: [...new Set(sessions.flatMap((session) => session?.codec ?? []))],
      tracks: tracks.flatMap(({ sample }) => sample.track ?? []),
      isReleased: (gate) => this.rulebook.gates.get(gate)?.released === true,
    };
  }

  /** Finds out whether the relay still answers, since its death may be why the client ended as it did. */
  settle(): Promise<void> {
    return this.#jury.peers.settle();
  }

  /** Fixes the verdict, so that what the proxy's own shutdown does is not held for or against anyone. */
  stop(): void {
    this.#stoppedAt ??= this.#options.clock.now();
    this.#faultsAtStop ??= this.#options.otherFaults?.();
    this.#conformanceAtStop ??= this.#options.conformance?.();
    this.#jury.peers.stop();
    for (const alarm of this.#alarms) alarm.cancel();
    for (const [id, session] of this.#sessions) {
      session.end();
      this.rulebook.forget(id);
    }
    this.rulebook.forget(WHOLE_RUN);
    this.#waiters.stop();
  }

  get #open(): SessionFacts[] {
    return [...this.#sessions.values()].map(({ view }) => view.facts);
  }

  #requiredFaults(open: readonly SessionFacts[]): Fault[] {
    const { setting } = this.#jury;
    const ofRules = this.rulebook.rules.flatMap((rule) => {
      const report = rule.report();
      const namesTrack = Boolean(rule.spec.match?.track ?? rule.spec.match?.namespace);
      return report.required ? [faultOf(report, rule.whyIdle() ?? setting.whyUnmatched(open, namesTrack))] : [];
    });
    const removed = [...this.rulebook.removed.values()].map(({ name, fired }) => ({
      happened: fired > 0,
      whyNot: `rule "${name}" was removed before it fired`,
    }));
    return [...ofRules, ...removed, ...(this.#faultsAtStop ?? this.#options.otherFaults?.() ?? [])];
  }

  /** In ms since the first session started. It stands still after `stop`. */
  elapsed(): number {
    return this.#startedAt === undefined ? 0 : (this.#stoppedAt ?? this.#options.clock.now()) - this.#startedAt;
  }

  #wakeAt(time: number, callback: (now: number) => void): Timer {
    const { clock } = this.#options;
    if (this.#stoppedAt !== undefined) return { cancel(): void {} };
    const alarm = clock.deadline(clock.now() + time - this.elapsed(), () => {
      this.#alarms.delete(alarm);
      callback(Math.max(time, this.elapsed()));
    });
    this.#alarms.add(alarm);
    return {
      cancel: (): void => {
        this.#alarms.delete(alarm);
        alarm.cancel();
      },
    };
  }

  #startSession(event: ProxyEvent): void {
    this.#startedAt ??= event.time;
    this.#jury.setting.sessions++;
    const view = new SessionView(event.sessionId, this.scenario.spec.sessions);
    this.#latestSession = view.facts;
    const session = new SessionRules(view, view.observe(event, this.elapsed()), {
      clock: this.#options.clock,
      rules: () => this.rulebook.rules,
      hasFired: (name): boolean => this.#fired.has(name),
      hit: ({ spec }, unit): void => {
        const ofSession = actsOnSession(spec) || Boolean(spec.do.close ?? spec.do.blackhole);
        const hindrance = { name: spec.name, listed: !spec.do.pass, ofSession };
        this.#jury.delivery.fault(hindrance, unit, this.elapsed(), this.#latestSeq);
        this.#signal(spec.name, "arrived", unit);
      },
      // Other rules may go on from here. For expectations a fault has not fired until it has reached the peer.
      applied: ({ spec }, unit): void => this.rulebook.signalled(spec.name, "fired", unit.session.id),
      fired: ({ spec }, unit): void => {
        if (!spec.do.pass) this.#jury.reached(sideReachedBy(spec, unit));
        this.#show(spec.name, "fired", unit);
        this.#signal(spec.name, "forwarded", unit);
      },
    });
    this.#sessions.set(event.sessionId, session);
    this.rulebook.sessionStarted(event.sessionId, event.time - this.#startedAt);
  }

  #endSession(session: SessionRules): void {
    const { id } = session.view.facts;
    session.end();
    this.rulebook.forget(id);
    this.#sessions.delete(id);
  }

  #arrived(view: SessionView, event: ProxyEvent): void {
    const seen = view.observe(withoutTraffic(event), this.elapsed());
    const willLeave = seen.site !== undefined && seen.site !== "stream-open" && view !== this.#outside;
    if (seen.site) this.#latestUnit = seen;
    if (willLeave) view.inFlight.add(event.seq, seen);
    this.#publish(seen);

    const marks = this.#marksOf(seen);
    for (const name of marks) this.#mark(name, willLeave ? ["arrived", "fired"] : ALL_PHASES, seen);
    if (willLeave && marks.length > 0) this.#marked.set(seen, marks);
    if (event.type === "SessionEnded") this.#publish({ ...seen, time: this.elapsed(), isLast: true });
  }

  #departed(view: SessionView, unit: number): void {
    const arrival = view.inFlight.get(unit);
    if (!arrival) return;
    view.inFlight.delete(unit);
    const seen = departureOf(arrival, this.elapsed());
    this.#publish(seen);
    for (const name of this.#marked.get(arrival) ?? []) this.#signal(name, "forwarded", seen);
    for (const name of this.#marksOf(seen)) this.#mark(name, ALL_PHASES, seen);
  }

  #discarded(view: SessionView, unit: number, cause: DiscardCause): void {
    const arrival = view.inFlight.get(unit);
    if (arrival) this.#jury.discarded(arrival, ASKED_FOR.includes(cause));
    view.inFlight.delete(unit);
  }

  #marksOf(seen: Observation): string[] {
    return this.scenario.spec.marks.filter(({ selector }) => selects(selector, seen)).map(({ name }) => name);
  }

  #mark(name: string, phases: readonly Phase[], cause: Observation): void {
    const isFault = this.scenario.spec.expect.some(
      ({ check, anchor }) => check.kind === "delivery" && anchor?.rule === name,
    );
    if (isFault)
      this.#jury.delivery.fault({ name, listed: false, ofSession: false }, cause, this.elapsed(), this.#latestSeq);
    for (const phase of phases) this.#signal(name, phase, cause);
  }

  #signal(name: string, phase: Phase, cause: Observation): void {
    if (this.#stoppedAt !== undefined) return;
    if (phase === "arrived" && cause.key) this.#sessions.get(cause.session.id)?.remember(name, cause.key);
    this.#show(name, phase, cause);
    this.rulebook.signalled(name, phase, cause.session.id);
  }

  #show(name: string, phase: Phase, cause: Observation): void {
    if (phase === "fired") this.#fired.add(name);
    this.#publish({ ...cause, message: undefined, time: this.elapsed(), signal: { name, phase } });
  }

  #publish(seen: Observation): void {
    if (this.#stoppedAt !== undefined) return;
    this.#jury.observe(seen);
    this.#waiters.observe(seen);
  }
}

/** The peer that has to cope with a rule's fault. */
function sideReachedBy({ do: action }: RuleSpec, { from = "relay", event, site }: Observation): Side {
  if (action.close || action.blackhole) return "client";
  if (action.throttle) return action.throttle.from === "client" ? "relay" : "client";
  const goesBack =
    action.stopSending || (site === "stream-end" && event.type === "StreamEnded" && event.end.kind === "Stopped");
  const receiver = from === "client" ? "relay" : "client";
  return (action.inject ?? action.openStream)?.to ?? action.stallStreams?.from ?? (goesBack ? from : receiver);
}

/** An observation is kept for a while, and must not keep a payload alive, nor the chunk that an extension is part of. */
function withoutTraffic(event: ProxyEvent): ProxyEvent {
  if ((event.type !== "Object" && event.type !== "Datagram") || !(event.payload || event.extensions)) return event;
  const extensions = event.extensions?.map((each) =>
    each.value instanceof Uint8Array ? { ...each, value: new Uint8Array(each.value) } : each,
  );
  return { ...event, payload: undefined, ...(extensions && { extensions }) };
}
