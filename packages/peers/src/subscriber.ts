import type { GroupOrder, MessageFacts, StreamHeader } from "@moqtap/wire";
import { Aliases, Arrivals } from "./arrivals.js";
import { Deferred } from "./deferred.js";
import type { PeerEvent, ReceivedObject, StreamEnding } from "./events.js";
import type { Exchange } from "./exchange.js";
import { type Name, type Namespace, toBytes, toTuple } from "./inputs.js";
import { Peer, refusalOf } from "./peer.js";

/** A publisher that cannot count its streams sends the largest integer. */
const UNKNOWN_STREAM_COUNT = 2n ** 62n - 1n;

/** A subscriber's request. Its promises reject on a refusal, a cancellation or a close, and need not be awaited. */
interface Request<Outcome> {
  readonly requestId: bigint;
  /** Resolves with the facts of the peer's acceptance. A subscription's include its alias, whoever chose it. */
  readonly accepted: Promise<MessageFacts>;
  /** In order of arrival. */
  readonly objects: readonly ReceivedObject[];
  readonly done: Promise<Outcome>;
}

/**
 * `objects` includes those that outran SUBSCRIBE_OK, once that has named the alias. `done` resolves with the facts of
 * PUBLISH_DONE, when as many streams as it counts have ended. Where nothing counts them, it resolves when the
 * subscription's own stream and all that were opened have ended.
 */
export interface Subscription extends Request<MessageFacts> {
  unsubscribe(): void;
}

/** `done` resolves when the fetch stream ends. */
export type Fetch = Request<StreamEnding>;

/** Both ends are included. */
export interface FetchOptions {
  /** With no object, the group's first. */
  readonly start: { readonly group: bigint | number; readonly object?: bigint | number };
  /** With no object, the whole group. */
  readonly end: { readonly group: bigint | number; readonly object?: bigint | number };
  /** Default "ascending". */
  readonly groupOrder?: GroupOrder;
}

/** Subscribes and fetches on one connection, and records what arrives. It judges nothing, and never closes by itself. */
export class Subscriber extends Peer {
  readonly #aliases = new Aliases();
  readonly #fetches = new Map<bigint, { readonly groupOrder: GroupOrder; readonly arrivals: Arrivals }>();
  readonly #byStream = new Map<bigint | undefined, Arrivals>();
  /** How to fail each request whose `done` is still open. */
  readonly #unfinished = new Set<(error: Error) => void>();
  #nextAlias = 1n;

  /** Every kept object, of any track, in order of arrival. */
  get objects(): ReceivedObject[] {
    return this.eventsOf("object");
  }

