// What every draft package provides. Code outside a draft package works through this interface and
// reads `traits`; it never compares draft numbers.

import type { DatagramFields, DecodedDatagram, ObjectWriter, StreamFramer, StreamHeaderFields } from "./data-plane.js";
import type { Editor } from "./editing.js";
import type { GroupOrder, Location, MessageFacts, MessageIntent, MessageRole } from "./roles.js";
import type { SessionRules } from "./session-rules.js";

/** Names a codec: an IETF draft by its number, and any other protocol by text. Only a codec may read meaning into it. */
export type DraftId = number | string;

/** Why bytes did not decode. `offset` counts from the first byte of the input or stream. */
export interface DecodeError {
  /** "incomplete": the input ended early. "limit": a configured size limit was passed. */
  readonly kind: "incomplete" | "invalid" | "limit";
  readonly field: string;
  readonly offset: number;
  /** A sentence that names the field and the offset. */
  readonly message: string;
  /** Where the bytes were a message, and they got as far as its type. */
  readonly partial?: PartialMessage;
}

/** What was read of a message before its error. */
export interface PartialMessage {
  /** The draft's name for it or, where the draft has none, its number in hex. */
  readonly type: string;
  /** The fields that came whole. Undefined for an unknown type. */
  readonly fields: Readonly<Record<string, unknown>> | undefined;
  /** The place in the frame from which the bytes were not understood and could hold a secret. */
  readonly secretsFrom: number | undefined;
}

export type Decoded<T> = { readonly ok: true; readonly value: T } | { readonly ok: false; readonly error: DecodeError };

/** A control message of any draft. `type` is the draft's own name for it, such as "SUBSCRIBE_OK". */
export interface ControlMessage {
  readonly type: string;
  readonly [field: string]: unknown;
}

export interface Varint {
  /** The value at `offset` and its size, or undefined if more bytes are needed or the form is illegal. */
  peek(bytes: Uint8Array, offset?: number): { value: bigint; size: number } | undefined;
  encode(value: bigint | number): Uint8Array;
}

export interface Traits {
  /** The ALPN and WebTransport protocol token. "moq-00" is shared, and is never offered over WebTransport. */
  readonly protocol: string;
  /** The number that SETUP lists and selects, where the token does not settle the draft. */
  readonly setupVersion: bigint | undefined;
  readonly varint: Varint;
  /**
   * Control is the client's first bidirectional stream, or one unidirectional stream each way. With "setup-only", those
   * two hold SETUP and then end, and nobody waits for them. With "none", there is no SETUP either.
   */
  readonly controlStreams: "bidirectional" | "unidirectional" | "setup-only" | "none";
  /** Which requests open a bidirectional stream of their own. */
  readonly requestStreams: "none" | "namespace-subscriptions" | "all";
  /** Each side counts its requests from zero, or the client's IDs are even and the server's odd. */
  readonly requestIds: "per-side" | "by-parity";
  /** Which side names a subscription's track alias. */
  readonly aliasChosenBy: "subscriber" | "publisher";
  /** A subgroup header can say that the subgroup ID is the first object's ID. */
  readonly implicitSubgroupId: boolean;
  /** A subgroup header with ID mode 3 is framed, with a violation, as if it had no subgroup ID. */
  readonly reservedSubgroupIdMode: boolean;
  /** A subgroup header can say that the stream starts at the subgroup's first object. An original publisher must. */
  readonly marksFirstObject: boolean;
  /** A fetch stream can be read only with the group order of its request. */
  readonly fetchNeedsGroupOrder: boolean;
  /** Whether ReplacePayload may splice a datagram. The capability table says no for draft 14 alone. */
  readonly datagramPayloadDelimited: boolean;
  readonly hasDatagrams: boolean;
  /** The type of a unidirectional stream that carries nothing, where there is one. */
  readonly paddingStreamType?: number;
  /**
   * With "by-position", a group is one stream and an object's ID is its place there, so no receiver can see a gap.
   * Such objects have no subgroup but 0, and no status, extensions or priority of their own.
   */
  readonly objectIds: "sent" | "by-position";
  /** With "request-stream", a fetch is answered by bare objects: no acceptance, and no stream header. */
  readonly fetchAnsweredOn: "own-stream" | "request-stream";
  /** With "stream-end", a reset refuses a request, and a FIN from either side ends a subscription. */
  readonly requestsEndBy: "message" | "stream-end";
  /** Which request's answer gives a track's priority and order. */
  readonly trackDescribedBy: "subscribe" | "track-status";
}

