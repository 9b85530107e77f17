import type { ActionKind, DraftId, Refusal, Site, StreamRole } from "@moqtap/capability";
import type { ControlMessage, DecodeError, Extension, MessageRole, RuleLevel, RuleName } from "@moqtap/wire";
import type { HeaderInfo, ObjectInfo, Side, StreamEnd, Track } from "../hook/hook.js";
import type { StreamKey } from "../hook/stream-action.js";
import type { Shaping } from "./shaping.js";
import type { ConnectionKind, DrainSignal } from "./transport.js";

/** What an action did. */
export type Effect =
  /** `exempt`: a stream decision was admitted and did not apply, because the stream is the control stream. */
  | { readonly kind: "ForwardedVerbatim"; readonly exempt?: true }
  | { readonly kind: "Replaced" | "Injected"; readonly bytes: number }
  /** The names of the fields. The Told event that follows has their values. */
  | { readonly kind: "Edited"; readonly fields: readonly string[] }
  | { readonly kind: "Elided"; readonly renumberedSuccessor: boolean }
  | { readonly kind: "Dropped" | "Duplicated" | "Sliced" | "Blackholed" | "StreamsStalled" | "Throttled" }
  /** Under a gate, `releaseAt` is the latest possible time. `letPass`: later messages may overtake it. */
  | { readonly kind: "Queued"; readonly releaseAt: number; readonly letPass?: true }
  | { readonly kind: "Truncated"; readonly forwarded: number; readonly code: bigint; readonly codeDefined: boolean }
  | { readonly kind: "StreamReset"; readonly code: bigint; readonly codeDefined: boolean }
  | { readonly kind: "StreamFinished"; readonly forwarded: number }
  /** `tooLate`: the sender had already ended the stream, so the stop tells it nothing. */
  | { readonly kind: "SourceStopped"; readonly code: bigint; readonly tooLate?: true }
  | { readonly kind: "StreamRejected" | "SessionClosing"; readonly code: bigint };

export type BypassReason =
  "DraftNotInstalled" | "UnknownProtocol" | "UnknownStreamType" | "Padding" | "GroupOrderUnknown" | "FramingLost";

/**
 * Why something that arrived will not leave.
 * - "action", "shaping", "blackhole": a fault that was asked for.
 * - "reset", "stop": its sender reset the stream, or its receiver stopped it.
 * - "incomplete": its sender never sent the rest of it.
 * - "receiver-closed": the connection that it was to leave on has ended.
 * - "proxy-closed": the proxy closed the session.
 * - "drain-limit": its sender closed, and the receiver did not take it in time.
 * - "not-sent": the departing leg did not take the datagram.
 */
export type DiscardCause =
  | "action"
  | "shaping"
  | "blackhole"
  | "reset"
  | "stop"
  | "incomplete"
  | "receiver-closed"
  | "proxy-closed"
  | "drain-limit"
  | "not-sent";

/**
 * What a unit waited for inside the proxy.
 * - "action", "shaping", "blackhole": a fault that was asked for.
 * - "sender": the rest of its bytes.
 * - "queue-full": the proxy had stopped reading, with its queues at their limit.
 * - "stream-credit", "flow-control": the receiver allowed no more streams, or no more bytes.
 * - "network": the transport had it, and no limit of the receiver's was in the way.
 */
export type WaitCause =
  "action" | "shaping" | "blackhole" | "sender" | "queue-full" | "stream-credit" | "flow-control" | "network";

export interface Waited {
  readonly cause: WaitCause;
  readonly ms: number;
  /** The earlier unit of its stream that was delayed or held. */
  readonly behind?: number;
}

