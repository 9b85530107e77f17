// When a unidirectional stream's peer stream comes to exist, and the StreamActions that decide it.

import type { Timer } from "../contract/clock.js";
import type { ReleaseCause } from "../contract/events.js";
import type { Connection } from "../contract/transport.js";
import { type Decision, VERBATIM } from "../decide/decision.js";
import type { Executor } from "../decide/executor.js";
import type { HeaderInfo, Side } from "../hook/hook.js";
import type { StreamActionVariant, StreamKey } from "../hook/stream-action.js";
import { type Wait, type WaitParts, whenOver } from "../lifetime/wait.js";
import type { Requests } from "../protocol/requests.js";
import type { Reporter } from "../report/reporter.js";
import type { OnLeft } from "../sending/outlet.js";
import type { Pipe } from "./pipe.js";
import type { StreamRecord } from "./stream-record.js";
import { ENDED_FIRST } from "./unit-reports.js";

export type StreamDecision = Decision<StreamActionVariant>;

export interface OpeningParts extends WaitParts {
  readonly executor: Executor;
  readonly reporter: Reporter;
  readonly requests: Requests;
  readonly legs: Readonly<Record<Side, Connection>>;
  pipeOf(key: StreamKey): Pipe | undefined;
}

export class Opening {
  readonly #parts: OpeningParts;
  readonly #record: StreamRecord;
  readonly #pipe: Pipe;
  /** "due" covers a peer stream that is open, or will open by itself. */
  #state: "awaiting-header" | "due" | "cancelled" = "awaiting-header";
  #mayBeControl = false;
  /** The control stream is exempt, so a decision waits for the stream's type. With none, so does the question. */
  #awaitingType: { readonly decision: StreamDecision | undefined; readonly since: number } | undefined;
  #deferral: { readonly decision: StreamDecision; readonly timer: Timer } | undefined;
  #finishAfter: { readonly decision: StreamDecision; readonly bytes: number } | undefined;

  constructor(parts: OpeningParts, record: StreamRecord, pipe: Pipe) {
    this.#parts = parts;
    this.#record = record;
    this.#pipe = pipe;
  }

  /** True until the stream's type rules out that it is the control stream. */
  get mayBeControl(): boolean {
    return this.#mayBeControl;
  }

  /** Whether the decision at the open site needs the stream read before it is forwarded. */
  get needsReader(): boolean {
    return this.#awaitingType !== undefined || this.#finishAfter !== undefined;
  }

  /** The StreamOpen site. `mayBeControl` says that only the stream's type can tell. */
  start(seq: number, mayBeControl: boolean): void {
    const { executor, clock } = this.#parts;
    const { hook } = executor;
    this.#mayBeControl = mayBeControl;
    const asksLater = mayBeControl && hook?.onStreamOpen !== undefined && hook.skipControlStream === true;
    const decision = asksLater ? undefined : this.#ask(seq);
    if (asksLater || (mayBeControl && decision && decision.variant.kind !== "Open")) {
      this.#awaitingType = { decision, since: clock.now() };
    } else {
      this.#decideAtOpen(decision, clock.now());
    }
  }

  /** The stream's type is known. */
  identified(role: "control" | "data"): void {
    const seq = this.#record.identify(role);
    const awaiting = this.#awaitingType;
    this.#awaitingType = undefined;
    this.#mayBeControl = false;
    if (role === "control") {
      awaiting?.decision?.applied({ kind: "ForwardedVerbatim", exempt: true });
      this.#open();
    } else if (awaiting) {
      this.#decideAtOpen(awaiting.decision ?? (seq === undefined ? undefined : this.#ask(seq)), awaiting.since);
    }
  }

  /** The StreamHeader site. A decision about the header's own bytes is returned, for the reader to carry out. */
  headerRead(header: HeaderInfo, seq: number, raw: Uint8Array | undefined): StreamDecision | undefined {
    const { executor } = this.#parts;
    const { hook } = executor;
    const ctx = hook?.onStreamHeader && this.#record.context(seq, raw);
    const decision = ctx && executor.decideStream("StreamHeader", ctx, () => hook?.onStreamHeader?.(header, ctx));
    if (ctx && decision) this.#carryOut(decision, ctx.arrivedAt);
    this.#open();
    return decision;
  }

  /** No header will come: open the peer stream, unless that has been deferred or refused. */
  proceed(): void {
    if (this.#mayBeControl) this.identified("data");
    this.#open();
  }

  /** The stream is over. Settles the decisions that never took effect. */
  cancel(forwardedWhole: boolean): void {
    this.#state = "cancelled";
    this.#deferral?.timer.cancel();
    this.#deferral?.decision.streamWaitEnded(undefined);
    this.#awaitingType?.decision?.failed("the stream was cut before its type was read");
    if (forwardedWhole) this.#finishAfter?.decision.applied(VERBATIM);
    else this.#finishAfter?.decision.failed("the stream was cut before it was that long");
    this.#deferral = undefined;
    this.#awaitingType = undefined;
    this.#finishAfter = undefined;
  }

  #ask(seq: number): StreamDecision | undefined {
    const { executor } = this.#parts;
    const { hook } = executor;
    const ctx = hook?.onStreamOpen && this.#record.context(seq);
    return ctx && executor.decideStream("StreamOpen", ctx, () => hook?.onStreamOpen?.(ctx));
  }

