// Asks the hook, and checks its answer. What comes back can be carried out as it stands.

import { inspect } from "node:util";
import { type ActionKind, type CapCtx, classify, type Refusal, type Site, type StreamRole } from "@moqtap/capability";
import type { Clock } from "../contract/clock.js";
import type { Place, Subject } from "../contract/events.js";
import type { Connection } from "../contract/transport.js";
import { Action, type ActionVariant } from "../hook/action.js";
import type { Code } from "../hook/arguments.js";
import type { Hook, HookContext, HookFactory, SessionControl, Side, Track } from "../hook/hook.js";
import { otherSide } from "../hook/sides.js";
import { StreamAction, type StreamActionVariant } from "../hook/stream-action.js";
import type { Lifetime } from "../lifetime/lifetime.js";
import type { DraftDetector } from "../protocol/draft-detector.js";
import { argumentProblem, compositionRefusal } from "./argument-checks.js";
import { actionKindOf, Decision, type DecisionParts, PASS } from "./decision.js";
import { nameOfWrongAnswer, requireHook } from "./hook-checks.js";

interface Parts extends DecisionParts {
  readonly clock: Clock;
  readonly lifetime: Lifetime;
  readonly detector: DraftDetector;
  readonly legs: Readonly<Record<Side, Connection>>;
}

type Variant = ActionVariant | StreamActionVariant;

const OPEN: StreamActionVariant = { kind: "Open" };

