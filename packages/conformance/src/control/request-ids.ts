import type { Side } from "@moqtap/engine";
import { type Leg, otherSide } from "../leg/leg.js";
import { REORDER_MS } from "../leg/limits.js";
import type { Request } from "../leg/request.js";
import type { ControlRules, Requests, Step } from "../leg/requests.js";

type Limits = Partial<Record<Side, { readonly value: bigint; readonly seq: number }>>;

export class RequestIdRules implements ControlRules {
  /** By the side that granted it. */
  readonly #granted: Limits = {};
  readonly #blockedAt: Limits = {};

  constructor(
    private readonly leg: Leg,
    private readonly requests: Requests,
  ) {}

  message(step: Step): void {
    const { role, by, seq, facts } = step;
    const { requestId, relatedRequestId, maxRequestId: value = 0n } = facts;
    if (role === "setup") this.#granted[by] ??= { value, seq };
    else if (role === "max-request-id") this.#grant(step, value);
    else if (role === "requests-blocked") this.#blocked(step, value);
    if (requestId === undefined) return;
    // The earliest updates have only the ID of what they change.
    const takesId =
      step.does === "request" || (step.does === "update" && (relatedRequestId !== undefined || !step.onControlStream));
    if (takesId) this.#take(step.request, requestId);
    else if (step.does !== "update") this.#refer(step, requestId);
  }

  #take(request: Request, id: bigint): void {
    const { leg } = this;
    const { by, label } = request;
    const ids = this.requests.ids[by];
    const { highest, first, step } = ids;
    const reused = ids.has(id);
    if (!ids.add(id)) leg.forgot();
    const fits = id % step === first;
    leg.judge(
      "request-id-parity",
      request,
      !fits && `sent ${label}, but its request IDs must be ${first ? "odd" : "even"}`,
    );
    leg.judge("request-id-reused", request, reused && `sent ${label}, and had used that ID before`);
    // Before the peer's SETUP, a request is judged by a limit that is not known yet.
    const limit = this.#granted[otherSide(by)];
    if (limit) {
      const problem = id >= limit.value && `sent ${label}, but was allowed only IDs below ${limit.value}`;
      leg.judge("request-id-limit", request, problem, { against: limit.seq });
    }
    if (fits && !reused && leg.has("request-id-sequence")) this.#sequence(request, id, highest);
  }

  #sequence(request: Request, id: bigint, highest: bigint | undefined): void {
    const { leg } = this;
    const { requestIds, requestStreams } = leg.codec.traits;
    const ids = this.requests.ids[request.by];
    if (requestIds === "per-side") {
      leg.judge("request-id-sequence", request, id < (highest ?? 0n) && `sent ${request.label} after ID ${highest}`);
      return;
    }
    const before = id - ids.step;
    const skips = (): boolean => before >= 0n && ids.lacks(before);
    const problem = `sent ${request.label}, and had not used ID ${before}`;
    if (requestStreams === "none" || !skips()) {
      leg.judge("request-id-sequence", request, skips() && problem);
      return;
    }
    // The missing ID may be on a stream of its own, or on one that was reset before it could be read.
    leg.after(REORDER_MS, (waited) =>
      leg.judge("request-id-sequence", request, skips() && problem, { proven: waited && !leg.mayHaveLostRequest }),
    );
  }

  #refer(step: Step, id: bigint): void {
    const { ids } = this.requests;
    const isReply = /-(ok|error)$/.test(step.role);
    const unknown = isReply ? ids[otherSide(step.by)].lacks(id) : this.requests.isUnknown(id);
    this.leg.judge(
      isReply ? "reply-unknown-request" : "unknown-request",
      step,
      unknown && `sent ${step.fields.type} for request ${id}, which was never made`,
    );
  }

  #grant(step: Step, value: bigint): void {
    const earlier = this.#granted[step.by];
    const shrinks = earlier !== undefined && value <= earlier.value;
    const problem = shrinks && `set the maximum request ID to ${value}, and it was ${earlier.value} already`;
    this.leg.judge("request-limit-grows", step, problem, { against: earlier?.seq });
    if (!shrinks) this.#granted[step.by] = { value, seq: step.seq };
  }

  #blocked(step: Step, value: bigint): void {
    const earlier = this.#blockedAt[step.by];
    const problem = earlier?.value === value && `said twice that it is blocked at request ID ${value}`;
    this.leg.judge("blocked-repeated", step, problem, { against: earlier?.seq });
    this.#blockedAt[step.by] = { value, seq: step.seq };
  }
}
