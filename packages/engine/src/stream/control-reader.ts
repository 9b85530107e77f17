import type {
  Codec,
  ControlFrame,
  ControlFramerOptions,
  ControlMessage,
  DecodeError,
  MessageFacts,
  MessageFramer,
  MessageRepair,
} from "@moqtap/wire";
import { contentVariant, PASS, VERBATIM } from "../decide/decision.js";
import { editedEffect, tryEdit } from "../decide/edits.js";
import type { ActionVariant } from "../hook/action.js";
import type { Request } from "../protocol/request.js";
import type { Requests } from "../protocol/requests.js";
import { type EditParts, editMessage, renumber, repairMessage, withhold } from "./control-edits.js";
import type { ControlStreams } from "./control-streams.js";
import { type Encoded, messageFields, reportTold, trackOf } from "./message-reports.js";
import type { Reader } from "./reader.js";
import { letsPass, type SidingParts, Sidings } from "./sidings.js";
import type { Stream } from "./stream.js";
import { type Content, UnitWriter } from "./unit-writer.js";

type MessageFrame = Extract<ControlFrame, { kind: "message" }>;

export interface ControlReaderParts extends SidingParts, EditParts {
  readonly controls: ControlStreams;
  readonly requests: Requests;
  /** Whether a hook, an observer or shaping has any use for what is read. */
  isWatched(): boolean;
}

export interface ControlFraming {
  readonly codec: Codec;
  createFramer(options: ControlFramerOptions): MessageFramer;
  /** Makes the reader that takes over when the draft is in doubt after SETUP. */
  identifyAgain(): Reader;
}

/** Reads a control or request stream: the Control site. */
export class ControlReader implements Reader {
  readonly #parts: ControlReaderParts;
  readonly #stream: Stream;
  readonly #codec: Codec;
  readonly #identifyAgain: () => Reader;
  readonly #framer: MessageFramer;
  readonly #repair: MessageRepair | undefined;
  #sidings: Sidings | undefined;
  #readAny = false;

  constructor(parts: ControlReaderParts, stream: Stream, { codec, createFramer, identifyAgain }: ControlFraming) {
    this.#parts = parts;
    this.#stream = stream;
    this.#codec = codec;
    this.#identifyAgain = identifyAgain;
    this.#framer = createFramer({ maxMessageBytes: parts.limits.maxControlMessageBytes });
    this.#repair = stream.pipe.intercepts ? this.#framer.createRepair?.() : undefined;
    if (parts.isWatched()) parts.reporter.totals.framersCreated++;
  }

