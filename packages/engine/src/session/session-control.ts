// What a hook, a scenario or the control API can do to a session with no unit at hand.

import { opensStream, whyNotInjectable } from "@moqtap/capability/internal";
import type { DraftId } from "@moqtap/wire";
import { durationProblem } from "../decide/argument-checks.js";
import { Decision, type DecisionParts, type Kinded } from "../decide/decision.js";
import type { Executor } from "../decide/executor.js";
import type { ActionVariant } from "../hook/action.js";
import { bytesArgument, codeArgument, numberArgument } from "../hook/arguments.js";
import type { HeaderInfo, InjectOptions, OpenStreamOptions, SessionControl, Side } from "../hook/hook.js";
import { otherSide, SIDES } from "../hook/sides.js";
import type { DraftDetector } from "../protocol/draft-detector.js";
import { headerInfo } from "../protocol/header-info.js";
import { Exchange } from "../protocol/request.js";
import type { Requests } from "../protocol/requests.js";
import { Fates } from "../report/fates.js";
import type { SessionShaper } from "../shaping/shaper.js";
import { joinBytes } from "../stream/bytes.js";
import type { ControlStreams } from "../stream/control-streams.js";
import { toldFields } from "../stream/message-reports.js";
import { type ProbeParts, probe } from "./probes.js";
import type { StreamTable } from "./stream-table.js";

interface Parts extends DecisionParts, ProbeParts {
  readonly unsettled: Set<Fates>;
  readonly executor: Executor;
  readonly detector: DraftDetector;
  readonly controls: ControlStreams;
  readonly requests: Requests;
  readonly streams: StreamTable;
  readonly shaper: SessionShaper;
}

type Options<Method extends keyof SessionControl> = SessionControl[Method] extends (options: infer Given) => void
  ? NonNullable<Given>
  : never;

/** A stream that the proxy opens by itself. A code for `end` is a reset. */
interface OwnStream {
  readonly to: Side;
  readonly kind: "uni" | "bidi";
  readonly content: Uint8Array;
  readonly end: "fin" | "open" | bigint;
  /** For a message, whose answer is read. */
  readonly exchange?: Exchange;
}

const FOR_EVER = Number.POSITIVE_INFINITY;

function sideArgument(name: string, side: Side): Side {
  if (!SIDES.includes(side)) throw new TypeError(`${name} must be "client" or "relay", not ${JSON.stringify(side)}`);
  return side;
}

export class SessionActions implements SessionControl {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get id(): number {
    return this.#parts.reporter.sessionId;
  }

  get draft(): DraftId | undefined {
    return this.#parts.detector.protocol.draft;
  }