  #decideAtOpen(decision: StreamDecision | undefined, since: number): void {
    if (decision) this.#carryOut(decision, since);
    const { hook } = this.#parts.executor;
    // A stream that answers an injected request must not be seen at all, and only its header tells.
    const awaitsHeader = (hook?.lateOpen && hook.onStreamHeader) || this.#parts.requests.ids.hasInjected;
    if (!awaitsHeader || this.#pipe.egress.sealed) this.#open();
  }

  #carryOut(decision: StreamDecision, since: number): void {
    const { variant } = decision;
    switch (variant.kind) {
      case "Open":
        decision.applied(VERBATIM);
        break;
      case "Reject":
        this.#reject(decision, BigInt(variant.code));
        break;
      case "OpenAfter":
      case "OpenWhen": {
        const what = variant.kind === "OpenAfter" ? variant.after : variant.gate;
        this.#defer(decision, decision.waitFor(what, since, this.#record));
        break;
      }
      case "SerializeAfter":
        this.#serialize(decision, variant.key, since);
        break;
      case "FinishAfter":
        this.#limitTo(decision, variant.bytes);
        break;
    }
  }

  #reject(decision: StreamDecision, code: bigint): void {
    const pipe = this.#pipe;
    const applied = decision.applied({ kind: "StreamRejected", code });
    pipe.stopSource({ code });
    if (decision.subject.site === "StreamOpen") pipe.loseDestination("action");
    else pipe.resetNow({ code }, "action", this.#record.fates.departureOfAction(applied));
  }

  #defer(decision: StreamDecision, wait: Wait): void {
    if (this.#state !== "awaiting-header") {
      decision.failed("the decision at the open site has already opened the peer stream");
      return;
    }
    decision.applied({ kind: "Queued", releaseAt: wait.until });
    this.#state = "due";
    const resume = this.#pipe.suspend();
    const timer = whenOver(this.#parts, wait, (cause) => {
      this.#deferral = undefined;
      if (cause === "time") this.#parts.reporter.late(this.#parts.clock.now() - wait.until);
      this.#released(decision, cause);
      this.#openNow();
      resume();
    });
    this.#deferral = { decision, timer };
  }

  #serialize(decision: StreamDecision, key: StreamKey, since: number): void {
    const target = this.#parts.pipeOf(key);
    if (!target || target === this.#pipe || target.egress.ended) {
      decision.applied(VERBATIM);
      this.#parts.reporter.impairOnce(this.#record, { kind: "SerializeTargetUnknown", key }, decision.subject);
      return;
    }
    const wait = decision.waitFor(target.ended, since, this.#record);
    decision.applied({ kind: "Queued", releaseAt: wait.until });
    this.#pipe.egress.wait(wait, {
      released: (cause): void => this.#released(decision, cause),
      discarded: (): void => decision.streamWaitEnded(undefined),
    });
  }

  #released(decision: StreamDecision, cause: ReleaseCause): void {
    if (cause === "limit") decision.clamped(undefined, this.#record);
    decision.streamWaitEnded(cause);
  }

  #limitTo(decision: StreamDecision, bytes: number): void {
    if (this.#finishAfter && this.#finishAfter.bytes <= bytes) {
      decision.failed("the decision at the open site ends the stream no later");
      return;
    }
    this.#finishAfter?.decision.failed("the decision at the header site ends the stream earlier");
    this.#finishAfter = { decision, bytes };
    this.#pipe.finishAfter(bytes, () => {
      this.#finishAfter = undefined;
      let left: OnLeft | undefined;
      return {
        written: (): void => {
          left = this.#record.fates.departureOfAction(decision.applied({ kind: "StreamFinished", forwarded: bytes }));
        },
        left: (toStreamId): void => left?.(toStreamId),
        discarded: (): void => void decision.failed(ENDED_FIRST),
      };
    });
  }

  #open(): void {
    if (this.#state !== "awaiting-header") return;
    this.#state = "due";
    this.#openNow();
  }

  #openNow(): void {
    const { lifetime, legs } = this.#parts;
    const { to } = this.#record;
    const { egress } = this.#pipe;
    lifetime.outsideBlackhole(() => {
      if (egress.done || !lifetime.reaches(to)) return;
      egress.attach(legs[to].openUni());
      egress.advance();
    });
  }
}
