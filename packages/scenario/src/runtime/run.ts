// How a scenario runs:
//
// Every event becomes an Observation. Marks and expectations look at it. If it is a unit, the hook is called next
// and the rules look at the same Observation. A rule or mark that reaches a phase is one more Observation, a signal,
// which opens the latches that holds wait on and the windows that expectations count in.

import type { Clock, Hook, HookFactory, ProxyEvent } from "@moqtap/engine";
import { stringify } from "yaml";
import { unmatchableProblems } from "../checking/check.js";
import { NOWHERE, type Scenario } from "../loading/load.js";
import { read, refuse } from "../loading/problems.js";
import { expectationProblems } from "../loading/references.js";
import { selects } from "../matching/matching.js";
import { type Observation, type SessionFacts, SessionView } from "../matching/observation.js";
import type { Phase } from "../syntax/actions.js";
import { expectation } from "../syntax/scenario.js";
import { Expectation } from "./expectation.js";
import { EVERY_SITE, hookFor, needsOf } from "./hook.js";
import { WHOLE_RUN } from "./rule.js";
import { Rulebook } from "./rulebook.js";
import { SessionRules } from "./session-rules.js";
import { type Fault, faultOf, Setting, type Verdict, verdictOf } from "./verdict.js";
import { Waiters } from "./waiters.js";

export interface RunOptions {
  /** The engine's clock. */
  readonly clock: Clock;
  /** Hooks every site, so that open sessions obey rules that are added later. */
  readonly live?: boolean;
  /** How the faults that are not rules stand. */
  readonly otherFaults?: () => readonly Fault[];
}

function oneLine(written: unknown): string {
  return stringify(written, { collectionStyle: "flow", lineWidth: 0, aliasDuplicateObjects: false }).trim();
}

/** A scenario at work. Give the engine its `hook` and its `onEvent`, with `departures: true`. */
export class ScenarioRun {
  readonly rulebook: Rulebook;
  private readonly sessions = new Map<number, SessionRules>();
  /** For events that belong to no open session. */
  private readonly outside = new SessionView(0);
  private readonly expectations: readonly Expectation[];
  private readonly waiters: Waiters;
  private readonly setting: Setting;
  /** The marks that a unit matched on arrival, until it leaves. */
  private readonly marked = new WeakMap<Observation, string[]>();
  /** The sessions whose end the expectations have been shown. */
  private readonly ending = new Set<number>();
  private latest: Observation | undefined;
  private startedAt: number | undefined;
  private stoppedAt: number | undefined;
  private faultsAtStop: readonly Fault[] | undefined;

  constructor(
    readonly scenario: Scenario,
    private readonly options: RunOptions,
  ) {
    const { clock } = options;
    this.expectations = scenario.spec.expect.map((spec) => new Expectation(spec));
    this.waiters = new Waiters(clock, () => this.elapsed());
    this.setting = new Setting(scenario.spec);
    this.rulebook = new Rulebook({
      clock,
      elapsed: (): number => this.elapsed(),
      sessionIds: (): number[] => [...this.sessions.keys()],
      due: (rule, scope): void => {
        for (const [id, session] of this.sessions) {
          if (scope === WHOLE_RUN || scope === id) session.trigger(rule, this.elapsed());
        }
      },
    });
    this.rulebook.adopt(scenario);
  }

  readonly hook: HookFactory = (control): Hook => {
    const session = this.sessions.get(control.id);
    if (!session) return {};
    session.view.control = control;
    const { rules, marks } = this.scenario.spec;
    const unitOf = (seq: number): Observation | undefined => {
      if (this.stoppedAt !== undefined) return undefined;
      return this.latest?.event.seq === seq ? this.latest : session.view.inFlight.get(seq);
    };
    const sites = this.options.live ? EVERY_SITE : needsOf(rules, marks).sites;
    return hookFor(session, unitOf, sites, () => this.rulebook.needs);
  };

  readonly onEvent = (event: ProxyEvent): void => {
    if (this.stoppedAt !== undefined) return;
    if (event.type === "SessionStarted") this.startSession(event);
    if (event.type === "SessionRefused") this.setting.refused(event);
    const session = this.sessions.get(event.sessionId);
    const view = session?.view ?? this.outside;
    if (event.type === "Forwarded") this.departed(view, event.unit);
    else this.arrived(view, event);
    session?.onEvent(event);
    if (session && event.type === "SessionEnded") this.endSession(session);
  };

  /** Resolves with the last event that counted once the expectation holds, and rejects once it cannot. */
  async waitFor(written: object): Promise<ProxyEvent | undefined> {
    const spec = read(expectation, written, NOWHERE, ["waitFor"]);
    const rules = this.rulebook.rules.map((rule) => rule.spec);
    refuse(expectationProblems({ ...this.scenario.spec, rules }, spec, ["waitFor"]), NOWHERE);
    refuse(unmatchableProblems(spec, ["waitFor"]), NOWHERE);
    return this.waiters.add(spec, oneLine(written));
  }

  /** How the run stands if it ends now. `failures` are those that only the caller knows of. */
  verdict(failures: readonly string[] = []): Verdict {
    const { spec, data } = this.scenario;
    const expectations = this.expectations.map((each, index) => ({
      name: spec.expect[index]?.name ?? oneLine((data.expect as unknown[])[index]),
      ...each.judge(this.elapsed()),
    }));
    const rules = this.rulebook.rules.map((rule) => rule.report());
    const open = [...this.sessions.values()].map(({ view }) => view.facts);
    const found = { sessions: this.setting.sessions, rules, expectations };
    const verdict = verdictOf(found, this.requiredFaults(open), this.setting.problems(open), failures);
    return { ...verdict, decided: verdict.decided || this.setting.isSpoilt(open) };
  }

