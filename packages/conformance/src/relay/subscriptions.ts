// What a relay owes its publishers once it has a subscriber. The relay may always have another publisher that does not
// pass through the proxy, and a message may always be on its way, so these rules give no proof.

import type { Track } from "@moqtap/engine";
import type { MessageFacts } from "@moqtap/wire";
import { LIMITS, PATIENCE_MS, recentMap } from "../leg/limits.js";
import type { EventOf } from "../leg/requests.js";
import type { Party } from "./party.js";
import type { RelayedTrack, Tracks } from "./tracks.js";

interface Subscription {
  readonly party: Party;
  readonly demand: Demand;
  /** The relay is its subscriber. */
  readonly isUpstream: boolean;
  accepted: boolean;
  paused: boolean;
  /** It has had no end to its range, no pause and no update. */
  isPlain: boolean;
  /** The latest message that changed it. */
  seq: number;
}

/** The open subscriptions to one track, on both sides of the relay. */
class Demand {
  readonly upstream = new Set<Subscription>();
  readonly downstream = new Set<Subscription>();
  /** When an upstream one last ended. The relay may not have heard yet. */
  lostAt = Number.NEGATIVE_INFINITY;
}

/** A subscriber that wants objects, while the relay has paused every publisher. */
interface Starvation {
  readonly subscriber: Subscription;
  readonly publisher: Subscription;
  readonly since: number;
}

export class Subscriptions {
  readonly #tracks: Tracks;
  readonly #isDisturbed: (party: Party) => boolean;
  readonly #demands = new WeakMap<RelayedTrack, Demand>();
  readonly #announced = recentMap<string, { readonly party: Party; readonly seq: number }>(LIMITS.entries, () => {});
  readonly #starving = new Map<Demand, Starvation>();

  /** `isDisturbed` says whether a fault may have held a session's messages back. */
  constructor(tracks: Tracks, isDisturbed: (party: Party) => boolean) {
    this.#tracks = tracks;
    this.#isDisturbed = isDisturbed;
  }

  get isWaiting(): boolean {
    return this.#starving.size > 0;
  }

  demandFor(party: Party, name: Track): Demand | undefined {
    const track = this.#tracks.named(party, name);
    if (!track) return undefined;
    const demand = this.#demands.get(track) ?? new Demand();
    this.#demands.set(track, demand);
    return demand;
  }

  /** With no `seq`, the namespace is withdrawn. */
  announced(party: Party, namespace: Track, seq?: number): void {
    const key = party.keyOf(namespace, namespace.namespace.length);
    if (key === undefined) return;
    if (seq === undefined) this.#announced.delete(key);
    else this.#announced.set(key, { party, seq });
  }

