// The receiving half of a session: subscriptions, fetches, and the way from a track alias to its sink.

import { codec } from "@moqtap/draft-16";
import type { ObjectHeader, StreamHeader } from "@moqtap/wire";
import type { Fields, Session } from "./session.js";
import { type EndStatus, type Location, type MediaObject, NAMESPACE, type Refusal, type Sink } from "./track.js";
import { readAll, Signal, within } from "./waiting.js";

/** A stream that is reset before its header cannot be counted, so these waits need an end. */
const DRAIN_MS = 3000;
const FETCH_MS = 2000;
const MAX_BACKLOG = 1000;

export class Subscription {
  readonly accepted = new Signal<boolean>();
  readonly done = new Signal<EndStatus>();
  /** Every stream that PUBLISH_DONE counted has ended. */
  readonly complete = new Signal();
  refusal: Refusal | undefined;
  largest: Location | undefined;
  id: Promise<number> | undefined;
  streamsEnded = 0;
  streamCount = Infinity;

  constructor(readonly sink: Sink) {}

  interrupt(): void {
    this.accepted.resolve(false);
    this.done.resolve("INTERNAL_ERROR");
    this.complete.resolve();
  }

  checkStreams(): void {
    if (this.streamsEnded >= this.streamCount) this.complete.resolve();
  }
}

export class RequestError extends Error {
  constructor(readonly code: Refusal) {
    super(`The request failed: ${code}`);
  }
}

export function rangeOf(trackName: string, start: Location, end: Location): Fields {
  const endLocation = { group: end.group, object: end.object === Infinity ? 0 : end.object + 1 };
  const startLocation = { group: start.group, object: start.object };
  return { fetchType: 1, standalone: { trackNamespace: NAMESPACE, trackName, startLocation, endLocation } };
}

const refusalOf = (code: bigint): Refusal => codec.codes.byMessage.get("REQUEST_ERROR")?.get(code) ?? "INTERNAL_ERROR";

function toObject(header: ObjectHeader, payload: Uint8Array): MediaObject {
  const subgroup = header.subgroupId === undefined ? undefined : Number(header.subgroupId);
  const { groupId, objectId, priority = 128 } = header;
  return { group: Number(groupId), object: Number(objectId), subgroup, priority, payload };
}

export class Subscriber {
  readonly #backlog = new Map<bigint, ((subscription: Subscription) => void)[]>();
  readonly #fetches = new Map<number, { take(object: MediaObject): void; ended: Signal<boolean> }>();
  /** By track, the last subscription that the peer had no reason to call a duplicate. */
  readonly #latest = new Map<string, Subscription>();
  #accepting = true;

