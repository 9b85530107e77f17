import type { Side } from "../hook/hook.js";
import { learnFromBytes } from "../stream/control-reader.js";
import type { Pipe } from "../stream/pipe.js";
import type { Decision } from "./decision.js";
import type { Session } from "./session.js";
import { perSide, SIDES } from "./sides.js";
import { CONTROL_PRIORITY } from "./streams.js";

export interface Injection {
  readonly decision: Decision<{ kind: "Inject" }>;
  /** Deferred, since the draft may not be known yet. Throws if the message cannot be built. */
  encode(): Uint8Array;
}

interface Direction {
  pipe: Pipe | undefined;
  /** Whether what has been written ends with a whole message, and SETUP is past. */
  atBoundary: boolean;
  unparsed: boolean;
  readonly pending: Injection[];
}

/** Each side's control stream, and the messages that wait to be injected into it. */
export class ControlStreams {
  private readonly directions = perSide<Direction>(() => ({
    pipe: undefined,
    atBoundary: false,
    unparsed: false,
    pending: [],
  }));

  constructor(private readonly session: Session) {}

  hasStream(from: Side): boolean {
    return this.directions[from].pipe !== undefined;
  }

  adoptStream(pipe: Pipe): void {
    pipe.role = "control";
    pipe.egress.setPriority(CONTROL_PRIORITY);
    this.directions[pipe.from].pipe = pipe;
  }

  /** Reports, once per direction, that control traffic went unread. `forGood` says that framing has stopped. */
  reportUndecodable(pipe: Pipe, detail: string, forGood: boolean): void {
    const direction = this.directions[pipe.from];
    this.session.reporter.impairOnce(direction, { kind: "ControlFrameNotDecodable", detail }, pipe.place);
    if (!forGood || direction.pipe !== pipe) return;
    direction.unparsed = true;
    this.flush(direction);
  }

  boundary(pipe: Pipe, atBoundary: boolean): void {
    const direction = this.directions[pipe.from];
    if (direction.pipe !== pipe) return;
    direction.atBoundary = atBoundary;
    this.flush(direction);
  }

  /** Writes a message as if `from` had sent it. */
  inject(from: Side, injection: Injection): void {
    const direction = this.directions[from];
    direction.pending.push(injection);
    this.flush(direction);
  }

  abandon(): void {
    for (const side of SIDES) {
      for (const { decision } of this.directions[side].pending.splice(0)) {
        decision.failed("the session ended before the control stream reached a message boundary");
      }
    }
  }

  private flush(direction: Direction): void {
    const { pipe, pending, atBoundary, unparsed } = direction;
    if (!pipe || pending.length === 0 || !(atBoundary || unparsed)) return;
    for (const injection of pending.splice(0)) {
      if (unparsed) injection.decision.failed("the control stream is unparsed, so it has no known boundary");
      else if (pipe.egress.sealed || this.session.lifetime.closing)
        injection.decision.failed("the control stream has ended");
      else this.write(pipe, injection);
    }
    pipe.wake();
  }

  private write(pipe: Pipe, { decision, encode }: Injection): void {
    let bytes: Uint8Array;
    try {
      bytes = encode();
    } catch (error) {
      decision.failed(error instanceof Error ? error.message : String(error));
      return;
    }
    const { codec } = this.session.detector;
    decision.applied({ kind: "Injected", bytes: bytes.length });
    if (codec) pipe.egress.call(() => learnFromBytes(pipe, codec, bytes, undefined));
    pipe.write(bytes);
  }
}
