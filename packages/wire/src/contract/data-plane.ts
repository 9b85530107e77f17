// Subgroup streams, fetch streams and datagrams, in one shape for every draft. All IDs are absolute.

import type { DecodeError, Framer, FramingLost } from "./codec.js";
import type { FieldEdits, ObjectEdit } from "./editing.js";
import type { GroupOrder } from "./roles.js";

/** An extension header (a property, in later drafts). Even types hold an integer, odd ones bytes. */
export interface Extension {
  readonly type: bigint;
  readonly value: bigint | Uint8Array;
}

/** 0: the ID is zero. 1: it is the first object's ID. 2: it is sent. 3: reserved. */
export type SubgroupIdMode = 0 | 1 | 2 | 3;

export interface SubgroupHeader {
  readonly streamKind: "subgroup";
  readonly type: bigint;
  readonly trackAlias: bigint;
  readonly groupId: bigint;
  /** Undefined in modes 1 and 3. */
  readonly subgroupId: bigint | undefined;
  readonly subgroupIdMode: SubgroupIdMode;
  /** Undefined where the track's default applies. */
  readonly priority: number | undefined;
  readonly hasExtensions: boolean;
  readonly endOfGroup: boolean;
  readonly startsAtFirstObject: boolean;
  /** Where objects are numbered by position, and the header says from what. */
  readonly firstObjectId?: bigint;
}

export interface FetchHeader {
  readonly streamKind: "fetch";
  readonly type: bigint;
  /** Undefined where the objects come on the request's own stream. The header then has no bytes. */
  readonly requestId: bigint | undefined;
}

export type StreamHeader = SubgroupHeader | FetchHeader;

export type StreamHeaderFields =
  | (Pick<SubgroupHeader, "streamKind" | "trackAlias" | "groupId"> & Partial<SubgroupHeader>)
  | (Pick<FetchHeader, "streamKind" | "requestId"> & Partial<FetchHeader>);

export interface ObjectHeader {
  readonly streamKind: "subgroup" | "fetch" | "datagram";
  /** Undefined on a fetch stream. */
  readonly trackAlias: bigint | undefined;
  readonly groupId: bigint;
  readonly subgroupId: bigint | undefined;
  readonly objectId: bigint;
  readonly priority: number | undefined;
  /** Defined exactly where the wire carries a status in place of a payload, even Normal. */
  readonly status: bigint | undefined;
  /**
   * The draft's name for a fetch stream's marker, such as "END_OF_UNKNOWN_RANGE". One that ends a group or the track
   * has the group of the record before it, and the largest object ID that there can be.
   */
  readonly marker: string | undefined;
  /** A fetch record's flags, in the drafts that have them. */
  readonly serializationFlags?: number;
  /** In the track's own units, where the protocol has one. */
  readonly timestamp?: bigint;
  readonly payloadLength: number;
  /** Zero for a datagram. */
  readonly indexInStream: number;
  /** Decodes the extensions, which framing has already checked. */
  extensions(): readonly Extension[];
}

export interface ObjectFields {
  /** Needed on a fetch stream. A subgroup stream takes these three from its header. */
  readonly groupId?: bigint;
  readonly subgroupId?: bigint;
  readonly priority?: number;
  readonly objectId: bigint;
  readonly status?: bigint;
  readonly marker?: string;
  /** A fetch record's flags. By default, the fewest fields are sent. */
  readonly serializationFlags?: number;
  /** Ignored where the protocol has none. Default: that of the object before, or zero. */
  readonly timestamp?: bigint;
  readonly extensions?: readonly Extension[];
  readonly payload?: Uint8Array;
}

export interface ObjectFrame {
  readonly kind: "object";
  readonly object: ObjectHeader;
  /** The object's header, then as much of its payload as lay in the same chunk. */
  readonly bytes: Uint8Array;
  readonly headerLength: number;
  /** Payload bytes that later "payload" frames will bring. */
  readonly remaining: number;
  /** A rule of the draft that this object breaks without harming the framing. */
  readonly violation: DecodeError | undefined;
}

export type StreamFrame =
  | {
      readonly kind: "header";
      readonly header: StreamHeader;
      readonly bytes: Uint8Array;
      readonly violation: DecodeError | undefined;
    }
  | ObjectFrame
  | { readonly kind: "payload"; readonly bytes: Uint8Array; readonly remaining: number }
  | FramingLost;

/** Buffers only an unfinished header. Payload is handed on as views of the pushed chunks. */
export interface StreamFramer extends Framer<StreamFrame> {
  /** The order of a fetch stream's groups. Set it before the first object is read. Default ascending. */
  groupOrder: GroupOrder;
  /** For a forwarder that drops objects. Call it once, after the header frame. */
  createRepair(): StreamRepair;
}

/** Keeps the survivors' IDs, timestamps and inherited fields true after drops. Tell it of every object, in order. */
export interface StreamRepair {
  /** Whether objects still to come would be misread if they were forwarded as they are. */
  readonly owed: boolean;
  drop(frame: ObjectFrame): void;
  /**
   * The header to send in place of the original, or undefined where the original still reads the same.
   * `payloadLength` gives the object a payload of another size. Extensions are kept byte for byte.
   * A marker that ends a group of which nothing is left becomes a marker that the group's objects do not exist.
   * Throws a RangeError if an edit has left the receiver at an ID that this one cannot follow.
   */
  keep(frame: ObjectFrame, payloadLength?: number): Uint8Array | undefined;
  /** In place of `keep`. If it throws, the repair is as it was. */
  edit(frame: ObjectFrame, edits: FieldEdits): ObjectEdit;
}

export interface ObjectWriter {
  /** The stream's type and header. */
  readonly header: Uint8Array;
  /** The next object, payload included. Throws if it cannot follow the one before. */
  encode(object: ObjectFields): Uint8Array;
}

export interface DatagramFields {
  readonly type?: bigint;
  readonly trackAlias: bigint;
  readonly groupId: bigint;
  readonly objectId: bigint;
  readonly priority?: number;
  readonly status?: bigint;
  readonly endOfGroup?: boolean;
  readonly timestamp?: bigint;
  readonly extensions?: readonly Extension[];
  readonly payload?: Uint8Array;
}

export interface ObjectDatagram {
  readonly kind: "object";
  readonly type: bigint;
  readonly object: ObjectHeader;
  readonly endOfGroup: boolean;
  /** A view of the datagram's last bytes. */
  readonly payload: Uint8Array;
  /** The same datagram with another payload. Only a length field, where the draft has one, is written anew. */
  withPayload(payload: Uint8Array): Uint8Array;
}

export type DecodedDatagram = ObjectDatagram | { readonly kind: "padding" };
