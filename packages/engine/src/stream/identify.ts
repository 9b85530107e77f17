// The first reader of every stream. It finds out what the stream is, and hands over to the reader for that.

import { startsWithSetup } from "@moqtap/capability/internal";
import { joinBytes } from "../bytes.js";
import { PRIORITY } from "../sending/priorities.js";
import { ControlReader, type ControlReaderParts } from "./control-reader.js";
import { DataReader, type DataReaderParts } from "./data-reader.js";
import type { Reader } from "./reader.js";
import type { Stream } from "./stream.js";

const NO_BYTES = new Uint8Array();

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

  protected readAsControl(again: () => Reader): void {
    const { parts, stream, head } = this;
    const { codec, draft } = parts.detector;
    if (codec) {
      stream.pipe.switchTo(new ControlReader(parts, stream, codec, again), head);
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
    const byPrefix = !mayBeControl || isSetup === false ? "unknown" : isSetup && "control";
    const kind = codec ? codec.uniStreamKind(head) : byPrefix;
    if (!kind && this.mayWaitForBytes) return false;

    if (kind === "control" && mayBeControl) {
      stream.opening?.identified("control");
      controls.adopt(stream);
      this.readAsControl(() => new UniIdentifier(parts, stream));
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
    pipe.stopParsing(head, detector.draft === undefined ? "UnknownProtocol" : "DraftNotInstalled");
    return true;
  }
}

export class BidiIdentifier extends Identifier {
  readonly #isFirst: boolean;
  readonly #carriesSetup: boolean;

  /** `carriesSetup`: this is the client's first bidirectional stream, and its first message has not been read. */
  constructor(parts: ReaderParts, stream: Stream, isFirst: boolean, carriesSetup: boolean = isFirst) {
    super(parts, stream);
    this.#isFirst = isFirst;
    this.#carriesSetup = carriesSetup;
  }

  protected identify(): boolean {
    const { parts, stream, head } = this;
    const { detector, controls } = parts;
    if (this.#carriesSetup && detector.listensToSetup && this.mayWaitForBytes) {
      if (!detector.readSetup(stream.record.from, head)) return false;
    } else if (this.waitsForDraft()) {
      return false;
    }

    const again = (): Reader => new BidiIdentifier(parts, stream, this.#isFirst, false);
    const { outline } = detector;
    if (this.#isFirst && outline?.controlStreams !== "unidirectional") {
      stream.record.identify("control");
      controls.adopt(stream);
      this.readAsControl(again);
    } else if (outline && outline.requestStreams !== "none") {
      stream.record.identify("request");
      this.readAsControl(again);
    } else {
      stream.record.identify("data");
      stream.pipe.stopParsing(head, outline ? "UnknownStreamType" : "UnknownProtocol");
    }
    return true;
  }
}
