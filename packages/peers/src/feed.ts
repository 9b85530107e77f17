import type { SendStream } from "@moqtap/engine";
import type { DatagramFields, MessageFacts, MessageIntent, ObjectWriter, StreamHeaderFields } from "@moqtap/wire";
import type { Exchange } from "./exchange.js";
import { bodyOf, DEFAULT_PRIORITY, type ObjectInput } from "./inputs.js";
import { DataStream, type OutgoingStream } from "./outgoing-stream.js";
import type { Session } from "./session.js";

/** How `Feed.send` carries an object. */
export type Delivery = "stream-per-group" | "stream-per-object" | "datagram";

export interface SubgroupOptions extends Pick<ObjectInput, "groupId" | "subgroupId" | "priority"> {
  /** Later drafts must say in the header that objects will have extensions. */
  readonly hasExtensions?: boolean;
  readonly endOfGroup?: boolean;
  /** Default true on the drafts that can say so. */
  readonly startsAtFirstObject?: boolean;
  /** Where objects are numbered by position, and a stream may start inside its group. Default 0. */
  readonly firstObjectId?: bigint;
}

type Details<Role> = Partial<Omit<Extract<MessageIntent, { readonly role: Role }>, "role">>;

/** The publisher's side of one subscription. */
export interface Feed {
  readonly requestId: bigint;
  readonly trackAlias: bigint;
  /** False after `done`, an unsubscribe or a close. */
  readonly active: boolean;
  /**
   * Resolves once more can be sent. False if the object was not sent: the feed is over, its stream was stopped, or
   * the datagram was refused. With the default, "stream-per-group", a new group or subgroup ends the one before.
   */
  send(object: ObjectInput, delivery?: Delivery): Promise<boolean>;
  /** A stream under the caller's control. Throws if the feed is over. */
  openSubgroup(options: SubgroupOptions): OutgoingStream;
  /** Finishes the open streams, and ends the subscription: with PUBLISH_DONE, that counts the streams opened. */
  done(): void;
}

/** Opens a data stream that stays in `open` until it is over, and reports a stop. */
export function openDataStream(
  session: Session,
  header: StreamHeaderFields,
  writer: ObjectWriter,
  open: Set<DataStream>,
  send: SendStream = session.connection.openUni(),
): DataStream {
  const { streamKind } = header;
  const place =
    header.streamKind === "fetch"
      ? { requestId: header.requestId }
      : { trackAlias: header.trackAlias, groupId: header.groupId, subgroupId: header.subgroupId };
  const stream: DataStream = new DataStream(send, writer, {
    stopped: (code) => session.emit({ type: "stopped", streamKind, code, ...place }),
    over: () => open.delete(stream),
  });
  open.add(stream);
  return stream;
}

export class SubscriptionFeed implements Feed {
  onUpdate: (facts: MessageFacts) => void = () => {};
  /** The subscriber has left, or the session has closed. */
  onAbort: () => void = () => {};
  #over = false;
  #streamCount = 0n;
  #groupAfterLast = 0n;
  /** The streams that the subscriber may not have yet. */
  readonly #underWay = new Set<Promise<void>>();
  readonly #open = new Set<DataStream>();
  /** Kept after a stop, because a stopped subgroup must not be opened again. */
  #current: { readonly place: string; readonly stream: OutgoingStream } | undefined;

  constructor(
    private readonly session: Session,
    private readonly exchange: Exchange,
    readonly requestId: bigint,
    readonly trackAlias: bigint,
    acceptance: Details<"subscribe-ok"> = {},
  ) {
    exchange.onMessage = (facts): void => {
      if (facts.role === "unsubscribe") this.#abort();
      else if (facts.role === "request-update") this.onUpdate(facts);
    };
    exchange.onAbort = (): void => this.#abort();
    if (session.codec.traits.requestsEndBy === "stream-end") {
      exchange.onFin = (): void => {
        this.#abort();
        exchange.finish();
      };
    }
    exchange.send({ ...acceptance, role: "subscribe-ok", requestId, trackAlias });
  }

