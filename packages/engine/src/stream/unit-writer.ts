// Turns a decision about a control message or an object into steps in its stream's queue. An object's payload may
// still be arriving, so a writer lives until the unit's last byte.

import type { Clock } from "../contract/clock.js";
import type { Effect } from "../contract/events.js";
import type { Limits } from "../contract/options.js";
import { contentVariant, type Decision } from "../decide/decision.js";
import type { Executor } from "../decide/executor.js";
import type { ActionVariant } from "../hook/action.js";
import type { DraftDetector } from "../protocol/draft-detector.js";
import type { Pacer } from "../sending/steps.js";
import type { Stream } from "./stream.js";
import { deferUnit, ENDED_FIRST, reportingEnd } from "./unit-reports.js";

export interface UnitWriterParts {
  readonly clock: Clock;
  readonly limits: Limits;
  readonly executor: Executor;
  readonly detector: DraftDetector;
}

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

/** What a decision reports when its content is written. */
export function effectOf(decision: Decision<ActionVariant>, content: Content): Effect {
  return contentVariant(decision)?.kind === "Slice" ? { kind: "Sliced" } : content.effect;
}

export class UnitWriter {
  readonly #parts: UnitWriterParts;
  readonly #stream: Stream;
  readonly #unit: Unit;
  readonly #decision: Decision<ActionVariant> | undefined;
  readonly #content: Content;
  /** Under Delay, how long each later chunk waits. */
  #shift: number | undefined;
  /** How many more bytes may be written before a terminal ends the stream. */
  #budget = Number.POSITIVE_INFINITY;
  #cuts = false;
  #forwarded = 0;
  #done = false;
  readonly #variant: ActionVariant | undefined;

  constructor(
    parts: UnitWriterParts,
    stream: Stream,
    unit: Unit,
    decision: Decision<ActionVariant> | undefined,
    content: Content,
  ) {
    const { pipe } = stream;
    this.#parts = parts;
    this.#stream = stream;
    this.#unit = unit;
    this.#decision = decision;
    this.#content = content;
    this.#variant = contentVariant(decision);
    if (decision) this.#begin(decision);
    if (this.#done) return;

    const last = unit.remaining === 0 || !content.passesRest;
    if (unit.onWritten && !this.#cuts) pipe.egress.call(unit.onWritten);
    for (const [index, part] of content.parts.entries()) this.#write(part, last && index === content.parts.length - 1);
    if (last || this.#budget === 0) this.#conclude();
  }

  /** More of the unit's payload has arrived. */
  more(bytes: Uint8Array, remaining: number): void {
    if (this.#done) return;
    const { egress } = this.#stream.pipe;
    if (this.#shift !== undefined) egress.wait(egress.clampToTail({ until: this.#parts.clock.now() + this.#shift }));
    this.#write(bytes, remaining === 0);
    if (remaining === 0 || this.#budget === 0) this.#conclude();
  }

  /** The source finished inside the unit. A terminal still ends the stream as it was asked to. */
  cutShort(): void {
    if (!this.#done && this.#cuts) this.#conclude();
    else if (!this.#done) this.#stream.record.fates.discarded(this.#unit.seq, "incomplete");
    this.abandon();
  }

  /** No more of the unit will come. */
  abandon(): void {
    const waitsForRest = this.#cuts || this.#variant?.kind === "StopSending";
    if (!this.#done && waitsForRest) this.#decision?.failed(ENDED_FIRST);
    this.#done = true;
  }

  #begin(decision: Decision<ActionVariant>): void {
    const { pipe } = this.#stream;
    const { variant } = decision;
    if (pipe.egress.sealed && variant.kind !== "CloseSession" && variant.kind !== "Blackhole") {
      decision.failed(ENDED_FIRST);
      this.#done = true;
      return;
    }
    const effect = effectOf(decision, this.#content);
    switch (variant.kind) {
      case "Delay":
      case "Hold": {
        const { wait, shift, listener } = deferUnit(decision, this.#unit.arrivedAt, pipe.egress, effect);
        this.#shift = shift;
        pipe.egress.wait(wait, listener);
        break;
      }
      case "Truncate":
      case "FinishStream":
        this.#budget = variant.bytes;
        this.#cuts = true;
        break;
      case "ResetStream":
        this.#budget = 0;
        this.#cuts = true;
        break;
      case "StopSending":
        break;
      default:
        if (!this.#parts.executor.actOnSession(decision)) decision.applied(effect);
        this.#done = variant.kind === "CloseSession";
    }
  }

  #write(bytes: Uint8Array, last: boolean): void {
    const variant = this.#variant;
    const { pacer } = this.#unit;
    const allowed = bytes.length > this.#budget ? bytes.subarray(0, this.#budget) : bytes;
    this.#budget -= allowed.length;
    this.#forwarded += allowed.length;
    const slice =
      variant?.kind === "Slice"
        ? { bytes: variant.bytes, gap: Math.min(variant.gap, this.#parts.limits.maxHoldMs), last }
        : undefined;
    this.#stream.pipe.forward(allowed, pacer || slice ? { pacer, slice } : undefined);
  }

  #conclude(): void {
    const { pipe, record } = this.#stream;
    const [decision, forwarded] = [this.#decision, this.#forwarded];
    this.#done = true;
    if (this.#content.parts.length === 0 || this.#cuts) record.fates.discarded(this.#unit.seq, "action");
    const left = record.fates.departure(this.#unit.seq, decision?.releases);
    if (left && !this.#cuts) pipe.egress.whenLeft(left);
    if (!decision) return;

    const { variant } = decision;
    if (variant.kind === "FinishStream") {
      pipe.finishEarly(reportingEnd(decision, { kind: "StreamFinished", forwarded }, left));
    } else if (variant.kind === "Truncate" || variant.kind === "ResetStream") {
      const reset = { code: BigInt(variant.code), codeDefined: this.#parts.detector.protocol.definesResetCodes };
      const effect: Effect =
        variant.kind === "Truncate" ? { kind: "Truncated", forwarded, ...reset } : { kind: "StreamReset", ...reset };
      pipe.resetInTurn(reset.code, reportingEnd(decision, effect, left));
    } else if (variant.kind === "StopSending") {
      const code = BigInt(variant.code);
      decision.applied({ kind: "SourceStopped", code, ...(pipe.sourceHasEnded && { tooLate: true }) });
      // A sender answers STOP_SENDING with a reset of the same code, and the receiver sees that.
      pipe.resetInTurn(code);
    }
  }
}