/** Where the proxy could not do as asked, or could not stay out of the way. */
export type Impairment =
  | { readonly kind: "FramerBypass"; readonly reason: BypassReason }
  | { readonly kind: "ControlFrameNotDecodable"; readonly detail: string }
  | { readonly kind: "ElideFixupLost" | "CoarseReleaseTimer" | "ControlStreamTruncated" | "GoawayLeavesProxy" }
  | { readonly kind: "StreamNotShaped" | "EditFixupLost" }
  | { readonly kind: "EgressQueueFull"; readonly scope: "stream" | "session" }
  /** `requested` is undefined where a gate, or the stream to be followed, outlasted the longest hold. */
  | { readonly kind: "HoldClamped"; readonly requested: number | undefined; readonly applied: number }
  | { readonly kind: "SerializeTargetUnknown"; readonly key: StreamKey }
  | { readonly kind: "DatagramNotSent"; readonly reason: string; readonly bytes: number; readonly limit: number }
  /** `bytes` is the most that was lost, in the proxy's queues and its transport's. */
  | { readonly kind: "QueuedBytesAtTeardown"; readonly bytes: number; readonly cause: DiscardCause }
  | { readonly kind: "DrainNotForwarded"; readonly signal: DrainSignal }
  | { readonly kind: "OutOfStreamCredit"; readonly direction: "uni" | "bidi" }
  | { readonly kind: "CodeClamped"; readonly code: bigint; readonly sent: bigint }
  | { readonly kind: "ShapeRuleUnmatchable"; readonly class: string; readonly key: string }
  | { readonly kind: "TrackNameAwaited"; readonly trackAlias: bigint; readonly waited: number; readonly found: boolean }
  | { readonly kind: "LimitReached"; readonly limit: string; readonly value: number };

/** Why a deferred unit went on. "limit" is the longest hold. */
export type ReleaseCause = "time" | "gate" | "limit" | "teardown";

/** What a SessionControl call is reported as, at the site "Session". */
export type SessionActionKind = "Inject" | "OpenStream" | "StallStreams" | "Throttle";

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

/** What a unit belongs to. Both numbers count from 1 in each session, and never stand for anything else. */
export interface Belonging {
  readonly track: Track | undefined;
  /** The same for all data of one track from one side, from its first unit, whether or not its name is known. */
  readonly trackId: number | undefined;
  /** The same for a request, its replies, its stream and the data that answers it. */
  readonly request: number | undefined;
}

/** A control message as events show it. */
export interface MessageFields extends Belonging {
  readonly role: MessageRole;
  /** The role of the message that began `request`. */
  readonly requestRole: MessageRole | undefined;
  readonly trackAlias: bigint | undefined;
  readonly message: ControlMessage;
  /** Left out where it holds a token. */
  readonly raw: Uint8Array | undefined;
}