  /** Fixes the verdict, so that what the proxy's own shutdown does is not held for or against anyone. */
  stop(): void {
    this.stoppedAt ??= this.options.clock.now();
    this.faultsAtStop ??= this.options.otherFaults?.();
    for (const [id, session] of this.sessions) {
      session.end();
      this.rulebook.forget(id);
    }
    this.rulebook.forget(WHOLE_RUN);
    this.waiters.stop();
  }

  private requiredFaults(open: readonly SessionFacts[]): Fault[] {
    const ofRules = this.rulebook.rules.flatMap((rule) => {
      const report = rule.report();
      const namesTrack = Boolean(rule.spec.match?.track ?? rule.spec.match?.namespace);
      return report.required ? [faultOf(report, rule.whyIdle() ?? this.setting.whyUnmatched(open, namesTrack))] : [];
    });
    return [...ofRules, ...(this.faultsAtStop ?? this.options.otherFaults?.() ?? [])];
  }

  private elapsed(): number {
    return this.startedAt === undefined ? 0 : (this.stoppedAt ?? this.options.clock.now()) - this.startedAt;
  }

  private startSession(event: ProxyEvent): void {
    this.startedAt ??= event.time;
    this.setting.sessions++;
    const view = new SessionView(event.sessionId, this.scenario.spec.sessions);
    const session = new SessionRules(view, view.observe(event, this.elapsed()), {
      clock: this.options.clock,
      rules: () => this.rulebook.rules,
      signal: (name, phase, cause): void => this.signal(name, phase, cause),
    });
    this.sessions.set(event.sessionId, session);
    this.rulebook.sessionStarted(event.sessionId, event.time - this.startedAt);
  }

  private endSession(session: SessionRules): void {
    const { facts } = session.view;
    session.end();
    this.setting.ended(facts);
    this.rulebook.forget(facts.id);
    this.sessions.delete(facts.id);
  }

  private arrived(view: SessionView, event: ProxyEvent): void {
    if (event.type === "Payload") return;
    const seen = view.observe(withoutTraffic(event), this.elapsed());
    const willLeave = seen.site !== undefined && seen.site !== "stream-open" && view !== this.outside;
    if (seen.site) this.latest = seen;
    if (seen.site === "control" && seen.track) this.setting.sawTrack(seen.track);
    if (willLeave) view.inFlight.add(event.seq, seen);
    if (event.type === "Discarded") view.inFlight.delete(event.unit);
    if (event.type === "PeerClosed" && event.endsSession) this.endingBegun(seen, event);
    const counted = event.type === "SessionEnded" && this.ending.delete(event.sessionId);
    this.publish(counted ? { ...seen, ending: "completed" } : seen);

    const marks = this.marksOf(seen);
    for (const name of marks) this.signalAll(name, willLeave ? ["arrived", "fired"] : ALL_PHASES, seen);
    if (willLeave && marks.length > 0) this.marked.set(seen, marks);
    if (event.type === "SessionEnded") this.publish({ ...seen, time: this.elapsed(), isLast: true });
  }

  private endingBegun(seen: Observation, closed: Extract<ProxyEvent, { type: "PeerClosed" }>): void {
    const { from: by, endsSession: _, ...closure } = closed;
    const begun: Observation = {
      ...seen,
      from: undefined,
      event: { ...closure, type: "SessionEnded", by },
      ending: "begun",
    };
    this.ending.add(closed.sessionId);
    for (const each of this.expectations) if (!each.isOrder) each.observe(begun);
  }

  private departed(view: SessionView, unit: number): void {
    const arrival = view.inFlight.get(unit);
    if (!arrival) return;
    view.inFlight.delete(unit);
    const seen = { ...arrival, time: this.elapsed(), departed: true };
    this.publish(seen);
    for (const name of this.marked.get(arrival) ?? []) this.signal(name, "forwarded", seen);
    for (const name of this.marksOf(seen)) this.signalAll(name, ALL_PHASES, seen);
  }

  private marksOf(seen: Observation): string[] {
    return this.scenario.spec.marks.filter(({ selector }) => selects(selector, seen)).map(({ name }) => name);
  }

  private signalAll(name: string, phases: readonly Phase[], cause: Observation): void {
    for (const phase of phases) this.signal(name, phase, cause);
  }

  private signal(name: string, phase: Phase, cause: Observation): void {
    if (this.stoppedAt !== undefined) return;
    if (phase === "arrived" && cause.key) this.sessions.get(cause.session.id)?.remember(name, cause.key);
    this.publish({ ...cause, message: undefined, time: this.elapsed(), signal: { name, phase } });
    this.rulebook.signalled(name, phase, cause.session.id);
  }

  private publish(seen: Observation): void {
    for (const each of this.expectations) if (seen.ending !== "completed" || each.isOrder) each.observe(seen);
    this.waiters.observe(seen);
  }
}

/** An observation is kept for a while, and must not keep a payload alive, nor the chunk that an extension is part of. */
function withoutTraffic(event: ProxyEvent): ProxyEvent {
  if ((event.type !== "Object" && event.type !== "Datagram") || !(event.payload || event.extensions)) return event;
  const extensions = event.extensions?.map((each) =>
    each.value instanceof Uint8Array ? { ...each, value: new Uint8Array(each.value) } : each,
  );
  return { ...event, payload: undefined, ...(extensions && { extensions }) };
}

const ALL_PHASES: readonly Phase[] = ["arrived", "fired", "forwarded"];
