// Follows the control plane far enough to say which request each message, alias and fetch stream belongs to.

import type { MessageFacts, MessageRole } from "@moqtap/wire";
import type { Side, StreamEnd } from "../hook/hook.js";
import { otherSide, perSide } from "../hook/sides.js";
import { NamedTrack } from "../hook/track.js";
import type { DraftDetector } from "./draft-detector.js";
import { recentMap, weightOf } from "./recent.js";
import { Renumbering } from "./renumbering.js";
import { type Exchange, Request, startsRequest } from "./request.js";
import { TrackIds } from "./track-ids.js";

const ALIAS_ROLES: ReadonlySet<MessageRole> = new Set(["subscribe", "subscribe-ok", "publish"]);

const ORDER_ROLES: ReadonlySet<MessageRole> = new Set(["fetch", "subscribe", "request-update"]);

/** Requests that last until a side ends them. */
const LASTING_ROLES: ReadonlySet<MessageRole> = new Set(["subscribe", "subscribe-namespace"]);

/** What the end of a request's stream stands for. */
interface EndMeaning {
  readonly cancels?: MessageRole;
  readonly means?: "request-error" | "publish-done";
}

export interface RequestsListener {
  /** `alias` now stands for a request's track. */
  named(publisher: Side, alias: bigint): void;
  /** A message has added to what is known of `request`. */
  learned(request: Request): void;
}