  push(chunk: Uint8Array): void {
    if (this.#parts.requests.ids.active && this.#stream.record.role === "control") this.#stream.pipe.intercept();
    // Where the pipe does not intercept, the whole chunk is written before its messages are read.
    if (!this.#stream.pipe.intercepts) this.#parts.controls.boundary(this.#stream, false);
    this.#framer.push(chunk);
  }

  step(): boolean {
    const stream = this.#stream;
    const framer = this.#framer;
    const { pipe } = stream;
    const { detector, controls } = this.#parts;
    if (detector.codec !== this.#codec || (this.#readAny && !detector.settled && pipe.intercepts)) {
      this.#sidings?.merge();
      pipe.switchTo(this.#identifyAgain(), framer.takeUnframed());
      return true;
    }

    const frame = framer.next();
    if (!frame) {
      // A pipe that does not intercept has forwarded any partial message, and nothing may be put inside it.
      if (!pipe.intercepts && this.#readAny) controls.boundary(stream, framer.unfinished() === undefined);
      return false;
    }
    if (frame.kind === "stream-type") {
      pipe.forward(frame.bytes);
      return true;
    }
    this.#readAny = true;
    if (pipe.intercepts) controls.boundary(stream, false);
    if (frame.kind === "message") {
      this.#handle(frame);
    } else {
      const bytes = frame.kind === "lost" ? framer.takeUnframed() : frame.bytes;
      this.#reportError(frame.error, bytes);
      controls.reportUndecodable(stream, frame.error.message, frame.kind === "lost");
      if (frame.kind === "lost") this.#sidings?.merge();
      if (frame.kind === "lost") pipe.stopParsing(bytes);
      else pipe.forward(bytes);
    }
    if (pipe.intercepts && frame.kind !== "lost") controls.boundary(stream, true);
    return true;
  }

  finish(withFin: boolean): void {
    const { pipe, record } = this.#stream;
    this.#sidings?.merge();
    const error = this.#framer.unfinished();
    if (!error) return;
    const rest = this.#framer.takeUnframed();
    if (withFin) {
      this.#reportError(error, rest);
      record.impair({ kind: "ControlStreamTruncated" });
    }
    pipe.forward(rest);
  }

  abandon(): number {
    return this.#framer.takeUnframed().length + (this.#sidings?.abandon() ?? 0);
  }

  #reportError(error: DecodeError, bytes: Uint8Array): void {
    this.#parts.reporter.messageError(error, this.#stream.record.place, this.#codec, bytes);
  }

  #handle(frame: MessageFrame): void {
    const [parts, stream, codec] = [this.#parts, this.#stream, this.#codec];
    const { requests, executor, detector, reporter } = parts;
    const { record } = stream;
    const { from, exchange, role: streamRole } = record;
    if (parts.isWatched()) reporter.totals.controlMessagesParsed++;
    const answers = exchange?.answeredBy(from);
    const facts = codec.describe(frame.message, answers);
    if (facts.role === "setup" && from === "relay") detector.relayAnswered();
    const request = requests.arrived(from, facts, exchange);
    const seq = this.#announce(frame, facts, request);

    const mended = this.#mend(frame, facts, seq);
    if (!mended) return;
    const shown = editMessage(parts, stream, codec, mended, facts, seq);
    const { message } = shown;
    const ctx = Object.assign(record.context(seq, shown.bytes), { track: trackOf(facts, request), role: facts.role });
    let decision = executor.decide("Control", ctx, () => executor.hook?.onControlMessage?.(message, ctx), {
      streamRole,
    });

    const asked = contentVariant(decision);
    const edited =
      decision && asked?.kind === "Edit"
        ? tryEdit(decision, asked, () => codec.editor.message(message.type, shown.bytes, asked.fields))
        : shown.bytes;
    if (!edited) decision = decision?.overruled(PASS);
    const variant = contentVariant(decision);
    const bytes = variant?.kind === "Drop" ? shown.bytes : this.#issue(shown, edited ?? shown.bytes, facts, seq);
    const written = variant?.kind === "Replace" ? variant.bytes : bytes;
    const content = contentOf(variant, bytes);
    const framer = written === frame.bytes ? undefined : this.#framer.createStandIn();
    this.#repair?.sent(
      frame.message,
      content.parts.flatMap((part) => (part === shown.bytes ? message : this.#messagesIn(part))),
    );
    const onWritten = (): void => {
      if (variant?.kind === "Drop") return;
      if (written === frame.bytes) requests.forwarded(request, facts);
      else
        reportTold(parts, stream, codec, written, {
          unit: seq,
          rule: decision?.subject.rule,
          request,
          answers,
          framer,
        });
    };
    const unit = { seq, arrivedAt: ctx.arrivedAt, remaining: 0, onWritten };
    // On a request's own stream, other requests pass as it is.
    if (streamRole === "control" && letsPass(decision)) this.#sidings ??= new Sidings(parts, stream);
    if (this.#sidings) this.#sidings.write({ unit, decision, content, request: (request?.updates ?? request)?.number });
    else new UnitWriter(parts, stream, unit, decision, content);
  }

  /** A message as its receiver must get it after earlier faults. Undefined if it must not. */
  #mend(frame: MessageFrame, facts: MessageFacts, seq: number): Encoded | undefined {
    const [parts, stream] = [this.#parts, this.#stream];
    const { record, pipe } = stream;
    const { ids } = parts.requests;
    const references = ids.active && pipe.mayChange ? ids.crossing(record.from, facts) : {};
    if (!references || record.exchange?.injected) return withhold(parts.reporter, record, seq);
    const repaired = repairMessage(parts, stream, this.#codec, this.#repair, frame, seq);
    if (!repaired) return undefined;
    const bytes = renumber(parts, stream, this.#codec, repaired, references, seq);
    return bytes === repaired.bytes ? repaired : { message: this.#messagesIn(bytes)[0] as ControlMessage, bytes };
  }

  /** Counts the numbers that a message brings into use. Returns `bytes` with others for any that the proxy has taken. */
  #issue(shown: Encoded, bytes: Uint8Array, facts: MessageFacts, seq: number): Uint8Array {
    const [parts, stream, codec] = [this.#parts, this.#stream, this.#codec];
    const message = bytes === shown.bytes ? shown.message : this.#messagesIn(bytes)[0];
    const told = message && message !== shown.message ? codec.describe(message) : facts;
    const references = parts.requests.ids.issue(stream.record.from, facts, told);
    if (!stream.pipe.mayChange || message?.type !== shown.message.type) return bytes;
    return renumber(parts, stream, codec, { message, bytes }, references, seq);
  }

  /** What a receiver reads in bytes that replace the latest message. */
  #messagesIn(bytes: Uint8Array): ControlMessage[] {
    const framer = this.#framer.createStandIn();
    const messages: ControlMessage[] = [];
    framer.push(bytes);
    for (let frame = framer.next(); frame; frame = framer.next())
      if (frame.kind === "message") messages.push(frame.message);
    return messages;
  }

  #announce(frame: MessageFrame, facts: MessageFacts, request: Request | undefined): number {
    const { reporter } = this.#parts;
    const { record } = this.#stream;
    if (!reporter.observed) return reporter.skip();
    const seq = reporter.emit({
      type: "ControlMessage",
      ...record.place,
      streamRole: record.role,
      ...messageFields(reporter, this.#codec, frame, facts, request),
      size: frame.bytes.length,
      violation: frame.violation?.message,
    });
    record.fates.arrived(seq);
    return seq;
  }
}

function contentOf(variant: ActionVariant | undefined, bytes: Uint8Array): Content {
  switch (variant?.kind) {
    case "Replace":
      return { parts: [variant.bytes], passesRest: false, effect: { kind: "Replaced", bytes: variant.bytes.length } };
    case "Edit":
      return { parts: [bytes], passesRest: true, effect: editedEffect(variant.fields) };
    case "Drop":
      return { parts: [], passesRest: false, effect: { kind: "Dropped" } };
    case "Duplicate":
      return { parts: [bytes, bytes], passesRest: false, effect: { kind: "Duplicated" } };
    default:
      return { parts: [bytes], passesRest: true, effect: VERBATIM };
  }
}
