// Turns a decision about a control message or an object into steps in its stream's queue. An object's payload may
// still be arriving, so a writer lives until the unit's last byte.

import { definesResetCodes } from "@moqtap/capability/internal";
import type { Effect } from "../events.js";
import type { ActionVariant } from "../hook/action.js";
import type { Decision, Kinded } from "../session/decision.js";
import { departureOf } from "../session/departure.js";
import type { Session } from "../session/session.js";
import type { Wait } from "../session/wait.js";
import type { EndListener, Pacer, WaitListener } from "./egress.js";
import type { Pipe } from "./pipe.js";

/** What goes on the wire for a unit. */
export interface Content {
  readonly parts: readonly Uint8Array[];
  /** Whether the payload that is still to arrive follows `parts`. Otherwise it is thrown away. */
  readonly passesRest: boolean;
  readonly effect: Effect;
}

export interface Unit {
  readonly seq: number;
  readonly arrivedAt: number;
  /** Payload bytes that are still to arrive. */
  readonly remaining: number;
  readonly pacer?: Pacer;
  /** Called when the content's turn comes, unless a terminal cuts it. */
  readonly onWritten?: () => void;
}

const ENDED_FIRST = "something else ended the stream first";

export const VERBATIM: Effect = Object.freeze({ kind: "ForwardedVerbatim" });

/** The action that says what the unit's bytes are: the inner one of a Delay or Hold. */
export function contentVariant(decision: Decision<ActionVariant> | undefined): ActionVariant | undefined {
  const variant = decision?.variant;
  return variant && "inner" in variant ? variant.inner : variant;
}

export function resetCodesDefined({ detector }: Session): boolean {
  return detector.draft !== undefined && definesResetCodes(detector.draft);
}

/** Carries out CloseSession or Blackhole. Returns false for any other action. */
export function actOnSession({ lifetime }: Session, decision: Decision<ActionVariant>): boolean {
  const { variant } = decision;
  if (variant.kind === "Blackhole") {
    decision.applied({ kind: "Blackholed" });
    lifetime.blackhole(variant.ms);
  } else if (variant.kind === "CloseSession") {
    const code = BigInt(variant.code);
    decision.applied({ kind: "SessionClosing", code });
    lifetime.close({ by: "proxy", code, reason: variant.reason, failed: false });
    for (const gate of decision.releases) gate.release();
  } else {
    return false;
  }
  return true;
}

/** Reports an action that ends a stream when its turn comes, or that it never did. */
export function reportingEnd(decision: Decision<Kinded>, effect: Effect, left?: () => void): EndListener {
  return { written: () => decision.applied(effect), discarded: () => decision.failed(ENDED_FIRST), left };
}

/** Reports a Delay or Hold as queued. Returns its wait, and a listener that reports how that ends. */
export function deferUnit(
  decision: Decision<ActionVariant>,
  arrivedAt: number,
  pipe: Pipe,
  effect: Effect,
): { wait: Wait; shift: number | undefined; listener: WaitListener } {
  const { variant } = decision;
  if (variant.kind !== "Delay" && variant.kind !== "Hold") throw new Error(`${variant.kind} defers nothing`);
  const own = decision.waitFor(variant.kind === "Delay" ? variant.by : variant.gate, arrivedAt, pipe);
  const wait = pipe.egress.clampToTail(own);
  decision.applied({ kind: "Queued", releaseAt: wait.until });
  const listener: WaitListener = {
    released(cause): void {
      if (cause === "limit") decision.clamped(undefined, pipe);
      decision.applied(effect, variant.inner, cause);
    },
    discarded: (): void => void decision.failed("the stream ended before the unit's release", variant.inner),
  };
  return { wait, shift: own.gate ? undefined : own.until - arrivedAt, listener };
}

export class UnitWriter {
  /** Under Delay, how long each later chunk waits. */
  private shift: number | undefined;
  /** How many more bytes may be written before a terminal ends the stream. */
  private budget = Number.POSITIVE_INFINITY;
  private cuts = false;
  private forwarded = 0;
  private done = false;
  private readonly variant: ActionVariant | undefined;

