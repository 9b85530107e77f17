// Asks the hook, and checks its answer. What comes back can be carried out as it stands.

import { inspect } from "node:util";
import { type ActionKind, type CapCtx, classify, type Refusal, type Site } from "@moqtap/capability";
import type { Subject } from "../events.js";
import { Action, type ActionVariant } from "../hook/action.js";
import type { Code } from "../hook/arguments.js";
import type { Hook, HookContext, HookFactory, Side } from "../hook/hook.js";
import { StreamAction, type StreamActionVariant } from "../hook/stream-action.js";
import { actionKindOf, Decision } from "./decision.js";
import type { Session } from "./session.js";
import { otherSide } from "./sides.js";

type Variant = ActionVariant | StreamActionVariant;

const PASS: ActionVariant = { kind: "Pass" };
const OPEN: StreamActionVariant = { kind: "Open" };

const TERMINAL = "Delay and Hold cannot wrap an action that ends the stream, which the queue already orders";
const SESSION_WIDE = "Delay and Hold cannot wrap an action on the whole session";
const MODIFIER = "Delay and Hold cannot wrap another Delay or Hold";

const CANNOT_BE_DEFERRED: Partial<Record<ActionVariant["kind"], string>> = {
  Truncate: TERMINAL,
  ResetStream: TERMINAL,
  FinishStream: TERMINAL,
  StopSending: TERMINAL,
  CloseSession: SESSION_WIDE,
  Blackhole: SESSION_WIDE,
  Delay: MODIFIER,
  Hold: MODIFIER,
};

const HOOK_METHODS = ["onControlMessage", "onStreamOpen", "onStreamHeader", "onObject", "onDatagram", "onStreamEnd"];
const LOOKS_LIKE_METHOD = /^on[A-Z_]/;
const HOOK_WORD = /^on(control|stream|object|datagram)/i;

export class Executor {
  constructor(private readonly session: Session) {}

  /** This session's hook. If a factory fails, that is reported and the session runs without one. */
  makeHook(source: Hook | HookFactory | undefined): Hook | undefined {
    if (typeof source !== "function") return source;
    try {
      const hook = source(this.session.control);
      requireHook(hook);
      return hook;
    } catch (error) {
      this.hookFailed({ site: "Session" }, error);
      return undefined;
    }
  }

  /** Undefined where the hook gave no answer, or failed. A refused answer becomes a Pass that reports nothing. */
  decide(site: Site, ctx: HookContext, ask: () => unknown, facts: CapCtx): Decision<ActionVariant> | undefined {
    const answer = this.answerOf(site, ctx, ask, Action, "an Action");
    if (!answer) return undefined;
    const decision = new Decision(this.session, subjectOf(site, ctx, answer.rule), answer.variant);
    decision.releases = answer.releases;
    return this.admit(decision, site, ctx.from, facts) ? decision : decision.overruled(PASS);
  }

  decideStream(site: Site, ctx: HookContext, ask: () => unknown): Decision<StreamActionVariant> | undefined {
    const answer = this.answerOf(site, ctx, ask, StreamAction, "a StreamAction");
    if (!answer) return undefined;
    const decision = new Decision(this.session, subjectOf(site, ctx, answer.rule), answer.variant);
    const facts = { lateOpen: this.session.hook?.lateOpen === true };
    return this.admit(decision, site, ctx.from, facts) ? decision : decision.overruled(OPEN);
  }

  /** The table's refusal, if any, for something that the engine is about to do. */
  refusalOf(site: Site, kind: ActionKind, facts: CapCtx): Refusal | undefined {
    // The sites that see every object give the draft themselves, which saves this copy.
    const { draft } = this.session.detector.capabilities;
    const support = classify(site, kind, facts.draft === undefined ? { draft, ...facts } : facts);
    return "refusal" in support ? support.refusal : undefined;
  }

  /** A refusal if `code` cannot be sent to all of `sides`. */
  codeRefusal(code: Code, ...sides: Side[]): Refusal | undefined {
    const fits =
      typeof code === "bigint" && sides.every((side) => code >= 0n && code <= this.session.legs[side].maxErrorCode);
    return fits ? undefined : { kind: "ErrorCodeOutOfRange", code };
  }

  closeRefusal(code: Code): Refusal | undefined {
    const closing: Refusal | undefined = this.session.lifetime.closing ? { kind: "SessionAlreadyClosing" } : undefined;
    return this.codeRefusal(code, "client", "relay") ?? closing;
  }

