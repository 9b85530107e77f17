import type { StreamRole } from "@moqtap/capability";
import type { Side } from "../hook/hook.js";
import type { StreamKey } from "../hook/stream-action.js";
import type { Egress } from "../stream/egress.js";
import { BidiIdentifier, UniIdentifier } from "../stream/identify.js";
import { Pipe } from "../stream/pipe.js";
import type { BidiStream, ReceiveStream } from "../transport.js";
import type { Session } from "./session.js";
import { perSide } from "./sides.js";
import type { Exchange } from "./tracks.js";

/** Control and request streams go ahead of data on the departing leg. */
export const CONTROL_PRIORITY = 1;

/** Accepts a session's streams, and keeps those that are still being forwarded. */
export class StreamTable {
  /** The queues of streams that the proxy opened by itself. */
  readonly injected = new Set<Egress>();
  private readonly pipes = new Map<StreamKey, Pipe>();
  private readonly counts = perSide(() => 0);
  /** Why each side is given no stream credit. */
  private readonly creditHolds = perSide(() => new Set<object>());
  private sawClientBidi = false;

  constructor(private readonly session: Session) {}

  get size(): number {
    return this.pipes.size;
  }

  get(key: StreamKey): Pipe | undefined {
    return this.pipes.get(key);
  }

  acceptUni(from: Side, source: ReceiveStream): void {
    const { session } = this;
    const { detector, controls, reporter } = session;
    if (this.tooLate(from)) return;
    const pipe = this.add(from, source, "data");
    session.totals.streams++;
    const seq = reporter.observed
      ? reporter.emit({ type: "StreamOpened", ...pipe.place, direction: "uni" })
      : reporter.skip();

    const mayBeControl = detector.outline?.controlStreams === "unidirectional" && !controls.hasStream(from);
    if (session.parses) pipe.reader = new UniIdentifier(pipe);
    else if (session.shaper.active) pipe.impair({ kind: "FramerBypass", reason: "SessionNotRead" });
    pipe.opening.start(seq, mayBeControl);
    pipe.intercepts = session.interceptsData || pipe.opening.needsReader || (mayBeControl && session.interceptsControl);
    pipe.wake();
  }

  acceptBidi(from: Side, source: BidiStream): void {
    const { session } = this;
    const { lifetime, detector, legs, reporter } = session;
    if (this.tooLate(from)) return;
    const isFirst = from === "client" && !this.sawClientBidi;
    if (isFirst) this.sawClientBidi = true;
    const isControl = isFirst && detector.outline?.controlStreams !== "unidirectional";
    const role = isControl ? "control" : "request";
    const exchange: Exchange = {};
    const prepare = (pipe: Pipe): Pipe => {
      if (session.parses) pipe.reader = new BidiIdentifier(pipe, exchange, isFirst);
      pipe.intercepts = session.interceptsControl;
      return pipe;
    };

    const outward = prepare(this.add(from, source.receive, role));
    session.totals.streams++;
    // The reply's pipe cannot exist until the peer stream does, and a stop must not be missed until then.
    let earlyStop: bigint | undefined;
    source.send.listen({
      drain(): void {},
      finished(): void {},
      stopped(code): void {
        earlyStop = code;
      },
    });
    lifetime.whenAudible(() => {
      if (!lifetime.reaches(outward.to)) return;
      const peer = legs[outward.to].openBidi();
      const reply = prepare(this.add(outward.to, peer.receive, role));
      reporter.emit({ type: "StreamOpened", ...outward.place, direction: "bidi", replyKey: reply.key });
      outward.attach(peer.send);
      reply.attach(source.send);
      for (const stream of [peer.send, source.send]) stream.setPriority(CONTROL_PRIORITY);
      if (earlyStop !== undefined) reply.destinationStopped(earlyStop);
      outward.wake();
      reply.wake();
    });
  }

  remove(pipe: Pipe): void {
    if (!this.pipes.delete(pipe.key)) return;
    if (this.counts[pipe.from]-- === this.session.limits.maxOpenStreams + 1) this.holdCredit(pipe.from, this, false);
  }

  /** Withholds stream credit from `side` while any `reason` holds it. False if the transport cannot. */
  holdCredit(side: Side, reason: object, hold: boolean): boolean {
    const reasons = this.creditHolds[side];
    if (hold) reasons.add(reason);
    else reasons.delete(reason);
    const { lifetime, legs } = this.session;
    return lifetime.reaches(side) && legs[side].withholdStreamCredit(reasons.size > 0);
  }

  wakeAll(): void {
    for (const pipe of [...this.pipes.values()]) pipe.wake();
    for (const egress of this.injected) egress.owner.wake();
  }

  legClosed(side: Side): void {
    for (const pipe of [...this.pipes.values()]) {
      if (pipe.to === side) pipe.loseDestination();
      else pipe.loseSource();
    }
  }

  abandon(): void {
    for (const pipe of [...this.pipes.values()]) pipe.abandon();
    for (const egress of this.injected) egress.abandon();
  }

  /** Whether the session is closing. A stream that arrives while it drains is reported, and not read. */
  private tooLate(from: Side): boolean {
    const { lifetime, reporter, legs } = this.session;
    if (lifetime.closing && lifetime.reaches(from)) {
      reporter.impairOnce(legs[from], { kind: "QueuedBytesAtTeardown", bytes: 0, unread: true }, { from });
    }
    return lifetime.closing;
  }

  private add(from: Side, source: ReceiveStream, role: StreamRole): Pipe {
    const { limits, reporter } = this.session;
    const pipe = new Pipe(this.session, from, source, role);
    this.pipes.set(pipe.key, pipe);
    // The transport returns credit for a stream that has been read, even if it is still queued here.
    if (++this.counts[from] === limits.maxOpenStreams + 1) {
      this.holdCredit(from, this, true);
      const impairment = { kind: "LimitReached", limit: "maxOpenStreams", value: limits.maxOpenStreams } as const;
      reporter.impairOnce(this.creditHolds[from], impairment, { from });
    }
    return pipe;
  }
}
