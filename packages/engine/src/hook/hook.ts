// What a hook is shown. Every byte array here is a view of the traffic itself: read it, and never write to it.

import type { Capabilities, DraftId, StreamRole } from "@moqtap/capability";
import type { ControlMessage, Extension, MessageRole, SubgroupIdMode } from "@moqtap/wire";
import type { Action } from "./action.js";
import type { BytesInput, Code } from "./arguments.js";
import type { StreamAction, StreamKey } from "./stream-action.js";

/** "client" is whoever dialled the proxy. */
export type Side = "client" | "relay";

/** A track, or a namespace alone. Names are bytes on the wire; the text forms read them as UTF-8. */
export interface Track {
  readonly namespace: readonly string[];
  readonly name: string | undefined;
  readonly namespaceBytes: readonly Uint8Array[];
  readonly nameBytes: Uint8Array | undefined;
}

export interface HookContext {
  readonly session: SessionControl;
  /** Counts from 1. */
  readonly sessionId: number;
  readonly from: Side;
  /** Undefined where the session does not speak a known draft. */
  readonly draft: DraftId | undefined;
  /** The stream's ID on the leg where the unit arrived. Undefined for a datagram, as are `key` and `streamRole`. */
  readonly streamId: bigint | undefined;
  readonly key: StreamKey | undefined;
  readonly streamRole: StreamRole | undefined;
  /** The `seq` of this unit's event. */
  readonly seq: number;
  /** When the hook was called, in ms since the proxy started. */
  readonly arrivedAt: number;
  readonly capabilities: Capabilities;
  /** The unit's wire bytes, where it is whole. */
  readonly raw: Uint8Array | undefined;
  /** The track, once a control message has named it. A reply has its request's track. */
  readonly track: Track | undefined;
}

export interface StreamContext extends HookContext {
  readonly streamId: bigint;
  readonly key: StreamKey;
  readonly streamRole: StreamRole;
}

export interface ControlContext extends StreamContext {
  /** What the message is for, in terms that hold on every draft. */
  readonly role: MessageRole;
}

export interface HeaderInfo {
  /** "unknown" where the draft is not installed. Every other field is then undefined. */
  readonly streamKind: "subgroup" | "fetch" | "unknown";
  readonly streamType?: bigint;
  readonly trackAlias?: bigint;
  readonly groupId?: bigint;
  /** Undefined where the first object's ID is the subgroup's. */
  readonly subgroupId?: bigint;
  readonly subgroupIdMode?: SubgroupIdMode;
  readonly priority?: number;
  readonly endOfGroup?: boolean;
  readonly hasExtensions?: boolean;
  /** The request that a fetch stream answers. */
  readonly requestId?: bigint;
}

export interface ObjectInfo {
  readonly streamKind: "subgroup" | "fetch" | "datagram";
  /** Undefined on a fetch stream. */
  readonly trackAlias: bigint | undefined;
  readonly groupId: bigint;
  readonly subgroupId: bigint | undefined;
  readonly objectId: bigint;
  /** The track's default where the wire omits it; undefined if that is not yet known. */
  readonly priority: number | undefined;
  /** Defined where the object has a status in place of a payload. */
  readonly status: bigint | undefined;
  /** The name of a fetch stream's end-of-range marker. Actions treat a marker as a status object. */
  readonly marker: string | undefined;
  /** In the track's own units, where the protocol has timestamps. */
  readonly timestamp?: bigint;
  readonly payloadLength: number;
  /** Undefined under `payloads: false`, and for an object too large to buffer. */
  readonly payload: Uint8Array | undefined;
  readonly indexInStream: number;
  extensions(): readonly Extension[];
}

/** A datagram whose header did not decode has only `ctx.raw`. */
export type DatagramInfo =
  | (ObjectInfo & { readonly decoded: true; readonly endOfGroup: boolean })
  | ({ readonly [Field in keyof ObjectInfo | "endOfGroup"]?: undefined } & { readonly decoded: false });

/**
 * Stopped is the receiver's STOP_SENDING. Cancelled means that an action or the session's end cut the stream.
 * A `bare` code came outside WebTransport's mapping of codes, and is forwarded that way.
 */
export type StreamEnd =
  | { readonly kind: "Fin" | "Cancelled"; readonly code?: undefined }
  | { readonly kind: "Reset" | "Stopped"; readonly code: bigint; readonly bare?: true };

