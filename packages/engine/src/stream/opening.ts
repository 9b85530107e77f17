// When a unidirectional stream's peer stream comes to exist, and the StreamActions that decide it.

import type { Timer } from "../clock.js";
import type { HeaderInfo } from "../hook/hook.js";
import type { StreamActionVariant } from "../hook/stream-action.js";
import type { Decision } from "../session/decision.js";
import { type Wait, whenOver } from "../session/wait.js";
import type { WriteStyle } from "./egress.js";
import type { Pipe } from "./pipe.js";
import { reportingEnd } from "./unit-writer.js";

type StreamDecision = Decision<StreamActionVariant>;

export class Opening {
  /** True until the stream's type rules out that it is the control stream. */
  mayBeControl = false;
  /** "due" covers a peer stream that is open, or will open by itself. */
  private state: "due" | "awaiting-header" | "cancelled" = "due";
  /** A StreamOpen decision that waits for the stream's type, since the control stream is exempt. */
  private undecided: { readonly decision: StreamDecision; readonly since: number } | undefined;
  private deferral: Timer | undefined;
  private finishAfter: { readonly decision: StreamDecision; readonly bytes: number } | undefined;
  private written = 0;

  constructor(private readonly pipe: Pipe) {}

  /** Whether the decision at the open site needs the stream read before it is forwarded. */
  get needsReader(): boolean {
    return this.undecided !== undefined || this.finishAfter !== undefined;
  }

  /** The StreamOpen site. `mayBeControl` says that only the stream's type can tell. */
  start(seq: number, mayBeControl: boolean): void {
    const { hook, executor, clock } = this.pipe.session;
    this.state = "awaiting-header";
    this.mayBeControl = mayBeControl;
    const ctx = hook?.onStreamOpen && this.pipe.context(seq);
    const decision = ctx && executor.decideStream("StreamOpen", ctx, () => hook?.onStreamOpen?.(ctx));
    if (decision && decision.variant.kind !== "Open" && mayBeControl) this.undecided = { decision, since: clock.now() };
    else this.decideAtOpen(decision, clock.now());
  }

  /** The stream's type is known. */
  identified(isControl: boolean): void {
    const { undecided } = this;
    this.undecided = undefined;
    this.mayBeControl = false;
    if (isControl) {
      undecided?.decision.applied({ kind: "ForwardedVerbatim", exempt: true });
      this.open();
    } else if (undecided) {
      this.decideAtOpen(undecided.decision, undecided.since);
    }
  }

  /** The StreamHeader site. */
  headerRead(header: HeaderInfo, seq: number, raw: Uint8Array | undefined): void {
    const { hook, executor } = this.pipe.session;
    const ctx = hook?.onStreamHeader && this.pipe.context(seq, raw);
    const decision = ctx && executor.decideStream("StreamHeader", ctx, () => hook?.onStreamHeader?.(header, ctx));
    if (ctx && decision) this.carryOut(decision, ctx.arrivedAt);
    this.open();
  }

  /** No header will come: open the peer stream, unless that has been deferred or refused. */
  proceed(): void {
    this.identified(false);
    this.open();
  }

  /** The stream is over. Settles the decisions that never took effect. */
  cancel(forwardedWhole: boolean): void {
    this.state = "cancelled";
    this.deferral?.cancel();
    this.undecided?.decision.failed("the stream was cut before its type was read");
    if (forwardedWhole) this.finishAfter?.decision.applied({ kind: "ForwardedVerbatim" });
    else this.finishAfter?.decision.failed("the stream was cut before it was that long");
    this.undecided = undefined;
    this.finishAfter = undefined;
  }

