// One rule's state: which of its matches it takes, what it waits for, and what came of it.

import { hash } from "node:crypto";
import { type Clock, Gate, type Timer } from "@moqtap/engine";
import type { RuleReport } from "../judging/verdict.js";
import { triggerOf } from "../loading/references.js";
import { describeUnit } from "../matching/describe.js";
import { type Observation, shortKey, trackKey } from "../matching/observation.js";
import { RecentMap } from "../matching/recent-map.js";
import type { Trigger } from "../syntax/actions.js";
import type { Site } from "../syntax/match.js";
import type { RuleSpec } from "../syntax/scenario.js";

const MAX_NOTES = 16;
const MAX_UNITS_NAMED = 16;
const MAX_KINDS_OF_UNIT = 16_384;
/** The key of the one state of a rule whose scope is the run. No session has this ID. */
export const WHOLE_RUN = 0;

const WHY_NOT_TRIGGERED = {
  never: "its moment never came",
  enabled: "its moment came, but its match ruled that out",
  disabled: "its moment came before it was enabled",
};

/** Opens when a trigger's moment has come. */
export class Latch {
  gate = new Gate();
  private count = 0;
  private readonly timers = new Set<Timer>();

  constructor(
    private readonly trigger: Trigger,
    private readonly clock: Clock,
    private readonly opened: () => void,
  ) {}

  /** What the trigger names has happened once more. */
  tick(after = 0): void {
    if (++this.count !== (this.trigger.count ?? 1)) return;
    const { gate } = this;
    const wait = after + (this.trigger.plus ?? 0);
    gate.onRelease(this.opened);
    if (wait <= 0) {
      gate.release();
      return;
    }
    const timer = this.clock.at(this.clock.now() + wait, () => {
      this.timers.delete(timer);
      gate.release();
    });
    this.timers.add(timer);
  }

  /** Waits for the moment afresh, if that has come. What was already waiting goes on as it would have. */
  rewind(): void {
    if (this.count < (this.trigger.count ?? 1)) return;
    this.count = 0;
    this.gate = new Gate();
  }

  cancel(): void {
    for (const timer of this.timers) timer.cancel();
  }
}

export class Rule {
  enabled: boolean;
  readonly trigger: Trigger | undefined;
  /** By session ID, or under WHOLE_RUN. */
  readonly latches = new Map<number, Latch>();
  readonly tally = { hits: 0, fired: 0, refused: 0, missed: 0 };
  /** Whether the moment of a rule with no unit has come, and if so whether the rule was enabled then. */
  due: "never" | "enabled" | "disabled" = "never";
  private matches = 0;
  private readonly counts = new Map<number, { matched: number; taken: number }>();
  private readonly ordinals = new RecentMap<string, number>(MAX_KINDS_OF_UNIT);
  private readonly units: string[] = [];
  private readonly notes = new Set<string>();

  /** `written` is the rule as plain data. */
  constructor(
    readonly spec: RuleSpec,
    readonly written: Readonly<Record<string, unknown>>,
    private readonly seed: bigint,
  ) {
    this.enabled = spec.enabled ?? true;
    this.trigger = triggerOf(spec);
  }

  scopeOf(sessionId: number): number {
    return this.spec.scope === "run" ? WHOLE_RUN : sessionId;
  }

  /** Whether it could still take a unit of this site and session. */
  awaits(site: Site, sessionId: number): boolean {
    const { on, times } = this.spec;
    if (!this.enabled || on !== site) return false;
    return times === undefined || (this.counts.get(this.scopeOf(sessionId))?.taken ?? 0) < times;
  }

  /** Given a match, applies `skip`, `every`, `probability` and `times`, in that order. */
  takes(unit: Observation): boolean {
    const { skip = 0, every = 1, probability, times = Number.POSITIVE_INFINITY } = this.spec;
    const scope = this.scopeOf(unit.session.id);
    const count = this.counts.get(scope) ?? { matched: 0, taken: 0 };
    this.counts.set(scope, count);
    this.matches++;
    const position = ++count.matched - skip;
    if (position < 1 || position % every !== 0 || count.taken >= times) return false;
    if (probability !== undefined && this.draw(unit) >= probability) return false;
    count.taken++;
    this.tally.hits++;
    return true;
  }

  fired(unit: Observation): void {
    this.tally.fired++;
    if (unit.site && this.units.length < MAX_UNITS_NAMED) this.units.push(describeUnit(unit));
  }

  note(outcome: "refused" | "missed", why: string): void {
    this.tally[outcome]++;
    if (this.notes.size < MAX_NOTES) this.notes.add(why);
  }

  /** Drops what was kept for a session, or for the run. */
  forget(scope: number): void {
    this.latches.get(scope)?.cancel();
    this.latches.delete(scope);
    this.counts.delete(scope);
  }

  /** Why it has no hits, or undefined if no unit matched it. */
  whyIdle(): string | undefined {
    const times = this.matches === 1 ? "once" : `${this.matches} times`;
    if (this.matches > 0) return `it matched ${times}, and skip, every or probability declined each`;
    return this.spec.when && WHY_NOT_TRIGGERED[this.due];
  }

  report(): RuleReport {
    const { name, optional, do: action } = this.spec;
    return {
      name,
      enabled: this.enabled,
      required: !optional && !action.pass,
      ...this.tally,
      notes: [...this.notes],
      units: [...this.units],
    };
  }

  /** A number in [0, 1) that depends on which unit this is, and not on when it came. Version 1 fixes this recipe. */
  private draw(unit: Observation): number {
    const { session, groupIndex, object, subgroup, event } = unit;
    const identity: unknown[] = [this.seed, this.spec.name, session.id, trackKey(unit)];
    if (groupIndex !== undefined) {
      identity.push(groupIndex, object ?? subgroup);
    } else {
      identity.push(unit.from, event.type === "ControlMessage" ? event.message.type : "");
      const kind = shortKey(identity.join("\0"));
      this.ordinals.set(kind, (this.ordinals.get(kind) ?? 0) + 1);
      identity.push(this.ordinals.get(kind));
    }
    return Number.parseInt(hash("sha256", identity.join("\0")).slice(0, 12), 16) / 2 ** 48;
  }
}
