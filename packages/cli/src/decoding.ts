// Decodes one whole input strictly: whatever the draft calls a violation is an error.

import { isDeepStrictEqual } from "node:util";
import type {
  Codec,
  ControlFrame,
  ControlMessage,
  DecodeError,
  Framer,
  GroupOrder,
  ObjectHeader,
  StreamFramer,
  StreamHeader,
} from "@moqtap/wire";

export const INPUT_KINDS = ["control", "body", "stream", "objects", "datagram"] as const;
export type InputKind = (typeof INPUT_KINDS)[number];

export interface DecodeSettings {
  readonly groupOrder: GroupOrder;
  /** The type of a request, where the bytes are what came back on its stream. */
  readonly answers?: string;
  /** What a body is that of, or the number of the stream type that objects follow. */
  readonly type?: string;
  readonly markerHasPayloadLength?: boolean;
}

/** What came whole. */
interface Contents {
  readonly messages?: readonly ControlMessage[];
  readonly header?: object;
  readonly objects?: readonly object[];
  /** Where objects came alone: the stream types under which they read like this. */
  readonly streamTypes?: readonly string[];
  /** The input's length, where it is all padding. */
  readonly padding?: number;
}

interface Failure extends Contents {
  readonly ok: false;
  readonly error: string;
  readonly field?: string;
  readonly offset?: number;
  /** The message that has the error, with the fields before it. */
  readonly partial?: ControlMessage;
}

export type Explanation = ({ readonly ok: true } & Contents) | Failure;

const UNLIMITED = Number.MAX_SAFE_INTEGER;
const WHOLE = { maxMessageBytes: UNLIMITED };
/** Each takes some hundred times its size on the wire to explain. */
const MAX_UNITS = 100_000;
const TOO_MANY: Explanation = { ok: false, error: `an input may have up to ${MAX_UNITS} messages or objects` };

/** No draft has a larger stream type, nor a longer header of zeros. */
const LAST_STREAM_TYPE = 0xff;
const LONGEST_BLANK_HEADER = 8;

function failure({ message, field, offset, partial }: DecodeError, before: Contents = {}): Failure {
  const read = partial && { type: partial.type, ...partial.fields };
  return { ok: false, error: message, field, offset, ...before, partial: read };
}

function plainObject(object: ObjectHeader, payload: Uint8Array): object {
  const { streamKind, trackAlias, groupId, subgroupId, objectId, priority, status, marker } = object;
  const { payloadLength, indexInStream, timestamp } = object;
  const ids = { streamKind, trackAlias, groupId, subgroupId, objectId, timestamp };
  return { ...ids, priority, status, marker, indexInStream, extensions: object.extensions(), payloadLength, payload };
}

/** Where streams have types, messages are read by their place in a bidirectional one. */
function decodeControl(codec: Codec, bytes: Uint8Array, { answers }: DecodeSettings): Explanation {
  const requests = [...codec.messages].filter(([, { streamType, roles }]) => streamType && !roles.includes("setup"));
  if (requests.length === 0) {
    if (answers !== undefined)
      return { ok: false, error: "this draft's messages name their types; leave out --answers" };
    return decodeMessages(codec.createControlFramer(WHOLE), bytes);
  }
  const opening =
    answers === undefined ? bytes : requests.find(([type]) => type === answers.toUpperCase())?.[1].streamType;
  const kind = opening && codec.bidiStreamKind(opening, false);
  if (!kind || kind.role === "unknown") {
    const types = requests.map(([type]) => type).join(", ");
    return {
      ok: false,
      error: `give a request's stream from its type on, or its reply with --answers and one of ${types}`,
    };
  }
  if (answers === undefined) return decodeMessages(kind.createFramer("opener", WHOLE), bytes);
  // Only the request says which group it is, and from which object.
  const objects = kind.createObjectFramer?.({ group: 0n, object: 0n });
  return objects ? decodeObjects(objects, bytes) : decodeMessages(kind.createFramer("acceptor", WHOLE), bytes);
}

function decodeMessages(framer: Framer<ControlFrame>, bytes: Uint8Array): Explanation {
  const messages: ControlMessage[] = [];
  framer.push(bytes);
  for (let frame = framer.next(); frame; frame = framer.next()) {
    if (frame.kind === "stream-type") continue;
    if (frame.kind !== "message") return failure(frame.error, { messages });
    if (frame.violation) return failure(frame.violation, { messages });
    if (messages.push(frame.message) > MAX_UNITS) return TOO_MANY;
  }
  const unfinished = framer.unfinished();
  return unfinished ? failure(unfinished, { messages }) : { ok: true, messages };
}

function decodeStream(codec: Codec, bytes: Uint8Array, settings: DecodeSettings): Explanation {
  const kind = codec.uniStreamKind(bytes);
  if (kind === "control") return decodeMessages(codec.createControlFramer(WHOLE), bytes);
  if (kind === "padding") return { ok: true, objects: [], padding: bytes.length };

  const framer = codec.createStreamFramer({ ...settings, maxHeaderBytes: UNLIMITED });
  framer.groupOrder = settings.groupOrder;
  return decodeObjects(framer, bytes);
}