  private answerOf<Answer>(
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
      this.hookFailed(subjectOf(site, ctx), error);
      return undefined;
    }
  }

  private hookFailed(subject: Subject, error: unknown): void {
    const { totals, reporter, shared } = this.session;
    const message = shared.redactor.text(error instanceof Error ? `${error.name}: ${error.message}` : inspect(error));
    reporter.emit({ type: "HookFailed", ...subject, error: message });
    // With no observer, a broken hook would otherwise look like one that passes everything.
    if (totals.hookFailures++ === 0 && !reporter.observed) {
      const warning = `The hook failed at ${subject.site} with ${JSON.stringify(message)}, and traffic went on unchanged.`;
      process.emitWarning(`${warning} Later failures are only counted.`, "moqtap");
    }
  }

  /** Checks the outer kind, the composition, the inner kind, the code, and then whether the session is closing. */
  private admit(decision: Decision<Variant>, site: Site, from: Side, facts: CapCtx): boolean {
    const { variant } = decision;
    const inner = "inner" in variant ? variant.inner : undefined;
    const outerRefusal = this.verdictOn(site, variant, facts) ?? (inner && compositionRefusal(inner));
    if (outerRefusal) return decision.refused(outerRefusal);
    const innerRefusal = inner && this.verdictOn(site, inner, facts);
    if (innerRefusal) return decision.refused(innerRefusal, inner);
    const codeRefusal = this.codeRefusalOf(variant, site, from);
    if (codeRefusal) return decision.refused(codeRefusal);

    const problem = argumentProblem(variant) ?? (inner && argumentProblem(inner));
    if (problem) return decision.failed(problem);
    return !this.session.lifetime.barred || decision.failed("the session is closing");
  }

  private verdictOn(site: Site, variant: Variant, facts: CapCtx): Refusal | undefined {
    const replacing = variant.kind === "ReplacePayload" ? { ...facts, replacementLength: variant.bytes.length } : facts;
    return this.refusalOf(site, actionKindOf(variant, site), replacing);
  }

  private codeRefusalOf(variant: Variant, site: Site, from: Side): Refusal | undefined {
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

/** Throws unless `hook` is an object whose `on...` members are all hook methods. A misspelt one would never run. */
export function requireHook(hook: unknown): asserts hook is Hook {
  if (typeof hook !== "object" || hook === null || hook instanceof Promise) {
    throw new TypeError(`a hook must be an object with methods such as onObject, not ${nameOfWrongAnswer(hook)}`);
  }
  for (const name of memberNames(hook).filter((each) => LOOKS_LIKE_METHOD.test(each) || HOOK_WORD.test(each))) {
    const member: unknown = Reflect.get(hook, name);
    if (member === undefined) continue;
    if (!HOOK_METHODS.includes(name)) {
      throw new TypeError(`a hook has no method ${name}; its methods are ${HOOK_METHODS.join(", ")}`);
    }
    if (typeof member !== "function") throw new TypeError(`the hook's ${name} must be a function`);
  }
}

/** With those of its classes. */
function memberNames(value: object | null): string[] {
  return value ? [...Object.getOwnPropertyNames(value), ...memberNames(Object.getPrototypeOf(value))] : [];
}

function subjectOf(site: Site, { from, streamId, key, seq }: HookContext, rule?: string): Subject {
  return { site, from, streamId, key, unit: seq, rule };
}

function nameOfWrongAnswer(answer: unknown): string {
  if (answer instanceof Promise) {
    // Its failure is already covered by this report, and must not end the process.
    answer.catch(() => {});
    return "a promise (hooks are synchronous; to wait, hold the unit on a Gate)";
  }
  if (answer instanceof Action) return "an Action";
  return answer instanceof StreamAction ? "a StreamAction" : inspect(answer, { depth: 0, maxStringLength: 40 });
}

function compositionRefusal(inner: ActionVariant): Refusal | undefined {
  const detail = CANNOT_BE_DEFERRED[inner.kind];
  return detail === undefined ? undefined : { kind: "WrongComposition", detail };
}

/** A count or duration that means nothing. No refusal covers these, so they are reported as failures. */
function argumentProblem(variant: Variant): string | undefined {
  switch (variant.kind) {
    case "Delay":
      return durationProblem(variant.by);
    case "OpenAfter":
      return durationProblem(variant.after);
    case "Blackhole":
      return durationProblem(variant.ms);
    case "Slice":
      return countProblem(variant.bytes, 1) ?? durationProblem(variant.gap);
    case "Truncate":
    case "FinishStream":
    case "FinishAfter":
      return countProblem(variant.bytes, 0);
    default:
      return undefined;
  }
}

export function durationProblem(ms: number): string | undefined {
  return ms >= 0 ? undefined : `a duration must be zero or more milliseconds, not ${ms}`;
}

function countProblem(bytes: number, least: number): string | undefined {
  const whole = Number.isInteger(bytes) || bytes === Number.POSITIVE_INFINITY;
  return whole && bytes >= least ? undefined : `bytes must be a whole number of at least ${least}, not ${bytes}`;
}