/** How a session, or one peer's part in it, ended. `failed`: no application closed it. */
interface Closure {
  readonly code: bigint;
  readonly bare?: boolean;
  readonly reason: string;
  readonly failed: boolean;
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

/** A change to the faults in force, for all sessions. Its `sessionId` is 0. */
export type SettingsChange =
  /** `rules` are in a scenario's syntax, as they now stand. */
  | { readonly type: "RulesChanged"; readonly rules: readonly unknown[] }
  | { readonly type: "ShapingChanged"; readonly shaping: Shaping | undefined }
  /** `network` is in a scenario's syntax. */
  | { readonly type: "NetworkChanged"; readonly network: unknown };

/** A peer broke a rule of its draft, or seems to have. */
export interface ViolationBody {
  readonly type: "Violation";
  readonly by: Side;
  readonly rule: RuleName;
  readonly level: RuleLevel;
  readonly draft: DraftId;
  readonly section: string;
  readonly text: string;
  /** The `seq` of the offending event, and then of any that it contradicts. */
  readonly evidence: readonly number[];
}

/** A violation that is not an event yet. */
export type Finding = ViolationBody & { readonly sessionId: number };

/** Is shown each event before any observer, and returns what it has found by then. It must not throw. */
export type Judge = (event: ProxyEvent) => readonly Finding[];

/** The longest time in which a track did not move forward, as its receiver was sent it. */
export interface Gap {
  readonly session: number;
  readonly from: Side;
  readonly track: Track | undefined;
  readonly trackId: number | undefined;
  readonly since: number;
  /** Undefined while it lasts. */
  readonly ms: number | undefined;
  /** The object that ended it, if one did. */
  readonly endedBy: number | undefined;
  /** The track's longest gap as it reached the proxy. */
  readonly arrivalMs: number | undefined;
}

/** A verdict, with times on the clock of events. */
export interface Judgement {
  readonly scenario: string | undefined;
  /** The scenario's own. */
  readonly description?: string;
  readonly outcome: "pass" | "fail" | "inconclusive";
  readonly reasons: readonly string[];
  readonly failedAt: number | undefined;
  readonly expectations: readonly {
    readonly name: string;
    readonly outcome: Judgement["outcome"];
    readonly detail: string;
    readonly failedAt: number | undefined;
  }[];
}

/** What is known outside the engine about the whole run. Its `sessionId` is 0. */
export type RunFact =
  /** The faults in force as the first session starts, in the forms of a `SettingsChange`. */
  | {
      readonly type: "Configured";
      readonly rules: readonly unknown[];
      readonly shaping: Shaping | undefined;
      readonly network: unknown;
    }
  /** Replaces the earlier one for its track. */
  | (Gap & { readonly type: "LongestGap" })
  | (Judgement & { readonly type: "Judged" });

export type EventBody =
  | SettingsChange
  | RunFact
  | ViolationBody
  | {
      readonly type: "SessionStarted";
      readonly client: LegInfo;
      readonly relay: LegInfo;
      readonly remoteAddress: string | undefined;
      readonly path: string | undefined;
      /** When the client's request reached the proxy, before the relay was dialled. */
      readonly requestedAt: number | undefined;
    }
  /** A client that got no session. Its `sessionId` is 0. */
  | { readonly type: "SessionRefused"; readonly remoteAddress: string; readonly cause: string; readonly reason: string }
  /**
   * A peer's connection has ended. What it sent before may still be on its way to the other peer.
   * `endsSession` is false if the session was already closing.
   */
  | (Closure & { readonly type: "PeerClosed"; readonly from: Side; readonly endsSession: boolean })
  /** A session's last event. */
  | (Closure & { readonly type: "SessionEnded"; readonly by: Side | "proxy" })
  /** The outcome of a probe. `heardAt` is the time of that peer's last packet. */
  | { readonly type: "PeerAnswered"; readonly from: Side; readonly heardAt: number }
  | { readonly type: "PeerSilent"; readonly from: Side; readonly heardAt: number }
  /** A peer whose streams are stalled has used the last of its credit. */
  | { readonly type: "StreamCreditSpent"; readonly from: Side; readonly rule: string | undefined }
  | { readonly type: "DrainSignalled"; readonly from: Side; readonly signal: DrainSignal }
  /** `draft` is undefined for a protocol that has no codec. A stronger source may follow. */
  | {
      readonly type: "DraftDetected";
      readonly draft: DraftId | undefined;
      readonly source: DraftSource;
      readonly installed: boolean;
    }
  /** The relay has settled what the session speaks. Until then the draft is a guess. */
  | { readonly type: "DraftAgreed"; readonly draft: DraftId | undefined }
  | (OnStream &
      MessageFields & {
        readonly type: "ControlMessage";
        readonly streamRole: StreamRole;
        readonly size: number;
        /** How the message breaks its draft, where it does so in a known way that can still be read. */
        readonly violation: string | undefined;
      })
  /** What the proxy wrote in place of `unit`, or of nothing. It has the fields of whatever the bytes decode as. */
  | (Place &
      Partial<MessageFields> & {
        readonly type: "Told";
        readonly from: Side;
        readonly unit?: number;
        readonly rule?: string;
        readonly toStreamId?: bigint;
        readonly size: number;
        /** How `message` breaks its draft. */
        readonly violation?: string;
        readonly header?: HeaderInfo;
        readonly object?: ObjectEventFields;
      })
  /** The proxy changed a unit because an option or bridging asked for it, or to keep a fault from spreading. */
  | (Place & {
      readonly type: "MessageEdited";
      readonly from: Side;
      readonly unit: number;
      /** The last two follow a fault on something that the unit refers to, or an injected request. */
      readonly edit: "SetupLocation" | "SetupVersions" | "GoawayUri" | "Renumbered" | "Withheld";
    })
  /** `replyKey` names the other direction. With no `streamRole`, StreamIdentified follows once the bytes tell. */
  | (OnStream & {
      readonly type: "StreamOpened";
      readonly direction: "uni" | "bidi";
      readonly replyKey?: StreamKey;
      /** The proxy opened it for an injected message. This is the direction that answers, and it goes no further. */
      readonly injected?: true;
      readonly streamRole?: StreamRole;
    })
  | (OnStream & {
      readonly type: "StreamIdentified";
      readonly direction: "uni" | "bidi";
      readonly streamRole: StreamRole;
    })
  | (OnStream & HeaderInfo & Belonging & { readonly type: "StreamHeader" })
  | (OnStream & ObjectEventFields & Belonging & { readonly type: "Object" })
  | (Partial<ObjectEventFields> &
      Belonging & {
        readonly type: "Datagram";
        readonly from: Side;
        readonly decoded: boolean;
        readonly endOfGroup?: boolean;
        readonly size: number;
      })
  | (OnStream &
      Belonging & {
        readonly type: "StreamEnded";
        readonly streamRole: StreamRole;
        readonly end: StreamEnd;
        /** How much of the stream had arrived. */
        readonly bytes: number;
        /** With the subgroup's ID, where the first object gave it. */
        readonly header: HeaderInfo | undefined;
        /** Set where this end is how the requester cancels a request with this role. */
        readonly cancels: MessageRole | undefined;
        /** Set where this end is how the publisher refuses a request, or ends a subscription. */
        readonly means?: "request-error" | "publish-done";
        /** The role of the request whose own stream this is. */
        readonly requestRole?: MessageRole;
      })
  /** The payload of an object that was announced without it. Only under `reveal.payloads`. */
  | (OnStream & { readonly type: "Payload"; readonly unit: number; readonly payload: Uint8Array })
  /**
   * A unit's last byte has left the socket. Only under the `departures` option. What an action itself sends, an
   * injection or a whole stream's early end, is the unit of its ActionApplied event.
   */
  | (Place & {
      readonly type: "Forwarded";
      readonly unit: number;
      readonly toStreamId: bigint | undefined;
      readonly waits?: readonly Waited[];
    })
  /** A unit will not leave whole. Only under the `departures` option, where each unit gets this or Forwarded. */
  | (Place & { readonly type: "Discarded"; readonly unit: number; readonly cause: DiscardCause })
  /** The wait of an OpenAfter, OpenWhen or SerializeAfter is over. With no `releasedBy`, the stream was cut first. */
  | (ActionSubject & { readonly type: "StreamWaitEnded"; readonly releasedBy: ReleaseCause | undefined })
  | (Place & {
      readonly type: "ParseError";
      readonly error: string;
      /** "limit" is one of the proxy's own, and no fault of the sender. */
      readonly kind: DecodeError["kind"];
      readonly field: string;
      readonly offset: number;
      /** Of a control message: the draft's name for its type or, where the draft has none, its number in hex. */
      readonly messageType?: string;
      /** How many bytes of the unit had come. */
      readonly size?: number;
      /** Those bytes, as far as the first that could be a secret or a payload. */
      readonly raw?: Uint8Array;
    })
  | (ActionSubject & {
      readonly type: "ActionApplied";
      readonly effect: Effect;
      readonly releasedBy?: ReleaseCause;
      /** How long a Delay, an OpenAfter or a Blackhole that ends asked for. */
      readonly askedMs?: number;
    })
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
  "PeerClosed",
  "SessionEnded",
  "PeerAnswered",
  "PeerSilent",
  "StreamCreditSpent",
  "DrainSignalled",
  "DraftDetected",
  "DraftAgreed",
  "ControlMessage",
  "Told",
  "MessageEdited",
  "StreamOpened",
  "StreamIdentified",
  "StreamHeader",
  "Object",
  "Datagram",
  "Payload",
  "StreamEnded",
  "Forwarded",
  "Discarded",
  "StreamWaitEnded",
  "ParseError",
  "Violation",
  "ActionApplied",
  "ActionRefused",
  "ActionFailed",
  "HookFailed",
  "Impairment",
  "Shaped",
  "RulesChanged",
  "ShapingChanged",
  "NetworkChanged",
  "Configured",
  "LongestGap",
  "Judged",
] as const satisfies readonly ProxyEvent["type"][];