  constructor(
    readonly session: Session,
    readonly aliases = new Map<bigint, Subscription>(),
  ) {
    void readAll(session.transport.incomingUnidirectionalStreams, (stream) => {
      if (this.#accepting) void this.#readStream(stream);
    });
    void readAll(session.transport.datagrams.readable, (bytes) => {
      const decoded = codec.decodeDatagram(bytes);
      if (!decoded.ok || decoded.value.kind !== "object" || decoded.value.object.status) return;
      const { object, payload } = decoded.value;
      this.#route(object.trackAlias ?? 0n, ({ sink }) => sink.object(toObject(object, payload)));
    });
  }

  subscribe(trackName: string, sink: Sink): Subscription {
    const subscription = new Subscription(sink);
    const parameters = [{ type: "SUBSCRIPTION_FILTER", value: { filterType: 2 } }];
    void this.session.closed.promise.then(() => subscription.interrupt());
    subscription.id = this.session.request(
      "SUBSCRIBE",
      { trackNamespace: NAMESPACE, trackName, parameters },
      (reply) => {
        if (reply.type === "SUBSCRIBE_OK") {
          const { largest } = codec.describe(reply);
          subscription.largest = largest && { group: Number(largest.group), object: Number(largest.object) };
          this.aliases.set(reply.trackAlias, subscription);
          for (const deliver of this.#backlog.get(reply.trackAlias) ?? []) deliver(subscription);
          this.#backlog.delete(reply.trackAlias);
          subscription.accepted.resolve(true);
        } else if (reply.type === "PUBLISH_DONE") {
          subscription.streamCount = Number(reply.streamCount);
          subscription.checkStreams();
          subscription.accepted.resolve(false);
          subscription.done.resolve(reply.statusCode === 2n ? "TRACK_ENDED" : "INTERNAL_ERROR");
        } else if (reply.type === "REQUEST_ERROR") {
          subscription.refusal = refusalOf(reply.errorCode);
          subscription.interrupt();
        }
        if (subscription.refusal !== "DUPLICATE_SUBSCRIPTION") this.#latest.set(trackName, subscription);
        else this.unsubscribe(this.#latest.get(trackName));
      },
    );
    return subscription;
  }

  unsubscribe(subscription: Subscription | undefined): void {
    void subscription?.id?.then((requestId) => this.session.send("UNSUBSCRIBE", { requestId }));
    subscription?.interrupt();
  }

  /** Waits for the streams that PUBLISH_DONE has overtaken. */
  drain({ complete }: Subscription): Promise<void> {
    return this.session.bug === "player-endless-drain" ? complete.promise : within(DRAIN_MS, complete.promise);
  }

  /** Gives whether the whole answer came in time. Rejects with a `RequestError` if it is refused. */
  async fetch(fields: Fields, take: (object: MediaObject) => void): Promise<boolean> {
    const ended = new Signal<boolean>();
    let refusal: Refusal | undefined;
    const id = this.session.request("FETCH", fields, (reply) => {
      if (reply.type !== "REQUEST_ERROR") return;
      refusal = refusalOf(reply.errorCode);
      ended.resolve(false);
    });
    void id.then((requestId) => this.#fetches.set(requestId, { take, ended }));
    void this.session.closed.promise.then(() => ended.resolve(false));
    const whole = await within(FETCH_MS, ended.promise);
    if (refusal) throw new RequestError(refusal);
    if (whole === undefined) void id.then((requestId) => this.session.send("FETCH_CANCEL", { requestId }));
    return whole ?? false;
  }

  /** Data can outrun the SUBSCRIBE_OK that names its alias, and then waits for it. */
  #route(alias: bigint, deliver: (subscription: Subscription) => void): void {
    const subscription = this.aliases.get(alias);
    const backlog = this.#backlog.get(alias) ?? [];
    if (subscription) deliver(subscription);
    else if (this.session.bug === "player-unknown-alias") throw new Error(`Unknown track alias ${alias}`);
    else if (backlog.length < MAX_BACKLOG) this.#backlog.set(alias, [...backlog, deliver]);
  }

  async #readStream(stream: ReadableStream<Uint8Array>): Promise<void> {
    const { bug } = this.session;
    const framer = codec.createStreamFramer();
    let header: StreamHeader | undefined;
    let current: ObjectHeader | undefined;
    let parts: Uint8Array[] = [];
    let last: MediaObject | undefined;
    let lost = false;
    const error = await readAll(stream, (chunk) => {
      if (!lost) framer.push(chunk);
      for (let frame = framer.next(); frame; frame = framer.next()) {
        if (frame.kind === "lost") lost = true;
        else if (frame.kind === "header") header = frame.header;
        else {
          if (frame.kind === "object") [current, parts] = [frame.object, [frame.bytes.subarray(frame.headerLength)]];
          else parts.push(frame.bytes);
          if (frame.remaining > 0 || !header || !current || current.status || current.marker) continue;
          const object = toObject(current, Buffer.concat(parts));
          last = object;
          if (header.streamKind === "fetch") this.#fetches.get(Number(header.requestId))?.take(object);
          else this.#route(header.trackAlias, ({ sink }) => sink.object(object));
        }
      }
    });
    const complete = !error && !lost && !framer.unfinished();
    if (!header) {
      if (bug === "player-stops-accepting") this.#accepting = false;
    } else if (header.streamKind === "fetch") {
      this.#fetches.get(Number(header.requestId))?.ended.resolve(complete);
    } else {
      if (error && bug === "player-unhandled-reset" && this.session.open) throw error;
      if (error && bug === "player-reset-clears-backlog") this.#backlog.delete(header.trackAlias);
      this.#route(header.trackAlias, (subscription) => {
        if (last) subscription.sink.subgroupEnd(last, complete);
        subscription.streamsEnded++;
        subscription.checkStreams();
      });
    }
  }
}
