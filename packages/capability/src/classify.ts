// The one answer to "can this be done here?". It has two callers: Capabilities, which publishes the table, and the
// engine's executor, which obeys it. So the table cannot disagree with the engine.

import type { Traits } from "@moqtap/wire";
import { codecFor, defaultDraft } from "./registry.js";
import {
  type ActionKind,
  type CapCtx,
  type NotAttemptable,
  type Precondition,
  type Refusal,
  type Site,
  STREAM_ACTION_KINDS,
  type Support,
} from "./vocabulary.js";

const no = (refusal: Refusal): Support => ({ kind: "No", refusal });
const conditional = (precondition: Precondition): Support => ({ kind: "Conditional", precondition });
const notAttemptable = (why: NotAttemptable): Support => ({
  kind: "NotAttemptable",
  why,
  refusal: { kind: "WrongSite" },
});

const YES: Support = Object.freeze({ kind: "Yes" });
const STREAM_DECISIONS: ReadonlySet<ActionKind> = new Set(STREAM_ACTION_KINDS);
const TERMINALS: ReadonlySet<ActionKind> = new Set(["Truncate", "ResetStream", "FinishStream", "StopSending"]);
const AT_EVERY_ACTION_SITE: ReadonlySet<ActionKind> = new Set(["Pass", "CloseSession", "Blackhole"]);

/** Whether `kind` is carried out at `site`, given what is known of the unit. */
export function classify(site: Site, kind: ActionKind, ctx: CapCtx = {}): Support {
  if (kind === "ReplaceObject" && site !== "Object") return notAttemptable("KindNotDefinedAtThisSite");
  const traits = codecFor(ctx.draft ?? defaultDraft())?.traits;
  if (site === "StreamOpen" || site === "StreamHeader") {
    return STREAM_DECISIONS.has(kind)
      ? atStreamSite(site, kind, ctx, traits)
      : notAttemptable("SiteReturnsStreamAction");
  }
  if (STREAM_DECISIONS.has(kind)) return notAttemptable("SiteReturnsAction");

  const unit = traits?.objectIds === "by-position" ? { ...ctx, isStatusObject: false } : ctx;
  switch (site) {
    case "Control":
      return traits ? atControl(kind, ctx) : unreachable("ControlFrameNotDecodable", "ControlFrameNotDecodable");
    case "Object":
      return traits ? atObject(kind, unit, traits) : unreachable("StreamNotFramed", "FramerBypass");
    case "Datagram":
      return atDatagram(kind, unit, traits);
    case "StreamEnd":
      return atStreamEnd(kind, ctx);
  }
}

function unreachable(
  refusal: "StreamNotFramed" | "ControlFrameNotDecodable",
  instead: "FramerBypass" | "ControlFrameNotDecodable",
): Support {
  return { kind: "Unreachable", refusal: { kind: refusal }, instead };
}

function otherwise(kind: ActionKind): Support {
  return AT_EVERY_ACTION_SITE.has(kind) ? YES : no({ kind: "WrongSite" });
}

function atStreamSite(site: Site, kind: ActionKind, ctx: CapCtx, traits: Traits | undefined): Support {
  if (ctx.streamKind === "fetch" && traits?.fetchAnsweredOn === "request-stream") {
    return no({
      kind: "NotInProtocol",
      detail: "a fetch is answered on its request's stream, with no header; act on its objects",
    });
  }
  if (kind === "SliceHeader" || kind === "EditHeader") {
    if (site === "StreamOpen") return no({ kind: "WrongSite" });
    return traits ? YES : no({ kind: "HeaderNotDecoded" });
  }
  const defersOpening = kind === "OpenAfter" || kind === "OpenWhen";
  const alreadyOpen = site === "StreamHeader" && !ctx.lateOpen;
  return defersOpening && alreadyOpen ? no({ kind: "WrongSite" }) : YES;
}

function atControl(kind: ActionKind, ctx: CapCtx): Support {
  if (TERMINALS.has(kind)) return ctx.streamRole === "request" ? YES : no({ kind: "ControlStreamResetIllegal" });
  switch (kind) {
    case "Replace":
    case "Delay":
    case "Hold":
    case "DropElide":
    case "Duplicate":
    case "Slice":
    case "LetPass":
    case "Edit":
      return YES;
    default:
      return otherwise(kind);
  }
}

