// Sends one track to one subscriber. Each subgroup has its own queue, so a slow subscriber holds up no other.

import { codec } from "@moqtap/draft-16";
import type { ObjectWriter } from "@moqtap/wire";
import type { Session } from "./session.js";
import { compare, type EndStatus, type Listener, type Location, type MediaObject, type Track } from "./track.js";
import { ignore, sleep } from "./waiting.js";

/** Data waits this long behind its reply, so that on a good path a subscriber has nothing to buffer. */
export const REPLY_LEAD_MS = 50;
/** A subgroup that has waited this long for stream credit is no longer worth sending. */
const STALE_MS = 1000;
const CANCELLED = { streamErrorCode: 1 };
const DELIVERY_TIMEOUT = { streamErrorCode: 2 };

type Writer = WritableStreamDefaultWriter<Uint8Array>;

interface Subgroup {
  readonly encoder: ObjectWriter;
  /** Settles after all that is queued, with undefined once the stream takes no more. */
  queue: Promise<Writer | undefined>;
}

const keyOf = ({ group, subgroup }: MediaObject): string => `${group}/${subgroup}`;

export class Feed implements Listener {
  /** The largest object at the time of subscribing. What follows it is sent. */
  readonly joinedAt: Location | undefined;
  active = true;
  readonly #lead = sleep(REPLY_LEAD_MS);
  readonly #subgroups = new Map<string, Subgroup>();
  readonly #opening = new Set<string>();
  #streamCount = 0;

  constructor(
    readonly track: Track,
    private readonly session: Session,
    private readonly requestId: bigint,
    private readonly trackAlias: bigint,
    private readonly datagrams: Writer,
  ) {
    this.joinedAt = track.largest && { group: track.largest.group, object: track.largest.object };
    const parameters = this.joinedAt ? [{ type: "LARGEST_OBJECT", value: this.joinedAt }] : [];
    session.send("SUBSCRIBE_OK", { requestId, trackAlias, parameters });
    if (track.status) this.end(track.status);
    else track.listeners.add(this);
  }

  object(object: MediaObject): void {
    if (this.joinedAt && compare(object, this.joinedAt) <= 0) return;
    const { payload, priority } = object;
    const fields = { trackAlias: this.trackAlias, groupId: BigInt(object.group), priority };
    const objectId = BigInt(object.object);
    if (object.subgroup === undefined) {
      const datagram = codec.encodeDatagram({ ...fields, objectId, payload });
      this.#lead.then(() => this.datagrams.write(datagram)).catch(ignore);
      return;
    }
    const key = keyOf(object);
    let subgroup = this.#subgroups.get(key);
    if (!subgroup) {
      const subgroupId = BigInt(object.subgroup);
      const encoder = codec.createStreamWriter({ streamKind: "subgroup", ...fields, subgroupId });
      subgroup = { encoder, queue: this.#open(key, priority) };
      this.#subgroups.set(key, subgroup);
      this.#enqueue(subgroup, (writer) => writer.write(encoder.header));
    }
    const { encoder } = subgroup;
    this.#enqueue(subgroup, (writer) => writer.write(encoder.encode({ objectId, payload })));
  }

  subgroupEnd(last: MediaObject, complete: boolean): void {
    const subgroup = this.#subgroups.get(keyOf(last));
    if (!complete && this.session.bug === "relay-reset-before-open" && this.#opening.has(keyOf(last))) {
      throw new TypeError("Cannot read properties of undefined (reading 'abort')");
    }
    if (subgroup) this.#finish(subgroup, complete);
  }

  /** PUBLISH_DONE counts the streams, so it follows the last of them. */
  end(statusCode: EndStatus): void {
    const queues = [...this.#subgroups.values()].map((subgroup) => this.#finish(subgroup, false));
    void Promise.all([this.#lead, ...queues]).then(() => {
      const { requestId } = this;
      if (this.active) this.session.send("PUBLISH_DONE", { requestId, statusCode, streamCount: this.#streamCount });
      this.active = false;
    });
  }

  cancel(): void {
    this.active = false;
    this.track.listeners.delete(this);
    if (this.session.bug === "relay-leaver-drops-all") this.track.listeners.clear();
    for (const subgroup of this.#subgroups.values()) this.#finish(subgroup, false);
  }

  async #open(key: string, priority: number): Promise<Writer | undefined> {
    await this.#lead;
    const askedAt = performance.now();
    this.#opening.add(key);
    const stream = await this.session.transport.createUnidirectionalStream({ sendOrder: -priority }).catch(ignore);
    this.#opening.delete(key);
    if (!stream) return undefined;
    this.#streamCount++;
    if (this.active && performance.now() - askedAt < STALE_MS) return stream.getWriter();
    if (this.session.bug !== "relay-leaks-late-streams") stream.abort(DELIVERY_TIMEOUT).catch(ignore);
    return undefined;
  }

  #enqueue(subgroup: Subgroup, step: (writer: Writer) => Promise<void>): void {
    subgroup.queue = subgroup.queue.then(async (writer) => {
      try {
        if (writer) await step(writer);
        return writer;
      } catch {
        // STOP_SENDING gives up this subgroup alone.
        if (this.session.bug === "relay-stop-ends-subscription") this.cancel();
        writer?.abort(CANCELLED).catch(ignore);
        return undefined;
      }
    });
  }

  #finish(subgroup: Subgroup, complete: boolean): Promise<unknown> {
    this.#enqueue(subgroup, (writer) => (complete ? writer.close() : writer.abort(CANCELLED)));
    subgroup.queue = subgroup.queue.then(() => undefined);
    return subgroup.queue;
  }
}
