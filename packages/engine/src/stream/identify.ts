// The first reader of every parsed stream. It finds out what the stream is, and hands over to the reader for that.

import { startsWithSetup } from "@moqtap/capability/internal";
import { joinBytes } from "../bytes.js";
import type { Exchange } from "../session/tracks.js";
import { ControlReader } from "./control-reader.js";
import { DataReader } from "./data-reader.js";
import type { Pipe, Reader } from "./pipe.js";

const NO_BYTES = new Uint8Array();

abstract class Identifier implements Reader {
  protected head: Uint8Array = NO_BYTES;
  private finished = false;

  constructor(protected readonly pipe: Pipe) {}

  push(chunk: Uint8Array): void {
    this.head = this.head.length === 0 ? chunk : joinBytes([this.head, chunk]);
  }

  step(): boolean {
    return this.head.length > 0 && this.identify();
  }

  finish(): void {
    const { pipe } = this;
    if (this.head.length === 0) return;
    // Too short to identify. The likeliest reader reports the partial unit, and forwards it.
    this.finished = true;
    this.identify();
    while (pipe.reader?.step());
    pipe.reader?.finish();
  }

  abandon(): number {
    return this.head.length;
  }

  /** Returns true once the pipe has another reader, or none. */
  protected abstract identify(): boolean;

  protected get mayWaitForBytes(): boolean {
    return !this.finished;
  }

  /** Returns true if the pipe now waits for the draft. An observer never delays a byte, so it takes the guess. */
  protected waitsForDraft(): boolean {
    const { pipe } = this;
    const { detector } = pipe.session;
    if (detector.settled) return false;
    if (pipe.intercepts && !this.finished) {
      detector.whenSettled(pipe.suspend());
      return true;
    }
    detector.useGuess();
    return false;
  }

  protected readAsControl(exchange: Exchange | undefined, again: () => Reader): void {
    const { pipe, head } = this;
    const { detector, controls } = pipe.session;
    if (detector.codec) {
      pipe.switchTo(new ControlReader(pipe, detector.codec, exchange, again), head);
      return;
    }
    const detail =
      detector.draft === undefined ? "the protocol is not a known draft" : `draft ${detector.draft} is not installed`;
    controls.reportUndecodable(pipe, detail, true);
    pipe.stopParsing(head);
  }
}

export class UniIdentifier extends Identifier {
  protected identify(): boolean {
    const { pipe, head } = this;
    const { detector, controls } = pipe.session;
    const isSetup = startsWithSetup(head);
    if (isSetup) detector.sawUnidirectionalSetup();
    else if (isSetup === undefined && !detector.settled && this.mayWaitForBytes) return false;
    if (this.waitsForDraft()) return false;

    const { codec, outline } = detector;
    const mayBeControl = outline?.controlStreams === "unidirectional" && !controls.hasStream(pipe.from);
    const byPrefix = !mayBeControl || isSetup === false ? "unknown" : isSetup && "control";
    const kind = codec ? codec.uniStreamKind(head) : byPrefix;
    if (!kind && this.mayWaitForBytes) return false;

    if (kind === "control" && mayBeControl) {
      pipe.opening.identified(true);
      controls.adoptStream(pipe);
      this.readAsControl(undefined, () => new UniIdentifier(pipe));
      return true;
    }
    if (codec && (kind === "subgroup" || kind === "fetch" || !kind)) pipe.switchTo(new DataReader(pipe, codec), head);
    else pipe.switchTo(new UnparsedReader(pipe, kind === "padding"), head);
    pipe.opening.identified(false);
    return true;
  }
}

/** Hands a stream on unparsed, once the decision at its open site lets it be read. */
class UnparsedReader extends Identifier {
  constructor(
    pipe: Pipe,
    private readonly isPadding: boolean,
  ) {
    super(pipe);
  }

  protected identify(): boolean {
    const { pipe, head } = this;
    const { detector, reporter } = pipe.session;
    this.head = NO_BYTES;
    if (detector.codec) {
      pipe.stopParsing(head, this.isPadding ? "Padding" : "UnknownStreamType");
      return true;
    }
    // The table promises the stream actions at this site on every draft, so the hook is asked without a header.
    if (pipe.session.hook?.onStreamHeader) {
      const header = { streamKind: "unknown" } as const;
      const seq = reporter.emit({ type: "StreamHeader", ...pipe.place, ...header, track: undefined });
      pipe.opening.headerRead(header, seq, undefined);
    }
    pipe.stopParsing(head, detector.draft === undefined ? "UnknownProtocol" : "DraftNotInstalled");
    return true;
  }
}

export class BidiIdentifier extends Identifier {
  /** `carriesSetup`: this is the client's first bidirectional stream, and its first message has not been read. */
  constructor(
    pipe: Pipe,
    private readonly exchange: Exchange,
    private readonly isFirst: boolean,
    private readonly carriesSetup: boolean = isFirst,
  ) {
    super(pipe);
  }

  protected identify(): boolean {
    const { pipe, head, exchange, isFirst } = this;
    const { detector, controls } = pipe.session;
    if (this.carriesSetup && detector.listensToSetup && this.mayWaitForBytes) {
      if (!detector.readSetup(pipe.from, head)) return false;
    } else if (this.waitsForDraft()) {
      return false;
    }

    const again = (): Reader => new BidiIdentifier(pipe, exchange, isFirst, false);
    const { outline } = detector;
    if (isFirst && outline?.controlStreams !== "unidirectional") {
      controls.adoptStream(pipe);
      this.readAsControl(undefined, again);
    } else if (outline && outline.requestStreams !== "none") {
      pipe.role = "request";
      this.readAsControl(exchange, again);
    } else {
      pipe.role = "data";
      pipe.stopParsing(head, outline ? "UnknownStreamType" : "UnknownProtocol");
    }
    return true;
  }
}
