// The bytes that the peers send. It is plain data, so that a process without a draft's codec can still send them.

import type { DraftId } from "@moqtap/capability";
import { hasLastingControl } from "@moqtap/capability/internal";
import type { Side } from "@moqtap/engine";
import type {
  Codec,
  FieldEdits,
  GroupOrder,
  MessageIntent,
  ObjectFields,
  StreamHeaderFields,
  SubgroupIdMode,
  Traits,
} from "@moqtap/wire";

/** What carries a unit. "request" and "reply" are the two directions of a request stream. */
export type Carrier = "subgroup" | "fetch" | "control" | "request" | "reply" | "datagram";

/** An edit, and the bytes of a peer that had sent those values itself. */
export interface Edit {
  readonly fields: FieldEdits;
  /** Undefined if it must be refused. */
  readonly bytes: Uint8Array | undefined;
}

/** Some traffic, cut around the one unit that the hook acts on. */
export interface Shape {
  readonly name: string;
  readonly carrier: Carrier;
  readonly from: Side;
  /** What the other side must have asked first. */
  readonly request?: Uint8Array;
  /** How much of `before` is the stream's header. */
  readonly headerLength?: number;
  readonly before: Uint8Array;
  readonly target: Uint8Array;
  readonly after: Uint8Array;
  /** How many units lie in `before`. */
  readonly index: number;
  readonly payloadLength: number;
  readonly isStatus?: boolean;
  readonly subgroupIdMode?: SubgroupIdMode;
  /** It breaks the draft, so the proxy must report a ParseError. */
  readonly malformed?: boolean;
  /** `after`, had the publisher never sent the target. */
  readonly afterDrop?: Uint8Array;
  /** The other objects, as `describeObject` words them. */
  readonly survivors?: readonly string[];
  /** The target, had the publisher given it LONG_PAYLOAD. */
  readonly rewritten?: Uint8Array;
  /** Its bytes stand for `target`, and on a stream for `after` too. */
  readonly edit?: Edit;
  /** Its bytes stand for the stream's header. */
  readonly headerEdit?: Edit;
  readonly groupOrder?: GroupOrder;
}

/** All that the sweep knows of a draft. */
export interface Traffic extends Omit<Traits, "varint"> {
  readonly draft: DraftId;
  readonly resetCodesDefined: boolean;
  /** What each side starts its control stream with. Where that holds only SETUP, this is its type alone. */
  readonly setup: Readonly<Record<Side, Uint8Array>>;
  /** A whole stream that no case acts on. Its arrival shows that what was sent earlier has had its chance. */
  readonly marker: Uint8Array;
  readonly shapes: readonly Shape[];
}

export const NOTHING = new Uint8Array();
/** Longer than any payload here, and than a one-byte length of either varint. */
export const LONG_PAYLOAD = Buffer.alloc(200, "rewritten ");

const END_OF_GROUP = 3n;
const NAMESPACE = [Buffer.from("matrix")];

export function otherSide(side: Side): Side {
  return side === "client" ? "relay" : "client";
}

/** An object's absolute fields, in a form that can be compared and shown. */
export function describeObject(
  { groupId, subgroupId, objectId, priority, timestamp }: ObjectFields,
  payload: Uint8Array,
): string {
  return `${groupId}/${subgroupId ?? "-"}/${objectId} priority ${priority} at ${timestamp ?? "-"} "${Buffer.from(payload)}"`;
}

/** Writes a draft's traffic. The first shape of each carrier is its most ordinary one. */
export function trafficOf(codec: Codec): Traffic {
  const { varint: _, ...traits } = codec.traits;
  const marker = codec.createStreamWriter({ streamKind: "subgroup", trackAlias: 9n, groupId: 63n, priority: 1 });
  return {
    ...traits,
    draft: codec.draft,
    resetCodesDefined: codec.codes.reset.size > 0,
    setup: { client: controlStart(codec, "client"), relay: controlStart(codec, "server") },
    marker: Buffer.concat([marker.header, marker.encode({ objectId: 0n, payload: Buffer.from("marker") })]),
    shapes: [
      ...(traits.objectIds === "sent" ? [subgroupShapes, fetchShapes] : [frameShapes]),
      controlShapes,
      requestShapes,
      datagramShapes,
    ].flatMap((make) => make(codec)),
  };
}

function encode(codec: Codec, intent: MessageIntent): Uint8Array {
  const message = codec.compose(intent);
  if (!message) throw new Error(`Draft ${codec.draft} has no ${intent.role} message`);
  return codec.encodeMessage(message);
}

