import type { Side } from "@moqtap/engine";
import type { Filter, RuleName } from "@moqtap/wire";
import { type Leg, otherSide, type Problem } from "../leg/leg.js";
import { PATIENCE_MS, REORDER_MS } from "../leg/limits.js";
import { fixedStart, isBefore, type Parameter, parameter, placeText } from "../leg/message.js";
import type { Request } from "../leg/request.js";
import type { ControlRules, Requests, Step } from "../leg/requests.js";
import type { SetupRules } from "./setup.js";

/** Whether a track may have dynamic groups, by the message that describes it. Immutable properties could say so too. */
function mayBeDynamic({ fields }: Step): boolean {
  const lists = [fields.parameters, fields.trackExtensions, fields.trackProperties] as (
    | readonly Parameter[]
    | undefined
  )[];
  return lists
    .flatMap((list) => list ?? [])
    .some(({ type, value }) => (type === "DYNAMIC_GROUPS" && Number(value) === 1) || /^IMMUTABLE_/.test(String(type)));
}

function startMovedBack(earlier: Filter | undefined, later: Filter): Problem {
  const [from, to] = [fixedStart(earlier), fixedStart(later)];
  return from && to && isBefore(to, from) && `start back from ${placeText(from)} to ${placeText(to)}`;
}

function endMovedOn(earlier: Filter | undefined, later: Filter): Problem {
  const end = earlier?.end?.group;
  return end !== undefined && (later.end?.group ?? end + 1n) > end && `end past group ${end}`;
}

export class UpdateRules implements ControlRules {
  readonly #latestFilter = new WeakMap<Request, Request>();
  /** The `seq` of the message that showed a subscription's track to have no dynamic groups. */
  readonly #fixedGroups = new WeakMap<Request, number>();
  readonly #withoutProperties = new WeakSet<Request>();
  /** Who has asked for the tracks of a prefix without their properties. */
  readonly #tracksWithoutProperties = new Set<Side>();

  constructor(
    private readonly leg: Leg,
    private readonly requests: Requests,
    private readonly setup: SetupRules,
  ) {}

  message(step: Step): void {
    const { request, role } = step;
    if (!request) return;
    if (step.does === "update") this.#update(step, request);
    if (step.does === "refuse" && request.target) this.#failed(step, request.target);
    if (step.does === "request" && parameter(step, "INCLUDE_PROPERTIES") === 0) {
      if (role === "subscribe-tracks") this.#tracksWithoutProperties.add(step.by);
      else this.#withoutProperties.add(request);
    }
    const describes =
      role === "publish"
        ? !this.#tracksWithoutProperties.has(otherSide(step.by))
        : role === "subscribe-ok" && !this.#withoutProperties.has(request);
    if (describes && !mayBeDynamic(step)) this.#fixedGroups.set(request, step.seq);

    const against = this.#fixedGroups.get(request.target ?? request);
    if (step.does !== "request" && parameter(step, "NEW_GROUP_REQUEST") !== undefined) {
      const problem = against !== undefined && "asked for a new group on a track that has no dynamic groups";
      this.leg.judge("new-group-request", step, problem, { against });
    }
    if (role === "publish-state") {
      const mayReport = request.isSubscription && step.by === request.publisher;
      const problem = !mayReport && `sent ${step.fields.type} for ${request.label}, which it does not publish`;
      this.leg.judge("publish-state", step, problem, { against: request.seq });
    }
  }

  #update(step: Step, update: Request): void {
    const { leg } = this;
    const { by } = step;
    const { target } = update;
    const id = update.relatedId ?? (step.onControlStream ? update.id : undefined);
    if (id !== undefined) this.#names(step, id);
    if (!target) return;
    const mayUpdate = target.role === "publish" || (by === target.by && target.role !== "track-status");
    leg.judge("update-not-allowed", step, !mayUpdate && `sent an update on the stream of ${target.label}`, {
      against: target.seq,
    });

    const { maxUpdates = 0n, seq } = this.setup.declared[otherSide(by)] ?? {};
    if (maxUpdates > 0n && !target.updateRefused && !target.forgotten) {
      const { length } = target.unansweredUpdates[by];
      const problem =
        length > maxUpdates && `had ${length} unanswered updates of ${target.label}, and may have ${maxUpdates}`;
      leg.judge("update-limit", step, problem, { against: seq });
    }
    if (!update.filter || target.role !== "subscribe") return;
    const earlier = this.#latestFilter.get(target) ?? target;
    const start = startMovedBack(earlier.filter, update.filter);
    const judge = (rule: RuleName, moved: Problem): void =>
      leg.judge(rule, step, moved && `widened ${target.label}: it moved the ${moved}`, { against: earlier.seq });
    judge("update-start-back", start);
    judge("update-widens", start || endMovedOn(earlier.filter, update.filter));
    this.#latestFilter.set(target, update);
  }

  #names({ by, seq }: Step, id: bigint): void {
    const { leg, requests } = this;
    const judge = (proven: boolean): void => {
      const problem = requests.isUnknown(id) && `updated request ${id}, which was never made`;
      leg.judge("update-unknown-request", { by, seq }, problem, { proven });
    };
    if (!requests.isUnknown(id) || leg.codec.traits.requestStreams === "none") judge(true);
    // It may have overtaken a request that has a stream of its own.
    else leg.after(REORDER_MS, (waited) => judge(waited && !leg.mayHaveLostRequest));
  }

  #failed({ by, seq }: Step, target: Request): void {
    const { leg } = this;
    if (!target.isSubscription || by !== target.publisher || by !== leg.peer) return;
    leg.after(PATIENCE_MS, (waited) => {
      const problem = !target.mayBeOver && `refused an update of ${target.label}, and sent no PUBLISH_DONE`;
      if (waited || !problem) leg.judge("update-failed", { by, seq }, problem, { against: target.seq });
    });
  }
}
