import type { Side } from "@moqtap/engine";
import { type Leg, otherSide } from "../leg/leg.js";
import { LIMITS, REORDER_MS, recentMap } from "../leg/limits.js";
import type { Moment, Request } from "../leg/request.js";
import type { ControlRules, Ending, Step } from "../leg/requests.js";

export class GoawayRules implements ControlRules {
  /** Each side's GOAWAY for the whole session. */
  readonly #goaway: Partial<Record<Side, Moment>> = {};
  /** The `seq` of the GOAWAY on each request's stream. */
  readonly #onStream = recentMap<string, number>(LIMITS.streams, () => this.leg.forgot());
  /** Requests that the receiver can have got only after its own GOAWAY. */
  readonly #tooLate = new WeakMap<Request, number>();

  constructor(private readonly leg: Leg) {}

  message(step: Step): void {
    if (step.role === "goaway") this.#said(step);
    if (step.does === "request") this.#requested(step.request);
    const against = step.request && this.#tooLate.get(step.request);
    if (against === undefined || (step.does !== "accept" && step.does !== "refuse")) return;
    const problem = step.does === "accept" && `accepted ${step.request.label}, which reached it after its own GOAWAY`;
    this.leg.judge("goaway-accepted", step, problem, { against });
  }

  ended({ key }: Ending): void {
    this.#onStream.delete(key);
  }

  #said(step: Step): void {
    const { leg } = this;
    const { by, seq, facts, key, request } = step;
    if (by === "client") leg.judge("goaway-uri", step, Boolean(facts.uri?.length) && "sent a GOAWAY with a URI");
    const id = facts.firstUnprocessedRequestId;
    if (id !== undefined) {
      const isOwn = id % 2n === (by === "client" ? 0n : 1n);
      leg.judge("goaway-id", step, isOwn && `sent a GOAWAY with request ID ${id}, which cannot be one of its peer's`);
    }
    // On a request's stream, it moves that request alone.
    const isForSession = step.streamNumber === undefined;
    const against = isForSession ? this.#goaway[by]?.seq : this.#onStream.get(key ?? "");
    leg.judge("goaway-repeated", step, against !== undefined && "sent a second GOAWAY", { against });
    if (isForSession) this.#goaway[by] ??= { by, seq, time: leg.surroundings.now };
    else if (key !== undefined) this.#onStream.set(key, against ?? seq);
    if (!request) return;
    const problem = by === request.by && `sent GOAWAY on the stream of its own ${request.label}`;
    leg.judge("goaway-by-requester", step, problem, { against: request.seq });
  }

  #requested(request: Request): void {
    const goaway = this.#goaway[otherSide(request.by)];
    if (!goaway) return;
    const { leg } = this;
    // What the peer was told is dated no later than the truth, so this order holds only for the peer's own GOAWAY.
    if (goaway.by === leg.peer) this.#tooLate.set(request, goaway.seq);
    const problem = leg.isLate(goaway.time, REORDER_MS) && `sent ${request.label} well after it was told GOAWAY`;
    leg.judge("request-after-goaway", request, problem, { against: goaway.seq });
  }
}