/** What goes before a message of this role at the start of its stream. */
function streamTypeOf(codec: Codec, role: string): Uint8Array {
  return [...codec.messages.values()].find(({ roles }) => roles.includes(role))?.streamType ?? NOTHING;
}

function controlStart(codec: Codec, from: "client" | "server"): Uint8Array {
  if (!hasLastingControl(codec.traits)) return streamTypeOf(codec, "setup");
  return encode(codec, { role: "setup", from, maxRequestId: 1000n });
}

/** Changes a message's last string, or else its last number, or else removes its parameters. */
function messageEdit(codec: Codec, role: string, target: Uint8Array, after: Uint8Array): Edit {
  const [type] = [...codec.messages].find(([, { roles }]) => roles.includes(role)) ?? [];
  // Where messages have no type of their own, only their role says what they are.
  const [message] = [codec.decodeMessage(target), codec.decodeMessage(target, type)].flatMap((read) =>
    read.ok && codec.messages.get(read.value.type)?.roles.includes(role) ? read.value : [],
  );
  if (!message) throw new Error(`Draft ${codec.draft} cannot read its own ${role}`);
  const text = Object.entries(message).findLast(([, value]) => value instanceof Uint8Array);
  const number = Object.entries(message).findLast(([, value]) => typeof value === "bigint");
  const other = number ? { [number[0]]: (number[1] as bigint) + 1n } : { parameters: [] };
  const fields = text ? { [text[0]]: Buffer.from("moqt://edited.invalid/") } : other;
  return { fields, bytes: Buffer.concat([codec.encodeMessage({ ...message, ...fields }), after]) };
}

function requestIdOf(side: Side, nth: number): bigint {
  return BigInt(2 * nth + (side === "client" ? 0 : 1));
}

function subscribe(codec: Codec, from: Side, nth: number): Uint8Array {
  const track = { namespace: NAMESPACE, trackName: Buffer.from(`track ${nth}`), trackAlias: BigInt(nth) };
  return encode(codec, { role: "subscribe", requestId: requestIdOf(from, nth), ...track });
}

function withPayload(fields: ObjectFields): ObjectFields {
  return { ...fields, payload: Buffer.from(`payload of ${fields.groupId}/${fields.objectId}`) };
}

/** Each variant of the stream comes from a fresh writer, which knows nothing of drops. */
function cutAround(
  codec: Codec,
  header: StreamHeaderFields,
  objects: readonly ObjectFields[],
  index: number,
  groupOrder?: GroupOrder,
): Omit<Shape, "name" | "from"> {
  const write = (list: readonly ObjectFields[]): Uint8Array[] => {
    const writer = codec.createStreamWriter(header, { groupOrder });
    return [writer.header, ...list.map((object) => writer.encode(object))];
  };
  const object = objects[index] as ObjectFields;
  const parts = write(objects);
  const survivors = objects.toSpliced(index, 1);
  const others =
    codec.traits.objectIds === "sent"
      ? survivors
      : survivors.map((other, place) => ({ ...other, objectId: BigInt(place) }));
  // A new ID or time also changes how the next object is written.
  const step = index === objects.length - 1 ? 1n : -1n;
  const time = object.timestamp === undefined ? { payload: LONG_PAYLOAD } : { timestamp: object.timestamp + step };
  const change = codec.traits.objectIds === "sent" ? { objectId: object.objectId + step } : time;
  const namesSubgroup = header.streamKind === "subgroup" && header.subgroupIdMode === 1 && index === 0;
  const edited = namesSubgroup ? undefined : write(objects.with(index, { ...object, ...change }));
  const place = header.streamKind === "subgroup" ? { groupId: 500n } : { requestId: 500n };
  return {
    edit: { fields: change, bytes: edited && Buffer.concat(edited.slice(index + 1)) },
    headerEdit: { fields: place, bytes: codec.createStreamWriter({ ...header, ...place }, { groupOrder }).header },
    carrier: header.streamKind,
    headerLength: parts[0]?.length,
    before: Buffer.concat(parts.slice(0, index + 1)),
    target: parts[index + 1] as Uint8Array,
    after: Buffer.concat(parts.slice(index + 2)),
    index,
    groupOrder,
    payloadLength: object.payload?.length ?? 0,
    isStatus: !object.payload,
    ...(object.payload && {
      afterDrop: Buffer.concat(write(others).slice(index + 1)),
      survivors: others.map((other) => describeObject(other, other.payload ?? NOTHING)),
      rewritten: write(objects.with(index, { ...object, payload: LONG_PAYLOAD }))[index + 1],
    }),
  };
}

