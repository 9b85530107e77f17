// Turns the bytes of the peer's streams and datagrams into events.

import type { ReceiveListener, ReceiveStream } from "@moqtap/engine";
import type {
  Codec,
  ControlFrame,
  ControlMessage,
  DecodeError,
  Framer,
  GroupOrder,
  MessageFacts,
  MessageRole,
  ObjectHeader,
  StreamFrame,
  StreamHeader,
} from "@moqtap/wire";
import type { EventBody, StreamEnding, StreamKind } from "./events.js";

export interface Reception {
  readonly codec: Codec;
  now(): number;
  emit(event: EventBody): void;
}

export interface StreamHandlers {
  /** The role of the request that this end opened the stream with. */
  readonly answers?: MessageRole;
  /** Frames the answers to the request that this end opened the stream with. */
  readonly framer?: Framer<ControlFrame | StreamFrame>;
  /** Stands in for the ID of a fetch that has none. */
  readonly fetchId?: bigint;
  onMessage(facts: MessageFacts, message: ControlMessage): void;
  onEnd(ending: StreamEnding): void;
  groupOrderOf(fetchRequestId: bigint): GroupOrder | undefined;
}

function join(parts: readonly Uint8Array[]): Uint8Array {
  if (parts.length === 1) return parts[0] as Uint8Array;
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}

function emitObject(to: Reception, streamId: bigint | undefined, object: ObjectHeader, payload: Uint8Array): void {
  const { streamKind, trackAlias, groupId, subgroupId, objectId, priority, status, marker } = object;
  const place = {
    streamKind,
    streamId,
    trackAlias,
    groupId,
    subgroupId,
    objectId,
    indexInStream: object.indexInStream,
  };
  const timed = object.timestamp === undefined ? {} : { timestamp: object.timestamp };
  const body = {
    ...timed,
    priority,
    status,
    marker,
    extensions: object.extensions(),
    payload,
    payloadLength: payload.length,
  };
  to.emit({ type: "object", time: to.now(), ...place, ...body });
}

export function readDatagram(to: Reception, bytes: Uint8Array): void {
  const decoded = to.codec.decodeDatagram(bytes);
  if (!decoded.ok) to.emit({ type: "parseError", streamId: undefined, error: decoded.error });
  else if (decoded.value.kind === "object") emitObject(to, undefined, decoded.value.object, decoded.value.payload);
}

/** Reads one stream to its end. Once framing is lost the rest is only counted. */
export class IncomingStream implements ReceiveListener {
  #framer: Framer<ControlFrame | StreamFrame> | undefined;
  #setGroupOrder: ((order: GroupOrder) => void) | undefined;
  /** The first bytes of a stream that the peer opened, until they say what it is. */
  #start: Uint8Array = new Uint8Array();
  #identified: boolean;
  #size = 0;
  #header: StreamHeader | undefined;
  #object: { readonly header: ObjectHeader; readonly parts: Uint8Array[] } | undefined;

  constructor(
    private readonly to: Reception,
    readonly stream: ReceiveStream,
    /** Undefined for a unidirectional stream, until its first bytes arrive. */
    public kind: StreamKind | undefined,
    private readonly handlers: StreamHandlers,
  ) {
    this.#framer = kind === "control" ? to.codec.createControlFramer() : handlers.framer;
    this.#identified = this.#framer !== undefined;
    stream.listen(this);
    stream.resume();
  }

  data(bytes: Uint8Array): void {
    this.#size += bytes.length;
    const chunk = this.#identified ? bytes : this.#identify(bytes);
    this.#framer?.push(chunk);
    for (let frame = this.#framer?.next(); frame !== undefined; frame = this.#framer?.next()) this.#onFrame(frame);
  }

  end(): void {
    // The answer to a fetch may be empty, and its header is then still to be framed.
    if (this.handlers.fetchId !== undefined) this.data(new Uint8Array());
    if (this.kind === undefined) this.#reportBadType("incomplete", "The stream ended before its type, at offset 0.");
    this.#report(this.#framer?.unfinished());
    this.#conclude("fin");
  }

  reset(code: bigint): void {
    this.#conclude(code);
  }

  #identify(bytes: Uint8Array): Uint8Array {
    const { codec } = this.to;
    const start = this.#start.length === 0 ? bytes : join([this.#start, bytes]);
    const isRequest = this.kind === "request";
    const bidi = isRequest ? codec.bidiStreamKind(start, false) : undefined;
    if (!isRequest) this.kind = codec.uniStreamKind(start);
    this.#identified = (isRequest ? bidi : this.kind) !== undefined;
    if (!this.#identified) {
      this.#start = start;
    } else if (bidi) {
      // A request stream on a draft that has none is read all the same.
      this.#framer = bidi.role === "unknown" ? codec.createControlFramer() : bidi.createFramer("opener");
    } else if (this.kind === "control") {
      this.#framer = codec.createControlFramer();
    } else if (this.kind === "unknown") {
      this.#reportBadType("invalid", `The stream type at offset 0 is not one of draft ${codec.draft}'s.`);
    } else if (this.kind !== "padding") {
      const framer = codec.createStreamFramer();
      this.#framer = framer;
      this.#setGroupOrder = (order): void => {
        framer.groupOrder = order;
      };
    }
    return start;
  }

  #onFrame(frame: ControlFrame | StreamFrame): void {
    const streamId = this.stream.id;
    if ("violation" in frame) this.#report(frame.violation);
    switch (frame.kind) {
      case "message": {
        const facts = this.to.codec.describe(frame.message, this.handlers.answers);
        this.to.emit({ type: "control", streamId, message: frame.message, facts });
        this.handlers.onMessage(facts, frame.message);
        break;
      }
      case "header": {
        const { fetchId } = this.handlers;
        const header = fetchId === undefined ? frame.header : { ...frame.header, requestId: fetchId };
        this.#header = header;
        const order = header.streamKind === "fetch" ? this.handlers.groupOrderOf(header.requestId ?? 0n) : undefined;
        if (order !== undefined) this.#setGroupOrder?.(order);
        this.to.emit({ type: "header", streamId, header });
        break;
      }
      case "object":
        this.#object = { header: frame.object, parts: [] };
        this.#addPayload(frame.bytes.subarray(frame.headerLength), frame.remaining);
        break;
      case "payload":
        this.#addPayload(frame.bytes, frame.remaining);
        break;
      case "undecodable":
        this.#report(frame.error);
        break;
      case "lost":
        this.#framer = undefined;
        this.#report(frame.error);
    }
  }

  #addPayload(bytes: Uint8Array, remaining: number): void {
    const object = this.#object;
    object?.parts.push(bytes);
    if (object === undefined || remaining > 0) return;
    this.#object = undefined;
    emitObject(this.to, this.stream.id, object.header, join(object.parts));
  }

  #reportBadType(kind: DecodeError["kind"], message: string): void {
    this.#report({ kind, field: "type", offset: 0, message });
  }

  #report(error: DecodeError | undefined): void {
    if (error !== undefined) this.to.emit({ type: "parseError", streamId: this.stream.id, error });
  }

  #conclude(ending: StreamEnding): void {
    const { stream, kind: streamKind = "unknown" } = this;
    this.to.emit({
      type: "streamEnd",
      streamId: stream.id,
      streamKind,
      header: this.#header,
      ending,
      size: this.#size,
    });
    this.handlers.onEnd(ending);
  }
}