  subscribe(namespace: Namespace, name: Name): Subscription {
    const track = { namespace: toTuple(namespace), trackName: toBytes(name), trackAlias: this.#nextAlias++ };
    const { trackDescribedBy, requestsEndBy } = this.session.codec.traits;
    if (trackDescribedBy === "track-status") {
      const asking = this.session.request((requestId) => ({ role: "track-status", requestId, ...track })).exchange;
      asking.onFin = (): void => asking.finish();
    }
    const { requestId, exchange, sent } = this.session.request((requestId) => ({
      role: "subscribe",
      requestId,
      ...track,
    }));
    const ownAlias = sent.trackAlias !== undefined;
    let arrivals = ownAlias ? this.#aliases.claim(sent.trackAlias) : new Arrivals();
    if (!ownAlias) this.#aliases.expectAnswer(requestId);
    let ended = false;
    const end = (): void => {
      if (!ended && arrivals.users !== undefined) arrivals.users--;
      ended = true;
      this.#aliases.answered(requestId);
    };
    const { accepted, done, fail } = this.#outcomes<MessageFacts>(exchange, end);
    const conclude = (facts: MessageFacts): void => {
      const { streamCount = 0n } = facts;
      const expected = streamCount >= UNKNOWN_STREAM_COUNT ? 0n : streamCount;
      arrivals.expected = expected;
      end();
      const check = (): void => {
        if (arrivals.ended >= expected && arrivals.ended === arrivals.opened) done.resolve(facts);
      };
      arrivals.onStreamEnd = check;
      check();
      exchange.finish();
    };

    if (requestsEndBy === "stream-end") {
      exchange.onFin = (): void => {
        accepted.reject(new Error("The peer ended the subscription without accepting it"));
        conclude({ role: "publish-done" });
      };
    }
    exchange.onMessage = (facts): void => {
      if (facts.role === "request-error") {
        fail(refusalOf(facts));
        exchange.finish();
      } else if (facts.role === "subscribe-ok") {
        if (facts.trackAlias !== undefined) arrivals = this.#aliases.claim(facts.trackAlias);
        this.#aliases.answered(requestId);
        accepted.resolve(ownAlias ? { ...facts, trackAlias: sent.trackAlias } : facts);
      } else if (facts.role === "publish-done" && requestsEndBy === "message") {
        conclude(facts);
      }
    };
    return {
      requestId,
      accepted: accepted.promise,
      done: done.promise,
      get objects(): readonly ReceivedObject[] {
        return arrivals.objects;
      },
      unsubscribe(): void {
        exchange.send({ role: "unsubscribe", requestId });
        exchange.cancel();
        fail(new Error("The subscription was ended here"));
      },
    };
  }

  fetch(namespace: Namespace, name: Name, { start, end, groupOrder = "ascending" }: FetchOptions): Fetch {
    const range = {
      start: { group: BigInt(start.group), object: BigInt(start.object ?? 0) },
      end: { group: BigInt(end.group), object: end.object === undefined ? undefined : BigInt(end.object) },
    };
    const wanted = { namespace: toTuple(namespace), trackName: toBytes(name), groupOrder, range };
    const { requestId, exchange } = this.session.request((requestId) => ({ role: "fetch", requestId, ...wanted }));
    const { accepted, done, fail } = this.#outcomes<StreamEnding>(exchange);
    const arrivals = new Arrivals();
    this.#fetches.set(requestId, { groupOrder, arrivals });
    arrivals.onStreamEnd = (ending): void => {
      this.#fetches.delete(requestId);
      done.resolve(ending);
    };
    if (this.session.codec.traits.fetchAnsweredOn === "request-stream") {
      arrivals.onStreamStart = (): void => accepted.resolve({ role: "fetch-ok" });
      exchange.onFin = (): void => exchange.finish();
    }
    exchange.onMessage = (facts): void => {
      if (facts.role === "request-error") fail(refusalOf(facts));
      else if (facts.role === "fetch-ok") accepted.resolve(facts);
      else return;
      exchange.finish();
    };
    return { requestId, accepted: accepted.promise, done: done.promise, objects: arrivals.objects };
  }

  /** Stops reading data streams, so that the publisher meets flow control. */
  pause(): void {
    this.session.setPaused(true);
  }

  resume(): void {
    this.session.setPaused(false);
  }

  /** Sends STOP_SENDING on a data stream, named as in its events. It then counts as ended. */
  stop(streamId: bigint, code: bigint | number): void {
    if (this.session.stopStream(streamId, BigInt(code))) this.#onStreamEnd(streamId, BigInt(code));
  }

  protected override groupOrderOf(fetchRequestId: bigint): GroupOrder | undefined {
    return this.#fetches.get(fetchRequestId)?.groupOrder;
  }

  protected override observe(event: PeerEvent): void {
    if (event.type === "header") {
      this.#onHeader(event.streamId, event.header);
    } else if (event.type === "object" && this.keep) {
      const { trackAlias, streamId } = event;
      const isDatagram = streamId === undefined && trackAlias !== undefined;
      (isDatagram ? this.#aliases.arrivalsOf(trackAlias) : this.#byStream.get(streamId))?.objects.push(event);
    } else if (event.type === "streamEnd") {
      this.#onStreamEnd(event.streamId, event.ending);
    } else if (event.type === "closed") {
      for (const fail of this.#unfinished) fail(this.session.closeError as Error);
    }
  }

  #outcomes<Outcome>(
    exchange: Exchange,
    onFailure?: () => void,
  ): {
    accepted: Deferred<MessageFacts>;
    done: Deferred<Outcome>;
    fail: (error: Error) => void;
  } {
    const [accepted, done] = [new Deferred<MessageFacts>(), new Deferred<Outcome>()];
    const fail = (error: Error): void => {
      onFailure?.();
      accepted.reject(error);
      done.reject(error);
    };
    exchange.onAbort = fail;
    this.#unfinished.add(fail);
    void Promise.allSettled([accepted.promise, done.promise]).then(() => this.#unfinished.delete(fail));
    return { accepted, done, fail };
  }

  #onHeader(streamId: bigint, header: StreamHeader): void {
    const arrivals =
      header.streamKind === "fetch"
        ? this.#fetches.get(header.requestId ?? 0n)?.arrivals
        : this.#aliases.arrivalsOf(header.trackAlias);
    if (arrivals === undefined) return;
    arrivals.opened++;
    arrivals.onStreamStart?.();
    this.#byStream.set(streamId, arrivals);
  }

  #onStreamEnd(streamId: bigint, ending: StreamEnding): void {
    const arrivals = this.#byStream.get(streamId);
    if (arrivals === undefined) return;
    this.#byStream.delete(streamId);
    arrivals.ended++;
    arrivals.onStreamEnd?.(ending);
  }
}