/** Code names by value. A draft that defines no stream reset codes has an empty `reset`. */
export interface Codes {
  readonly status: ReadonlyMap<bigint, string>;
  readonly reset: ReadonlyMap<bigint, string>;
  readonly termination: ReadonlyMap<bigint, string>;
  /** Error and status codes, by the type of the message that carries them. */
  readonly byMessage: ReadonlyMap<string, ReadonlyMap<bigint, string>>;
}

export type ControlFrame<Message = ControlMessage> =
  | {
      readonly kind: "message";
      readonly message: Message;
      readonly bytes: Uint8Array;
      /** The message breaks the draft in a way that a known implementation does. `decodeMessage` rejects it. */
      readonly violation?: DecodeError;
    }
  /** The type that starts a stream, where that is no part of its first message. */
  | { readonly kind: "stream-type"; readonly bytes: Uint8Array }
  /** The frame's length was readable and its body was not. Framing goes on. */
  | { readonly kind: "undecodable"; readonly error: DecodeError; readonly bytes: Uint8Array }
  | FramingLost;

/** Nothing more can be framed. The offending bytes are still in `takeUnframed()`. */
export interface FramingLost {
  readonly kind: "lost";
  readonly error: DecodeError;
}

/** Cuts a byte stream into frames. Never throws on input, and never changes a pushed chunk. */
export interface Framer<Frame> {
  push(chunk: Uint8Array): void;
  /** The next frame, or undefined for "need more". The frames' `bytes`, joined, are the input. */
  next(): Frame | undefined;
  /** Removes and returns what was pushed and has not been handed on in a frame. It may be a view of a chunk. */
  takeUnframed(): Uint8Array;
  /** Once `next()` needs more: why the stream may not end here, or undefined at a boundary. */
  unfinished(): DecodeError | undefined;
}

/** Frames one direction of a control or request stream. */
export interface MessageFramer<Message = ControlMessage> extends Framer<ControlFrame<Message>> {
  /**
   * Frames bytes that are sent in place of the latest message, illegal values included. A message's place may be all
   * that gives its type.
   */
  createStandIn(): Framer<ControlFrame<Message>>;
  /** For a forwarder that drops, repeats or replaces messages. Only where messages refer to others by counting. */
  createRepair?(): MessageRepair<Message>;
}

/** Keeps references to earlier messages true. Tell it of every message, in order. */
export interface MessageRepair<Message = ControlMessage> {
  /** `message` as the receiver must get it: itself, a copy, or undefined if it is about one that never got there. */
  translate(message: Message): Message | undefined;
  /** `written` went to the receiver in place of `message`. */
  sent(message: Message, written: readonly Message[]): void;
}

export type UniStreamKind = "control" | "subgroup" | "fetch" | "padding" | "unknown";

export interface ControlFramerOptions {
  /** Default 1 MiB. */
  readonly maxMessageBytes?: number;
}

/** What a bidirectional stream is for. */
export type BidiStreamKind<Message = ControlMessage> =
  | { readonly role: "unknown" }
  | {
      readonly role: "control" | "request";
      /** Frames one direction from its first byte. */
      createFramer(sender: "opener" | "acceptor", options?: ControlFramerOptions): MessageFramer<Message>;
      /** Where objects answer the request, frames the acceptor's direction. `start` is that of the request's range. */
      createObjectFramer?(start: Location): StreamFramer;
    };

export interface StreamFramerOptions {
  /** The largest stream or object header, extensions included. Default 64 KiB. */
  readonly maxHeaderBytes?: number;
  /** Whether a fetch stream's end-of-range marker carries a payload length. The drafts are unclear. Default false. */
  readonly markerHasPayloadLength?: boolean;
}

