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
import type { Phase } from "../syntax/actions.js";
import { Hit, type Outcome } from "./hit.js";
import type { Rule } from "./rule.js";

/** What a session needs from the run. */
export interface RunContext {
  readonly clock: Clock;
  rules(): readonly Rule[];
  signal(name: string, phase: Phase, cause: Observation): void;
}

export class SessionRules {
  private readonly byUnit = new Map<number, Hit>();
  /** Hits on whole streams that wait, by stream key. */
  private readonly byStream = new Map<string, Hit[]>();
  /** Hits with no unit, whose events carry only the rule's name. Oldest first. */
  private readonly unitless: Hit[] = [];
  /** The last two streams that each rule or mark took, since the newest may be the one that asks. */
  private readonly recentStreams = new Map<string, string[]>();

  /** `start` is the session's first event. */
  constructor(
    readonly view: SessionView,
    readonly start: Observation,
    private readonly run: RunContext,
  ) {}

  decideUnit(unit: Observation | undefined): Action | undefined {
    return this.decide(unit, (hit, materials) => {
      const left = new Gate();
      left.onRelease(() => hit.left());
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
    if (!rule.enabled || !keysMatch(rule.spec.match ?? {}, moment) || !rule.takes(moment)) return;
    const hit = this.hit(rule, moment);
    this.attempt(hit, () => this.actOnSession(hit));
  }

  /** A rule or mark has taken a unit of this stream. */
  remember(name: string, key: string): void {
    const last = this.recentStreams.get(name)?.[0];
    if (last !== key) this.recentStreams.set(name, last === undefined ? [key] : [key, last]);
  }

  onEvent(event: ProxyEvent): void {
    if (event.type === "ActionApplied" || event.type === "ActionRefused" || event.type === "ActionFailed") {
      this.told(event);
    }
    if (event.type === "Forwarded" || isFinishedEarly(event)) {
      for (const hit of this.takeStreamHits(event.key)) hit.left();
    } else if (event.type === "StreamWaitEnded" && event.releasedBy) {
      const hits = this.byStream.get(event.key ?? "") ?? [];
      for (const hit of hits) if (hit.rule.spec.name === event.rule) hit.streamWaitEnded(event.releasedBy);
    } else if (isCut(event)) {
      for (const hit of this.takeStreamHits(event.key)) hit.miss("the stream was cut while it waited");
    }
  }

  end(): void {
    for (const hit of [...this.byUnit.values(), ...[...this.byStream.values()].flat(), ...this.unitless]) {
      hit.miss("the session ended first");
    }
  }

  private decide<Answer>(
    unit: Observation | undefined,
    build: (hit: Hit, materials: Materials) => Answer,
  ): Answer | undefined {
    if (!unit?.site) return undefined;
    const rule = this.run
      .rules()
      .find(
        (each) =>
          each.enabled && each.spec.on === unit.site && keysMatch(each.spec.match ?? {}, unit) && each.takes(unit),
      );
    if (!rule) return undefined;

    const hit = this.hit(rule, unit);
    return this.attempt(hit, () => {
      if (actsOnSession(rule.spec)) return void this.actOnSession(hit);
      const answer = build(hit, {
        codec: this.view.facts.codec,
        gate: (): Gate => hit.gateFor(rule.latches.get(rule.scopeOf(unit.session.id)), this.run.clock),
        streamKey: (): string => this.streamBefore(hit, unit.key),
      });
      this.byUnit.set(unit.event.seq, hit);
      return answer;
    });
  }

  private hit(rule: Rule, unit: Observation): Hit {
    const signal = (phase: Phase): void => this.run.signal(rule.spec.name, phase, unit);
    signal("arrived");
    return new Hit(rule, signal);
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
    this.unitless.push(hit);
    if (control) act(control);
  }

  private streamBefore(hit: Hit, own: string | undefined): string {
    const name = hit.rule.spec.do.serializeAfter ?? "";
    const key = this.recentStreams.get(name)?.find((candidate) => candidate !== own);
    if (key === undefined) throw new NotPossible(`"${name}" had taken no stream to follow`);
    return key;
  }

  private told(event: Outcome): void {
    if (event.unit === undefined) {
      const index = this.unitless.findIndex(({ rule }) => rule.spec.name === event.rule);
      if (index >= 0) this.unitless.splice(index, 1)[0]?.told(event);
      return;
    }
    const hit = this.byUnit.get(event.unit);
    hit?.told(event);
    if (hit?.settled || hit?.awaitsStream) this.byUnit.delete(event.unit);
    if (hit?.awaitsStream && event.key) this.byStream.set(event.key, [...this.takeStreamHits(event.key), hit]);
  }

  private takeStreamHits(key = ""): Hit[] {
    const hits = this.byStream.get(key) ?? [];
    this.byStream.delete(key);
    return hits;
  }
}

/** A stream that a rule finishes at its start may have no unit that leaves. */
function isFinishedEarly(event: ProxyEvent): event is Outcome {
  return event.type === "ActionApplied" && event.site !== "Object" && event.effect.kind === "StreamFinished";
}

/** A stream that is cut after its FIN has arrived gets no second StreamEnded. */
function isCut(event: ProxyEvent): event is ProxyEvent & { key?: string } {
  if (event.type === "StreamWaitEnded") return event.releasedBy === undefined;
  if (event.type === "Impairment") return event.impairment.kind === "QueuedBytesAtTeardown";
  return event.type === "StreamEnded" && event.end.kind !== "Fin";
}
