import { hasLastingControl } from "@moqtap/capability/internal";
import type { Decision } from "../decide/decision.js";
import type { Side } from "../hook/hook.js";
import { perSide, SIDES } from "../hook/sides.js";
import type { Lifetime } from "../lifetime/lifetime.js";
import type { DraftDetector } from "../protocol/draft-detector.js";
import type { Requests } from "../protocol/requests.js";
import type { Reporter } from "../report/reporter.js";
import { PRIORITY } from "../sending/priorities.js";
import { reportTold } from "./message-reports.js";
import type { Stream } from "./stream.js";

export interface Injection {
  readonly decision: Decision<{ kind: "Inject" }>;
  /**
   * Deferred, since the draft may not be known yet. Throws if the message cannot be built. Undefined if it has gone on
   * a stream of its own.
   */
  encode(): Uint8Array | undefined;
}

interface Direction {
  stream: Stream | undefined;
  /** Whether what has been written ends with a whole message, and SETUP is past. */
  atBoundary: boolean;
  unparsed: boolean;
  readonly pending: Injection[];
}

interface Parts {
  readonly reporter: Reporter;
  readonly requests: Requests;
  readonly detector: DraftDetector;
  readonly lifetime: Lifetime;
}

/** Each side's control stream, and the messages that wait to be injected into it. */
export class ControlStreams {
  readonly #parts: Parts;
  readonly #directions = perSide<Direction>(() => ({
    stream: undefined,
    atBoundary: false,
    unparsed: false,
    pending: [],
  }));

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Whether a unidirectional stream from this side may yet turn out to be its control stream. */
  awaitsUniStream(from: Side): boolean {
    return this.#parts.detector.protocol.hasUniControlStreams && !this.#directions[from].stream;
  }

  adopt(stream: Stream): void {
    stream.pipe.egress.setPriority(PRIORITY.control);
    this.#directions[stream.record.from].stream = stream;
  }

  /** Reports, once per direction, that control traffic went unread. `forGood` says that framing has stopped. */
  reportUndecodable(stream: Stream, detail: string, forGood: boolean): void {
    const { from, place } = stream.record;
    const direction = this.#directions[from];
    this.#parts.reporter.impairOnce(direction, { kind: "ControlFrameNotDecodable", detail }, place);
    if (!forGood || direction.stream !== stream) return;
    direction.unparsed = true;
    this.#flush(direction);
  }

  boundary(stream: Stream, atBoundary: boolean): void {
    const direction = this.#directions[stream.record.from];
    if (direction.stream !== stream) return;
    direction.atBoundary = atBoundary;
    this.#flush(direction);
  }

  /** Writes a message as if `from` had sent it. */
  inject(from: Side, injection: Injection): void {
    const { codec } = this.#parts.detector;
    if (codec && !hasLastingControl(codec.traits)) {
      // There is no boundary to wait for, and only a message that starts a stream can be built.
      this.#encode(injection);
      return;
    }
    const direction = this.#directions[from];
    direction.pending.push(injection);
    this.#flush(direction);
  }

  abandon(): void {
    for (const side of SIDES) {
      for (const { decision } of this.#directions[side].pending.splice(0)) {
        decision.failed("the session ended before the control stream reached a message boundary");
      }
    }
  }

  #flush({ stream, pending, atBoundary, unparsed }: Direction): void {
    if (!stream || pending.length === 0 || !(atBoundary || unparsed)) return;
    const ended = stream.pipe.egress.sealed || this.#parts.lifetime.closing;
    for (const injection of pending.splice(0)) {
      if (unparsed) injection.decision.failed("the control stream is unparsed, so it has no known boundary");
      else if (ended) injection.decision.failed("the control stream has ended");
      else this.#write(stream, injection);
    }
    stream.pipe.wake();
  }

  #encode({ decision, encode }: Injection): Uint8Array | undefined {
    try {
      return encode();
    } catch (error) {
      decision.failed(error instanceof Error ? error.message : String(error));
      return undefined;
    }
  }

  #write(stream: Stream, injection: Injection): void {
    const { decision } = injection;
    const bytes = this.#encode(injection);
    if (!bytes) return;
    const { codec } = this.#parts.detector;
    const left = stream.record.fates.departureOfAction(decision.applied({ kind: "Injected", bytes: bytes.length }));
    stream.pipe.egress.call(() => reportTold(this.#parts, stream, codec, bytes, { rule: decision.subject.rule }));
    stream.pipe.write(bytes);
    if (left) stream.pipe.egress.whenLeft(left);
  }
}
