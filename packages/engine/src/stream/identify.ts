// The first reader of every stream. It finds out what the stream is, and hands over to the reader for that.

import { startsWithSetup } from "@moqtap/capability/internal";
import type { Location, StreamFramer } from "@moqtap/wire";
import type { Side } from "../hook/hook.js";
import { PRIORITY } from "../sending/priorities.js";
import { joinBytes } from "./bytes.js";
import { type ControlFraming, ControlReader, type ControlReaderParts } from "./control-reader.js";
import { DataReader, type DataReaderParts } from "./data-reader.js";
import type { Reader } from "./reader.js";
import type { Stream } from "./stream.js";

const NO_BYTES = new Uint8Array();
/** A varint of any format. */
const LONGEST_STREAM_TYPE = 9;

export type ReaderParts = ControlReaderParts & DataReaderParts;

abstract class Identifier implements Reader {
  protected head: Uint8Array = NO_BYTES;
  protected mayWaitForBytes = true;

  constructor(
    protected readonly parts: ReaderParts,
    protected readonly stream: Stream,
  ) {}

  push(chunk: Uint8Array): void {
    this.head = this.head.length === 0 ? chunk : joinBytes([this.head, chunk]);
  }

  step(): boolean {
    return this.head.length > 0 && this.identify();
  }

  finish(withFin: boolean): void {
    const { pipe } = this.stream;
    if (this.head.length === 0) return;
    // Too short to identify. The likeliest reader reports the partial unit, and forwards it.
    this.mayWaitForBytes = false;
    this.identify();
    while (pipe.reader?.step());
    pipe.reader?.finish(withFin);
  }

  abandon(): number {
    return this.head.length;
  }

  /** Returns true once the pipe has another reader, or none. */
  protected abstract identify(): boolean;

  /** Returns true if the pipe now waits for the draft. An observer never delays a byte, so it takes the guess. */
  protected waitsForDraft(): boolean {
    const { pipe } = this.stream;
    const { detector } = this.parts;
    if (detector.settled) return false;
    if (pipe.intercepts && this.mayWaitForBytes) {
      detector.whenSettled(pipe.suspend());
      return true;
    }
    detector.useGuess();
    return false;
  }

  protected readAsControl(createFramer: ControlFraming["createFramer"] | undefined, identifyAgain: () => Reader): void {
    const { parts, stream, head } = this;
    const { codec, draft } = parts.detector.protocol;
    if (codec && createFramer) {
      stream.pipe.switchTo(new ControlReader(parts, stream, { codec, createFramer, identifyAgain }), head);
      return;
    }
    const detail = draft === undefined ? "the protocol is not a known draft" : `draft ${draft} is not installed`;
    parts.controls.reportUndecodable(stream, detail, true);
    stream.pipe.stopParsing(head);
  }
}

export class UniIdentifier extends Identifier {
  protected identify(): boolean {
    const { parts, stream, head } = this;
    const { detector, controls } = parts;
    const isSetup = startsWithSetup(head);
    if (isSetup) detector.sawUnidirectionalSetup();
    else if (isSetup === undefined && !detector.settled && this.mayWaitForBytes) return false;
    if (this.waitsForDraft()) return false;

    const { codec } = detector;
    const mayBeControl = controls.awaitsUniStream(stream.record.from);
    const kind = detector.protocol.uniStreamKind(head);
    if (!kind && this.mayWaitForBytes) return false;

    if (kind === "control" && mayBeControl) {
      stream.opening?.identified("control");
      controls.adopt(stream);
      this.readAsControl(codec?.createControlFramer.bind(codec), () => new UniIdentifier(parts, stream));
      return true;
    }
    const readable = codec && (kind === "subgroup" || kind === "fetch" || !kind);
    const reader = readable
      ? new DataReader(parts, stream, codec)
      : new UnparsedReader(parts, stream, kind === "padding");
    stream.pipe.switchTo(reader, head);
    stream.opening?.identified("data");
    return true;
  }
}