function decodeObjects(framer: StreamFramer, bytes: Uint8Array): Explanation {
  const objects: object[] = [];
  let header: StreamHeader | undefined;
  framer.push(bytes);
  for (let frame = framer.next(); frame; frame = framer.next()) {
    if (frame.kind === "lost") return failure(frame.error, { header, objects });
    // The input is one chunk, so an object's frame holds all of its payload that there is.
    if (frame.kind === "payload") continue;
    if (frame.kind === "header") header = frame.header;
    else objects.push(plainObject(frame.object, frame.bytes.subarray(frame.headerLength)));
    if (frame.violation) return failure(frame.violation, { header, objects });
    if (objects.length > MAX_UNITS) return TOO_MANY;
  }
  const unfinished = framer.unfinished();
  return unfinished ? failure(unfinished, { header, objects }) : { ok: true, header, objects };
}

function decodeBody(codec: Codec, bytes: Uint8Array, { type = "" }: DecodeSettings): Explanation {
  const result = codec.decodeBody(type, bytes);
  return result.ok ? { ok: true, messages: [result.value] } : failure(result.error);
}

/** The numbers that start a stream of objects. */
export function streamTypesOf(codec: Codec): number[] {
  return Array.from({ length: LAST_STREAM_TYPE + 1 }, (_, type) => type).filter((type) => {
    const kind = codec.uniStreamKind(codec.traits.varint.encode(type));
    return kind === "subgroup" || kind === "fetch";
  });
}

/** Reads objects behind a made-up header of `type`, and leaves out whatever came from that header. */
function decodeBehindHeader(codec: Codec, bytes: Uint8Array, type: number, settings: DecodeSettings): Explanation {
  const framer = codec.createStreamFramer({ ...settings, maxHeaderBytes: UNLIMITED });
  framer.groupOrder = settings.groupOrder;
  framer.push(codec.traits.varint.encode(type));
  let header = framer.next();
  for (let zeros = 0; !header && zeros < LONGEST_BLANK_HEADER; zeros++) {
    framer.push(Uint8Array.of(0));
    header = framer.next();
  }
  if (header?.kind !== "header") return { ok: false, error: "this stream type has no header that could be left out" };

  const read = decodeObjects(framer, bytes);
  const unknown = { trackAlias: undefined, groupId: undefined, subgroupId: undefined, priority: undefined };
  const objects =
    header.header.streamKind === "fetch" ? read.objects : read.objects?.map((each) => ({ ...each, ...unknown }));
  if (read.ok || read.offset === undefined) return { ...read, objects };
  const offset = read.offset - header.bytes.length;
  return { ...read, objects, offset, error: read.error.replace(`offset ${read.offset}`, `offset ${offset}`) };
}

/** A stream's type says how its objects are laid out. With none given, all the types that fit must agree. */
function decodeObjectsAlone(codec: Codec, bytes: Uint8Array, settings: DecodeSettings): Explanation {
  if (settings.type !== undefined) return decodeBehindHeader(codec, bytes, Number(settings.type), settings);
  const readings: { explanation: Explanation; streamTypes: string[] }[] = [];
  for (const type of streamTypesOf(codec)) {
    const explanation = decodeBehindHeader(codec, bytes, type, settings);
    if (explanation.objects === undefined) return explanation;
    if (!explanation.ok) continue;
    const same = readings.find((each) => isDeepStrictEqual(each.explanation, explanation));
    if (same) same.streamTypes.push(hexOf(type));
    else readings.push({ explanation, streamTypes: [hexOf(type)] });
  }
  const [only, other] = readings;
  if (!only) return { ok: false, error: "these are not the objects of any type of stream. Give --type to see why" };
  if (!other) return { ...only.explanation, streamTypes: only.streamTypes };
  const choices = readings.map(({ streamTypes }) => streamTypes[0]).join(" and ");
  return { ok: false, error: `these objects read differently on streams of type ${choices}. Say which with --type` };
}

export function hexOf(type: number): string {
  return `0x${type.toString(16)}`;
}

function decodeDatagram(codec: Codec, bytes: Uint8Array): Explanation {
  const result = codec.decodeDatagram(bytes);
  if (!result.ok) return failure(result.error);
  if (result.value.kind === "padding") return { ok: true, objects: [], padding: bytes.length };
  const { object, payload, type, endOfGroup } = result.value;
  return { ok: true, objects: [{ type, ...plainObject(object, payload), endOfGroup }] };
}

const DECODERS = {
  control: decodeControl,
  body: decodeBody,
  stream: decodeStream,
  objects: decodeObjectsAlone,
  datagram: decodeDatagram,
};

export function explain(codec: Codec, kind: InputKind, bytes: Uint8Array, settings: DecodeSettings): Explanation {
  if (bytes.length === 0) return { ok: false, error: "the input has no bytes" };
  return DECODERS[kind](codec, bytes, settings);
}
