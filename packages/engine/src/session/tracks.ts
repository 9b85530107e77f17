// Follows the control plane far enough to name the track of every unit, and to know each fetch's group order.

import type { GroupOrder, MessageFacts, MessageRole } from "@moqtap/wire";
import type { Side, Track } from "../hook/hook.js";
import { NamedTrack } from "../hook/track.js";
import type { Session } from "./session.js";
import { otherSide, perSide } from "./sides.js";

/** Past this many requests or aliases from one side, the oldest is forgotten. */
const MAX_REMEMBERED = 16_384;
const DEFAULT_PRIORITY = 128;

const REQUEST_ROLES: ReadonlySet<MessageRole> = new Set([
  "subscribe",
  "publish",
  "fetch",
  "track-status",
  "publish-namespace",
  "subscribe-namespace",
  "subscribe-tracks",
]);

const ALIAS_ROLES: ReadonlySet<MessageRole> = new Set(["subscribe", "subscribe-ok", "publish"]);

const ORDER_ROLES: ReadonlySet<MessageRole> = new Set(["fetch", "subscribe", "request-update"]);

/** A request, with what later messages have added to it. */
export interface Request {
  track: Track | undefined;
  /** The priority of objects that carry none. */
  priority: number;
  /** The publisher's own order. */
  trackOrder?: GroupOrder;
  /** What waits for `trackOrder`. */
  awaitingOrder?: (() => void)[];
  /** For an update, the request that it updates. That one's answer may still be to come. */
  original?: Request;
  /** What the publisher was really asked, which a hook may have changed. Undefined until it is forwarded. */
  asked?: { readonly fill: GroupOrder | undefined; readonly order: GroupOrder | undefined };
}

/** The two directions of a request stream share one of these, since its replies may carry no ID. */
export interface Exchange {
  request?: Request;
  /** Set until the request's first reply. Where one message type accepts every request, this says what it accepts. */
  unanswered?: { readonly role: MessageRole; readonly by: Side };
}

function remember<Value>(map: Map<bigint, Value>, id: bigint, value: Value): void {
  map.set(id, value);
  if (map.size > MAX_REMEMBERED) map.delete(map.keys().next().value as bigint);
}

export class TrackDirectory {
  private readonly byRequester = perSide(() => new Map<bigint, Request>());
  private readonly byPublisher = perSide(() => new Map<bigint, Request>());
  /** The aliases being waited for. An empty list marks one that was waited for in vain. */
  private readonly awaited = perSide(() => new Map<bigint, (() => void)[]>());

  constructor(private readonly session: Session) {}

  /** Learns from a message as it arrives, whatever becomes of it. Returns the track that it is about. */
  arrived(from: Side, facts: MessageFacts, exchange: Exchange | undefined): Track | undefined {
    if (exchange?.unanswered?.by === from && facts.role !== "goaway") exchange.unanswered = undefined;
    const request = this.startsRequest(facts) ? this.start(from, facts, exchange) : this.find(from, facts, exchange);
    if (!request) return facts.namespace && new NamedTrack(facts.namespace, facts.trackName);

    request.priority = facts.defaultPriority ?? request.priority;
    request.trackOrder = facts.trackGroupOrder ?? request.trackOrder;
    if (request.trackOrder) this.wake(request.awaitingOrder);
    // A publisher keeps to its own PUBLISH, whatever becomes of that.
    if (facts.role === "publish") request.asked = { fill: facts.fillGroupOrder, order: facts.groupOrder };
    if (facts.trackAlias !== undefined && ALIAS_ROLES.has(facts.role)) {
      this.name(facts.role === "subscribe" ? otherSide(from) : from, facts.trackAlias, request);
    }
    return request.track;
  }

  /** Learns from a message as it is written. `altered` says that it is not one that arrived. */
  forwarded(from: Side, facts: MessageFacts, exchange: Exchange | undefined, altered: boolean): void {
    if (altered) this.arrived(from, { ...facts, ...this.publishersOwnOrder(from, facts, exchange) }, exchange);
    if (!ORDER_ROLES.has(facts.role)) return;
    const request = this.find(from, facts, exchange);
    if (request) {
      request.asked = { fill: facts.fillGroupOrder, order: facts.groupOrder ?? request.asked?.order };
    }
  }

  byAlias(publisher: Side, alias: bigint): Request | undefined {
    return this.byPublisher[publisher].get(alias);
  }

  /** The request that a fetch stream from `publisher` answers. */
  byRequestId(publisher: Side, requestId: bigint): Request | undefined {
    return this.byRequester[this.requesterOf(requestId, otherSide(publisher))].get(requestId);
  }

  /** The order of the fetch stream that answers `request`, if the publisher was asked at all. */
  groupOrderOf(request: Request | undefined): GroupOrder | undefined {
    return request?.asked && (request.asked.fill ?? request.asked.order ?? (request.original ?? request).trackOrder);
  }