/** Hands a stream on unparsed, once the decision at its open site lets it be read. */
class UnparsedReader extends Identifier {
  readonly #isPadding: boolean;

  constructor(parts: ReaderParts, stream: Stream, isPadding: boolean) {
    super(parts, stream);
    this.#isPadding = isPadding;
  }

  protected identify(): boolean {
    const { head } = this;
    const { pipe, record, opening } = this.stream;
    const { detector, executor } = this.parts;
    this.head = NO_BYTES;
    pipe.egress.setPriority(this.#isPadding ? PRIORITY.padding : PRIORITY.unparsed);
    if (detector.codec) {
      pipe.stopParsing(head, this.#isPadding ? "Padding" : "UnknownStreamType");
      return true;
    }
    // The table promises the stream actions at this site on every draft, so the hook is asked without a header.
    if (executor.hook?.onStreamHeader) {
      const { header, seq } = record.reportHeader({ streamKind: "unknown" });
      opening?.headerRead(header, seq, undefined);
    }
    pipe.stopParsing(head, detector.protocol.draft === undefined ? "UnknownProtocol" : "DraftNotInstalled");
    return true;
  }
}

/** What the two directions of a bidirectional stream have in common. */
export class BidiPair {
  #firstBytes: Uint8Array = NO_BYTES;

  constructor(
    readonly opener: Side,
    readonly isClientsFirst: boolean,
  ) {}

  /** The start of what the opener sent. It says what the stream is for in both directions. */
  get firstBytes(): Uint8Array {
    return this.#firstBytes;
  }

  saw(from: Side, head: Uint8Array): void {
    if (from === this.opener) this.#firstBytes = new Uint8Array(head.subarray(0, LONGEST_STREAM_TYPE));
  }
}

export class BidiIdentifier extends Identifier {
  readonly #pair: BidiPair;
  /** False when it takes over after SETUP, in the middle of the stream. */
  readonly #atStart: boolean;

  constructor(parts: ReaderParts, stream: Stream, pair: BidiPair, atStart = true) {
    super(parts, stream);
    this.#pair = pair;
    this.#atStart = atStart;
  }

  protected identify(): boolean {
    const { parts, stream, head } = this;
    const { detector, controls } = parts;
    const { record, pipe } = stream;
    const pair = this.#pair;
    if (this.#atStart) pair.saw(record.from, head);
    if (this.#atStart && pair.isClientsFirst && detector.listensToSetup && this.mayWaitForBytes) {
      if (!detector.readSetup(record.from, head)) return false;
    } else if (this.waitsForDraft()) {
      return false;
    }

    const sender = record.from === pair.opener ? "opener" : "acceptor";
    const kind = detector.protocol.bidiStreamKind(pair.firstBytes, pair.isClientsFirst);
    if (!kind && sender === "opener" && this.mayWaitForBytes) return false;
    if (!kind || kind.role === "unknown") {
      record.identify("data");
      pipe.stopParsing(head, detector.protocol.draft === undefined ? "UnknownProtocol" : "UnknownStreamType");
      return true;
    }
    if (sender === "acceptor" && "createObjectFramer" in kind && kind.createObjectFramer) {
      this.#readAsObjects(kind.createObjectFramer);
      return true;
    }
    record.identify(kind.role);
    if (kind.role === "control") controls.adopt(stream);
    this.readAsControl(
      "createFramer" in kind ? kind.createFramer.bind(kind, sender) : undefined,
      () => new BidiIdentifier(parts, stream, pair, false),
    );
    return true;
  }

  /** Objects that answer a request on its own stream. Only what the publisher was asked says which they are. */
  #readAsObjects(createFramer: (start: Location) => StreamFramer): void {
    const { parts, stream, head } = this;
    const { codec } = parts.detector;
    const start = stream.record.request?.fetchStart;
    stream.record.exchange?.heard(stream.record.from, "fetch-ok");
    stream.record.identify("data");
    if (codec && start) stream.pipe.switchTo(new DataReader(parts, stream, codec, createFramer(start)), head);
    else stream.pipe.stopParsing(head, "FramingLost");
  }
}