  constructor(
    private readonly pipe: Pipe,
    private readonly unit: Unit,
    private readonly decision: Decision<ActionVariant> | undefined,
    private readonly content: Content,
  ) {
    this.variant = contentVariant(decision);
    if (decision) this.begin(decision);
    if (this.done) return;

    const last = unit.remaining === 0 || !content.passesRest;
    if (unit.onWritten && !this.cuts) pipe.egress.call(unit.onWritten);
    for (const [index, part] of content.parts.entries()) this.write(part, last && index === content.parts.length - 1);
    if (last || this.budget === 0) this.conclude();
  }

  /** More of the unit's payload has arrived. */
  more(bytes: Uint8Array, remaining: number): void {
    if (this.done) return;
    const { egress, session } = this.pipe;
    if (this.shift !== undefined) egress.wait(egress.clampToTail({ until: session.clock.now() + this.shift }));
    this.write(bytes, remaining === 0);
    if (remaining === 0 || this.budget === 0) this.conclude();
  }

  /** The source finished inside the unit. A terminal still ends the stream as it was asked to. */
  cutShort(): void {
    if (!this.done && this.cuts) this.conclude();
    else this.abandon();
  }

  /** No more of the unit will come. */
  abandon(): void {
    const waitsForRest = this.cuts || this.variant?.kind === "StopSending";
    if (!this.done && waitsForRest) this.decision?.failed(ENDED_FIRST);
    this.done = true;
  }

  private begin(decision: Decision<ActionVariant>): void {
    const { pipe, content, unit } = this;
    const { variant } = decision;
    if (pipe.egress.sealed && variant.kind !== "CloseSession" && variant.kind !== "Blackhole") {
      decision.failed(ENDED_FIRST);
      this.done = true;
      return;
    }
    const effect: Effect = this.variant?.kind === "Slice" ? { kind: "Sliced" } : content.effect;
    switch (variant.kind) {
      case "Delay":
      case "Hold": {
        const { wait, shift, listener } = deferUnit(decision, unit.arrivedAt, pipe, effect);
        this.shift = shift;
        pipe.egress.wait(wait, listener);
        break;
      }
      case "Truncate":
      case "FinishStream":
        this.budget = variant.bytes;
        this.cuts = true;
        break;
      case "ResetStream":
        this.budget = 0;
        this.cuts = true;
        break;
      case "StopSending":
        break;
      default:
        if (!actOnSession(pipe.session, decision)) decision.applied(effect);
        this.done = variant.kind === "CloseSession";
    }
  }

  private write(bytes: Uint8Array, last: boolean): void {
    const { pipe, variant } = this;
    const { pacer } = this.unit;
    const allowed = bytes.length > this.budget ? bytes.subarray(0, this.budget) : bytes;
    this.budget -= allowed.length;
    this.forwarded += allowed.length;
    const slice =
      variant?.kind === "Slice"
        ? { bytes: variant.bytes, gap: Math.min(variant.gap, pipe.session.limits.maxHoldMs), last }
        : undefined;
    pipe.forward(allowed, pacer || slice ? { pacer, slice } : undefined);
  }

  private conclude(): void {
    const { pipe, decision, forwarded } = this;
    this.done = true;
    const sent = this.content.parts.length > 0 && !this.cuts;
    const left = departureOf(pipe.session, pipe.place, this.unit.seq, decision, sent);
    if (left && !this.cuts) pipe.egress.whenLeft(left);
    if (!decision) return;

    const { variant } = decision;
    if (variant.kind === "FinishStream") {
      pipe.finishEarly(reportingEnd(decision, { kind: "StreamFinished", forwarded }, left));
    } else if (variant.kind === "Truncate" || variant.kind === "ResetStream") {
      const reset = { code: BigInt(variant.code), codeDefined: resetCodesDefined(pipe.session) };
      const effect: Effect =
        variant.kind === "Truncate" ? { kind: "Truncated", forwarded, ...reset } : { kind: "StreamReset", ...reset };
      pipe.resetInTurn(reset.code, reportingEnd(decision, effect, left));
    } else if (variant.kind === "StopSending") {
      const code = BigInt(variant.code);
      decision.applied({ kind: "SourceStopped", code });
      // A sender answers STOP_SENDING with a reset of the same code, and the receiver sees that.
      pipe.resetInTurn(code);
    }
  }
}
