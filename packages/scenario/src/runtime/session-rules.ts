// Applies the rules to one session's units, and follows each hit to its end.

import { type Action, type Clock, Gate, type ProxyEvent, type StreamAction } from "@moqtap/engine";
import {
  actsOnSession,
  type Materials,
  NotPossible,
  sessionAction,
  streamAction,
  unitAction,
} from "../actions/build-action.js";
import { keysMatch } from "../matching/matching.js";
import type { Observation, SessionView } from "../matching/observation.js";
import type { Site } from "../syntax/match.js";
import { Hit } from "./hit.js";
import { OpenHits } from "./open-hits.js";
import type { Rule } from "./rule.js";

/** What a session needs from the run. */
export interface RunContext {
  readonly clock: Clock;
  rules(): readonly Rule[];
  hasFired(name: string): boolean;
  /** A rule has taken a unit; its effect has been carried out; that has reached the peer. */
  hit(rule: Rule, unit: Observation): void;
  applied(rule: Rule, unit: Observation): void;
  fired(rule: Rule, unit: Observation): void;
}

export class SessionRules {
  private readonly hits = new OpenHits();
  /** The last two streams that each rule or mark took, since the newest may be the one that asks. */
  private readonly recentStreams = new Map<string, string[]>();

  /** `start` is the session's first event. */
  constructor(
    readonly view: SessionView,
    readonly start: Observation,
    private readonly run: RunContext,
  ) {}

  /** Whether any rule could still take a unit of this site. */
  awaits(site: Site): boolean {
    return this.run.rules().some((rule) => rule.awaits(site, this.view.facts.id));
  }

  decideUnit(unit: Observation | undefined): Action | undefined {
    return this.decide(unit, (hit, materials) => {
      const left = new Gate();
      left.onRelease(() => this.hits.left(hit));
      return unitAction(hit.rule.spec.do, materials).named(hit.rule.spec.name).thenRelease(left);
    });
  }

  decideStream(unit: Observation | undefined): StreamAction | undefined {
    return this.decide(unit, ({ rule: { spec } }, materials) => streamAction(spec.do, materials).named(spec.name));
  }

  /** The moment of a rule with no unit has come, `time` ms into the run. */
  trigger(rule: Rule, time: number): void {
    const moment = { ...this.start, time };
    rule.due = rule.enabled ? "enabled" : "disabled";
    if (!rule.enabled || !this.matches(rule, moment) || !rule.takes(moment)) return;
    const hit = this.hit(rule, moment);
    this.attempt(hit, () => this.actOnSession(hit));
  }

  /** A rule or mark has taken a unit of this stream. */
  remember(name: string, key: string): void {
    const last = this.recentStreams.get(name)?.[0];
    if (last !== key) this.recentStreams.set(name, last === undefined ? [key] : [key, last]);
  }

  onEvent(event: ProxyEvent): void {
    this.hits.onEvent(event);
  }

  holds(unit: Observation): boolean {
    return this.hits.holds(unit);
  }

  end(): void {
    this.hits.end();
  }

  private decide<Answer>(
    unit: Observation | undefined,
    build: (hit: Hit, materials: Materials) => Answer,
  ): Answer | undefined {
    const site = unit?.site;
    if (!site) return undefined;
    const rule = this.run
      .rules()
      .find((each) => each.awaits(site, unit.session.id) && this.matches(each, unit) && each.takes(unit));
    if (!rule) return undefined;

    const hit = this.hit(rule, unit);
    return this.attempt(hit, () => {
      if (actsOnSession(rule.spec)) return void this.actOnSession(hit);
      const answer = build(hit, {
        codec: this.view.facts.codec,
        gate: (): Gate => hit.gateFor(rule.latches.get(rule.scopeOf(unit.session.id)), this.run.clock),
        streamKey: (): string => this.streamBefore(hit, unit.key),
      });
      this.hits.add(hit);
      return answer;
    });
  }

  private matches({ spec: { match = {} } }: Rule, unit: Observation): boolean {
    // A cancelled stream stands for a message only where a rule names that message's role.
    if (unit.cancel && unit.site === "control" && !match.role) return false;
    return (match.after === undefined || this.run.hasFired(match.after)) && keysMatch(match, unit);
  }

  private hit(rule: Rule, unit: Observation): Hit {
    this.run.hit(rule, unit);
    return new Hit(rule, unit, {
      applied: (): void => this.run.applied(rule, unit),
      fired: (withheld): void => this.run.fired(rule, { ...unit, withheld }),
    });
  }

  private attempt<Result>(hit: Hit, act: () => Result): Result | undefined {
    try {
      return act();
    } catch (error) {
      if (!(error instanceof NotPossible)) throw error;
      hit.miss(error.message);
      return undefined;
    }
  }

  private actOnSession(hit: Hit): void {
    const { control, facts } = this.view;
    const act = sessionAction(hit.rule.spec.do, hit.rule.spec.name, facts.codec, !facts.detected);
    this.hits.addUnitless(hit);
    if (control) act(control);
  }

  private streamBefore(hit: Hit, own: string | undefined): string {
    const name = hit.rule.spec.do.serializeAfter ?? "";
    const key = this.recentStreams.get(name)?.find((candidate) => candidate !== own);
    if (key === undefined) throw new NotPossible(`"${name}" had taken no stream to follow`);
    return key;
  }
}