  /** The relay has sent SUBSCRIBE_OK. */
  relayAccepted({ party, demand }: Subscription, name: Track, { seq, time }: EventOf<"ControlMessage">): void {
    const upstream = [...demand.upstream];
    const publisher = upstream[0] ?? this.#announcerOf(party, name);
    if (!publisher || party.altered || publisher.party.altered || this.#tracks.hasForgotten) return;
    party.exercise("relay-upstream-subscription");
    if (upstream.some(({ accepted }) => accepted) || time - demand.lostAt < PATIENCE_MS) return;
    if (this.#tracks.named(party, name)?.hasOtherSource) return;
    const deed = `accepted a subscription before the track's publisher, in session ${publisher.party.sessionId}, had accepted the relay's own`;
    party.accuseRelay("relay-upstream-subscription", deed, [seq, publisher.seq], false);
  }

  changed(demand: Demand, time: number): void {
    const publishers = [...demand.upstream].filter(({ accepted }) => accepted);
    const publisher = publishers.every(({ paused }) => paused) ? publishers[0] : undefined;
    const subscriber = publisher && [...demand.downstream].find(({ accepted, paused }) => accepted && !paused);
    if (demand.downstream.size > 0) publishers[0]?.party.exercise("relay-forward-state");
    if (!publisher || !subscriber) this.#starving.delete(demand);
    else this.#starving.set(demand, { publisher, subscriber, since: this.#starving.get(demand)?.since ?? time });
  }

  passTime(time: number): void {
    for (const [demand, { publisher, subscriber, since }] of this.#starving) {
      if (time - since <= PATIENCE_MS) continue;
      this.#starving.delete(demand);
      if ([publisher, subscriber].some(({ party }) => party.altered || this.#isDisturbed(party))) continue;
      const deed = `left its subscription paused for ${PATIENCE_MS / 1000} s, while session ${subscriber.party.sessionId} wanted the track's objects`;
      publisher.party.accuseRelay("relay-forward-state", deed, [publisher.seq, subscriber.seq], false);
    }
  }

  #announcerOf(party: Party, name: Track): { readonly party: Party; readonly seq: number } | undefined {
    for (let length = name.namespace.length; length >= 0 && this.#announced.size > 0; length--) {
      const found = this.#announced.get(party.keyOf(name, length) ?? "");
      if (found && !found.party.ended) return found;
    }
    return undefined;
  }
}

/** Follows one session's subscriptions, by the engine's numbers for their requests. */
export class PartySubscriptions {
  readonly #party: Party;
  readonly #all: Subscriptions;
  readonly #open = new Map<number | undefined, Subscription>();

  constructor(party: Party, all: Subscriptions) {
    this.#party = party;
    this.#all = all;
  }

  /** Whether a subscription is open, and has never asked for less than all that follows its start. */
  wantsEverything(request: number | undefined): boolean {
    return this.#open.get(request)?.isPlain ?? false;
  }

  message(event: EventOf<"ControlMessage">, facts: MessageFacts): void {
    const { role, from, request, track, seq, time } = event;
    const subscription = this.#open.get(request);
    if (role === "unsubscribe" || role === "publish-done" || (role === "request-error" && !subscription?.accepted)) {
      this.close(request, time);
    } else if (!track) {
      return;
    } else if (role === "subscribe" || role === "publish") {
      this.#begin(event, track, facts);
    } else if (role === "request-update") {
      this.#update(event, track, facts);
    } else if (role === "publish-namespace" && from === "client") {
      this.#all.announced(this.#party, track, seq);
    } else if (role === (from === "client" ? "publish-namespace-done" : "publish-namespace-cancel")) {
      this.#all.announced(this.#party, track);
    } else if (subscription && (role === "subscribe-ok" || role === "request-ok")) {
      if (role === "subscribe-ok" && from === "relay") this.#all.relayAccepted(subscription, track, event);
      subscription.accepted = true;
      this.#change(subscription, event, role === "request-ok" ? facts : {});
    }
  }

  streamEnded({ request, track, cancels, streamRole, end, time }: EventOf<"StreamEnded">): void {
    if (streamRole !== "request" || (end.kind === "Fin" && !cancels)) return;
    if (cancels === "publish-namespace" && track) this.#all.announced(this.#party, track);
    this.close(request, time);
  }

  close(request: number | undefined, time: number): void {
    const subscription = this.#open.get(request);
    if (!subscription) return;
    const { demand, isUpstream, accepted } = subscription;
    this.#open.delete(request);
    demand[isUpstream ? "upstream" : "downstream"].delete(subscription);
    if (isUpstream && accepted) demand.lostAt = time;
    this.#all.changed(demand, time);
  }

  closeAll(time: number): void {
    for (const request of this.#open.keys()) this.close(request, time);
  }

  #begin(event: EventOf<"ControlMessage">, track: Track, facts: MessageFacts): void {
    const { role, from, request, seq } = event;
    const demand = this.#all.demandFor(this.#party, track);
    if (!demand || request === undefined) return;
    const isUpstream = (role === "subscribe") === (from === "relay");
    if (this.#open.size >= LIMITS.requests) {
      // It is not followed, so the relay must be taken to have it for ever.
      if (isUpstream) demand.lostAt = Number.POSITIVE_INFINITY;
      return;
    }
    // A relay that is offered a track may accept it here and a subscriber there in one breath.
    const accepted = isUpstream && role === "publish";
    const subscription = { party: this.#party, demand, isUpstream, accepted, paused: false, isPlain: true, seq };
    this.#open.set(request, subscription);
    demand[isUpstream ? "upstream" : "downstream"].add(subscription);
    // The Forward of a client's PUBLISH is not the relay's choice.
    this.#change(subscription, event, accepted ? {} : facts);
  }

  /** An update has a number of its own. Where its track has two subscriptions, it counts in the relay's favour. */
  #update(event: EventOf<"ControlMessage">, track: Track, facts: MessageFacts): void {
    const isUpstream = event.from === "relay";
    const all = this.#all.demandFor(this.#party, track)?.[isUpstream ? "upstream" : "downstream"] ?? [];
    const own = [...all].filter(({ party }) => party === this.#party);
    for (const subscription of own) {
      subscription.isPlain = false;
      if (own.length === 1 || facts.forward === isUpstream) this.#change(subscription, event, facts);
    }
  }

  #change(
    subscription: Subscription,
    { seq, time }: EventOf<"ControlMessage">,
    { forward, filter }: Pick<MessageFacts, "forward" | "filter">,
  ): void {
    if (forward !== undefined) Object.assign(subscription, { paused: !forward, seq });
    subscription.isPlain &&= !subscription.paused && !filter?.end;
    this.#all.changed(subscription.demand, time);
  }
}
