// Decodes one whole input strictly: whatever the draft calls a violation is an error.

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

export type InputKind = "control" | "stream" | "datagram";

export interface DecodeSettings {
  readonly groupOrder: GroupOrder;
  /** The type of a request, where the bytes are what came back on its stream. */
  readonly answers?: string;
  readonly markerHasPayloadLength?: boolean;
}

export type Explanation =
  | {
      readonly ok: true;
      readonly messages?: readonly ControlMessage[];
      readonly header?: object;
      readonly objects?: readonly object[];
      /** The input's length, where it is all padding. */
      readonly padding?: number;
    }
  | { readonly ok: false; readonly error: string; readonly field?: string; readonly offset?: number };

const UNLIMITED = Number.MAX_SAFE_INTEGER;
const WHOLE = { maxMessageBytes: UNLIMITED };
/** Each takes some hundred times its size on the wire to explain. */
const MAX_UNITS = 100_000;
const TOO_MANY: Explanation = { ok: false, error: `an input may have up to ${MAX_UNITS} messages or objects` };

function failure({ message, field, offset }: DecodeError): Explanation {
  return { ok: false, error: message, field, offset };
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
    if (frame.kind !== "message") return failure(frame.error);
    if (frame.violation) return failure(frame.violation);
    if (messages.push(frame.message) > MAX_UNITS) return TOO_MANY;
  }
  const unfinished = framer.unfinished();
  return unfinished ? failure(unfinished) : { ok: true, messages };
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
    if (frame.kind === "lost") return failure(frame.error);
    // The input is one chunk, so an object's frame holds all of its payload that there is.
    if (frame.kind === "payload") continue;
    if (frame.violation) return failure(frame.violation);
    if (frame.kind === "header") header = frame.header;
    else objects.push(plainObject(frame.object, frame.bytes.subarray(frame.headerLength)));
    if (objects.length > MAX_UNITS) return TOO_MANY;
  }
  const unfinished = framer.unfinished();
  return unfinished ? failure(unfinished) : { ok: true, header, objects };
}

function decodeDatagram(codec: Codec, bytes: Uint8Array): Explanation {
  const result = codec.decodeDatagram(bytes);
  if (!result.ok) return failure(result.error);
  if (result.value.kind === "padding") return { ok: true, objects: [], padding: bytes.length };
  const { object, payload, type, endOfGroup } = result.value;
  return { ok: true, objects: [{ type, ...plainObject(object, payload), endOfGroup }] };
}

export function explain(codec: Codec, kind: InputKind, bytes: Uint8Array, settings: DecodeSettings): Explanation {
  if (bytes.length === 0) return { ok: false, error: "the input has no bytes" };
  if (kind === "control") return decodeControl(codec, bytes, settings);
  return kind === "stream" ? decodeStream(codec, bytes, settings) : decodeDatagram(codec, bytes);
}
