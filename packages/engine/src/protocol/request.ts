import type { GroupOrder, Location, MessageFacts, MessageRole } from "@moqtap/wire";
import { REQUEST_ROLES } from "@moqtap/wire/internal";
import type { Side, Track } from "../hook/hook.js";

export const DEFAULT_PRIORITY = 128;

export function startsRequest({ role, requester }: MessageFacts): boolean {
  return REQUEST_ROLES.has(role) && requester !== "receiver";
}

/** A request, with what later messages have added to it. An update is a request too, and shares what it updates. */
export class Request {
  /** The `trackId` of its data, once it has one. */
  trackId: number | undefined;
  /** Where another request's answer gives the track's priority and order: that request. */
  describedBy: Request | undefined;
  /** The first object that the publisher was asked to fetch. */
  fetchStart: Location | undefined;
  /** The proxy made it, and the side in whose name knows nothing of it. */
  injected = false;
  #subscriberPriority: number | undefined;
  #fillPriority: number | undefined;
  #publisherPriority = DEFAULT_PRIORITY;
  #subscriberOrder: GroupOrder | undefined;
  #publisherOrder: GroupOrder | undefined;
  /** What the publisher was really asked, which a hook may have changed. Undefined until it is forwarded. */
  #asked: { readonly fill: GroupOrder | undefined; readonly order: GroupOrder | undefined } | undefined;
  #over = false;

  constructor(
    /** Counts from 1 in each session, whatever IDs the peers use. */
    readonly number: number,
    readonly role: MessageRole,
    readonly by: Side,
    readonly track: Track | undefined,
    readonly updates?: Request,
  ) {
    if (updates) this.#asked = updates.#asked;
  }

  get subscriberPriority(): number | undefined {
    return this.#original().#subscriberPriority;
  }

  /** The subscriber's priority for the fetch stream that answers this. */
  get fetchPriority(): number | undefined {
    return this.#fillPriority ?? this.subscriberPriority;
  }

  /** The priority of objects that carry none. */
  get publisherPriority(): number {
    return (this.#original().describedBy ?? this.#original()).#publisherPriority;
  }

  /** The order in which the subscription's groups should be sent. */
  get groupOrder(): GroupOrder | undefined {
    return this.#original().#subscriberOrder ?? this.publisherOrder;
  }

  get publisherOrder(): GroupOrder | undefined {
    return (this.#original().describedBy ?? this.#original()).#publisherOrder;
  }

  get reachedPublisher(): boolean {
    return this.#asked !== undefined;
  }

  /** The order of the fetch stream that answers this, if the publisher was asked at all. */
  get fetchOrder(): GroupOrder | undefined {
    return this.#asked && (this.#asked.fill ?? this.#asked.order ?? this.publisherOrder);
  }

  /** Whether what `from` sends for this request must go no further. */
  absorbs(from: Side): boolean {
    return this.injected && from !== this.by;
  }

  #original(): Request {
    return this.updates ?? this;
  }

  /** `fromPeer` is false for a message that the proxy wrote, which does not change how the publisher sends. */
  learn(facts: MessageFacts, fromPeer: boolean): void {
    const original = this.#original();
    original.#subscriberPriority = facts.subscriberPriority ?? original.#subscriberPriority;
    original.#subscriberOrder = facts.groupOrder ?? original.#subscriberOrder;
    original.#publisherPriority = facts.defaultPriority ?? original.#publisherPriority;
    this.#fillPriority = facts.fillPriority ?? this.#fillPriority;
    if (!fromPeer) return;
    original.#publisherOrder = facts.trackGroupOrder ?? original.#publisherOrder;
    // A publisher keeps to its own PUBLISH, whatever becomes of that.
    if (facts.role === "publish") this.asked(facts);
    if (facts.role === "publish-done" || facts.role === "request-error") this.#over = true;
  }

  /** The publisher has been sent this request, as `facts` has it. */
  asked(facts: MessageFacts): void {
    this.fetchStart = facts.range?.start;
    this.#asked = { fill: facts.fillGroupOrder, order: facts.groupOrder ?? this.#asked?.order };
  }

  /** This stands in for a PUBLISH that was replaced, and the publisher keeps to the one that it sent. */
  keepOrderOf(replaced: Request): void {
    this.#asked = replaced.#asked;
    this.#publisherOrder = replaced.#publisherOrder;
  }

  /** Returns true if it was not over yet. */
  end(): boolean {
    if (this.#over) return false;
    this.#over = true;
    return true;
  }
}

/** The two directions of a request stream share one of these, since its replies may carry no ID. */
export class Exchange {
  #request: Request | undefined;
  #answered = false;

  /** `injected`: the proxy opened the stream, and only its answering direction passes through. */
  constructor(readonly injected = false) {}

  get request(): Request | undefined {
    return this.#request;
  }

  /** The role of the request that a message from `side` is the first reply to. One message type may accept any. */
  answeredBy(side: Side): MessageRole | undefined {
    return this.#answered || this.#request?.by === side ? undefined : this.#request?.role;
  }

  start(request: Request): void {
    this.#request = request;
    this.#answered = false;
  }

  heard(side: Side, role: MessageRole): void {
    if (this.answeredBy(side) && role !== "goaway") this.#answered = true;
  }
}
