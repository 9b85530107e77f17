// moq-lite's messages, most of which do not say their type, and their facts in the terms of the IETF drafts.

import { decodeError, Reader } from "../bytes/reader.js";
import { quicVarint } from "../bytes/varint.js";
import { refuse, Writer } from "../bytes/writer.js";
import type { ControlMessage, Decoded } from "../contract/codec.js";
import type { MessageFacts, MessageIntent, TrackFacts } from "../contract/roles.js";
import { factsFrom, type Meanings } from "../control/meanings.js";
import { ControlPlane, type MessageTable } from "../control/messages.js";

const SLASH = 0x2f;
const MOST_URGENT = 255;

function split(path: Uint8Array): Uint8Array[] {
  const segments: Uint8Array[] = [];
  for (let start = 0; start < path.length; ) {
    const slash = path.indexOf(SLASH, start);
    const end = slash < 0 ? path.length : slash;
    if (end > start) segments.push(path.subarray(start, end));
    start = end + 1;
  }
  return segments;
}

function join(namespace: readonly Uint8Array[]): Uint8Array {
  const writer = new Writer(quicVarint);
  for (const [index, segment] of namespace.entries()) {
    if (index > 0) writer.byte(SLASH, "namespace");
    writer.bytes(segment);
  }
  return writer.finish();
}

const priorityOf = (urgency: unknown): unknown => (urgency === undefined ? undefined : MOST_URGENT - Number(urgency));
/** As the IETF drafts number the orders: 1 is ascending and 2 descending. */
const orderOf = (ordered: unknown): unknown => (ordered === undefined ? undefined : 2 - Number(ordered));

export class LitePlane extends ControlPlane {
  constructor(messages: MessageTable) {
    super({ varint: quicVarint, messageLength: "varint", messages });
  }

  protected override withMessages(messages: MessageTable): LitePlane {
    return new LitePlane(messages);
  }

  /** Whether a frame that is one of `types` starts with a number that says which. */
  isTyped(types: readonly string[]): boolean {
    return types.some((type) => this.declaration(type).id !== undefined);
  }

  typeAmong(types: readonly string[], id: number | undefined): string | undefined {
    return types.find((each) => this.declaration(each).id === id);
  }

  /** Decodes a frame in a place where only `types` may stand. */
  decodeAmong(types: readonly string[], frame: Uint8Array, origin = 0): Decoded<ControlMessage> {
    const reader = new Reader(quicVarint, frame);
    reader.origin = origin;
    const id = this.isTyped(types) ? reader.number("type") : undefined;
    const type = this.typeAmong(types, id);
    if (reader.failed) return { ok: false, error: reader.error() };
    if (type === undefined) return this.unknownType(reader, id ?? 0, `that of ${types.join(" or ")}`);
    return this.decodeFromLength(reader, type);
  }

  /** Decodes a frame from an unknown place, if it can be only one message. */
  decodeAlone(frame: Uint8Array): Decoded<ControlMessage> {
    const readings = Object.keys(this.layout.messages).map((type) => this.decodeAmong([type], frame));
    const fitting = readings.filter((reading) => reading.ok);
    if (fitting.length === 1) return fitting[0] as Decoded<ControlMessage>;
    const types = fitting.map(({ value }) => value.type).join(" or ");
    const problem = `is not sent, and the bytes fit ${types || "no message"}`;
    return { ok: false, error: decodeError("invalid", "type", 0, problem) };
  }

  override describe(message: ControlMessage): MessageFacts {
    const stated = this.meaningsOf(message);
    const role = stated.namespaceActive === 0 ? "namespace-done" : this.declaration(message.type).role;
    return factsFrom(role, {
      ...stated,
      requestId: stated.subscriptionId,
      trackAlias: stated.subscriptionId,
      namespace: stated.joinedNamespace && split(stated.joinedNamespace as Uint8Array),
      subscriberPriority: priorityOf(stated.subscriberUrgency),
      defaultPriority: priorityOf(stated.publisherUrgency),
      groupOrder: orderOf(stated.subscriberOrdered),
      trackGroupOrder: orderOf(stated.publisherOrdered),
    });
  }

  protected override meaningsFor(intent: MessageIntent): Meanings {
    const meanings = super.meaningsFor(intent, undefined);
    if (intent.role === "fetch") this.#checkRange(intent.range);
    const joinedNamespace = "namespace" in intent && intent.namespace ? join(intent.namespace) : undefined;
    const { defaultPriority, trackGroupOrder } = intent as TrackFacts;
    return {
      ...meanings,
      joinedNamespace,
      subscriptionId: meanings.requestId,
      namespaceActive: 1,
      publisherUrgency: priorityOf(defaultPriority),
      publisherOrdered: trackGroupOrder && Number(trackGroupOrder === "ascending"),
    };
  }

  #checkRange({ start, end }: NonNullable<MessageFacts["range"]>): void {
    if (start.group !== end.group) refuse("range", "spans several groups, and a fetch is for one");
    const fetch = Object.values(this.layout.messages).find(({ role }) => role === "fetch");
    const hasBounds = Object.values(fetch?.fields ?? {}).some(({ meaning }) => meaning === "startObject");
    if (!hasBounds && (start.object > 0n || end.object !== undefined)) refuse("range", "must be a whole group");
  }
}
