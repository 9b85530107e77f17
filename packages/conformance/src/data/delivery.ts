// Whether a subscription was due the objects that it got. Data in flight outlives every change, so an object is
// judged by the widest that the subscription has ever been.

import type { Filter, Location } from "@moqtap/wire";
import type { Leg } from "../leg/leg.js";
import { PATIENCE_MS } from "../leg/limits.js";
import { type End, FIRST, fixedStart, isBefore, isPast, placeText } from "../leg/message.js";
import type { Moment, Request } from "../leg/request.js";
import type { ControlRules, Step } from "../leg/requests.js";
import type { Feed } from "./feed.js";
import type { Feeds } from "./feeds.js";
import type { Place } from "./sent-objects.js";

interface Wanted {
  /** Undefined until the reply says where a relative start falls. */
  start: Location | undefined;
  end: End | undefined;
  /** Whether objects have ever been asked for. */
  everForwarded: boolean;
  paused: Moment | undefined;
}

export class DeliveryRules implements ControlRules {
  readonly #wanted = new WeakMap<Request, Wanted>();

  constructor(
    private readonly leg: Leg,
    private readonly feeds: Feeds,
  ) {}

  message(step: Step): void {
    const { leg } = this;
    const { facts, by, seq } = step;
    const request = step.request?.target ?? step.request;
    if (!request?.isSubscription || request.publisher !== leg.peer) return;
    const wanted = this.#wanted.get(request) ?? this.#begin(request);
    const isAcceptance = step.does === "accept" && step.request === request;
    if (isAcceptance && request.role === "subscribe") wanted.start ??= this.#resolve(request.filter, facts.largest);
    else if (facts.filter && step.does !== "request") widen(wanted, facts.filter);

    const setsForward = step.does === "request" || (isAcceptance && request.role === "publish");
    const forward = facts.forward ?? (setsForward ? true : undefined);
    if (forward !== undefined)
      wanted.paused = forward ? undefined : (wanted.paused ?? { by, seq, time: leg.surroundings.now });
    wanted.everForwarded ||= forward === true;
    if (forward === false) leg.exercise("object-while-paused");

    // What came before this message is judged now.
    const feed = this.feeds.of(request);
    if (!feed || feed.shared) return;
    if (step.role === "publish-done") this.stream(feed);
    if (step.request !== request || (step.does !== "accept" && step.does !== "refuse" && step.does !== "request"))
      return;
    if (step.does === "refuse") leg.exercise("object-after-error");
    for (const place of [feed.lowest, feed.highest]) if (place) this.object(feed, place);
  }

  /** Call it when a stream has been counted. Fewer streams than the count prove nothing: a reset may hide one. */
  stream(feed: Feed): void {
    const { done, streamCount, label } = feed.request ?? {};
    if (!done) return;
    this.leg.exercise("data-after-done");
    if (streamCount === undefined) return;
    this.leg.exercise("stream-count");
    if (feed.streams <= streamCount) return;
    const problem = `counted ${streamCount} streams when it ended ${label}, and opened at least ${feed.streams}`;
    this.feeds.accuse(feed, "stream-count", done.seq, problem, feed.latestStream);
  }

  /** For an object with no status but Normal. */
  object(feed: Feed, place: Place): void {
    const { request } = feed;
    const wanted = request && this.#wanted.get(request);
    if (!wanted) return;
    const { leg, feeds } = this;
    const { start, end, paused } = wanted;
    const { seq } = place;
    const { answer, cancelled, done } = request;
    if ((start && isBefore(place, start)) || (end && isPast(place, end))) {
      feeds.accuse(
        feed,
        "object-outside-filter",
        seq,
        `sent ${placeText(place)}, outside the filter of ${request.label}`,
        request.seq,
      );
    }
    if (answer?.accepted === false && request.role === "subscribe") {
      feeds.accuse(feed, "object-after-error", seq, `sent objects for ${request.label}, which it refused`, answer.seq);
    }
    if (paused && !wanted.everForwarded) {
      feeds.accuse(
        feed,
        "object-while-paused",
        seq,
        `sent objects for ${request.label}, which was paused from its start`,
        paused.seq,
      );
    } else if (paused && leg.isLate(paused.time, PATIENCE_MS)) {
      feeds.accuse(
        feed,
        "object-while-paused",
        seq,
        `still sent objects long after ${request.label} was paused`,
        paused.seq,
        false,
      );
    }
    if (cancelled) leg.exercise("data-after-cancel");
    if (cancelled && leg.isLate(cancelled.time, PATIENCE_MS)) {
      feeds.accuse(
        feed,
        "data-after-cancel",
        seq,
        `still sent objects long after ${request.label} was cancelled`,
        cancelled.seq,
      );
    } else if (done && leg.isLate(done.time, PATIENCE_MS)) {
      feeds.accuse(feed, "data-after-done", seq, `still sent objects long after it ended ${request.label}`, done.seq);
    }
  }

  #begin(request: Request): Wanted {
    // Objects may be sent before the reply to a PUBLISH brings a filter.
    const filter = request.role === "subscribe" ? request.filter : undefined;
    const wanted = {
      start: filter ? fixedStart(filter) : FIRST,
      end: filter?.end,
      everForwarded: false,
      paused: undefined,
    };
    this.#wanted.set(request, wanted);
    return wanted;
  }

  #resolve(filter: Filter | undefined, largest: Location | undefined): Location {
    const start = filter?.start;
    if (!largest || !start) return FIRST;
    // The drafts in which the subscriber chooses the alias are unclear on whether the largest object is included.
    const next = this.leg.codec.traits.aliasChosenBy === "publisher" ? 1n : 0n;
    if (start === "next-object") return { group: largest.group, object: largest.object + next };
    return "groupsBack" in start ? { group: largest.group + 1n - start.groupsBack, object: 0n } : start;
  }
}

function widen(wanted: Wanted, filter: Filter): void {
  const start = fixedStart(filter) ?? FIRST;
  if (!wanted.start) wanted.start = FIRST;
  else if (isBefore(start, wanted.start)) wanted.start = start;
  const [earlier, later] = [wanted.end, filter.end];
  wanted.end = earlier && later && { group: (earlier.group > later.group ? earlier : later).group };
}
