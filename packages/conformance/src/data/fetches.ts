import type { Track } from "@moqtap/engine";
import type { GroupOrder, RuleName } from "@moqtap/wire";
import type { Leg } from "../leg/leg.js";
import { PATIENCE_MS, REORDER_MS } from "../leg/limits.js";
import { isBefore, isPast, placeText } from "../leg/message.js";
import type { Request } from "../leg/request.js";
import type { EventOf, Requests } from "../leg/requests.js";
import type { Place } from "./sent-objects.js";
import { TAMPERED, type Tampering } from "./tampering.js";

const MAX_SUBGROUPS = 64;

export interface FetchStream {
  readonly kind: "fetch";
  readonly request: Request;
  readonly track: Track | undefined;
  /** Where the publisher chooses, its first two groups show the order. */
  order: GroupOrder | undefined;
  previous: Place | undefined;
  /** Of the latest group's subgroups. */
  readonly priorities: Map<bigint, { readonly priority: number; readonly seq: number }>;
  readonly accused: Set<RuleName>;
}

export class FetchRules {
  constructor(
    private readonly leg: Leg,
    private readonly requests: Requests,
    private readonly tampering: Tampering,
  ) {}

  opened({ requestId, request: number, seq, track }: EventOf<"StreamHeader">): FetchStream | undefined {
    const { leg, requests } = this;
    if (requestId !== undefined) {
      const judge = (proven: boolean): void => {
        const problem =
          requests.isUnknown(requestId) && `opened a fetch stream for request ${requestId}, which was never made`;
        leg.judge("unknown-request", { by: leg.peer, seq }, problem, { proven });
      };
      // A fill may outrun the PUBLISH that it belongs to.
      if (requests.isUnknown(requestId)) leg.after(REORDER_MS, judge);
      else judge(true);
    }
    const request = requests.byNumber(number);
    // A subscription's fill has a range and an order of its own.
    if (request?.role !== "fetch") return undefined;
    return {
      kind: "fetch",
      request,
      track,
      order: request.groupOrder,
      previous: undefined,
      priorities: new Map(),
      accused: new Set(),
    };
  }

  object(stream: FetchStream, event: EventOf<"Object">): void {
    if (event.marker !== undefined) return;
    const { request, previous, priorities } = stream;
    const { range, cancelled } = request;
    const { groupId: group, objectId: object, subgroupId, priority, seq } = event;
    const place = { group, object, seq };
    stream.previous = place;
    if (!previous) this.leg.exercise("fetch-first-object", "fetch-order", "fetch-outside-range", "fetch-priority");
    if (previous && !this.#follows(stream, previous, place)) {
      this.#accuse(
        stream,
        "fetch-order",
        seq,
        `sent ${placeText(place)} after ${placeText(previous)} for ${request.label}`,
        previous.seq,
      );
    }
    if (range && !event.status && (isBefore(place, range.start) || isPast(place, range.end))) {
      this.#accuse(
        stream,
        "fetch-outside-range",
        seq,
        `sent ${placeText(place)}, outside the range of ${request.label}`,
        request.seq,
      );
    }
    if (cancelled && this.leg.isLate(cancelled.time, PATIENCE_MS)) {
      this.#accuse(
        stream,
        "data-after-cancel",
        seq,
        `still sent objects long after ${request.label} was cancelled`,
        cancelled.seq,
      );
    }
    if (subgroupId === undefined || priority === undefined) return;
    if (previous?.group !== group || priorities.size > MAX_SUBGROUPS) priorities.clear();
    const known = priorities.get(subgroupId);
    if (!known) priorities.set(subgroupId, { priority, seq });
    else if (known.priority !== priority) {
      const problem = `gave subgroup ${subgroupId} of group ${group} priorities ${known.priority} and ${priority} in a fetch`;
      this.#accuse(stream, "fetch-priority", seq, problem, known.seq);
    }
  }

  #follows(stream: FetchStream, previous: Place, place: Place): boolean {
    if (place.group === previous.group) return place.object > previous.object;
    const order = place.group > previous.group ? "ascending" : "descending";
    stream.order ??= order;
    return order === stream.order;
  }

  #accuse({ accused, track }: FetchStream, rule: RuleName, seq: number, problem: string, against: number): void {
    const { leg } = this;
    if (accused.has(rule)) return;
    accused.add(rule);
    if (this.tampering.covers(leg.peer, track)) leg.notJudged(TAMPERED);
    else leg.judge(rule, { by: leg.peer, seq }, problem, { against });
  }
}