  /** Calls `resume` when the publisher has said the order that `request` left to it, or soon if it does not. */
  whenOrderKnown(request: Request, resume: () => void): void {
    const subscription = request.original ?? request;
    subscription.awaitingOrder ??= [];
    if (subscription.awaitingOrder.push(resume) === 1) this.wakeSoon(subscription.awaitingOrder);
  }

  /** Whether anything decides by track name, so that data should wait for one. */
  get awaitsNames(): boolean {
    return this.session.hook?.awaitTrackNames === true || this.session.shaper.matchesNames;
  }

  mustAwait(publisher: Side, alias: bigint): boolean {
    return this.awaitsNames && !this.byAlias(publisher, alias) && this.awaited[publisher].get(alias)?.length !== 0;
  }

  /** Calls `resume` when `alias` is named, or soon if it is not, and reports the wait. */
  whenNamed(publisher: Side, alias: bigint, resume: () => void): void {
    const { clock, reporter } = this.session;
    const others = this.awaited[publisher].get(alias);
    if (others) {
      others.push(resume);
      return;
    }

    const since = clock.now();
    const report = (): void => {
      const found = this.byAlias(publisher, alias) !== undefined;
      const waited = clock.now() - since;
      reporter.impair({ kind: "TrackNameAwaited", trackAlias: alias, waited, found }, { from: publisher });
    };
    const waiting = [report, resume];
    remember(this.awaited[publisher], alias, waiting);
    this.wakeSoon(waiting);
  }

  private wakeSoon(waiting: (() => void)[]): void {
    const { lifetime, limits } = this.session;
    const giveUp = (): void => {
      timer.cancel();
      unsubscribe();
      this.wake(waiting);
    };
    const timer = lifetime.after(limits.maxContextWaitMs, giveUp);
    const unsubscribe = lifetime.teardown.onRelease(giveUp);
  }

  private wake(waiting: (() => void)[] = []): void {
    for (const resume of waiting.splice(0)) queueMicrotask(this.session.guard(resume));
  }

  /** Changing what the subscriber is told does not change the order in which the publisher sends. */
  private publishersOwnOrder(from: Side, facts: MessageFacts, exchange: Exchange | undefined): Partial<MessageFacts> {
    if (facts.role !== "publish") return { trackGroupOrder: undefined };
    const { asked, trackOrder } = this.find(from, facts, exchange) ?? {};
    return { fillGroupOrder: asked?.fill, groupOrder: asked?.order, trackGroupOrder: trackOrder };
  }

  private startsRequest({ role, requester }: MessageFacts): boolean {
    return REQUEST_ROLES.has(role) && requester !== "receiver";
  }

  private start(from: Side, facts: MessageFacts, exchange: Exchange | undefined): Request {
    const joined =
      facts.relatedRequestId === undefined ? undefined : this.byRequester[from].get(facts.relatedRequestId);
    const track = facts.namespace ? new NamedTrack(facts.namespace, facts.trackName) : joined?.track;
    const request: Request = { track, priority: DEFAULT_PRIORITY };
    if (facts.requestId !== undefined) remember(this.byRequester[from], facts.requestId, request);
    if (exchange) Object.assign(exchange, { request, unanswered: { role: facts.role, by: otherSide(from) } });
    return request;
  }

  private find(from: Side, facts: MessageFacts, exchange: Exchange | undefined): Request | undefined {
    const { requestId, relatedRequestId, requester, role } = facts;
    const requests = this.byRequester[this.requesterOf(requestId, requester === "receiver" ? otherSide(from) : from)];
    const own = requestId === undefined ? undefined : requests.get(requestId);
    if (own) return own;

    // An update may be about either side's request, and has an ID of its own that its reply and its fill use.
    const related =
      relatedRequestId === undefined
        ? exchange?.request
        : (this.byRequester[from].get(relatedRequestId) ?? this.byRequester[otherSide(from)].get(relatedRequestId));
    if (!related || role !== "request-update" || requestId === undefined) return related;
    const update = { ...related, awaitingOrder: undefined, original: related.original ?? related };
    remember(requests, requestId, update);
    return update;
  }

  /** A subscription can be begun by either end, so where the ID's parity tells whose it is, that decides. */
  private requesterOf(requestId: bigint | undefined, presumed: Side): Side {
    if (requestId === undefined || this.session.detector.codec?.traits.requestIds !== "by-parity") return presumed;
    if (this.byRequester[presumed].has(requestId)) return presumed;
    return requestId % 2n === 0n ? "client" : "relay";
  }

  private name(publisher: Side, alias: bigint, request: Request): void {
    remember(this.byPublisher[publisher], alias, request);
    this.wake(this.awaited[publisher].get(alias));
    this.awaited[publisher].delete(alias);
  }
}
