import type { CloseInfo, DatagramResult } from "@moqtap/engine";
import type { ControlMessage, DecodeError, Extension, MessageFacts, ObjectHeader, StreamHeader } from "@moqtap/wire";

/** A whole object. `time` is when its last byte arrived. */
export interface ReceivedObject extends Omit<ObjectHeader, "extensions"> {
  readonly time: number;
  /** Undefined for a datagram. */
  readonly streamId: bigint | undefined;
  readonly extensions: readonly Extension[];
  readonly payload: Uint8Array;
}

/** FIN, or the code of a reset. */
export type StreamEnding = "fin" | bigint;

export type StreamKind = "control" | "request" | "subgroup" | "fetch" | "padding" | "unknown";

export type EventBody =
  /** A message on a control or request stream. */
  | {
      readonly type: "control";
      readonly streamId: bigint;
      readonly message: ControlMessage;
      readonly facts: MessageFacts;
    }
  | { readonly type: "header"; readonly streamId: bigint; readonly header: StreamHeader }
  | ({ readonly type: "object" } & ReceivedObject)
  /** The peer ended one of its streams. */
  | {
      readonly type: "streamEnd";
      readonly streamId: bigint;
      readonly streamKind: StreamKind;
      readonly header: StreamHeader | undefined;
      readonly ending: StreamEnding;
      /** All the bytes that were read from it. */
      readonly size: number;
    }
  /** The peer sent STOP_SENDING for one of ours. A data stream is named by its place. */
  | {
      readonly type: "stopped";
      readonly streamKind: StreamKind;
      readonly code: bigint;
      readonly trackAlias?: bigint;
      readonly groupId?: bigint;
      readonly subgroupId?: bigint;
      readonly requestId?: bigint;
    }
  /** The peer ended a subscription, by a message or by cancelling its request stream. */
  | { readonly type: "unsubscribed"; readonly requestId: bigint }
  | {
      readonly type: "datagramNotSent";
      readonly groupId: bigint;
      readonly objectId: bigint;
      readonly why: DatagramResult;
    }
  /** Bytes that do not decode, break a rule of the draft, or end in mid-frame. The session goes on. */
  | { readonly type: "parseError"; readonly streamId: bigint | undefined; readonly error: DecodeError }
  | ({ readonly type: "closed" } & CloseInfo);

/** Something that a peer saw, at `time` on its clock. */
export type PeerEvent = EventBody & { readonly time: number };