// biome-ignore lint/suspicious/noConfusingVoidType: a method that only observes needs no return statement
type Answer<T> = T | undefined | void;

/**
 * Decides what happens to traffic. Methods are synchronous, and returning nothing passes. One that throws or returns
 * anything else gives a HookFailed event, and the unit goes on unchanged.
 */
export interface Hook {
  /** False decides each object at its header and lets its payload stream through. Default true. */
  readonly payloads?: boolean;
  /** True opens a peer stream only after its header is read, so that `onStreamHeader` can defer the opening. */
  readonly lateOpen?: boolean;
  /** True makes data that outruns the message naming its track wait briefly, so that `ctx.track` is known. */
  readonly awaitTrackNames?: boolean;
  /** While true, `onObject` is not called, which saves its cost. Streams stay within its reach. */
  readonly skipObjects?: boolean;
  /** True asks `onStreamOpen` about data streams only. One that might be the control stream waits for its type. */
  readonly skipControlStream?: boolean;
  onControlMessage?(message: ControlMessage, ctx: ControlContext): Answer<Action>;
  /** Unidirectional streams only, before any byte is read. */
  onStreamOpen?(ctx: StreamContext): Answer<StreamAction>;
  onStreamHeader?(header: HeaderInfo, ctx: StreamContext): Answer<StreamAction>;
  onObject?(object: ObjectInfo, ctx: StreamContext): Answer<Action>;
  onDatagram?(datagram: DatagramInfo, ctx: HookContext): Answer<Action>;
  /**
   * Where a requester cancels by ending its request's stream, this is asked first, as if that were a control message.
   * Its answer covers both directions. It can pass, drop, delay or hold; nothing leaves the matter to `onStreamEnd`.
   */
  onCancel?(cancelled: MessageRole, ctx: StreamContext): Answer<Action>;
  /** Once per direction of every stream, for Fin, Reset and Stopped. */
  onStreamEnd?(end: StreamEnd, ctx: StreamContext): Answer<Action>;
}

/** Makes one hook per session. */
export type HookFactory = (session: SessionControl) => Hook;

interface Named {
  /** The name that the resulting event carries. */
  readonly rule?: string;
}

export interface InjectOptions extends Named {
  readonly to: Side;
  /** Wire bytes, or a message of the session's draft. Fields that are left out are zero or empty, but for a new request's IDs. */
  readonly message: Uint8Array | ControlMessage;
}

export interface OpenStreamOptions extends Named {
  readonly to: Side;
  /** Default "uni". What the peer writes on a bidirectional one is discarded. */
  readonly kind?: "uni" | "bidi";
  readonly bytes?: BytesInput;
  /** Default "fin". */
  readonly end?: "fin" | "open" | { readonly reset: Code };
}

/** Acts on a session with no unit at hand. Each call but `probe` gives ActionApplied, ActionRefused or ActionFailed. */
export interface SessionControl {
  readonly id: number;
  readonly draft: DraftId | undefined;
  /**
   * Writes on the control stream at the next message boundary after SETUP. A request that is given as a message goes
   * where the draft puts it, with IDs that are free, and what answers it is kept from the other peer.
   */
  inject(options: InjectOptions): void;
  /** Opens a stream that the other peer never sent. */
  openStream(options: OpenStreamOptions): void;
  /** Gives `from` no new stream credit, for `ms` or for ever. Streams that are open stay alive. */
  stallStreams(options: Named & { readonly from: Side; readonly ms?: number }): void;
  /**
   * Limits the rate of the objects that `from` sends, for `ms` or for ever, as a shaping class named by `rule`. An open
   * stream is reached only if the hook has `onObject` or `onStreamHeader`.
   */
  throttle(options: Named & { readonly from: Side; readonly bitsPerSecond: number; readonly ms?: number }): void;
  /** Resets a stream now, and stops its source. */
  resetStream(options: Named & { readonly key: StreamKey; readonly code: Code }): void;
  /** Pings a peer, unless it was heard in the last `withinMs`. Gives PeerAnswered or PeerSilent, unless it closes first. */
  probe(options: { readonly side: Side; readonly withinMs?: number }): void;
  /** As `Action.blackhole`. */
  blackhole(options?: Named & { readonly ms?: number }): void;
  close(options: Named & { readonly code: Code; readonly reason?: BytesInput }): void;
}
