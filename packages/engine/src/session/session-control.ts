// What a hook, a scenario or the control API can do to a session with no unit at hand.

import type { ActionVariant } from "../hook/action.js";
import { bytesArgument, codeArgument, numberArgument } from "../hook/arguments.js";
import type { InjectOptions, OpenStreamOptions, SessionControl, Side } from "../hook/hook.js";
import { Egress } from "../stream/egress.js";
import { actOnSession, resetCodesDefined } from "../stream/unit-writer.js";
import type { SendStream } from "../transport.js";
import { Decision, type Kinded } from "./decision.js";
import { durationProblem } from "./executor.js";
import type { Session } from "./session.js";
import { otherSide, SIDES } from "./sides.js";

type Options<Method extends keyof SessionControl> = SessionControl[Method] extends (options: infer Given) => void
  ? NonNullable<Given>
  : never;

const FOR_EVER = Number.POSITIVE_INFINITY;

function sideArgument(name: string, side: Side): Side {
  if (!SIDES.includes(side)) throw new TypeError(`${name} must be "client" or "relay", not ${JSON.stringify(side)}`);
  return side;
}

export class SessionActions implements SessionControl {
  readonly #session: Session;

  constructor(session: Session) {
    this.#session = session;
  }

  get id(): number {
    return this.#session.id;
  }

  get draft(): number | undefined {
    return this.#session.detector.draft;
  }

  inject({ to, message, rule }: InjectOptions): void {
    const { controls, detector } = this.#session;
    const from = otherSide(sideArgument("to", to));
    const given = message instanceof Uint8Array ? new Uint8Array(message) : message;
    const encode = (): Uint8Array => {
      if (given instanceof Uint8Array) return given;
      const { type, ...fields } = given;
      if (!detector.codec) throw new Error("the session's draft is not installed");
      return detector.codec.encodeMessage(detector.codec.buildMessage(type, fields));
    };
    const decision = this.#decide({ kind: "Inject" }, rule, from);
    const unread = this.#session.parses
      ? undefined
      : "the session has no hook or observer, so its messages are not read";
    if (this.#admit(decision, unread)) controls.inject(from, { decision, encode });
  }

  openStream({ to, kind = "uni", bytes = "", end = "fin", rule }: OpenStreamOptions): void {
    const { executor, lifetime, legs } = this.#session;
    const content = bytesArgument("bytes", bytes);
    const code = typeof end === "object" ? codeArgument(end.reset) : undefined;
    const decision = this.#decide({ kind: "OpenStream" }, rule, otherSide(sideArgument("to", to)));
    const refusal = code === undefined ? undefined : executor.codeRefusal(code, to);
    if (refusal ? !decision.refused(refusal) : !this.#admit(decision)) return;

    lifetime.whenAudible(() => {
      if (!lifetime.reaches(to)) return;
      const bidi = kind === "bidi" ? legs[to].openBidi() : undefined;
      bidi?.receive.listen({ data(): void {}, end(): void {}, reset(): void {} });
      bidi?.receive.resume();
      decision.applied({ kind: "Injected", bytes: content.length });
      const egress = this.#egressTo(to, bidi?.send ?? legs[to].openUni());
      egress.write(content);
      if (end !== "open") egress.end(code === undefined ? undefined : BigInt(code), {});
      egress.commit();
    });
  }

  stallStreams({ from, ms = FOR_EVER, rule }: Options<"stallStreams">): void {
    const { streams, lifetime } = this.#session;
    const decision = this.#decide({ kind: "StallStreams" }, rule, sideArgument("from", from));
    if (!this.#admit(decision, durationProblem(numberArgument("ms", ms)))) return;
    if (!streams.holdCredit(from, decision, true)) {
      decision.failed("this leg's transport cannot withhold stream credit");
      return;
    }
    decision.applied({ kind: "StreamsStalled" });
    if (ms !== FOR_EVER) lifetime.after(ms, () => streams.holdCredit(from, decision, false));
  }

  resetStream({ key, code: given, rule }: Options<"resetStream">): void {
    const session = this.#session;
    const { streams, executor } = session;
    const code = codeArgument(given);
    const pipe = streams.get(key);
    const decision = new Decision(session, { site: "Session", ...pipe?.place, rule }, { kind: "ResetStream" });
    if (!pipe || pipe.egress.ended) {
      decision.failed(`no stream with the key ${key} is open`);
      return;
    }
    if (pipe.opening.mayBeControl && !session.controls.hasStream(pipe.from)) {
      decision.failed("the stream's type has not been read, and it may be the control stream");
      return;
    }
    const refusal =
      executor.refusalOf("StreamEnd", "ResetStream", { streamRole: pipe.role }) ?? executor.codeRefusal(code, pipe.to);
    if (refusal ? !decision.refused(refusal) : !this.#admit(decision)) return;
    decision.applied({ kind: "StreamReset", code: BigInt(code), codeDefined: resetCodesDefined(session) });
    pipe.resetNow(BigInt(code));
    pipe.stopSource(BigInt(code));
  }

  blackhole({ ms = FOR_EVER, rule }: Options<"blackhole"> = {}): void {
    const decision = this.#decide<ActionVariant>({ kind: "Blackhole", ms: numberArgument("ms", ms) }, rule);
    if (this.#admit(decision, durationProblem(ms))) actOnSession(this.#session, decision);
  }

  close({ code: given, reason = "", rule }: Options<"close">): void {
    const code = codeArgument(given);
    const variant = { kind: "CloseSession", code, reason: bytesArgument("reason", reason) } as const;
    const decision = this.#decide<ActionVariant>(variant, rule);
    const refusal = this.#session.executor.closeRefusal(code);
    if (refusal) decision.refused(refusal);
    else actOnSession(this.#session, decision);
  }

  #decide<const Variant extends Kinded>(variant: Variant, rule: string | undefined, from?: Side): Decision<Variant> {
    return new Decision(this.#session, { site: "Session", from, rule }, variant);
  }

  #admit(decision: Decision<Kinded>, problem?: string): boolean {
    if (problem) return decision.failed(problem);
    return !this.#session.lifetime.closing || decision.failed("the session is closing");
  }

  /** A queue for a stream that has no source, so that its reset too gives the bytes time to arrive. */
  #egressTo(to: Side, stream: SendStream): Egress {
    const session = this.#session;
    const wake = session.guard(() => {
      egress.advance();
      egress.commit();
    });
    const egress: Egress = new Egress({
      session,
      wake,
      egressEnded: (): void => void session.streams.injected.delete(egress),
      to,
    });
    session.streams.injected.add(egress);
    egress.attach(stream);
    stream.listen({ drain: wake, stopped: session.guard(() => void egress.abandon()), finished(): void {} });
    return egress;
  }
}
