// Which messages a stream may carry, and when it may end.

import type { MessageRole } from "@moqtap/wire";
import { type Leg, MISLED, otherSide, PROVOKED } from "../leg/leg.js";
import { REORDER_MS } from "../leg/limits.js";
import type { Request } from "../leg/request.js";
import { type ControlRules, type Ending, REQUEST_ROLES, type Step } from "../leg/requests.js";

const SESSION_ROLES: ReadonlySet<MessageRole> = new Set(["setup", "goaway"]);
const VERBS = { Fin: "finished", Reset: "reset", Stopped: "stopped" } as const;

export class StreamRules implements ControlRules {
  #controlEnded = false;

  constructor(private readonly leg: Leg) {}

  message(step: Step): void {
    const { leg } = this;
    const { role, fields, onControlStream } = step;
    if (step.opensStream) {
      const mayOpen =
        leg.codec.traits.requestStreams === "all" ? REQUEST_ROLES.has(role) : role === "subscribe-namespace";
      leg.judge("request-stream-start", step, !mayOpen && `began a bidirectional stream with ${fields.type}`);
    } else if (onControlStream) {
      leg.judge("wrong-stream", step, !SESSION_ROLES.has(role) && `sent ${fields.type} on the control stream`);
    } else {
      const isMisplaced = role === "setup" || REQUEST_ROLES.has(role);
      leg.judge("wrong-stream", step, isMisplaced && `sent ${fields.type} inside the stream of another request`);
    }
    if (onControlStream && role === "setup") leg.judge("control-stream-closed", step, false);
  }

  ended(ending: Ending, request: Request | undefined): void {
    if (ending.onControlStream) this.#controlClosed(ending);
    else if (request && ending.kind === "Fin") this.#finished(ending, request);
  }

  #controlClosed(ending: Ending): void {
    const { leg } = this;
    if (this.#controlEnded || !leg.has("control-stream-closed")) return;
    this.#controlEnded = true;
    if (ending.by !== leg.peer) {
      leg.after(REORDER_MS, () => leg.surroundings.closed || leg.excuse(leg.altered ? PROVOKED : MISLED));
      return;
    }
    leg.after(REORDER_MS, (waited) => {
      if (this.#wasTeardown()) return;
      const problem = `${VERBS[ending.kind]} the control stream while the session went on`;
      leg.judge("control-stream-closed", ending, problem, { proven: waited });
    });
  }

  /** Streams end in any order just before a close, unless that is the other peer's protest. */
  #wasTeardown(): boolean {
    const { peer, surroundings } = this.leg;
    const { closed } = surroundings;
    return closed !== undefined && !(closed.by === otherSide(peer) && closed.withError);
  }

  #finished(ending: Ending, request: Request): void {
    const { leg } = this;
    const { by } = ending;
    const { answer, done, cancelled, label } = request;
    if (!leg.has("request-fin-early") || cancelled || request.migrating || request.forgotten) return;
    const owesReply = by !== request.by && !answer;
    const owesDone = request.isSubscription && by === request.publisher && answer?.accepted === true && !done;
    const problem = `finished the stream of ${label} without ${owesReply ? "a reply" : "PUBLISH_DONE"}`;
    if (!owesReply && !owesDone) leg.judge("request-fin-early", ending, false);
    // The two directions of a cancellation may arrive in either order.
    else
      leg.after(REORDER_MS, () =>
        leg.judge("request-fin-early", ending, request.cancelled?.by !== by && !this.#wasTeardown() && problem, {
          against: request.seq,
        }),
      );
  }
}
