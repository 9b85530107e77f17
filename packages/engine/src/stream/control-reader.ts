import type { Codec, ControlFrame, Framer, MessageFacts } from "@moqtap/wire";
import type { ActionVariant } from "../hook/action.js";
import type { Track } from "../hook/hook.js";
import type { Exchange } from "../session/tracks.js";
import { editMessage } from "./control-edits.js";
import type { Pipe, Reader } from "./pipe.js";
import { type Content, contentVariant, UnitWriter, VERBATIM } from "./unit-writer.js";

type MessageFrame = Extract<ControlFrame, { kind: "message" }>;

/** Reads a control or request stream: the Control site. */
export class ControlReader implements Reader {
  private readonly framer: Framer<ControlFrame>;
  private readAny = false;

  /** `identifyAgain` makes the reader that takes over when the draft is in doubt after SETUP. */
  constructor(
    private readonly pipe: Pipe,
    private readonly codec: Codec,
    private readonly exchange: Exchange | undefined,
    private readonly identifyAgain: () => Reader,
  ) {
    const { limits, totals } = pipe.session;
    totals.framersCreated++;
    this.framer = codec.createControlFramer({ maxMessageBytes: limits.maxControlMessageBytes });
  }

  push(chunk: Uint8Array): void {
    // Where the pipe does not intercept, the whole chunk is written before its messages are read.
    if (!this.pipe.intercepts) this.pipe.session.controls.boundary(this.pipe, false);
    this.framer.push(chunk);
  }

  step(): boolean {
    const { pipe, framer } = this;
    const { detector, reporter, controls } = pipe.session;
    if (detector.codec !== this.codec || (this.readAny && !detector.settled && pipe.intercepts)) {
      pipe.switchTo(this.identifyAgain(), framer.takeUnframed());
      return true;
    }

    const frame = framer.next();
    if (!frame) {
      // A pipe that does not intercept has forwarded any partial message, and nothing may be put inside it.
      if (!pipe.intercepts && this.readAny) controls.boundary(pipe, framer.unfinished() === undefined);
      return false;
    }
    this.readAny = true;
    if (pipe.intercepts) controls.boundary(pipe, false);
    if (frame.kind === "message") {
      this.handle(frame);
    } else {
      reporter.parseError(frame.error, pipe.place);
      controls.reportUndecodable(pipe, frame.error.message, frame.kind === "lost");
      if (frame.kind === "lost") pipe.stopParsing(framer.takeUnframed());
      else pipe.forward(frame.bytes);
    }
    if (pipe.intercepts && frame.kind !== "lost") controls.boundary(pipe, true);
    return true;
  }

  finish(): void {
    const { pipe, framer } = this;
    const error = framer.unfinished();
    if (!error) return;
    pipe.session.reporter.parseError(error, pipe.place);
    pipe.impair({ kind: "ControlStreamTruncated" });
    pipe.forward(framer.takeUnframed());
  }

  abandon(): number {
    return this.framer.takeUnframed().length;
  }

  private handle(frame: MessageFrame): void {
    const { pipe, codec, exchange } = this;
    const { session } = pipe;
    const { hook, tracks, executor } = session;
    session.totals.controlMessagesParsed++;
    const answers = exchange?.unanswered?.by === pipe.from ? exchange.unanswered.role : undefined;
    const facts = codec.describe(frame.message, answers);
    const track = tracks.arrived(pipe.from, facts, exchange);
    if (exchange) pipe.track ??= exchange.request?.track;
    const seq = this.announce(frame, facts, track);

    const { message, bytes } = editMessage(pipe, codec, frame, facts, seq);
    const ctx = Object.assign(pipe.context(seq, bytes), { track, role: facts.role });
    const decision = executor.decide("Control", ctx, () => hook?.onControlMessage?.(message, ctx), {
      streamRole: pipe.role,
    });

    const variant = contentVariant(decision);
    const learn = (): void => {
      if (variant?.kind === "Replace") learnFromBytes(pipe, codec, variant.bytes, exchange);
      else if (variant?.kind !== "Drop") tracks.forwarded(pipe.from, facts, exchange, false);
    };
    const unit = { seq, arrivedAt: ctx.arrivedAt, remaining: 0, onWritten: learn };
    new UnitWriter(pipe, unit, decision, contentOf(variant, bytes));
  }

  private announce(frame: MessageFrame, facts: MessageFacts, track: Track | undefined): number {
    const { pipe } = this;
    const { reporter, shared } = pipe.session;
    if (!reporter.observed) return reporter.skip();
    return reporter.emit({
      type: "ControlMessage",
      ...pipe.place,
      streamRole: pipe.role,
      role: facts.role,
      ...shared.redactor.message(this.codec, frame, facts),
      size: frame.bytes.length,
      violation: frame.violation?.message,
      track,
    });
  }
}

/** Learns what a peer is told by bytes that the proxy wrote. They may hold any number of messages, or none. */
export function learnFromBytes(pipe: Pipe, codec: Codec, bytes: Uint8Array, exchange: Exchange | undefined): void {
  const framer = codec.createControlFramer();
  framer.push(bytes);
  for (let frame = framer.next(); frame && frame.kind !== "lost"; frame = framer.next()) {
    if (frame.kind === "message")
      pipe.session.tracks.forwarded(pipe.from, codec.describe(frame.message), exchange, true);
  }
}

function contentOf(variant: ActionVariant | undefined, bytes: Uint8Array): Content {
  switch (variant?.kind) {
    case "Replace":
      return { parts: [variant.bytes], passesRest: false, effect: { kind: "Replaced", bytes: variant.bytes.length } };
    case "Drop":
      return { parts: [], passesRest: false, effect: { kind: "Dropped" } };
    case "Duplicate":
      return { parts: [bytes, bytes], passesRest: false, effect: { kind: "Duplicated" } };
    default:
      return { parts: [bytes], passesRest: true, effect: VERBATIM };
  }
}
