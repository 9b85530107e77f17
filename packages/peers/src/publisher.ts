import type { MessageFacts } from "@moqtap/wire";
import { Deferred } from "./deferred.js";
import type { PeerEvent } from "./events.js";
import type { Exchange } from "./exchange.js";
import { type Feed, openDataStream, SubscriptionFeed } from "./feed.js";
import {
  compareIds,
  isUnder,
  keyOf,
  type Name,
  type Namespace,
  type ObjectInput,
  placedBodyOf,
  toBytes,
  toTuple,
} from "./inputs.js";
import type { DataStream } from "./outgoing-stream.js";
import { INTERNAL_ERROR, Peer, refusalOf } from "./peer.js";
import { hasRole, type Session } from "./session.js";

type StoredObject = ReturnType<typeof placedBodyOf>;

/** A track that a publisher offers. Every subscription to it is accepted. */
export interface Track {
  /** The next subscription that no earlier call has been given. Rejects if the session closes first. */
  subscribed(): Promise<Feed>;
  /** Adds objects for FETCH to find. */
  store(objects: Iterable<ObjectInput>): this;
}

class OfferedTrack implements Track {
  readonly #stored: StoredObject[] = [];
  readonly #unclaimed: Feed[] = [];
  readonly #waiting: Deferred<Feed>[] = [];

  constructor(private readonly session: Session) {}

  async subscribed(): Promise<Feed> {
    const feed = this.#unclaimed.shift();
    if (feed !== undefined) return feed;
    if (this.session.closeError !== undefined) throw this.session.closeError;
    const next = new Deferred<Feed>();
    this.#waiting.push(next);
    return next.promise;
  }

  store(objects: Iterable<ObjectInput>): this {
    for (const object of objects) this.#stored.push(placedBodyOf(object));
    return this;
  }

  add(feed: Feed): void {
    const waiting = this.#waiting.shift();
    if (waiting === undefined) this.#unclaimed.push(feed);
    else waiting.resolve(feed);
  }

  /** The stored objects in a fetch's range, in ascending order. */
  find({ start, end }: NonNullable<MessageFacts["range"]>): StoredObject[] {
    const compare = (object: StoredObject, group: bigint, objectId = object.objectId): number =>
      compareIds(object.groupId, group) || compareIds(object.objectId, objectId);
    return this.#stored
      .filter((each) => compare(each, start.group, start.object) >= 0 && compare(each, end.group, end.object) <= 0)
      .sort((a, b) => compare(a, b.groupId, b.objectId));
  }

  hasObjectAfter({ groupId, objectId }: StoredObject): boolean {
    return this.#stored.some((each) => (compareIds(each.groupId, groupId) || compareIds(each.objectId, objectId)) > 0);
  }

  close(error: Error): void {
    for (const waiting of this.#waiting.splice(0)) waiting.reject(error);
  }
}

/** Serves tracks on one connection. Add them in the tick in which it is made, or before they are asked for. */
export class Publisher extends Peer {
  readonly #tracks = new Map<string, OfferedTrack>();
  /** Where namespaces are only told to those who ask: ours, and each asker's prefix. */
  readonly #namespaces: Uint8Array[][] = [];
  readonly #askers = new Map<Exchange, readonly Uint8Array[]>();
  #nextAlias = 1n;

  /** Offers a track, or returns it if it is already offered. */
  track(namespace: Namespace, name: Name): Track {
    const key = keyOf([...toTuple(namespace), toBytes(name)]);
    const track = this.#tracks.get(key) ?? new OfferedTrack(this.session);
    this.#tracks.set(key, track);
    return track;
  }

