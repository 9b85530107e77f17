// The StreamEnd site: mirrors a FIN, a reset or a stop to the other leg, unless the hook says otherwise.

import type { Connection } from "../contract/transport.js";
import { type Decision, VERBATIM } from "../decide/decision.js";
import type { Executor } from "../decide/executor.js";
import type { ActionVariant } from "../hook/action.js";
import type { Side, StreamContext, StreamEnd } from "../hook/hook.js";
import { type WaitParts, whenOver } from "../lifetime/wait.js";
import type { DraftDetector } from "../protocol/draft-detector.js";
import type { Request } from "../protocol/request.js";
import type { OnLeft } from "../sending/outlet.js";
import type { Pipe } from "./pipe.js";
import type { ReportedEnd, StreamRecord } from "./stream-record.js";
import { deferUnit, reportingEnd } from "./unit-reports.js";

export interface EndingParts extends WaitParts {
  readonly executor: Executor;
  readonly detector: DraftDetector;
  readonly legs: Readonly<Record<Side, Connection>>;
}

/** A stream's end on its way across. */
interface Crossing {
  readonly parts: EndingParts;
  readonly record: StreamRecord;
  readonly pipe: Pipe;
  readonly end: StreamEnd;
  readonly reliableBytes: number | undefined;
  readonly left: OnLeft | undefined;
}

export function concludeStream(
  parts: EndingParts,
  record: StreamRecord,
  pipe: Pipe,
  end: StreamEnd,
  reliableBytes: number | undefined,
): void {
  const reported = pipe.reportEnded(end);
  if (!reported) return;
  const { seq } = reported;
  record.fates.arrived(seq);
  if (record.exchange?.injected) pipe.loseDestination("action");
  // The peer stream has already ended, so the source's own end changes nothing.
  if (pipe.egress.sealed && end.kind !== "Stopped") return;

  const { executor } = parts;
  const { hook } = executor;
  const ctx = (hook?.onStreamEnd || hook?.onCancel) && record.context(seq);
  const facts = { streamRole: record.role };
  const onCancel = ctx && decideCancel(executor, record, end, reported, ctx);
  const decision = onCancel ?? (ctx && executor.decide("StreamEnd", ctx, () => hook?.onStreamEnd?.(end, ctx), facts));
  const left = record.fates.departure(seq, decision?.releases);
  const crossing = { parts, record, pipe, end, reliableBytes, left };
  if (!ctx || !decision) {
    mirror(crossing);
    return;
  }

  const { variant } = decision;
  if (variant.kind === "Delay" || variant.kind === "Hold") {
    mirrorLate(crossing, decision, ctx.arrivedAt);
  } else if (variant.kind === "Drop") {
    decision.applied({ kind: "Dropped" });
    record.fates.discarded(seq, "action");
    left?.(undefined);
  } else if (variant.kind === "ResetStream") {
    resetInstead(crossing, decision, BigInt(variant.code));
  } else {
    if (!executor.actOnSession(decision)) decision.applied(VERBATIM);
    mirror(crossing);
  }
}

/** A requester ends each direction on its own. The answer about the first end stands for the second. */
const cancelAnswers = new WeakMap<Request, Decision<ActionVariant>>();

function decideCancel(
  executor: Executor,
  record: StreamRecord,
  end: StreamEnd,
  { cancels }: ReportedEnd,
  ctx: StreamContext,
): Decision<ActionVariant> | undefined {
  const request = record.exchange?.request;
  const isRequesters =
    record.from === request?.by ? end.kind === "Reset" || end.kind === "Fin" : end.kind === "Stopped";
  if (!request || !isRequesters) return undefined;
  if (!cancels) return cancelAnswers.get(request);
  const decision = executor.decide("Control", ctx, () => executor.hook?.onCancel?.(cancels, ctx), {
    streamRole: "request",
  });
  if (!decision) return undefined;

  const { variant } = decision;
  if ("inner" in variant ? variant.inner.kind === "Pass" : variant.kind === "Drop") {
    cancelAnswers.set(request, decision.overruled(variant));
  } else if (!["Pass", "CloseSession", "Blackhole"].includes(variant.kind)) {
    decision.failed("this draft cancels by ending a stream, which can only be dropped, delayed or held");
    return decision.overruled({ kind: "Pass" });
  }
  return decision;
}

function mirror({
  parts: { lifetime, legs, guard },
  record: { from },
  pipe,
  end,
  reliableBytes,
  left,
}: Crossing): void {
  if (!lifetime.accepting) return;
  if (end.kind === "Reset") {
    pipe.resetNow({ code: end.code, bare: end.bare, reliableBytes }, "reset", left);
  } else if (end.kind === "Stopped") {
    pipe.stopSource(end);
    const stopLeft = guard(() => lifetime.isConnected(from) && left?.(undefined));
    if (left) lifetime.outsideBlackhole(() => void legs[from].flushed().then(stopLeft));
  } else {
    pipe.egress.end(undefined, { left });
  }
}

function mirrorLate(crossing: Crossing, decision: Decision<ActionVariant>, arrivedAt: number): void {
  const { parts, pipe, end, left } = crossing;
  const { wait, listener } = deferUnit(decision, arrivedAt, pipe.egress, VERBATIM);
  if (end.kind === "Stopped") {
    // A stop travels against the stream, so the stream's queue cannot carry it.
    const unsubscribe = parts.lifetime.teardown.onRelease(() => {
      timer.cancel();
      listener.discarded();
      crossing.record.fates.discardRest(parts.lifetime.accepting ? "receiver-closed" : "proxy-closed");
    });
    const timer = whenOver(parts, wait, (cause) => {
      unsubscribe();
      listener.released(cause);
      mirror(crossing);
    });
    return;
  }
  pipe.egress.wait(wait, listener);
  pipe.egress.end(end.kind === "Reset" ? pipe.carriable({ code: end.code, bare: end.bare }) : undefined, { left });
}

function resetInstead(crossing: Crossing, decision: Decision<ActionVariant>, code: bigint): void {
  const { parts, pipe, end, reliableBytes, left } = crossing;
  if (end.kind === "Stopped") {
    decision.failed("the receiver's stop has already reset the stream");
    mirror(crossing);
    return;
  }
  const effect = { kind: "StreamReset", code, codeDefined: parts.detector.protocol.definesResetCodes } as const;
  if (end.kind === "Reset") {
    decision.applied(effect);
    pipe.resetNow({ code, reliableBytes }, "reset", left);
  } else {
    pipe.egress.end({ code }, reportingEnd(decision, effect, left));
  }
}
