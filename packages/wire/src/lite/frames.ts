// Group streams, and the bare frames that answer a fetch. A frame is an object whose ID is its place in the group.

import { hex, NO_BYTES, Reader } from "../bytes/reader.js";
import { quicVarint } from "../bytes/varint.js";
import { checkedInteger, refuse, Writer } from "../bytes/writer.js";
import type {
  Extension,
  ObjectFields,
  ObjectFrame,
  ObjectHeader,
  ObjectWriter,
  StreamFrame,
  StreamFramer,
  StreamHeaderFields,
  StreamRepair,
  SubgroupHeader,
} from "../contract/data-plane.js";
import type { FieldEdits, ObjectEdit } from "../contract/editing.js";
import type { GroupOrder, Location } from "../contract/roles.js";
import type { Fields } from "../control/fields.js";
import { checkEdits, editField, readPart, rewriteVarint } from "../control/splice.js";
import { editedObject, INTEGER, PAYLOAD, payloadOf, present } from "../data/edit-fields.js";
import { PayloadFramer } from "../data/payload-framer.js";
import type { FrameLayout } from "./definition.js";

/** Any step between two timestamps up to this fits a varint. */
const MAX_TIMESTAMP = 2n ** 61n - 1n;
const NO_EXTENSIONS: readonly Extension[] = Object.freeze([]);

const zigzag = (step: bigint): bigint => (step < 0n ? -2n * step - 1n : 2n * step);
const unzigzag = (value: bigint): bigint => (value >> 1n) ^ -(value & 1n);

export class Frame implements ObjectHeader {
  readonly subgroupId: bigint | undefined;
  readonly priority: undefined = undefined;
  readonly status: undefined = undefined;
  readonly marker: undefined = undefined;

  constructor(
    readonly streamKind: ObjectHeader["streamKind"],
    readonly trackAlias: bigint | undefined,
    readonly groupId: bigint,
    readonly objectId: bigint,
    readonly indexInStream: number,
    readonly timestamp: bigint | undefined,
    readonly payloadLength: number,
  ) {
    this.subgroupId = streamKind === "datagram" ? undefined : 0n;
  }

  extensions(): readonly Extension[] {
    return NO_EXTENSIONS;
  }
}

/** What can be edited in a frame. Its ID is its place, and is not sent. */
export function frameFields({ timestamps }: FrameLayout): Fields {
  return present({ timestamp: timestamps && INTEGER, payloadLength: INTEGER, payload: PAYLOAD });
}

function writeFrameHeader(step: bigint | undefined, payloadLength: number): Writer {
  const writer = new Writer(quicVarint);
  if (step !== undefined) writer.varint(zigzag(step), "timestamp");
  return writer.varint(payloadLength, "payloadLength");
}

function readGroupHeader(reader: Reader, layout: FrameLayout): SubgroupHeader | undefined {
  const start = reader.position;
  const type = reader.number("type");
  if (type !== layout.groupStreamType) reader.fail("type", start, `is ${hex(type)}, not a group stream`);
  return reader.within(reader.number("length"), "GROUP", (): SubgroupHeader => {
    const place = { trackAlias: reader.varint("subscribeId"), groupId: reader.varint("groupSequence") };
    const firstObjectId = layout.frameStart ? reader.varint("frameStart") : 0n;
    return {
      streamKind: "subgroup",
      type: BigInt(type),
      ...place,
      subgroupId: 0n,
      subgroupIdMode: 0,
      priority: undefined,
      hasExtensions: false,
      // Where a stream can hold part of a group, its FIN need not be the group's end.
      endOfGroup: !layout.frameStart,
      startsAtFirstObject: firstObjectId === 0n,
      firstObjectId,
    };
  });
}

export class FrameFramer extends PayloadFramer implements StreamFramer {
  groupOrder: GroupOrder = "ascending";
  readonly #layout: FrameLayout;
  /** Undefined until a group stream's header has been read. */
  #start: Location | undefined;
  #trackAlias: bigint | undefined;
  #fetchHeaderIsDue: boolean;
  #count = 0;
  #timestamp = 0n;

  /** With `fetched`, the stream has no header, and starts at that frame. */
  constructor(layout: FrameLayout, maxHeaderBytes = 64 * 1024, fetched?: Location) {
    super(quicVarint, maxHeaderBytes);
    this.#layout = layout;
    this.#start = fetched;
    this.#fetchHeaderIsDue = fetched !== undefined;
  }

