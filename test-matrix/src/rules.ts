// What the capability table must say, restated as a grid. Nothing here may call `classify`: this is its judge.

import type { ActionKind, CapCtx, NotAttemptable, Precondition, Refusal, Site } from "@moqtap/capability";
import type { Traffic } from "./traffic.js";

/** A verdict, without a refusal's details. */
export type Ruling =
  | { readonly kind: "Yes" }
  | { readonly kind: "No"; readonly refusal: Partial<Refusal> & Pick<Refusal, "kind"> }
  | { readonly kind: "Conditional"; readonly precondition: Precondition }
  | { readonly kind: "NotAttemptable"; readonly why: NotAttemptable; readonly refusal: Refusal }
  | { readonly kind: "Unreachable"; readonly refusal: Refusal; readonly instead: Instead };
type Instead = "FramerBypass" | "ControlFrameNotDecodable";

/** A draft, as one process has it. */
export interface Build {
  readonly traffic: Traffic;
  readonly installed: boolean;
  /** Sweep only the cells that are Unreachable. */
  readonly unreachableOnly?: boolean;
}

type Cell = Ruling | ((facts: CapCtx, build: Build) => Ruling);

const no = (kind: Refusal["kind"]): Ruling => ({ kind: "No", refusal: { kind } });
const only = (precondition: Precondition): Ruling => ({ kind: "Conditional", precondition });
const OK: Ruling = { kind: "Yes" };
const WS = no("WrongSite");
const CR = no("ControlStreamResetIllegal");
const FITS = only("WithinMaxDatagramSize");

const COLUMNS = ["control", "request", "Object", "Datagram", "end", "control end"] as const;

const ACTION_GRID: Partial<Record<ActionKind, readonly Cell[]>> = {
  Pass: [OK, OK, OK, OK, OK, OK],
  CloseSession: [OK, OK, OK, OK, OK, OK],
  Blackhole: [OK, OK, OK, OK, OK, OK],
  Replace: [OK, OK, WS, FITS, WS, WS],
  ReplaceObject: [WS, WS, WS, WS, WS, WS],
  ReplacePayload: [WS, WS, sameLength, delimited, WS, WS],
  RewritePayload: [WS, WS, hasPayload, decodedWithPayload, WS, WS],
  Edit: [OK, OK, OK, decodedDatagram, WS, WS],
  Delay: [OK, OK, OK, OK, OK, WS],
  Hold: [OK, OK, OK, OK, OK, WS],
  LetPass: [OK, OK, WS, OK, WS, WS],
  DropElide: [OK, OK, droppable, OK, WS, WS],
  Duplicate: [OK, OK, WS, OK, WS, WS],
  Slice: [OK, OK, OK, WS, WS, WS],
  Truncate: [CR, OK, OK, WS, WS, CR],
  ResetStream: [CR, OK, OK, WS, OK, CR],
  FinishStream: [CR, OK, OK, WS, WS, CR],
  StopSending: [CR, OK, OK, WS, WS, CR],
};

/** The columns are StreamOpen, StreamHeader, and StreamHeader under `lateOpen`. */
const STREAM_GRID: Partial<Record<ActionKind, readonly Cell[]>> = {
  Open: [OK, OK, OK],
  Reject: [OK, OK, OK],
  SerializeAfter: [OK, OK, OK],
  FinishAfter: [OK, OK, OK],
  OpenAfter: [OK, WS, OK],
  OpenWhen: [OK, WS, OK],
  SliceHeader: [WS, decoded, decoded],
  EditHeader: [WS, decoded, decoded],
};

/** Whether a hook asks for `kind` with a StreamAction. */
export function isStreamAction(kind: ActionKind): boolean {
  return kind in STREAM_GRID;
}

/** Whether the site's hook method returns a StreamAction. */
export function isStreamSite(site: Site): site is "StreamOpen" | "StreamHeader" {
  return site === "StreamOpen" || site === "StreamHeader";
}

/** The verdict that the table owes for `facts`. */
export function rule(site: Site, kind: ActionKind, facts: CapCtx, build: Build): Ruling {
  if (kind === "ReplaceObject" && site !== "Object") return cannotAsk("KindNotDefinedAtThisSite");
  if (isStreamSite(site)) {
    const column = site === "StreamOpen" ? 0 : 1 + Number(facts.lateOpen === true);
    const cell = STREAM_GRID[kind]?.[column] ?? cannotAsk("SiteReturnsStreamAction");
    return typeof cell === "function" ? cell(facts, build) : cell;
  }
  if (isStreamAction(kind)) return cannotAsk("SiteReturnsAction");
  if (!build.installed && site === "Object") {
    return { kind: "Unreachable", refusal: { kind: "StreamNotFramed" }, instead: "FramerBypass" };
  }
  if (!build.installed && site === "Control") {
    return { kind: "Unreachable", refusal: { kind: "ControlFrameNotDecodable" }, instead: "ControlFrameNotDecodable" };
  }

  const onControl = facts.streamRole === "control";
  const byRole = { Control: onControl ? "control" : "request", StreamEnd: onControl ? "control end" : "end" } as const;
  const column = site === "Control" || site === "StreamEnd" ? byRole[site] : site;
  const cell = ACTION_GRID[kind]?.[COLUMNS.indexOf(column)];
  if (!cell) throw new Error(`The matrix has no rule for ${kind}`);
  const known =
    build.installed && build.traffic.objectIds === "by-position" ? { ...facts, isStatusObject: false } : facts;
  return typeof cell === "function" ? cell(known, build) : cell;
}

function cannotAsk(why: NotAttemptable): Ruling {
  return { kind: "NotAttemptable", why, refusal: { kind: "WrongSite" } };
}

function decoded(_: CapCtx, { installed }: Build): Ruling {
  return installed ? OK : no("HeaderNotDecoded");
}

function decodedDatagram({ headerDecoded }: CapCtx, { installed }: Build): Ruling {
  if (!installed || headerDecoded === false) return no("HeaderNotDecoded");
  return headerDecoded ? OK : only("HeaderDecoded");
}

function hasPayload({ isStatusObject }: CapCtx): Ruling {
  if (isStatusObject === undefined) return only("NotAStatusObject");
  return isStatusObject ? no("WouldDestroyStatusObject") : OK;
}

function sameLength(facts: CapCtx): Ruling {
  const { payloadLength: from, replacementLength: to } = facts;
  if (facts.isStatusObject) return hasPayload(facts);
  if (from === undefined || to === undefined) return only("ReplacementLengthEqualsPayload");
  return from === to ? hasPayload(facts) : { kind: "No", refusal: { kind: "LengthChanged", from, to } };
}

function droppable(facts: CapCtx, { traffic }: Build): Ruling {
  if (facts.streamKind !== "fetch" && traffic.implicitSubgroupId) {
    if (facts.indexInStream === undefined) return only("NotFirstObjectOfImplicitSubgroup");
    if (facts.indexInStream === 0 && facts.subgroupIdMode === 3) return no("ReservedHeaderMode");
    if (facts.indexInStream === 0 && facts.subgroupIdMode === 1) return no("WouldRedefineSubgroupId");
  }
  return hasPayload(facts);
}

function delimited({ payloadDelimited }: CapCtx): Ruling {
  if (payloadDelimited === undefined) return only("DatagramPayloadDelimited");
  return payloadDelimited ? OK : no("PayloadNotDelimited");
}

function decodedWithPayload(facts: CapCtx, { installed }: Build): Ruling {
  return !installed || facts.headerDecoded === false ? no("PayloadNotDelimited") : hasPayload(facts);
}