  get active(): boolean {
    return !this.#over && this.session.closeError === undefined;
  }

  async send(object: ObjectInput, delivery: Delivery = "stream-per-group"): Promise<boolean> {
    if (!this.active) return false;
    if (delivery === "datagram") {
      const { groupId, priority = DEFAULT_PRIORITY } = object;
      return this.sendDatagram({ ...bodyOf(object), groupId: BigInt(groupId), priority });
    }
    const {
      groupId,
      priority,
      extensions,
      subgroupId = delivery === "stream-per-object" ? object.objectId : 0,
    } = object;
    const open = (): OutgoingStream =>
      this.openSubgroup({ groupId, subgroupId, priority, hasExtensions: Boolean(extensions?.length) });
    if (delivery === "stream-per-object") {
      const stream = open();
      return stream.write(object).finally(() => stream.finish());
    }
    const place = `${groupId}/${subgroupId}`;
    if (this.#current?.place !== place) {
      this.#current?.stream.finish();
      this.#current = { place, stream: open() };
    }
    return this.#current.stream.write(object);
  }

  openSubgroup(options: SubgroupOptions): DataStream {
    if (!this.active) throw new Error("The subscription is over");
    const { groupId, subgroupId = 0, priority = DEFAULT_PRIORITY, hasExtensions, endOfGroup, firstObjectId } = options;
    const { startsAtFirstObject = this.session.codec.traits.marksFirstObject } = options;
    const place = { trackAlias: this.trackAlias, groupId: BigInt(groupId), subgroupId: BigInt(subgroupId) };
    const header = {
      streamKind: "subgroup",
      ...place,
      priority,
      hasExtensions,
      endOfGroup,
      startsAtFirstObject,
      firstObjectId,
    } as const;
    const writer = this.session.codec.createStreamWriter(header);
    this.#streamCount++;
    this.#reach(place.groupId);
    const stream = openDataStream(this.session, header, writer, this.#open);
    const { promise } = stream.settled;
    this.#underWay.add(promise);
    void promise.then(() => this.#underWay.delete(promise));
    return stream;
  }

  done(details: Details<"publish-done"> = {}): void {
    if (!this.active) return;
    this.#over = true;
    for (const stream of this.#open) stream.finish();
    const { exchange, requestId } = this;
    const counts = { streamCount: this.#streamCount, groupAfterLast: this.#groupAfterLast };
    exchange.send({ ...counts, ...details, role: "publish-done", requestId });
    // Where no message counts the streams, the FIN says that all of them are accounted for.
    if (this.session.codec.traits.requestsEndBy === "message") exchange.finish();
    else void Promise.all(this.#underWay).then(() => exchange.finish());
  }

  /** For a stream that was opened elsewhere, and that PUBLISH_DONE counts. */
  countStream(): void {
    this.#streamCount++;
  }

  #reach(groupId: bigint): void {
    if (groupId >= this.#groupAfterLast) this.#groupAfterLast = groupId + 1n;
  }

  sendDatagram(object: Omit<DatagramFields, "trackAlias">): boolean {
    const { codec, connection } = this.session;
    const fields = { ...object, trackAlias: this.trackAlias };
    const why = connection.sendDatagram(codec.encodeDatagram(fields));
    this.#reach(fields.groupId);
    if (why === "sent") return true;
    this.session.emit({ type: "datagramNotSent", groupId: fields.groupId, objectId: fields.objectId, why });
    return false;
  }

  #abort(): void {
    if (this.#over) return;
    this.#over = true;
    this.exchange.abandon();
    this.onAbort();
    for (const stream of this.#open) stream.reset(this.session.cancelCode);
    if (this.session.closeError === undefined) this.session.emit({ type: "unsubscribed", requestId: this.requestId });
  }
}