function subgroupShapes(codec: Codec): Shape[] {
  const modes: SubgroupIdMode[] = [2];
  if (codec.traits.implicitSubgroupId) modes.push(0, 1);
  if (codec.traits.reservedSubgroupIdMode) modes.push(3);
  return modes.flatMap((mode) => {
    const common = { groupId: 5n, priority: 40 };
    const header = {
      streamKind: "subgroup",
      trackAlias: 1n,
      subgroupIdMode: mode,
      subgroupId: mode === 2 ? 7n : undefined,
      ...common,
    } as const;
    const subgroupId = [0n, 3n, 7n, undefined][mode];
    // The gap from 3 to 160 outgrows a one-byte delta, while the two gaps within it do not.
    const objects = [3n, 100n, 160n, 161n].map((objectId) => withPayload({ ...common, subgroupId, objectId }));
    const shape = (name: string, from: Side, list: readonly ObjectFields[], index: number): Shape => ({
      name: `subgroup mode ${mode}, ${name}`,
      from,
      subgroupIdMode: mode,
      malformed: mode === 3,
      ...cutAround(codec, header, list, index),
    });
    const shapes = [shape("later object", "relay", objects, 1), shape("first object", "relay", objects, 0)];
    if (mode !== 2) return shapes;
    return [
      ...shapes,
      shape("later object", "client", objects, 1),
      shape("last object", "client", objects, 3),
      shape("status", "relay", objects.with(3, { objectId: 161n, status: END_OF_GROUP }), 3),
    ];
  });
}

function fetchShapes(codec: Codec): Shape[] {
  const shape = (name: string, from: Side, order: GroupOrder, index: number, last?: Partial<ObjectFields>): Shape => {
    const groups = order === "ascending" ? [2n, 5n, 9n] : [9n, 5n, 2n];
    // The second and third records take all that they can from the one before.
    const objects = [
      { groupId: groups[0], subgroupId: 4n, objectId: 1n, priority: 10 },
      { groupId: groups[1], subgroupId: 4n, objectId: 6n, priority: 20 },
      { groupId: groups[1], subgroupId: 4n, objectId: 7n, priority: 20 },
      { groupId: groups[2], subgroupId: 5n, objectId: 0n, priority: 20 },
    ].map(withPayload);
    if (last) objects.push({ groupId: groups[2], objectId: 4n, ...last });
    const requestId = requestIdOf(otherSide(from), order === "ascending" ? 10 : 11);
    const range = { start: { group: 2n, object: 0n }, end: { group: 9n } };
    const track = { namespace: NAMESPACE, trackName: Buffer.from("past") };
    return {
      name: `fetch ${order}, ${name}`,
      from,
      request: encode(codec, { role: "fetch", requestId, groupOrder: order, range, ...track }),
      ...cutAround(codec, { streamKind: "fetch", requestId }, objects, index, order),
    };
  };
  const statusShape = (): Shape => {
    try {
      return shape("status", "relay", "ascending", 4, { subgroupId: 5n, priority: 20, status: END_OF_GROUP });
    } catch {
      // The writer refuses a status where the draft has markers in its place.
      return shape("marker", "relay", "ascending", 4, { marker: "END_OF_UNKNOWN_RANGE" });
    }
  };
  return [
    shape("later object", "relay", "ascending", 1),
    shape("first object", "relay", "ascending", 0),
    shape("later object", "client", "descending", 1),
    shape("first object", "relay", "descending", 0),
    statusShape(),
  ];
}

/** Group streams and the answers to fetches, where objects are numbered by position. */
function frameShapes(codec: Codec): Shape[] {
  // Only the versions with datagrams have timestamps. The second and third steps fit one byte each, and their sum does not.
  const objects = [1000n, 1020n, 1040n, 1035n].map((time, place) =>
    withPayload({
      groupId: 5n,
      subgroupId: 0n,
      objectId: BigInt(place),
      timestamp: codec.traits.hasDatagrams ? time : undefined,
    }),
  );
  const range = { start: { group: 5n, object: 0n }, end: { group: 5n } };
  const track = { namespace: NAMESPACE, trackName: Buffer.from("past") };
  const fetch = encode(codec, { role: "fetch", requestId: 0n, groupOrder: "ascending", range, ...track });
  const request = Buffer.concat([streamTypeOf(codec, "fetch"), fetch]);
  const targets = [
    ["later", "relay", 1],
    ["first", "relay", 0],
    ["later", "client", 1],
    ["last", "client", 3],
  ] as const;
  return targets.flatMap(([which, from, index]) => [
    {
      name: `group, ${which} frame`,
      from,
      ...cutAround(codec, { streamKind: "subgroup", trackAlias: 1n, groupId: 5n }, objects, index),
    },
    {
      name: `fetch, ${which} frame`,
      from,
      request,
      ...cutAround(codec, { streamKind: "fetch", requestId: undefined }, objects, index),
    },
  ]);
}