function atObject(kind: ActionKind, ctx: CapCtx, traits: Traits): Support {
  if (TERMINALS.has(kind)) return YES;
  switch (kind) {
    case "Delay":
    case "Hold":
    case "Slice":
    case "Edit":
      return YES;
    case "ReplacePayload":
      return replaceObjectPayload(ctx);
    case "RewritePayload":
      return unlessStatusObject(ctx);
    case "DropElide":
      return dropObject(ctx, traits);
    default:
      return otherwise(kind);
  }
}

function atDatagram(kind: ActionKind, ctx: CapCtx, traits: Traits | undefined): Support {
  switch (kind) {
    case "Delay":
    case "Hold":
    case "DropElide":
    case "Duplicate":
    case "LetPass":
      return YES;
    case "Replace":
      return conditional("WithinMaxDatagramSize");
    case "Edit":
      if (!traits?.hasDatagrams || ctx.headerDecoded === false) return no({ kind: "HeaderNotDecoded" });
      return ctx.headerDecoded ? YES : conditional("HeaderDecoded");
    case "ReplacePayload":
      if (traits?.hasDatagrams === false) return notDelimited(NO_DATAGRAMS);
      if (ctx.payloadDelimited === undefined) return conditional("DatagramPayloadDelimited");
      return ctx.payloadDelimited ? YES : notDelimited(whyNotDelimited(ctx, traits));
    case "RewritePayload":
      if (traits?.hasDatagrams === false) return notDelimited(NO_DATAGRAMS);
      return !traits || ctx.headerDecoded === false ? notDelimited(HEADER_UNDECODED) : unlessStatusObject(ctx);
    default:
      return otherwise(kind);
  }
}

function atStreamEnd(kind: ActionKind, ctx: CapCtx): Support {
  if (ctx.streamRole === "control") {
    return TERMINALS.has(kind) ? no({ kind: "ControlStreamResetIllegal" }) : otherwise(kind);
  }
  return kind === "Delay" || kind === "Hold" || kind === "ResetStream" ? YES : otherwise(kind);
}

function unlessStatusObject({ isStatusObject }: CapCtx): Support {
  if (isStatusObject === undefined) return conditional("NotAStatusObject");
  return isStatusObject ? no({ kind: "WouldDestroyStatusObject" }) : YES;
}

function replaceObjectPayload(ctx: CapCtx): Support {
  const { payloadLength: from, replacementLength: to } = ctx;
  if (ctx.isStatusObject) return no({ kind: "WouldDestroyStatusObject" });
  if (from === undefined || to === undefined) return conditional("ReplacementLengthEqualsPayload");
  return from === to ? unlessStatusObject(ctx) : no({ kind: "LengthChanged", from, to });
}

/** Facts about the stream come before facts about the object. */
function dropObject(ctx: CapCtx, traits: Traits): Support {
  if (ctx.streamKind === "fetch" || !traits.implicitSubgroupId) return unlessStatusObject(ctx);
  if (ctx.indexInStream === undefined) return conditional("NotFirstObjectOfImplicitSubgroup");
  if (ctx.indexInStream > 0) return unlessStatusObject(ctx);

  const mode = ctx.subgroupIdMode;
  if (mode === 3 && traits.reservedSubgroupIdMode) return no({ kind: "ReservedHeaderMode" });
  const resolved = mode === undefined ? ctx.subgroupIdResolved : mode === 0 || mode === 2;
  if (resolved === undefined) return conditional("NotFirstObjectOfImplicitSubgroup");
  return resolved ? unlessStatusObject(ctx) : no({ kind: "WouldRedefineSubgroupId" });
}

const NO_DATAGRAMS = "this version defines no datagrams, so none has a payload";
const HEADER_UNDECODED = "the datagram's header did not decode";

const notDelimited = (detail: string): Support => no({ kind: "PayloadNotDelimited", detail });

function whyNotDelimited(ctx: CapCtx, traits: Traits | undefined): string {
  if (traits && !traits.datagramPayloadDelimited) {
    return `draft ${ctx.draft ?? defaultDraft()} does not delimit a datagram's payload; use RewritePayload`;
  }
  return ctx.isStatusObject ? "a status datagram has no payload" : HEADER_UNDECODED;
}
