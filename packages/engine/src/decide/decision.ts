import type { ActionKind, Refusal } from "@moqtap/capability";
import type { Effect, ReleaseCause, SessionActionKind, Subject } from "../contract/events.js";
import type { Limits } from "../contract/options.js";
import type { ActionVariant } from "../hook/action.js";
import type { Gate } from "../hook/gate.js";
import type { StreamActionVariant } from "../hook/stream-action.js";
import type { Wait } from "../lifetime/wait.js";
import type { Reporter } from "../report/reporter.js";

export interface Kinded {
  readonly kind: ActionVariant["kind"] | ActionKind | SessionActionKind;
}

/** The name that the capability table and events use for a variant. */
export function actionKindOf<Variant extends Kinded>(
  { kind }: Variant,
  site: Subject["site"],
): ActionKind | Extract<Variant["kind"], SessionActionKind> {
  if (kind === "Drop") return "DropElide";
  return kind === "Replace" && site === "Object" ? "ReplaceObject" : (kind as ActionKind);
}

export interface DecisionParts {
  readonly reporter: Reporter;
  readonly limits: Limits;
}

export const PASS: ActionVariant = Object.freeze({ kind: "Pass" });
export const VERBATIM: Effect = Object.freeze({ kind: "ForwardedVerbatim" });

/** The action that says what the unit's bytes are: the inner one of a Delay or Hold. */
export function contentVariant(decision: Decision<ActionVariant> | undefined): ActionVariant | undefined {
  const variant = decision?.variant;
  return variant && "inner" in variant ? variant.inner : variant;
}

function askedWaitOf(variant: ActionVariant | StreamActionVariant): number | undefined {
  if (variant.kind === "Blackhole") return Number.isFinite(variant.ms) ? variant.ms : undefined;
  return variant.kind === "Delay" ? variant.by : variant.kind === "OpenAfter" ? variant.after : undefined;
}

/** One answer about one unit, and the reports of what became of it. */
export class Decision<Variant extends Kinded> {
  readonly #parts: DecisionParts;
  /** False for the stand-in of an answer that has already had its report. */
  #reports = true;

  constructor(
    parts: DecisionParts,
    readonly subject: Subject,
    readonly variant: Variant,
    /** The gates to release once the unit has left. */
    readonly releases: readonly Gate[] = [],
  ) {
    this.#parts = parts;
  }

  /** A decision to do `variant` instead, which reports nothing. */
  overruled(variant: Variant): Decision<Variant> {
    const standIn = new Decision(this.#parts, this.subject, variant, this.releases);
    standIn.#reports = false;
    return standIn;
  }

  /** Returns the event's `seq`, if there is one. */
  applied(effect: Effect, variant: Kinded = this.variant, releasedBy?: ReleaseCause): number | undefined {
    if (!this.#reports) return undefined;
    const { reporter } = this.#parts;
    reporter.totals.actionsApplied++;
    if (!reporter.observed) return undefined;
    const lasts = effect.kind === "Queued" || effect.kind === "Blackholed";
    const askedMs = lasts ? askedWaitOf(variant as ActionVariant | StreamActionVariant) : undefined;
    return reporter.emit({ type: "ActionApplied", ...this.#about(variant), effect, releasedBy, askedMs });
  }

  refused(refusal: Refusal, variant: Kinded = this.variant): false {
    const { redactor } = this.#parts.reporter;
    // It may quote a value that was meant for the wire.
    const shown = refusal.kind === "EditNotPossible" ? { ...refusal, detail: redactor.text(refusal.detail) } : refusal;
    this.#parts.reporter.totals.actionsRefused++;
    this.#parts.reporter.emit({ type: "ActionRefused", ...this.#about(variant), refusal: shown });
    return false;
  }

  failed(error: string, variant: Kinded = this.variant): false {
    if (!this.#reports) return false;
    this.#parts.reporter.totals.actionsFailed++;
    this.#parts.reporter.emit({
      type: "ActionFailed",
      ...this.#about(variant),
      error: this.#parts.reporter.redactor.text(error),
    });
    return false;
  }

  /** The stream that this made wait goes on or, with no cause, has been cut. */
  streamWaitEnded(releasedBy: ReleaseCause | undefined): void {
    this.#parts.reporter.emit({ type: "StreamWaitEnded", ...this.#about(this.variant), releasedBy });
  }

  /** The wait for a number of ms or a gate, cut to the longest hold. A cut is reported once for `scope`. */
  waitFor(what: number | Gate, since: number, scope: object): Wait {
    const { maxHoldMs } = this.#parts.limits;
    if (typeof what !== "number") return { until: since + maxHoldMs, gate: what };
    if (what > maxHoldMs) this.clamped(what, scope);
    return { until: since + Math.min(what, maxHoldMs) };
  }

  /** Reports a wait that the longest hold cut short. */
  clamped(requested: number | undefined, scope: object): void {
    const { reporter, limits } = this.#parts;
    reporter.impairOnce(scope, { kind: "HoldClamped", requested, applied: limits.maxHoldMs }, this.subject);
  }

  #about(variant: Kinded): Subject & { action: ActionKind | SessionActionKind } {
    return Object.assign({}, this.subject, { action: actionKindOf(variant, this.subject.site) });
  }
}