  override next(): StreamFrame | undefined {
    if (!this.#fetchHeaderIsDue) return super.next();
    this.#fetchHeaderIsDue = false;
    const header = { streamKind: "fetch", type: 0n, requestId: undefined } as const;
    return { kind: "header", header, bytes: NO_BYTES, violation: undefined };
  }

  createRepair(): StreamRepair {
    return new TimestampRepair(this.#layout);
  }

  protected override parse(reader: Reader): StreamFrame | undefined {
    return this.#start ? this.#parseFrame(reader, this.#start) : this.#parseHeader(reader);
  }

  #parseHeader(reader: Reader): StreamFrame | undefined {
    const start = reader.position;
    const header = readGroupHeader(reader, this.#layout);
    if (reader.failed || !header) return undefined;
    this.#trackAlias = header.trackAlias;
    this.#start = { group: header.groupId, object: header.firstObjectId ?? 0n };
    return { kind: "header", header, bytes: this.take(reader.position - start, 0), violation: undefined };
  }

  #parseFrame(reader: Reader, { group, object }: Location): StreamFrame | undefined {
    const start = reader.position;
    const timestamp = this.#layout.timestamps ? this.#timestamp + unzigzag(reader.varint("timestamp")) : undefined;
    if (timestamp !== undefined && (timestamp < 0n || timestamp > MAX_TIMESTAMP)) {
      reader.fail("timestamp", start, `comes to ${timestamp}, outside 0 to 2^61 - 1`);
    }
    const lengthAt = reader.position;
    const length = reader.number("payloadLength");
    if (length > Number.MAX_SAFE_INTEGER) reader.fail("payloadLength", lengthAt, "is above 2^53 - 1");
    if (reader.failed) return undefined;

    const index = this.#count++;
    const kind = this.#trackAlias === undefined ? "fetch" : "subgroup";
    this.#timestamp = timestamp ?? 0n;
    const frame = new Frame(kind, this.#trackAlias, group, object + BigInt(index), index, timestamp, length);
    return this.takeObject(frame, reader.position - start);
  }
}

/** Gives the first frame after a drop the step that the dropped ones took too. Its ID cannot be kept. */
class TimestampRepair implements StreamRepair {
  #original = 0n;
  #forwarded = 0n;

  constructor(private readonly layout: FrameLayout) {}

  get owed(): boolean {
    return this.#original !== this.#forwarded;
  }

  drop({ object }: ObjectFrame): void {
    this.#original = object.timestamp ?? 0n;
  }

  keep({ object }: ObjectFrame, payloadLength = object.payloadLength): Uint8Array | undefined {
    const { timestamp } = object;
    const readsTheSame = !this.owed && payloadLength === object.payloadLength;
    const step = readsTheSame || timestamp === undefined ? undefined : timestamp - this.#forwarded;
    this.#original = timestamp ?? 0n;
    this.#forwarded = this.#original;
    return readsTheSame ? undefined : writeFrameHeader(step, payloadLength).finish();
  }

  edit({ object, bytes }: ObjectFrame, edits: FieldEdits): ObjectEdit {
    checkEdits(quicVarint, frameFields(this.layout), edits);
    const [reader, writer] = [new Reader(quicVarint, bytes), new Writer(quicVarint)];
    let { timestamp } = object;
    if (timestamp !== undefined) {
      timestamp = editField(quicVarint, INTEGER, { value: timestamp }, edits.timestamp, "timestamp").value as bigint;
      rewriteVarint(writer, readPart(reader, INTEGER).bytes, zigzag(timestamp - this.#forwarded), "timestamp");
    }
    const payload = payloadOf(edits);
    const length = editField(
      quicVarint,
      INTEGER,
      readPart(reader, INTEGER),
      edits.payloadLength ?? payload?.length,
      "payloadLength",
    );
    this.#original = object.timestamp ?? 0n;
    this.#forwarded = timestamp ?? 0n;
    const told = editedObject(object, { timestamp, payloadLength: length.value });
    return { object: told, header: writer.finish(length.bytes), payload };
  }
}

/** Refuses what only the IETF drafts' objects have. A priority is the track's, and is not sent. */
export function checkIsFrame({ status, marker, extensions }: Omit<ObjectFields, "objectId">): void {
  if (status) refuse("status", "cannot be expressed: a frame has none");
  if (marker !== undefined) refuse("marker", "cannot be expressed: a frame has none");
  if (extensions?.length) refuse("extensions", "cannot be expressed: a frame has none");
}

function writeGroupHeader(layout: FrameLayout, header: StreamHeaderFields & { streamKind: "subgroup" }): Uint8Array {
  const { trackAlias, groupId, subgroupId, firstObjectId = 0n } = header;
  if (subgroupId || header.subgroupIdMode) refuse("subgroupId", "must be 0: a group is one stream");
  const body = new Writer(quicVarint).varint(trackAlias, "trackAlias").varint(groupId, "groupId");
  if (layout.frameStart) body.varint(firstObjectId, "firstObjectId");
  else if (firstObjectId > 0n) refuse("firstObjectId", "must be 0: a stream holds a whole group");
  return new Writer(quicVarint).varint(layout.groupStreamType, "type").lengthPrefixed(body.view(), "GROUP").finish();
}

export function createFrameWriter(layout: FrameLayout, header: StreamHeaderFields): ObjectWriter {
  // Only its request says where a fetch starts.
  let nextId = header.streamKind === "fetch" ? undefined : (header.firstObjectId ?? 0n);
  let previous = 0n;
  return {
    header: header.streamKind === "fetch" ? NO_BYTES : writeGroupHeader(layout, header),
    encode(object: ObjectFields): Uint8Array {
      checkIsFrame(object);
      const id = checkedInteger(object.objectId, quicVarint.max, "objectId");
      if (id !== (nextId ?? id)) refuse("objectId", `is ${id}, and the next frame of this stream is ${nextId}`);
      const timestamp = checkedInteger(object.timestamp ?? previous, MAX_TIMESTAMP, "timestamp");
      const step = layout.timestamps ? timestamp - previous : undefined;
      nextId = id + 1n;
      previous = timestamp;
      return writeFrameHeader(step, object.payload?.length ?? 0).finish(object.payload);
    },
  };
}
