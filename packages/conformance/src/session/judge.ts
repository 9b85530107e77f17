// All the rules for one peer.

import type { Track } from "@moqtap/engine";
import { ChurnMap } from "@moqtap/engine/internal";
import { GoawayRules } from "../control/goaway.js";
import { NamespaceRules } from "../control/namespaces.js";
import { ReplyRules } from "../control/replies.js";
import { RequestIdRules } from "../control/request-ids.js";
import { SetupRules } from "../control/setup.js";
import { StreamRules } from "../control/streams.js";
import { SubscriptionRules } from "../control/subscriptions.js";
import { TokenRules } from "../control/tokens.js";
import { UpdateRules } from "../control/updates.js";
import { DeliveryRules } from "../data/delivery.js";
import { Feeds } from "../data/feeds.js";
import { FetchRules, type FetchStream } from "../data/fetches.js";
import { TAMPERED, type Tampering } from "../data/tampering.js";
import { type SubgroupStream, TrackRules } from "../data/tracks.js";
import type { Leg } from "../leg/leg.js";
import { LIMITS } from "../leg/limits.js";
import type { Message } from "../leg/message.js";
import { type ControlRules, type Ending, type EventOf, REQUEST_ROLES, Requests } from "../leg/requests.js";
import { Inbox } from "./inbox.js";
import { judgeMalformed, mayBeExtended, type UnitKind } from "./malformed.js";

export class Judge {
  readonly inbox: Inbox;
  readonly #requests: Requests;
  readonly #setup: SetupRules;
  readonly #feeds: Feeds;
  readonly #control: readonly ControlRules[];
  readonly #tracks: TrackRules;
  readonly #fetches: FetchRules;
  /** The peer's data streams that are open. */
  readonly #streams = new ChurnMap<string, SubgroupStream | FetchStream>();
  #sawHeader = false;
  #sawDatagram = false;

  constructor(
    readonly leg: Leg,
    private readonly tampering: Tampering,
  ) {
    const requests = new Requests(leg);
    const setup = new SetupRules(leg);
    const feeds = new Feeds(leg, requests, tampering);
    const delivery = new DeliveryRules(leg, feeds);
    this.inbox = new Inbox(leg);
    this.#requests = requests;
    this.#setup = setup;
    this.#feeds = feeds;
    this.#tracks = new TrackRules(leg, feeds, delivery);
    this.#fetches = new FetchRules(leg, requests, tampering);
    this.#control = [
      setup,
      new StreamRules(leg),
      new GoawayRules(leg),
      new RequestIdRules(leg, requests),
      new ReplyRules(leg),
      new UpdateRules(leg, requests, setup),
      new SubscriptionRules(leg, requests),
      new NamespaceRules(leg),
      new TokenRules(leg, setup),
      feeds,
      delivery,
    ];
  }

  /** A message that the peer sent or was told. */
  message(message: Message): void {
    const step = this.#requests.follow(message);
    for (const rules of this.#control) rules.message(step);
    const { groupAfterLast: group } = step.facts;
    const feed = step.request && step.by === this.leg.peer ? this.#feeds.of(step.request) : undefined;
    if (feed && !feed.shared && group !== undefined) this.#tracks.endTrack(feed, { group, object: -1n, seq: step.seq });
    if (step.by === this.leg.peer) this.leg.exercise("malformed-message", "message-type", "parameter-unknown");
  }

  /** Whether a request that the proxy wrote in the peer's name has the ID of another that the peer made. */
  collidesWith({ role, by, facts, number }: Message): boolean {
    const own = REQUEST_ROLES.has(role) ? this.#requests.byId(by, facts.requestId) : undefined;
    return own !== undefined && own !== this.#requests.byNumber(number);
  }

  ending(ending: Ending): void {
    const request = this.#requests.byNumber(ending.number);
    for (const rules of this.#control) rules.ended?.(ending, request);
    if (request) this.#requests.ended(ending, request);
  }

  header(event: EventOf<"StreamHeader">): void {
    if (!this.#sawHeader) this.leg.exercise("stream-type", "malformed-object", "fin-inside-object");
    this.#sawHeader = true;
    const stream = event.streamKind === "fetch" ? this.#fetches.opened(event) : this.#tracks.opened(event);
    if (stream && this.#streams.size < LIMITS.streams) this.#streams.set(event.key, stream);
    else if (stream) this.leg.forgot();
  }

  object(event: EventOf<"Object">): void {
    const stream = this.#streams.get(event.key);
    if (stream?.kind === "subgroup") this.#tracks.object(stream, event);
    else if (stream) this.#fetches.object(stream, event);
  }

  datagram(event: EventOf<"Datagram">): void {
    if (!this.#sawDatagram) this.leg.exercise("malformed-datagram");
    this.#sawDatagram = true;
    this.#tracks.datagram(event);
  }

  dataEnded(event: EventOf<"StreamEnded">): void {
    const stream = this.#streams.get(event.key);
    this.#streams.delete(event.key);
    if (stream?.kind === "subgroup") this.#tracks.ended(stream, event);
  }

  trackOn(key: string | undefined): Track | undefined {
    const stream = key === undefined ? undefined : this.#streams.get(key);
    return stream?.kind === "subgroup" ? stream.group.feed.track : stream?.track;
  }

  malformed(kind: UnitKind, { seq, key }: { seq: number; key?: string }, error: string, what?: string): void {
    const { leg } = this;
    if (kind !== "message" && this.tampering.covers(leg.peer, this.trackOn(key))) leg.notJudged(TAMPERED);
    else judgeMalformed(leg, this.#setup, kind, seq, error, what);
    // What follows on that stream is not all seen, so its FIN does not show its last object.
    if (kind === "object" && key !== undefined) this.#streams.delete(key);
  }

  unknownStream(seq: number): void {
    const { leg } = this;
    const proven = !mayBeExtended(leg, this.#setup, "stream-type");
    leg.judge("stream-type", { by: leg.peer, seq }, "opened a unidirectional stream of a type that it may not open", {
      proven,
    });
  }
}
