import type { ActionKind, Refusal, Site, StreamRole } from "@moqtap/capability";
import type { ControlMessage, Extension, MessageRole } from "@moqtap/wire";
import type { HeaderInfo, ObjectInfo, Side, StreamEnd, Track } from "./hook/hook.js";
import type { StreamKey } from "./hook/stream-action.js";
import type { ConnectionKind } from "./transport.js";

/** What an action did. */
export type Effect =
  /** `exempt`: a stream decision was admitted and did not apply, because the stream is the control stream. */
  | { readonly kind: "ForwardedVerbatim"; readonly exempt?: true }
  | { readonly kind: "Replaced" | "Injected"; readonly bytes: number }
  | { readonly kind: "Elided"; readonly renumberedSuccessor: boolean }
  | { readonly kind: "Dropped" | "Duplicated" | "Sliced" | "Blackholed" | "StreamsStalled" }
  /** Under a gate, `releaseAt` is the latest possible time. */
  | { readonly kind: "Queued"; readonly releaseAt: number }
  | { readonly kind: "Truncated"; readonly forwarded: number; readonly code: bigint; readonly codeDefined: boolean }
  | { readonly kind: "StreamReset"; readonly code: bigint; readonly codeDefined: boolean }
  | { readonly kind: "StreamFinished"; readonly forwarded: number }
  | { readonly kind: "StreamRejected" | "SourceStopped" | "SessionClosing"; readonly code: bigint };

export type BypassReason =
  | "DraftNotInstalled"
  | "UnknownProtocol"
  | "UnknownStreamType"
  | "Padding"
  | "GroupOrderUnknown"
  | "FramingLost"
  | "SessionNotRead";

/** Where the proxy could not do as asked, or could not stay out of the way. */
export type Impairment =
  | { readonly kind: "FramerBypass"; readonly reason: BypassReason }
  | { readonly kind: "ControlFrameNotDecodable"; readonly detail: string }
  | { readonly kind: "ElideFixupLost" | "CoarseReleaseTimer" | "ControlStreamTruncated" | "GoawayLeavesProxy" }
  | { readonly kind: "StreamNotShaped" }
  | { readonly kind: "EgressQueueFull"; readonly scope: "stream" | "session" }
  /** `requested` is undefined where a gate, or the stream to be followed, outlasted the longest hold. */
  | { readonly kind: "HoldClamped"; readonly requested: number | undefined; readonly applied: number }
  | { readonly kind: "SerializeTargetUnknown"; readonly key: StreamKey }
  | { readonly kind: "DatagramNotSent"; readonly reason: string; readonly bytes: number; readonly limit: number }
  /** `unread`: the source was paused, so more than `bytes` may have been lost. */
  | { readonly kind: "QueuedBytesAtTeardown"; readonly bytes: number; readonly unread?: true }
  | { readonly kind: "OutOfStreamCredit"; readonly direction: "uni" | "bidi" }
  | { readonly kind: "CodeClamped"; readonly code: bigint; readonly sent: bigint }
  | { readonly kind: "ShapeRuleUnmatchable"; readonly class: string; readonly key: string }
  | { readonly kind: "TrackNameAwaited"; readonly trackAlias: bigint; readonly waited: number; readonly found: boolean }
  | { readonly kind: "LimitReached"; readonly limit: string; readonly value: number };

/** Why a deferred unit went on. "limit" is the longest hold. */
export type ReleaseCause = "time" | "gate" | "limit" | "teardown";

/** What a SessionControl call is reported as, at the site "Session". */
export type SessionActionKind = "Inject" | "OpenStream" | "StallStreams";

/** Where something happened. `from` is the side whose traffic it concerns. */
export interface Place {
  readonly from?: Side;
  readonly streamId?: bigint;
  readonly key?: StreamKey;
}

interface OnStream extends Place {
  readonly from: Side;
  readonly streamId: bigint;
  readonly key: StreamKey;
}

/** What an action's event says of the unit that it concerns. */
export interface Subject extends Place {
  readonly site: Site | "Session";
  /** The `seq` of the unit's own event. */
  readonly unit?: number;
  readonly rule?: string;
}

interface ActionSubject extends Subject {
  readonly action: ActionKind | SessionActionKind;
}

export interface LegInfo {
  readonly kind: ConnectionKind;
  readonly protocol: string | undefined;
  readonly maxDatagramSize: number;
}

export type ObjectEventFields = Omit<ObjectInfo, "payload" | "extensions"> & {
  readonly extensions?: readonly Extension[];
  /** Only under `reveal.payloads`. One that is not whole yet comes in a Payload event. */
  readonly payload?: Uint8Array;
};