function controlShapes(codec: Codec): Shape[] {
  if (codec.traits.controlStreams === "none") return [];
  return (["client", "relay"] as const).map((from) => {
    const message = (nth: number): Uint8Array =>
      codec.traits.requestStreams === "all"
        ? encode(codec, { role: "goaway", uri: Buffer.from(`moqt://relay.invalid/${nth}`) })
        : subscribe(codec, from, nth);
    const cut = hasLastingControl(codec.traits)
      ? { before: message(0), target: message(1), after: message(2), index: 1 }
      : {
          before: NOTHING,
          target: encode(codec, { role: "setup", from: "client", path: Buffer.from("/matrix") }),
          after: NOTHING,
          index: 0,
        };
    const lasting = codec.traits.requestStreams === "all" ? "goaway" : "subscribe";
    const edit = messageEdit(codec, hasLastingControl(codec.traits) ? lasting : "setup", cut.target, cut.after);
    return { name: "control stream", carrier: "control", from, payloadLength: 0, edit, ...cut };
  });
}

function requestShapes(codec: Codec): Shape[] {
  const { requestStreams } = codec.traits;
  if (requestStreams === "none") return [];
  const requestId = requestIdOf("client", 5);
  const namespace = { requestId, namespace: NAMESPACE };
  const done = codec.compose({ role: "publish-done", requestId, streamCount: 0n });
  const before = streamTypeOf(codec, "subscribe");
  const [request, reply, after] =
    requestStreams === "all"
      ? [
          subscribe(codec, "client", 5),
          encode(codec, { role: "subscribe-ok", requestId, trackAlias: 5n }),
          done ? codec.encodeMessage(done) : NOTHING,
        ]
      : [
          encode(codec, { role: "subscribe-namespace", ...namespace }),
          encode(codec, { role: "request-ok", answers: "subscribe-namespace", ...namespace }),
          NOTHING,
        ];
  const first = { before: NOTHING, index: 0, payloadLength: 0 };
  const [asks, answers] =
    requestStreams === "all" ? ["subscribe", "subscribe-ok"] : ["subscribe-namespace", "request-ok"];
  const edit = messageEdit(codec, asks, request, NOTHING);
  return [
    { name: "request", carrier: "request", from: "client", target: request, after: NOTHING, ...first, before, edit },
    {
      name: "reply",
      carrier: "reply",
      from: "relay",
      request: Buffer.concat([before, request]),
      target: reply,
      edit: messageEdit(codec, answers, reply, after),
      after,
      ...first,
    },
  ];
}

function datagramShapes(codec: Codec): Shape[] {
  const { hasDatagrams, objectIds } = codec.traits;
  if (!hasDatagrams) return [];
  const fields = { trackAlias: 1n, groupId: 5n, objectId: objectIds === "sent" ? 2n : 0n, priority: 40 };
  const payload = Buffer.from("datagram");
  const after = codec.encodeDatagram({ ...fields, groupId: 6n, payload });
  const common = { carrier: "datagram", from: "relay", before: NOTHING, after, index: 0, payloadLength: 0 } as const;
  const edit = (body: Partial<ObjectFields>): Edit => ({
    fields: { groupId: { add: 495 } },
    bytes: codec.encodeDatagram({ ...fields, ...body, groupId: 500n }),
  });
  const normal = {
    edit: edit({ payload }),
    ...common,
    name: "datagram",
    target: codec.encodeDatagram({ ...fields, payload }),
    rewritten: codec.encodeDatagram({ ...fields, payload: LONG_PAYLOAD }),
    payloadLength: payload.length,
    isStatus: false,
  };
  const statuses = objectIds === "sent" ? [codec.encodeDatagram({ ...fields, status: END_OF_GROUP })] : [];
  return [
    normal,
    { ...normal, from: "client" },
    ...statuses.map((target) => ({
      ...common,
      name: "status datagram",
      target,
      isStatus: true,
      edit: edit({ status: END_OF_GROUP }),
    })),
    { ...common, name: "undecodable datagram", target: normal.target.subarray(0, 2), malformed: true },
  ];
}