  inject({ to, message, rule }: InjectOptions): void {
    const from = otherSide(sideArgument("to", to));
    const given = message instanceof Uint8Array ? new Uint8Array(message) : structuredClone(message);
    const decision = this.#decide({ kind: "Inject" }, rule, from);
    if (!this.#admit(decision, this.#noRoom)) return;
    this.#parts.controls.inject(from, { decision, encode: () => this.#encode(to, given, decision) });
  }

  openStream({ to, kind = "uni", bytes = "", end = "fin", rule }: OpenStreamOptions): void {
    const { executor } = this.#parts;
    const content = bytesArgument("bytes", bytes);
    const code = typeof end === "object" ? codeArgument(end.reset) : undefined;
    const decision = this.#decide({ kind: "OpenStream" }, rule, otherSide(sideArgument("to", to)));
    const refusal = code === undefined ? undefined : executor.codeRefusal(code, to);
    if (refusal ? !decision.refused(refusal) : !this.#admit(decision, this.#noRoom)) return;

    const told = (): object => ({ header: kind === "bidi" ? undefined : this.#headerOf(content) });
    this.#open({ to, kind, content, end: code === undefined ? (end as "fin" | "open") : BigInt(code) }, decision, told);
  }

  stallStreams({ from, ms = FOR_EVER, rule }: Options<"stallStreams">): void {
    const { streams, lifetime } = this.#parts;
    const decision = this.#decide({ kind: "StallStreams" }, rule, sideArgument("from", from));
    if (!this.#admit(decision, durationProblem(numberArgument("ms", ms)))) return;
    const release = streams.stall(from, rule);
    if (!release) {
      decision.failed("this leg's transport cannot withhold stream credit");
      return;
    }
    decision.applied({ kind: "StreamsStalled" });
    if (ms !== FOR_EVER) lifetime.after(ms, release);
  }

  throttle({ from, bitsPerSecond, ms = FOR_EVER, rule }: Options<"throttle">): void {
    const { shaper, lifetime, clock } = this.#parts;
    const decision = this.#decide({ kind: "Throttle" }, rule, sideArgument("from", from));
    const isRate = numberArgument("bitsPerSecond", bitsPerSecond) >= 1 && Number.isFinite(bitsPerSecond);
    const problem = isRate
      ? durationProblem(numberArgument("ms", ms))
      : `a rate must be at least 1, not ${bitsPerSecond}`;
    if (!this.#admit(decision, problem)) return;
    const lift = shaper.throttle(rule ?? "throttle", from, bitsPerSecond, clock);
    decision.applied({ kind: "Throttled" });
    if (ms !== FOR_EVER) lifetime.after(ms, lift);
  }

  resetStream({ key, code: given, rule }: Options<"resetStream">): void {
    const { streams, executor, controls, detector } = this.#parts;
    const code = codeArgument(given);
    const stream = streams.get(key);
    const decision = new Decision(
      this.#parts,
      { site: "Session", ...stream?.record.place, rule },
      { kind: "ResetStream" },
    );
    if (!stream || stream.pipe.egress.ended) {
      decision.failed(`no stream with the key ${key} is open`);
      return;
    }
    const { record, pipe, opening } = stream;
    if (opening?.mayBeControl && controls.awaitsUniStream(record.from)) {
      decision.failed("the stream's type has not been read, and it may be the control stream");
      return;
    }
    const refusal =
      executor.refusalOf("StreamEnd", "ResetStream", { streamRole: record.role }) ??
      executor.codeRefusal(code, record.to);
    if (refusal ? !decision.refused(refusal) : !this.#admit(decision)) return;
    decision.applied({ kind: "StreamReset", code: BigInt(code), codeDefined: detector.protocol.definesResetCodes });
    pipe.resetNow({ code: BigInt(code) }, "action");
    pipe.stopSource({ code: BigInt(code) });
  }

  probe({ side, withinMs = 0 }: Options<"probe">): void {
    probe(this.#parts, sideArgument("side", side), this.#parts.clock.now() - numberArgument("withinMs", withinMs));
  }

  blackhole({ ms = FOR_EVER, rule }: Options<"blackhole"> = {}): void {
    const decision = this.#decide<ActionVariant>({ kind: "Blackhole", ms: numberArgument("ms", ms) }, rule);
    if (this.#admit(decision, durationProblem(ms))) this.#parts.executor.actOnSession(decision);
  }

  close({ code: given, reason = "", rule }: Options<"close">): void {
    const code = codeArgument(given);
    const variant = { kind: "CloseSession", code, reason: bytesArgument("reason", reason) } as const;
    const decision = this.#decide<ActionVariant>(variant, rule);
    const refusal = this.#parts.executor.closeRefusal(code);
    if (refusal) decision.refused(refusal);
    else this.#parts.executor.actOnSession(decision);
  }

  /** The bytes for the control stream, or undefined once the message has gone on a new stream. */
  #encode(to: Side, given: InjectOptions["message"], decision: Decision<Kinded>): Uint8Array | undefined {
    const {
      requests,
      reporter,
      detector: { codec },
    } = this.#parts;
    const why = codec && whyNotInjectable(codec, given instanceof Uint8Array ? undefined : given.type);
    if (why) throw new Error(why);
    if (given instanceof Uint8Array) return given;
    if (!codec) throw new Error("the session's draft is not installed");

    const from = otherSide(to);
    const { type, ...fields } = given;
    const { message } = codec.editor.forge(type, fields);
    const spare = Object.entries(codec.editor.referring(message, requests.ids.spare(from, codec.describe(message))));
    const encoded = codec.editor.forge(type, {
      ...fields,
      ...Object.fromEntries(spare.filter(([name]) => fields[name] === undefined)),
    });
    const facts = codec.describe(encoded.message);
    requests.ids.injected(from, facts);
    if (!opensStream(codec, type)) return encoded.bytes;

    const exchange = new Exchange(true);
    const content = joinBytes([codec.messages.get(type)?.streamType ?? new Uint8Array(), encoded.bytes]);
    // It stays open, since its end would cancel the request.
    this.#open({ to, kind: "bidi", content, end: "open", exchange }, decision, () =>
      toldFields(reporter, codec, encoded, facts, requests.written(from, facts, exchange)),
    );
    return undefined;
  }

  /** `told` gives what the Told event says of the content. */
  #open({ to, kind, content, end, exchange }: OwnStream, decision: Decision<Kinded>, told: () => object): void {
    const { lifetime, legs, streams, reporter } = this.#parts;
    const giveUp = (): void => void decision.failed("the session ended before the stream could be opened");
    const unsubscribe = lifetime.teardown.onRelease(giveUp);
    lifetime.outsideBlackhole(() => {
      if (lifetime.closing) return;
      unsubscribe();
      if (!lifetime.reaches(to)) return giveUp();
      const bidi = kind === "bidi" ? legs[to].openBidi() : undefined;
      const fates = new Fates(reporter, { from: otherSide(to) }, this.#parts.unsettled);
      const left = fates.departureOfAction(decision.applied({ kind: "Injected", bytes: content.length }));
      const egress = streams.inject(to, bidi?.send ?? legs[to].openUni(), fates);
      reporter.emit({
        type: "Told",
        from: otherSide(to),
        rule: decision.subject.rule,
        toStreamId: egress.streamId,
        size: content.length,
        ...told(),
      });
      egress.write(content);
      if (end !== "open") egress.end(end === "fin" ? undefined : { code: end }, { left });
      else if (left) egress.whenLeft(left);
      egress.commit();
      if (bidi && exchange) {
        streams.acceptAnswer(to, bidi.receive, exchange, content, egress);
      } else {
        bidi?.receive.listen({ data(): void {}, end(): void {}, reset(): void {} });
        bidi?.receive.resume();
      }
    });
  }

  #decide<const Variant extends Kinded>(variant: Variant, rule: string | undefined, from?: Side): Decision<Variant> {
    return new Decision(this.#parts, { site: "Session", from, rule }, variant);
  }

  get #noRoom(): string | undefined {
    return this.#parts.budget.full ? "the session's queues are full" : undefined;
  }

  #admit(decision: Decision<Kinded>, problem?: string): boolean {
    if (problem) return decision.failed(problem);
    return !this.#parts.lifetime.closing || decision.failed("the session is closing");
  }

  #headerOf(bytes: Uint8Array): HeaderInfo | undefined {
    const framer = this.#parts.detector.codec?.createStreamFramer();
    framer?.push(bytes);
    const frame = framer?.next();
    return frame?.kind === "header" ? headerInfo(frame.header) : undefined;
  }
}
