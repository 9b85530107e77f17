// The StreamEnd site: mirrors a FIN, a reset or a stop to the other leg, unless the hook says otherwise.

import type { ActionVariant } from "../hook/action.js";
import type { StreamEnd } from "../hook/hook.js";
import type { Decision } from "../session/decision.js";
import { departureOf } from "../session/departure.js";
import { whenOver } from "../session/wait.js";
import type { Pipe } from "./pipe.js";
import { actOnSession, deferUnit, reportingEnd, resetCodesDefined } from "./unit-writer.js";

export function concludeStream(pipe: Pipe, end: StreamEnd): void {
  const { session } = pipe;
  const seq = pipe.reportEnd(end);
  // An action has already ended the peer stream, so the source's own end changes nothing.
  if (seq === undefined || (pipe.egress.sealed && end.kind !== "Stopped")) return;

  const { hook, executor } = session;
  const ctx = hook?.onStreamEnd && pipe.context(seq);
  const facts = { streamRole: pipe.role };
  const decision = ctx && executor.decide("StreamEnd", ctx, () => hook?.onStreamEnd?.(end, ctx), facts);
  const left = departureOf(session, pipe.place, seq, decision);
  if (!ctx || !decision) {
    mirror(pipe, end, left);
    return;
  }

  const { variant } = decision;
  if (variant.kind === "Delay" || variant.kind === "Hold") {
    mirrorLate(pipe, end, decision, ctx.arrivedAt, left);
  } else if (variant.kind === "ResetStream") {
    resetInstead(pipe, end, decision, BigInt(variant.code), left);
  } else {
    if (!actOnSession(session, decision)) decision.applied({ kind: "ForwardedVerbatim" });
    mirror(pipe, end, left);
  }
}

function mirror(pipe: Pipe, end: StreamEnd, left: (() => void) | undefined): void {
  const { lifetime, legs } = pipe.session;
  if (lifetime.barred) return;
  if (end.kind === "Reset") {
    pipe.resetNow(end.code, left);
  } else if (end.kind === "Stopped") {
    pipe.stopSource(end.code);
    if (left) lifetime.whenAudible(() => void legs[pipe.from].flushed().then(pipe.session.guard(left)));
  } else {
    pipe.egress.end(undefined, { left });
  }
}

function mirrorLate(
  pipe: Pipe,
  end: StreamEnd,
  decision: Decision<ActionVariant>,
  arrivedAt: number,
  left: (() => void) | undefined,
): void {
  const { session } = pipe;
  const { wait, listener } = deferUnit(decision, arrivedAt, pipe, { kind: "ForwardedVerbatim" });
  if (end.kind === "Stopped") {
    // A stop travels against the stream, so the stream's queue cannot carry it.
    const unsubscribe = session.lifetime.teardown.onRelease(() => {
      timer.cancel();
      listener.discarded();
    });
    const timer = whenOver(session, wait, (cause) => {
      unsubscribe();
      listener.released(cause);
      mirror(pipe, end, left);
    });
    return;
  }
  pipe.egress.wait(wait, listener);
  pipe.egress.end(end.code === undefined ? undefined : session.lifetime.fit(end.code, pipe.to, pipe.place), { left });
}

function resetInstead(
  pipe: Pipe,
  end: StreamEnd,
  decision: Decision<ActionVariant>,
  code: bigint,
  left: (() => void) | undefined,
): void {
  if (end.kind === "Stopped") {
    decision.failed("the receiver's stop has already reset the stream");
    mirror(pipe, end, left);
    return;
  }
  const effect = { kind: "StreamReset", code, codeDefined: resetCodesDefined(pipe.session) } as const;
  if (end.kind === "Reset") {
    decision.applied(effect);
    pipe.resetNow(code, left);
  } else {
    pipe.egress.end(code, reportingEnd(decision, effect, left));
  }
}