/** What `redact` hides. */
export interface Redaction {
  /** Authorization tokens, and the user, query, fragment and any JSON Web Token of a path or URI. Default true. */
  readonly tokens?: boolean;
  /** The paths themselves. Default false. */
  readonly paths?: boolean;
  /** Is shown each token, and each URI or authority that may hold one, as it was. */
  found?(bytes: Uint8Array, kind: "token" | "uri" | "authority"): void;
}

export interface SetupLocation {
  /** Path and query. */
  readonly path: Uint8Array | undefined;
  readonly authority: Uint8Array | undefined;
}

/**
 * The names of a field's values, or "version" where they are SETUP's versions. A path has dots, leaves out places in
 * lists, and has a parameter's type: `parameters.SUBSCRIPTION_FILTER.filterType`.
 */
export type ValueNames = Readonly<Record<string, Readonly<Record<string, string>> | "version">>;

export interface MessageType {
  valueNames(): ValueNames;
  readonly roles: readonly string[];
  readonly fields: readonly string[];
  /** Where streams have types, and this message can be its opener's first: the bytes that go before it. */
  readonly streamType?: Uint8Array;
}

export interface Codec<Message extends { readonly type: string } = ControlMessage> extends SessionRules {
  readonly draft: DraftId;
  readonly traits: Traits;
  readonly codes: Codes;
  /** Each message type with its roles and field names, for checks made before any traffic. */
  readonly messages: ReadonlyMap<string, MessageType>;
  readonly editor: Editor;

  /** Decodes exactly one whole frame. Where frames do not name their type, give `type`, unless only one type fits. */
  decodeMessage(bytes: Uint8Array, type?: string): Decoded<Message>;
  /** Decodes what follows a message's type and length. Throws if the draft has no such type. */
  decodeBody(type: string, body: Uint8Array): Decoded<Message>;
  /** Throws an error that names the field if a value is missing or out of range. */
  encodeMessage(message: Message): Uint8Array;
  /**
   * Builds a message from loosely typed fields: numbers or numeric strings for integers, code names for codes,
   * text or `{ hex }` for bytes. A field left out is zero or empty. Throws an error that names a bad field.
   */
  buildMessage(type: string, fields?: Readonly<Record<string, unknown>>): Message;
  /** Frames the control stream from its first byte. */
  createControlFramer(options?: ControlFramerOptions): MessageFramer<Message>;

  /**
   * What a message means, in terms that hold on every draft. For the first reply on a request's stream, pass the
   * request's role as `answers`: where one type accepts several kinds of request, that settles its role.
   */
  describe(message: Message, answers?: MessageRole): MessageFacts;
  /** The message that states an intent, or undefined where the draft does it by ending a stream or not at all. */
  compose(intent: MessageIntent): Message | undefined;
  /** A copy for display, without its secrets. */
  redact(message: Message, what?: Redaction): Message;
  /** A copy of a setup message with PATH and AUTHORITY set or, where undefined, removed. */
  withSetupLocation(setup: Message, location: SetupLocation): Message;
  /** A copy of a client's setup message that offers only `versions`. */
  withSetupVersions(setup: Message, versions: readonly bigint[]): Message;
  /** A copy of a GOAWAY with another URI. */
  withGoawayUri(goaway: Message, uri: Uint8Array): Message;

  /** What a bidirectional stream is for, from the first bytes that its opener sent. Undefined if more are needed. */
  bidiStreamKind(firstBytes: Uint8Array, isClientsFirst: boolean): BidiStreamKind<Message> | undefined;
  /** What a unidirectional stream is, from its first bytes. Undefined if more are needed. */
  uniStreamKind(firstBytes: Uint8Array): UniStreamKind | undefined;
  /** Frames a subgroup or fetch stream from its first byte. */
  createStreamFramer(options?: StreamFramerOptions): StreamFramer;
  /** Picks the stream type that fits `header`. Throws if the draft cannot express it. */
  createStreamWriter(
    header: StreamHeaderFields,
    options?: Pick<StreamFramerOptions, "markerHasPayloadLength"> & { readonly groupOrder?: GroupOrder },
  ): ObjectWriter;
  decodeDatagram(bytes: Uint8Array): Decoded<DecodedDatagram>;
  /** Keeps `type` where given, else picks the one that fits. Throws if the draft cannot express the fields. */
  encodeDatagram(datagram: DatagramFields): Uint8Array;
}