  /** If FinishAfter falls within `bytes`, writes those before it, ends the stream and returns true. */
  cutsShort(bytes: Uint8Array, style?: WriteStyle): boolean {
    const { finishAfter, pipe } = this;
    const before = this.written;
    this.written += bytes.length;
    if (!finishAfter || this.written < finishAfter.bytes || pipe.egress.sealed) return false;
    this.finishAfter = undefined;
    pipe.egress.write(bytes.subarray(0, finishAfter.bytes - before), style);
    pipe.finishEarly(reportingEnd(finishAfter.decision, { kind: "StreamFinished", forwarded: finishAfter.bytes }));
    return true;
  }

  private decideAtOpen(decision: StreamDecision | undefined, since: number): void {
    if (decision) this.carryOut(decision, since);
    const { hook } = this.pipe.session;
    if (!(hook?.lateOpen && hook.onStreamHeader && this.pipe.reader)) this.open();
  }

  private carryOut(decision: StreamDecision, since: number): void {
    const { variant } = decision;
    switch (variant.kind) {
      case "Open":
        decision.applied({ kind: "ForwardedVerbatim" });
        break;
      case "Reject":
        this.reject(decision, BigInt(variant.code));
        break;
      case "OpenAfter":
      case "OpenWhen": {
        const what = variant.kind === "OpenAfter" ? variant.after : variant.gate;
        this.defer(decision, decision.waitFor(what, since, this.pipe));
        break;
      }
      case "SerializeAfter":
        this.serialize(decision, variant.key, since);
        break;
      case "FinishAfter":
        this.limitTo(decision, variant.bytes);
        break;
    }
  }

  private reject(decision: StreamDecision, code: bigint): void {
    const { pipe } = this;
    decision.applied({ kind: "StreamRejected", code });
    pipe.stopSource(code);
    if (decision.subject.site === "StreamOpen") pipe.loseDestination();
    else pipe.resetNow(code);
  }

  private defer(decision: StreamDecision, wait: Wait): void {
    const { pipe } = this;
    if (this.state !== "awaiting-header") {
      decision.failed("the decision at the open site has already opened the peer stream");
      return;
    }
    decision.applied({ kind: "Queued", releaseAt: wait.until });
    this.state = "due";
    const resume = pipe.suspend();
    this.deferral = whenOver(pipe.session, wait, (cause) => {
      if (cause === "limit") decision.clamped(undefined, pipe);
      if (cause === "time") pipe.session.shared.lateness.record(pipe.session.clock.now() - wait.until);
      this.openNow();
      resume();
    });
  }

  private serialize(decision: StreamDecision, key: string, since: number): void {
    const { pipe } = this;
    const target = pipe.session.streams.get(key);
    if (!target || target === pipe || target.egress.ended) {
      decision.applied({ kind: "ForwardedVerbatim" });
      pipe.session.reporter.impairOnce(pipe, { kind: "SerializeTargetUnknown", key }, decision.subject);
      return;
    }
    const wait = decision.waitFor(target.ended, since, pipe);
    decision.applied({ kind: "Queued", releaseAt: wait.until });
    pipe.egress.wait(wait, {
      released(cause): void {
        if (cause === "limit") decision.clamped(undefined, pipe);
      },
      discarded(): void {},
    });
  }

  private limitTo(decision: StreamDecision, bytes: number): void {
    if (this.finishAfter && this.finishAfter.bytes <= bytes) {
      decision.failed("the decision at the open site ends the stream no later");
      return;
    }
    this.finishAfter?.decision.failed("the decision at the header site ends the stream earlier");
    this.finishAfter = { decision, bytes };
    this.cutsShort(new Uint8Array());
  }

  private open(): void {
    if (this.state !== "awaiting-header") return;
    this.state = "due";
    this.openNow();
  }

  private openNow(): void {
    const { pipe } = this;
    const { lifetime, legs } = pipe.session;
    lifetime.whenAudible(() => {
      if (this.state === "cancelled" || !lifetime.reaches(pipe.to)) return;
      pipe.attach(legs[pipe.to].openUni());
      pipe.egress.advance();
    });
  }
}