export class Executor {
  readonly #parts: Parts;
  #hook: Hook | undefined;
  #control: SessionControl | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get hook(): Hook | undefined {
    return this.#hook;
  }

  /** If a factory fails, that is reported and the session runs without a hook. */
  install(source: Hook | HookFactory | undefined, control: SessionControl): void {
    this.#control = control;
    try {
      const hook = typeof source === "function" ? source(control) : source;
      if (typeof source === "function") requireHook(hook);
      this.#hook = hook;
    } catch (error) {
      this.#hookFailed({ site: "Session" }, error);
    }
  }

  /** What the hook is told about the unit whose event is `seq`. */
  contextOf(
    { from, streamId, key }: Place & { readonly from: Side },
    streamRole: StreamRole | undefined,
    seq: number,
    raw: Uint8Array | undefined,
    track: Track | undefined,
  ): HookContext {
    const { reporter, detector, clock } = this.#parts;
    return {
      session: this.#control as SessionControl,
      sessionId: reporter.sessionId,
      from,
      draft: detector.protocol.draft,
      streamId,
      key,
      streamRole,
      seq,
      arrivedAt: clock.now(),
      capabilities: detector.protocol.capabilities,
      raw,
      track,
    };
  }

  /** Undefined where the hook gave no answer, or failed. A refused answer becomes a Pass that reports nothing. */
  decide(site: Site, ctx: HookContext, ask: () => unknown, facts: CapCtx): Decision<ActionVariant> | undefined {
    const answer = this.#answerOf(site, ctx, ask, Action, "an Action");
    if (!answer) return undefined;
    const decision = new Decision(this.#parts, subjectOf(site, ctx, answer.rule), answer.variant, answer.releases);
    return this.#admit(decision, site, ctx.from, facts) ? decision : decision.overruled(PASS);
  }

  decideStream(site: Site, ctx: HookContext, ask: () => unknown): Decision<StreamActionVariant> | undefined {
    const answer = this.#answerOf(site, ctx, ask, StreamAction, "a StreamAction");
    if (!answer) return undefined;
    const decision = new Decision(this.#parts, subjectOf(site, ctx, answer.rule), answer.variant);
    const facts = { lateOpen: this.#hook?.lateOpen === true };
    return this.#admit(decision, site, ctx.from, facts) ? decision : decision.overruled(OPEN);
  }

  /** The table's refusal, if any, for something that the engine is about to do. */
  refusalOf(site: Site, kind: ActionKind, facts: CapCtx): Refusal | undefined {
    // The sites that see every object give the draft themselves, which saves this copy.
    const { draft } = this.#parts.detector.protocol.capabilities;
    const support = classify(site, kind, facts.draft === undefined ? { draft, ...facts } : facts);
    return "refusal" in support ? support.refusal : undefined;
  }

  /** A refusal if `code` cannot be sent to all of `sides`. */
  codeRefusal(code: Code, ...sides: Side[]): Refusal | undefined {
    const fits =
      typeof code === "bigint" && sides.every((side) => code >= 0n && code <= this.#parts.legs[side].maxErrorCode);
    return fits ? undefined : { kind: "ErrorCodeOutOfRange", code };
  }

  closeRefusal(code: Code): Refusal | undefined {
    const closing: Refusal | undefined = this.#parts.lifetime.closing ? { kind: "SessionAlreadyClosing" } : undefined;
    return this.codeRefusal(code, "client", "relay") ?? closing;
  }

  /** Carries out CloseSession or Blackhole. Returns false for any other action. */
  actOnSession(decision: Decision<ActionVariant>): boolean {
    const { lifetime } = this.#parts;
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

  #answerOf<Answer>(
    site: Site,
    ctx: HookContext,
    ask: () => unknown,
    type: { [Symbol.hasInstance](value: unknown): value is Answer },
    expected: string,
  ): Answer | undefined {
    try {
      const answer = ask();
      if (answer === undefined || type[Symbol.hasInstance](answer)) return answer;
      throw new TypeError(`the hook returned ${nameOfWrongAnswer(answer)}, and this site takes ${expected} or nothing`);
    } catch (error) {
      this.#hookFailed(subjectOf(site, ctx), error);
      return undefined;
    }
  }

  #hookFailed(subject: Subject, error: unknown): void {
    const { reporter } = this.#parts;
    const message = reporter.redactor.text(error instanceof Error ? `${error.name}: ${error.message}` : inspect(error));
    reporter.emit({ type: "HookFailed", ...subject, error: message });
    // With no observer, a broken hook would otherwise look like one that passes everything.
    if (reporter.totals.hookFailures++ === 0 && !reporter.observed) {
      const warning = `The hook failed at ${subject.site} with ${JSON.stringify(message)}, and traffic went on unchanged.`;
      process.emitWarning(`${warning} Later failures are only counted.`, "moqtap");
    }
  }

  /** Checks the outer kind, the composition, the inner kind, the code, and then whether the session is closing. */
  #admit(decision: Decision<Variant>, site: Site, from: Side, facts: CapCtx): boolean {
    const { variant } = decision;
    const inner = "inner" in variant ? variant.inner : undefined;
    const outerRefusal = this.#verdictOn(site, variant, facts) ?? (inner && compositionRefusal(inner));
    if (outerRefusal) return decision.refused(outerRefusal);
    const passingRefusal = "letPass" in variant && this.refusalOf(site, "LetPass", facts);
    if (passingRefusal) return decision.refused(passingRefusal, { kind: "LetPass" });
    const innerRefusal = inner && this.#verdictOn(site, inner, facts);
    if (innerRefusal) return decision.refused(innerRefusal, inner);
    const codeRefusal = this.#codeRefusalOf(variant, site, from);
    if (codeRefusal) return decision.refused(codeRefusal);

    const problem = argumentProblem(variant) ?? (inner && argumentProblem(inner));
    if (problem) return decision.failed(problem);
    return this.#parts.lifetime.accepting || decision.failed("the session is closing");
  }

  #verdictOn(site: Site, variant: Variant, facts: CapCtx): Refusal | undefined {
    const replacing = variant.kind === "ReplacePayload" ? { ...facts, replacementLength: variant.bytes.length } : facts;
    return this.refusalOf(site, actionKindOf(variant, site), replacing);
  }

  #codeRefusalOf(variant: Variant, site: Site, from: Side): Refusal | undefined {
    switch (variant.kind) {
      case "CloseSession":
        return this.closeRefusal(variant.code);
      case "Truncate":
      case "ResetStream":
        return this.codeRefusal(variant.code, otherSide(from));
      case "StopSending":
        return this.codeRefusal(variant.code, from);
      case "Reject":
        return site === "StreamOpen"
          ? this.codeRefusal(variant.code, from)
          : this.codeRefusal(variant.code, "client", "relay");
      default:
        return undefined;
    }
  }
}

function subjectOf(site: Site, { from, streamId, key, seq }: HookContext, rule?: string): Subject {
  return { site, from, streamId, key, unit: seq, rule };
}