export type DraftSource = "protocol" | "server-setup" | "client-setup" | "configured";

export type EventBody =
  | {
      readonly type: "SessionStarted";
      readonly client: LegInfo;
      readonly relay: LegInfo;
      readonly remoteAddress: string | undefined;
      readonly path: string | undefined;
    }
  /** A client that got no session. Its `sessionId` is 0. */
  | { readonly type: "SessionRefused"; readonly remoteAddress: string; readonly cause: string; readonly reason: string }
  /** `failed`: the leg was lost, or the proxy gave up, with no application's close. */
  | {
      readonly type: "SessionEnded";
      readonly by: Side | "proxy";
      readonly code: bigint;
      readonly reason: string;
      readonly failed: boolean;
    }
  /** `draft` is undefined for another protocol, such as moq-lite. A stronger source may follow. */
  | {
      readonly type: "DraftDetected";
      readonly draft: number | undefined;
      readonly source: DraftSource;
      readonly installed: boolean;
    }
  | (OnStream & {
      readonly type: "ControlMessage";
      readonly streamRole: StreamRole;
      readonly role: MessageRole;
      readonly message: ControlMessage;
      readonly size: number;
      /** How the message breaks its draft, where it does so in a known way that can still be read. */
      readonly violation: string | undefined;
      /** Left out where it holds a token. */
      readonly raw: Uint8Array | undefined;
      readonly track: Track | undefined;
    })
  /** The proxy changed a message because an option or bridging asked for it. */
  | (OnStream & {
      readonly type: "MessageEdited";
      readonly unit: number;
      readonly edit: "SetupLocation" | "SetupVersions" | "GoawayUri";
    })
  /** `replyKey` names the other direction of a bidirectional stream. */
  | (OnStream & { readonly type: "StreamOpened"; readonly direction: "uni" | "bidi"; readonly replyKey?: StreamKey })
  | (OnStream & HeaderInfo & { readonly type: "StreamHeader"; readonly track: Track | undefined })
  | (OnStream & ObjectEventFields & { readonly type: "Object"; readonly track: Track | undefined })
  | (Partial<ObjectEventFields> & {
      readonly type: "Datagram";
      readonly from: Side;
      readonly decoded: boolean;
      readonly endOfGroup?: boolean;
      readonly size: number;
      readonly track: Track | undefined;
    })
  | (OnStream & {
      readonly type: "StreamEnded";
      readonly streamRole: StreamRole;
      readonly end: StreamEnd;
      /** How much of the stream had arrived. */
      readonly bytes: number;
      readonly track: Track | undefined;
    })
  /** The payload of an object that was announced without it. Only under `reveal.payloads`. */
  | (OnStream & { readonly type: "Payload"; readonly unit: number; readonly payload: Uint8Array })
  /** A unit's last byte has left the socket. Only under the `departures` option. */
  | (Place & { readonly type: "Forwarded"; readonly unit: number })
  | (Place & { readonly type: "ParseError"; readonly error: string; readonly field: string; readonly offset: number })
  | (ActionSubject & { readonly type: "ActionApplied"; readonly effect: Effect; readonly releasedBy?: ReleaseCause })
  | (ActionSubject & { readonly type: "ActionRefused"; readonly refusal: Refusal })
  | (ActionSubject & { readonly type: "ActionFailed"; readonly error: string })
  | (Subject & { readonly type: "HookFailed"; readonly error: string })
  | (Partial<Subject> & { readonly type: "Impairment"; readonly impairment: Impairment })
  | (Place & {
      readonly type: "Shaped";
      readonly class: string;
      readonly outcome: "Paced" | "Dropped" | "Reset" | "Expired";
      readonly unit: number | undefined;
    });

/** Everything that an observer is told. `time` is in ms since the proxy started. */
export type ProxyEvent = EventBody & { readonly seq: number; readonly time: number; readonly sessionId: number };

export const EVENT_TYPES = [
  "SessionStarted",
  "SessionRefused",
  "SessionEnded",
  "DraftDetected",
  "ControlMessage",
  "MessageEdited",
  "StreamOpened",
  "StreamHeader",
  "Object",
  "Datagram",
  "Payload",
  "StreamEnded",
  "Forwarded",
  "ParseError",
  "ActionApplied",
  "ActionRefused",
  "ActionFailed",
  "HookFailed",
  "Impairment",
  "Shaped",
] as const satisfies readonly ProxyEvent["type"][];
