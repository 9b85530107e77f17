import type { DraftId, SubgroupIdMode } from "@moqtap/wire";

/** Where a hook takes a decision. */
export const SITES = ["Control", "Object", "Datagram", "StreamOpen", "StreamHeader", "StreamEnd"] as const;
export type Site = (typeof SITES)[number];

export const STREAM_ACTION_KINDS = [
  "Open",
  "Reject",
  "OpenAfter",
  "SerializeAfter",
  "FinishAfter",
  "OpenWhen",
  "SliceHeader",
  "EditHeader",
] as const;

/**
 * Every capability. ReplaceObject is the name of Replace when it is tried on an object, and LetPass that of a Delay or
 * Hold that later units may overtake.
 */
export const ACTION_KINDS = [
  "Pass",
  "Replace",
  "ReplacePayload",
  "Delay",
  "Hold",
  "DropElide",
  "Truncate",
  "ResetStream",
  "CloseSession",
  "ReplaceObject",
  "RewritePayload",
  "Duplicate",
  "Slice",
  "FinishStream",
  "StopSending",
  "Blackhole",
  "LetPass",
  "Edit",
  ...STREAM_ACTION_KINDS,
] as const;
export type ActionKind = (typeof ACTION_KINDS)[number];

/** Why an action is not carried out. */
export type Refusal =
  | { readonly kind: "WrongSite" }
  | { readonly kind: "ControlStreamResetIllegal" }
  | { readonly kind: "LengthChanged"; readonly from: number; readonly to: number }
  | { readonly kind: "WouldRedefineSubgroupId" }
  | { readonly kind: "WouldDestroyStatusObject" }
  | { readonly kind: "ReservedHeaderMode" }
  | { readonly kind: "HeaderNotDecoded" }
  | { readonly kind: "PayloadNotDelimited"; readonly detail: string }
  /** The protocol has nothing that the action could be done to. */
  | { readonly kind: "NotInProtocol"; readonly detail: string }
  | { readonly kind: "WrongComposition"; readonly detail: string }
  /** The unit has no such field, or the wire cannot carry the value. */
  | { readonly kind: "EditNotPossible"; readonly detail: string }
  /** `code` is a number only if it was no integer. */
  | { readonly kind: "ErrorCodeOutOfRange"; readonly code: bigint | number }
  | { readonly kind: "SessionAlreadyClosing" }
  | { readonly kind: "StreamNotFramed" }
  | { readonly kind: "ControlFrameNotDecodable" };

/** Where each refusal comes from. A table-only refusal is never emitted as an event. */
export const REFUSAL_SOURCES: Readonly<Record<Refusal["kind"], "classify" | "executor" | "table-only">> = {
  WrongSite: "classify",
  ControlStreamResetIllegal: "classify",
  LengthChanged: "classify",
  WouldRedefineSubgroupId: "classify",
  WouldDestroyStatusObject: "classify",
  ReservedHeaderMode: "classify",
  HeaderNotDecoded: "classify",
  PayloadNotDelimited: "classify",
  NotInProtocol: "table-only",
  WrongComposition: "executor",
  EditNotPossible: "executor",
  ErrorCodeOutOfRange: "executor",
  SessionAlreadyClosing: "executor",
  StreamNotFramed: "table-only",
  ControlFrameNotDecodable: "table-only",
};

/** The fact that a Conditional verdict depends on. */
export type Precondition =
  | "ReplacementLengthEqualsPayload"
  | "NotFirstObjectOfImplicitSubgroup"
  | "NotAStatusObject"
  | "HeaderDecoded"
  | "DatagramPayloadDelimited"
  | "WithinMaxDatagramSize";

/** Why no return value can ask for a capability. NoConstructor is reserved. */
export type NotAttemptable =
  "SiteReturnsStreamAction" | "SiteReturnsAction" | "KindNotDefinedAtThisSite" | "NoConstructor";

/** The impairment that a run reports where the hook is never called. */
export type Instead = "FramerBypass" | "ControlFrameNotDecodable";

/** Whether a capability is available. */
export type Support =
  | { readonly kind: "Yes" }
  | { readonly kind: "No"; readonly refusal: Refusal }
  | { readonly kind: "Conditional"; readonly precondition: Precondition }
  | { readonly kind: "NotAttemptable"; readonly why: NotAttemptable; readonly refusal: Refusal }
  | { readonly kind: "Unreachable"; readonly refusal: Refusal; readonly instead: Instead };

export type StreamRole = "control" | "request" | "data";

/** The facts that `classify` reads. A missing fact with no default gives a Conditional verdict. */
export interface CapCtx {
  /** Default: `defaultDraft()`. */
  readonly draft?: DraftId;
  /** Default: subgroup. */
  readonly streamKind?: "subgroup" | "fetch";
  /** Default: control at the Control site, else data. */
  readonly streamRole?: StreamRole;
  /** Whether the peer stream is opened only after the header is read. Default: false. */
  readonly lateOpen?: boolean;
  readonly indexInStream?: number;
  /** Whether the header settles the subgroup ID. `subgroupIdMode` says the same and more. */
  readonly subgroupIdResolved?: boolean;
  readonly subgroupIdMode?: SubgroupIdMode;
  readonly isStatusObject?: boolean;
  readonly payloadLength?: number;
  readonly replacementLength?: number;
  /** Whether a datagram's payload can be spliced. */
  readonly payloadDelimited?: boolean;
  /** False for a datagram whose header did not decode. */
  readonly headerDecoded?: boolean;
}
