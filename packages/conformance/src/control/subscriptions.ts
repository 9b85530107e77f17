// Subscriptions and fetches, as far as their messages decide.

import type { Location, RuleName } from "@moqtap/wire";
import type { Deed, Leg } from "../leg/leg.js";
import { LIMITS, REORDER_MS, recentMap } from "../leg/limits.js";
import { type End, fixedStart, placeText } from "../leg/message.js";
import type { Request } from "../leg/request.js";
import type { ControlRules, Requests, Step } from "../leg/requests.js";

/** An end that is sent plus one may equal the start, which leaves the range empty and is not forbidden. */
function endsBefore(end: End, start: Location): boolean {
  return end.group < start.group || (end.group === start.group && (end.object ?? start.object) + 1n < start.object);
}

/** Judges a request that may not overlap `earlier`, whose end may still be on its way on another stream. */
export function judgeOverlap(
  leg: Leg,
  rule: RuleName,
  deed: Deed,
  earlier: Request | undefined,
  problem: string,
): void {
  const { by, seq } = deed;
  const judge = (proven: boolean): void =>
    leg.judge(rule, { by, seq }, earlier && !earlier.mayBeOver && problem, { against: earlier?.seq, proven });
  if (!earlier || earlier.mayBeOver || earlier.onControlStream) judge(true);
  else leg.after(REORDER_MS, judge);
}

export class SubscriptionRules implements ControlRules {
  /** By publisher and track. */
  readonly #asked = recentMap<string, Request>(LIMITS.requests, () => {});
  readonly #accepted = recentMap<string, Request>(LIMITS.requests, () => {});

  constructor(
    private readonly leg: Leg,
    private readonly requests: Requests,
  ) {}

  message(step: Step): void {
    const { request, facts } = step;
    const start = fixedStart(facts.filter);
    const end = facts.filter?.end;
    if (start && end && step.role !== "fetch") {
      const problem = end.group < start.group && `sent a filter from group ${start.group} to group ${end.group}`;
      this.leg.judge("filter-range", step, problem);
    }
    if (request?.role === "fetch") {
      if (step.does === "request") this.#fetch(request);
      if (step.does === "accept") this.#fetchAccepted(step, request);
    } else if (request?.isSubscription) {
      if (step.does === "request" && request.role === "subscribe") this.#alone("subscription-repeated", step, request);
      if (step.does === "accept") this.#subscriptionAccepted(step, request);
    }
  }

  #alone(rule: "subscription-repeated" | "duplicate-accepted", step: Step, request: Request): void {
    if (request.name === undefined || !this.leg.has(rule)) return;
    const [latest, verb] = step.does === "request" ? [this.#asked, "sent"] : [this.#accepted, "accepted"];
    const track = `${request.publisher} ${request.name}`;
    const earlier = latest.get(track);
    // A PUBLISH may cross a SUBSCRIBE, and either end may then be the first to know.
    const rival = earlier?.role === request.role ? earlier : undefined;
    judgeOverlap(
      this.leg,
      rule,
      step,
      rival,
      `${verb} ${request.label} while ${rival?.label} to the same track was active`,
    );
    latest.set(track, request);
  }

  #subscriptionAccepted(step: Step, request: Request): void {
    this.#alone("duplicate-accepted", step, request);
    const { firstGroup } = step.facts;
    const asked = fixedStart(request.filter)?.group;
    if (firstGroup === undefined || asked === undefined || request.updated) return;
    const problem =
      firstGroup < asked && `started ${request.label} at group ${firstGroup}, and group ${asked} was asked for`;
    this.leg.judge("start-group-early", step, problem, { against: request.seq });
  }

  #fetch(fetch: Request): void {
    const { leg } = this;
    const { range, label } = fetch;
    if (range) {
      const problem =
        endsBefore(range.end, range.start) && `sent ${label} from ${placeText(range.start)} to ${placeText(range.end)}`;
      leg.judge("fetch-range", fetch, problem);
    }
    const joined = this.requests.byId(fetch.by, fetch.relatedId);
    if (joined?.role !== "subscribe" || !joined.filter || joined.updated) return;
    const problem =
      joined.filter.start !== "next-object" && `joined ${joined.label}, which does not start at the next object`;
    leg.judge("joining-fetch-filter", fetch, problem, { against: joined.seq });
  }

  #fetchAccepted(step: Step, { range, relatedId, label, seq }: Request): void {
    const { fetchEnd } = step.facts;
    if (range && fetchEnd) {
      const problem = endsBefore(fetchEnd, range.start) && `ended ${label} at ${placeText(fetchEnd)}, before its start`;
      this.leg.judge("fetch-ok-range", step, problem, { against: seq });
    }
    if (relatedId === undefined) return;
    const problem =
      this.requests.isUnknown(relatedId) && `accepted ${label}, which joins request ${relatedId}, and there is none`;
    this.leg.judge("joining-fetch-accepted", step, problem, { against: seq });
  }
}
