// Which subscription each alias stands for. Data may outrun the message that gives its alias, or gives it anew, so a
// finding about data waits for that message.

import type { Side, Track } from "@moqtap/engine";
import type { RuleName } from "@moqtap/wire";
import { judgeOverlap } from "../control/subscriptions.js";
import { type Leg, otherSide, perSide } from "../leg/leg.js";
import { LIMITS, PATIENCE_MS, REORDER_MS, recentMap } from "../leg/limits.js";
import type { Request } from "../leg/request.js";
import type { ControlRules, Requests, Step } from "../leg/requests.js";
import { Feed } from "./feed.js";
import { TAMPERED, type Tampering } from "./tampering.js";

const SHARED = "objects under an alias that more than one subscription has had";

/** What a fault on the way to a relay cannot make it break: these are its own doing. */
const ABOUT_SUBSCRIPTION: ReadonlySet<RuleName> = new Set<RuleName>([
  "object-after-error",
  "object-outside-filter",
  "object-while-paused",
  "data-after-cancel",
  "data-after-done",
  "stream-count",
]);

export class Feeds implements ControlRules {
  readonly #byAlias = perSide(() => recentMap<bigint, Feed>(LIMITS.aliases, (feed) => this.#forget(feed)));
  readonly #byRequest = new WeakMap<Request, Feed>();
  #latest: Feed | undefined;
  #forgotAny = false;

  constructor(
    private readonly leg: Leg,
    private readonly requests: Requests,
    private readonly tampering: Tampering,
  ) {}

  message(step: Step): void {
    const { request, facts } = step;
    const { trackAlias } = facts;
    if (trackAlias === undefined || !request?.isSubscription || (step.does !== "request" && step.does !== "accept"))
      return;
    const feed = this.#obtain(request.publisher, trackAlias);
    const earlier = feed.request;
    const differs = earlier?.name !== undefined && request.name !== undefined && earlier.name !== request.name;
    const problem = `gave alias ${trackAlias} to ${request.label} while ${earlier?.label}, for another track, had it`;
    judgeOverlap(this.leg, "alias-in-use", step, differs ? earlier : undefined, problem);
    if (earlier && !feed.shared && request.publisher === this.leg.peer) {
      this.leg.notJudged(SHARED);
      this.#beginsRun(feed.track);
    }
    feed.shared ||= earlier !== undefined;
    feed.request = request;
    this.#byRequest.set(request, feed);
  }

  of(request: Request): Feed | undefined {
    return this.#byRequest.get(request);
  }

  /** The feed that the peer's data belongs to. Undefined if it cannot be judged. */
  using(alias: bigint, seq: number): Feed | undefined {
    const { leg } = this;
    const feed = this.#latest?.alias === alias ? this.#latest : this.#obtain(leg.peer, alias);
    this.#latest = feed;
    if (feed.usedAt === undefined) {
      feed.usedAt = leg.surroundings.now;
      if (feed.request) leg.exercise("alias-unexplained");
      else leg.after(PATIENCE_MS, (waited) => this.#unexplained(feed, seq, waited));
    }
    return feed.shared ? undefined : feed;
  }

  /** Call it with the track of each of the feed's units, which early ones may lack. */
  name(feed: Feed, track: Track | undefined): void {
    if (feed.track || !track) return;
    feed.track = track;
    this.#beginsRun(track);
  }

  accuse(feed: Feed, rule: RuleName, seq: number, problem: string, against?: number, proven = true): void {
    const { leg } = this;
    if (feed.accused.has(rule) || !leg.has(rule)) return;
    feed.accused.add(rule);
    const isOfTrack = !ABOUT_SUBSCRIPTION.has(rule);
    const wasGiven = isOfTrack && this.tampering.covers(leg.peer, feed.track);
    // A relay may pass it on before it can know that the track is malformed.
    if (isOfTrack && !wasGiven && feed.track) this.tampering.note(otherSide(leg.peer), feed.track);
    leg.after(REORDER_MS, (waited) => {
      if (feed.shared || feed.request?.forgotten) return;
      const mayBeMixed = isOfTrack && this.tampering.mayMixRuns(leg.peer, feed.track);
      const grounds = { against, proven: proven && !mayBeMixed && this.#isSettled(feed, waited) };
      if (wasGiven) leg.notJudged(TAMPERED);
      else leg.judge(rule, { by: leg.peer, seq }, problem, grounds);
    });
  }

  #beginsRun(track: Track | undefined): void {
    if (track && this.leg.peer === "client") this.tampering.published(track);
  }

  /** Whether the data so far is surely that of the feed's subscription. */
  #isSettled({ request, usedAt = 0 }: Feed, waited: boolean): boolean {
    if (!request || this.#forgotAny) return false;
    if (this.leg.codec.traits.aliasChosenBy === "subscriber") return true;
    const unanswered = this.#unanswered();
    if (request.mayBeOver) return waited && unanswered.length === 0;
    // A cancel can destroy the reply that gave this alias to another track, whose data is then still in flight.
    const mayHaveHadAlias = ({ cancelled, onControlStream, seq }: Request): boolean =>
      !onControlStream &&
      seq < (request.answer?.seq ?? Infinity) &&
      usedAt <= (cancelled?.time ?? -Infinity) + PATIENCE_MS;
    return !unanswered.some((each) => each.name === request.name || mayHaveHadAlias(each));
  }

  /** Subscriptions whose alias the peer may have chosen without our seeing it. */
  #unanswered(): Request[] {
    const { peer } = this.leg;
    return [...this.requests.all()].filter(
      ({ role, publisher, answer }) => role === "subscribe" && publisher === peer && !answer,
    );
  }

  #unexplained(feed: Feed, seq: number, waited: boolean): void {
    const { leg } = this;
    const mayBeUnseen = leg.codec.traits.aliasChosenBy === "publisher" && this.#unanswered().length > 0;
    if (!feed.request && (!waited || mayBeUnseen || this.#forgotAny)) return;
    leg.judge(
      "alias-unexplained",
      { by: leg.peer, seq },
      !feed.request && `sent data under alias ${feed.alias}, which no message gave`,
    );
  }

  #obtain(publisher: Side, alias: bigint): Feed {
    const known = this.#byAlias[publisher].get(alias);
    if (known) return known;
    const feed = new Feed(alias);
    this.#byAlias[publisher].set(alias, feed);
    return feed;
  }

  #forget(feed: Feed): void {
    if (!this.#forgotAny || !feed.request?.mayBeOver) this.leg.forgot();
    this.#forgotAny = true;
    // Its open streams still refer to it, and the alias may be given anew unseen.
    feed.shared = true;
  }
}