export class Requests {
  /** The maps here are keyed by each number as its owner knows it. */
  readonly ids: Renumbering;
  readonly #detector: Pick<DraftDetector, "codec">;
  readonly #listener: RequestsListener;
  readonly #byRequester = perSide(() => recentMap<bigint, Request>(({ track }) => weightOf(track)));
  readonly #byPublisher = perSide(() => recentMap<bigint, Request>(({ track }) => weightOf(track)));
  readonly #trackIds = perSide(() => new TrackIds(() => ++this.#tracks));
  /** By `trackId`: the latest request of each role, where one describes the track for the other. */
  readonly #latest = {
    subscribe: recentMap<number, Request>(({ track }) => weightOf(track)),
    "track-status": recentMap<number, Request>(({ track }) => weightOf(track)),
  };
  /** Injected subscriptions whose alias their publisher has yet to name. */
  readonly #unnamed = new Set<Request>();
  /** Every datagram asks, and a bigint is slow to hash. */
  #lastFound: { readonly publisher: Side; readonly alias: bigint; readonly request: Request | undefined } | undefined;
  #requests = 0;
  #tracks = 0;

  constructor(detector: Pick<DraftDetector, "codec">, listener: RequestsListener) {
    this.#detector = detector;
    this.#listener = listener;
    this.ids = new Renumbering(detector, {
      requestId: (side, own): boolean => this.#byRequester[side].has(own),
      trackAlias: (side, own): boolean => this.#byPublisher[otherSide(side)].has(own),
    });
  }

  /** Whether data under an unknown alias may answer an injected request. */
  get awaitsInjectedAlias(): boolean {
    return this.#unnamed.size > 0;
  }

  /** Learns from a message as it arrives, whatever becomes of it. Returns the request that it is about. */
  arrived(from: Side, sent: MessageFacts, exchange: Exchange | undefined): Request | undefined {
    const facts = this.ids.inOwnTerms(from, sent, from);
    exchange?.heard(from, facts.role);
    const request = startsRequest(facts) ? this.#start(from, facts, exchange) : this.#find(from, facts, exchange);
    if (!request) return undefined;
    this.#learn(request, from, facts, true);
    this.#unnamed.delete(request);
    return request;
  }

  /** The message that arrived about `request` has been written as it was. */
  forwarded(request: Request | undefined, facts: MessageFacts): void {
    if (ORDER_ROLES.has(facts.role)) request?.asked(facts);
  }

  /** Learns from a message that the proxy wrote: in place of one about `replaced`, or of none. */
  written(from: Side, told: MessageFacts, exchange: Exchange | undefined, replaced?: Request): Request | undefined {
    const facts = this.ids.inOwnTerms(from, told, otherSide(from));
    exchange?.heard(from, facts.role);
    const earlier = this.#find(from, facts, exchange);
    const number = replaced?.role === facts.role ? replaced.number : undefined;
    const request = startsRequest(facts) ? this.#start(from, facts, exchange, number) : earlier;
    if (!request) return undefined;
    if (exchange?.injected || (facts.requestId ?? 0n) < 0n) request.injected = true;
    if (request.injected && facts.role === "subscribe" && facts.trackAlias === undefined) this.#unnamed.add(request);
    if (earlier && facts.role === "publish") request.keepOrderOf(earlier);
    this.forwarded(request, facts);
    this.#learn(request, from, facts, false);
    return request;
  }

  /** One direction of a stream has ended. */
  streamEnded(from: Side, { kind }: StreamEnd, exchange: Exchange | undefined): EndMeaning {
    const request = exchange?.request;
    if (!request || kind === "Cancelled") return {};
    this.#unnamed.delete(request);
    const endsSpeak = this.#detector.codec?.traits.requestsEndBy === "stream-end";
    if (kind === "Fin" && !(endsSpeak && LASTING_ROLES.has(request.role))) return {};
    const by = kind === "Stopped" ? otherSide(from) : from;
    if (by === request.by) return request.end() ? { cancels: request.role } : {};
    if (!endsSpeak || kind === "Stopped") return {};
    const refuses = kind === "Reset" && exchange.answeredBy(by) !== undefined;
    if (!(refuses || request.role === "subscribe") || !request.end()) return {};
    return { means: refuses ? "request-error" : "publish-done" };
  }

  byAlias(publisher: Side, alias: bigint): Request | undefined {
    const own = this.ids.aliasOf(publisher, alias);
    if (this.#lastFound?.alias !== own || this.#lastFound.publisher !== publisher)
      this.#lastFound = { publisher, alias: own, request: this.#byPublisher[publisher].get(own) };
    return this.#lastFound.request;
  }

  /** The request that a fetch stream from `publisher` answers. */
  byRequestId(publisher: Side, sent: bigint): Request | undefined {
    const requestId = this.ids.requestIdOf(publisher, sent);
    return this.#byRequester[this.#requesterOf(requestId, otherSide(publisher))].get(requestId);
  }

  /** The `trackId` of data from `publisher`. Undefined for a fetch stream whose request is not known. */
  trackIdOf(publisher: Side, request: Request | undefined, alias: bigint | undefined): number | undefined {
    const ids = this.#trackIds[publisher];
    if (!request?.track) return alias === undefined ? undefined : ids.ofUnnamed(alias);
    request.trackId ??= ids.ofNamed(request.track, alias);
    return request.trackId;
  }

  #learn(request: Request, from: Side, facts: MessageFacts, fromPeer: boolean): void {
    request.learn(facts, fromPeer);
    if (facts.trackAlias !== undefined && ALIAS_ROLES.has(facts.role)) {
      const publisher = facts.role === "subscribe" ? otherSide(from) : from;
      // A publisher may serve two subscriptions to a track under one alias, and the peer's own must get its data.
      const isShared = request.injected && this.#byPublisher[publisher].has(facts.trackAlias);
      if (!isShared) this.#byPublisher[publisher].set(facts.trackAlias, request);
      this.#lastFound = undefined;
      this.trackIdOf(publisher, request, facts.trackAlias);
      this.#listener.named(publisher, facts.trackAlias);
    }
    this.#listener.learned(request.updates ?? request);
  }

  #start(from: Side, facts: MessageFacts, exchange: Exchange | undefined, number?: number): Request {
    const requests = this.#byRequester[from];
    const joined = facts.relatedRequestId === undefined ? undefined : requests.get(facts.relatedRequestId);
    const track = facts.namespace ? new NamedTrack(facts.namespace, facts.trackName) : joined?.track;
    const request = new Request(number ?? ++this.#requests, facts.role, from, track);
    if (facts.requestId !== undefined) requests.set(facts.requestId, request);
    exchange?.start(request);
    if (this.#detector.codec?.traits.trackDescribedBy === "track-status") this.#pair(request, facts.trackAlias);
    return request;
  }

  /** Joins a subscription to the request that describes its track, whichever comes first. */
  #pair(request: Request, alias: bigint | undefined): void {
    if (request.role !== "subscribe" && request.role !== "track-status") return;
    const trackId = this.trackIdOf(otherSide(request.by), request, alias) ?? 0;
    this.#latest[request.role].set(trackId, request);
    const subscription = this.#latest.subscribe.get(trackId);
    if (subscription) subscription.describedBy ??= this.#latest["track-status"].get(trackId);
  }

  #find(from: Side, facts: MessageFacts, exchange: Exchange | undefined): Request | undefined {
    const { requestId, relatedRequestId, requester, role } = facts;
    const all = this.#byRequester;
    const requests = all[this.#requesterOf(requestId, requester === "receiver" ? otherSide(from) : from)];
    const own = requestId === undefined ? undefined : requests.get(requestId);
    if (own) return own;

    // An update may be about either side's request, and has an ID of its own that its reply and its fill use.
    const related =
      relatedRequestId === undefined
        ? exchange?.request
        : (all[from].get(relatedRequestId) ?? all[otherSide(from)].get(relatedRequestId));
    if (!related || role !== "request-update" || requestId === undefined) return related;
    const update = new Request(++this.#requests, role, from, related.track, related.updates ?? related);
    requests.set(requestId, update);
    return update;
  }

  /** A subscription can be begun by either end, so where the ID's parity tells whose it is, that decides. */
  #requesterOf(requestId: bigint | undefined, presumed: Side): Side {
    if (requestId === undefined || this.#detector.codec?.traits.requestIds !== "by-parity") return presumed;
    if (this.#byRequester[presumed].has(requestId)) return presumed;
    return requestId % 2n === 0n ? "client" : "relay";
  }
}
