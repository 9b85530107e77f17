import type { ActionKind, Refusal } from "@moqtap/capability";
import type { Effect, ReleaseCause, SessionActionKind, Subject } from "../events.js";
import type { ActionVariant } from "../hook/action.js";
import type { Gate } from "../hook/gate.js";
import type { StreamActionVariant } from "../hook/stream-action.js";
import type { Session } from "./session.js";
import type { Wait } from "./wait.js";

export interface Kinded {
  readonly kind: ActionVariant["kind"] | StreamActionVariant["kind"] | SessionActionKind;
}

/** The name that the capability table and events use for a variant. */
export function actionKindOf<Variant extends Kinded>(
  { kind }: Variant,
  site: Subject["site"],
): ActionKind | Extract<Variant["kind"], SessionActionKind> {
  if (kind === "Drop") return "DropElide";
  return kind === "Replace" && site === "Object" ? "ReplaceObject" : (kind as ActionKind);
}

/** One answer about one unit, and the reports of what became of it. */
export class Decision<Variant extends Kinded> {
  /** The gates to release once the unit has left. */
  releases: readonly Gate[] = [];
  /** False for the stand-in of an answer that has already had its report. */
  private reports = true;

  constructor(
    private readonly session: Session,
    readonly subject: Subject,
    readonly variant: Variant,
  ) {}

  /** A decision to do `variant` instead, which reports nothing. */
  overruled(variant: Variant): Decision<Variant> {
    const standIn = new Decision(this.session, this.subject, variant);
    standIn.releases = this.releases;
    standIn.reports = false;
    return standIn;
  }

  applied(effect: Effect, variant: Kinded = this.variant, releasedBy?: ReleaseCause): void {
    if (!this.reports) return;
    const { reporter, totals } = this.session;
    totals.actionsApplied++;
    if (reporter.observed) reporter.emit({ type: "ActionApplied", ...this.about(variant), effect, releasedBy });
  }

  refused(refusal: Refusal, variant: Kinded = this.variant): false {
    this.session.totals.actionsRefused++;
    this.session.reporter.emit({ type: "ActionRefused", ...this.about(variant), refusal });
    return false;
  }

  failed(error: string, variant: Kinded = this.variant): false {
    if (!this.reports) return false;
    this.session.totals.actionsFailed++;
    this.session.reporter.emit({
      type: "ActionFailed",
      ...this.about(variant),
      error: this.session.shared.redactor.text(error),
    });
    return false;
  }

  /** The wait for a number of ms or a gate, cut to the longest hold. A cut is reported once for `scope`. */
  waitFor(what: number | Gate, since: number, scope: object): Wait {
    const { maxHoldMs } = this.session.limits;
    if (typeof what !== "number") return { until: since + maxHoldMs, gate: what };
    if (what > maxHoldMs) this.clamped(what, scope);
    return { until: since + Math.min(what, maxHoldMs) };
  }

  /** Reports a wait that the longest hold cut short. */
  clamped(requested: number | undefined, scope: object): void {
    const { reporter, limits } = this.session;
    reporter.impairOnce(scope, { kind: "HoldClamped", requested, applied: limits.maxHoldMs }, this.subject);
  }

  private about(variant: Kinded): Subject & { action: ActionKind | SessionActionKind } {
    return Object.assign({}, this.subject, { action: actionKindOf(variant, this.subject.site) });
  }
}