  /** Sends PUBLISH_NAMESPACE, or ANNOUNCE. Resolves when the peer accepts it, or at once where the peer must ask. */
  publishNamespace(namespace: Namespace): Promise<void> {
    const tuple = toTuple(namespace);
    if (!this.#offersNamespaces) {
      this.#namespaces.push(tuple);
      for (const [exchange, prefix] of this.#askers) {
        if (isUnder(tuple, prefix)) exchange.send({ role: "namespace", namespace: tuple.slice(prefix.length) });
      }
      return Promise.resolve();
    }
    const { exchange } = this.session.request((requestId) => ({
      role: "publish-namespace",
      requestId,
      namespace: tuple,
    }));
    const answer = new Deferred();
    exchange.onAbort = answer.reject;
    exchange.onMessage = (facts): void => {
      if (facts.role === "request-ok") answer.resolve();
      if (facts.role !== "request-error") return;
      answer.reject(refusalOf(facts));
      exchange.finish();
    };
    return answer.promise;
  }

  protected override onRequest(facts: MessageFacts, exchange: Exchange): void {
    const { role, requestId = 0n, namespace = [], trackName, range } = facts;
    const track = trackName && this.#tracks.get(keyOf([...namespace, trackName]));
    if (track !== undefined && role === "subscribe") {
      track.add(new SubscriptionFeed(this.session, exchange, requestId, facts.trackAlias ?? this.#nextAlias++));
      return;
    }
    const found = track && range ? track.find(range) : [];
    if (track && found.length > 0) {
      void this.#serveFetch(facts, exchange, track, found);
    } else if (track && role === "track-status") {
      exchange.send({ role: "request-ok", answers: role, requestId, namespace, trackName });
      exchange.finish();
    } else if (role === "subscribe-namespace" && !this.#offersNamespaces) {
      this.#answerAsker(exchange, namespace);
    } else {
      super.onRequest(facts, exchange);
    }
  }

  get #offersNamespaces(): boolean {
    return hasRole(this.session.codec, "publish-namespace");
  }

  #answerAsker(exchange: Exchange, prefix: readonly Uint8Array[]): void {
    const known = this.#namespaces.filter((tuple) => isUnder(tuple, prefix));
    const namespaceCount = BigInt(known.length);
    exchange.send({
      role: "request-ok",
      answers: "subscribe-namespace",
      requestId: 0n,
      namespace: prefix,
      namespaceCount,
    });
    for (const tuple of known) exchange.send({ role: "namespace", namespace: tuple.slice(prefix.length) });
    this.#askers.set(exchange, prefix);
    exchange.onAbort = (): void => void this.#askers.delete(exchange);
  }

  protected override observe(event: PeerEvent): void {
    if (event.type !== "closed") return;
    for (const track of this.#tracks.values()) track.close(this.session.closeError as Error);
  }

  async #serveFetch(
    facts: MessageFacts,
    exchange: Exchange,
    track: OfferedTrack,
    ascending: StoredObject[],
  ): Promise<void> {
    const { session } = this;
    const { requestId = 0n, groupOrder = "ascending" } = facts;
    const last = ascending.at(-1) as StoredObject;
    const end = { group: last.groupId, object: last.objectId };
    exchange.send({
      role: "fetch-ok",
      requestId,
      groupOrder,
      end,
      largest: track.hasObjectAfter(last) ? undefined : end,
    });

    const header = { streamKind: "fetch", requestId } as const;
    const writer = session.codec.createStreamWriter(header, { groupOrder });
    const onRequestStream = session.codec.traits.fetchAnsweredOn === "request-stream";
    const stream = openDataStream(
      session,
      header,
      writer,
      new Set<DataStream>(),
      onRequestStream ? exchange.stream?.send : undefined,
    );
    exchange.onAbort = (): void => stream.reset(session.cancelCode);
    exchange.onMessage = ({ role }): void => {
      if (role === "fetch-cancel") stream.reset(session.cancelCode);
    };
    // The sort is stable, so objects still ascend within each group.
    const objects =
      groupOrder === "ascending" ? ascending : ascending.toSorted((a, b) => compareIds(b.groupId, a.groupId));
    try {
      for (const object of objects) if (!(await stream.writeFields(object))) break;
      stream.finish();
      exchange.finish();
    } catch (error) {
      // Nobody awaits a fetch that is being served, so the close is what carries the cause.
      this.close(INTERNAL_ERROR, `a stored object cannot be sent: ${(error as Error).message}`);
    }
  }
}
