// What must be known of a draft without its codec. This is the only place outside the draft packages that
// compares draft numbers.

import type { DraftId, Traits } from "@moqtap/wire";
import { quicVarint } from "@moqtap/wire/internal";
import { codecFor, installedDrafts } from "./registry.js";

export const FIRST_DRAFT = 7;
const FIRST_WITH_FIXED_LENGTH = 11;
const FIRST_WITH_RESET_CODES = 11;
const FIRST_WITH_OWN_TOKEN = 15;
const FIRST_WITH_REQUEST_STREAMS = 16;
const FIRST_WITH_UNIDIRECTIONAL_CONTROL = 17;

const SHARED_TOKEN = "moq-00";
const DRAFT_VERSION_BASE = 0xff000000n;
const MAX_OFFERED_VERSIONS = 255n;
/** SETUP's type, 0x2F00, which also marks a unidirectional stream as the control stream. */
const UNIDIRECTIONAL_SETUP = [0xaf, 0x00];

/** The codecs that have a name for an ID. Their protocol token is "moq-" and the name. */
export const NAMED_DRAFTS: readonly string[] = ["lite-03", "lite-04", "lite-05", "lite-06"];

/** Whether a codec of this name exists, installed or not. */
export function isNamedDraft(draft: DraftId): draft is string {
  return typeof draft === "string" && NAMED_DRAFTS.includes(draft);
}

export type DraftOutline = Pick<Traits, "protocol" | "controlStreams" | "requestStreams">;

/** A draft's token and stream layout, whether or not it is installed. */
export function outlineOf(draft: DraftId): DraftOutline {
  const installed = codecFor(draft)?.traits;
  if (installed) return installed;
  if (isNamedDraft(draft)) return { protocol: `moq-${draft}`, controlStreams: "none", requestStreams: "all" };
  if (typeof draft !== "number") throw new RangeError(`No codec is named ${draft}.`);
  const protocol = draft < FIRST_WITH_OWN_TOKEN ? SHARED_TOKEN : `moqt-${draft}`;
  if (draft >= FIRST_WITH_UNIDIRECTIONAL_CONTROL) {
    return { protocol, controlStreams: "unidirectional", requestStreams: "all" };
  }
  const requestStreams = draft >= FIRST_WITH_REQUEST_STREAMS ? "namespace-subscriptions" : "none";
  return { protocol, controlStreams: "bidirectional", requestStreams };
}

/** Whether a draft gives stream reset codes a meaning. */
export function definesResetCodes(draft: DraftId): boolean {
  const codec = codecFor(draft);
  return codec ? codec.codes.reset.size > 0 : Number(draft) >= FIRST_WITH_RESET_CODES;
}

/** Whether an ALPN or subprotocol, or the lack of one, leaves it to SETUP to say what is spoken. */
export function leavesDraftToSetup(protocol: string | undefined): boolean {
  return !protocol || protocol === SHARED_TOKEN;
}

/** The draft that an ALPN or subprotocol names. Undefined if it leaves that to SETUP, or names nothing known. */
export function draftOfProtocol(protocol: string | undefined): DraftId | undefined {
  if (leavesDraftToSetup(protocol)) return undefined;
  const digits = /^moqt-(\d\d)$/.exec(protocol ?? "")?.[1];
  if (digits) return Number(digits);
  return [...installedDrafts(), ...NAMED_DRAFTS].find((draft) => outlineOf(draft).protocol === protocol);
}

/** Whether a unidirectional stream starts as a control stream does. Undefined if more bytes are needed. */
export function startsWithSetup(bytes: Uint8Array): boolean | undefined {
  if (UNIDIRECTIONAL_SETUP.some((byte, index) => index < bytes.length && bytes[index] !== byte)) return false;
  return bytes.length >= UNIDIRECTIONAL_SETUP.length ? true : undefined;
}

/** What the start of a SETUP message says of the version. */
export interface SetupVersions {
  /** The drafts named, newest first. */
  readonly drafts: readonly number[];
  /** Whether it also names a version of some other protocol, such as moq-lite. */
  readonly foreign: boolean;
}

const SETUP_TYPES = {
  client: { varintLength: 0x40n, fixedLength: 0x20n },
  server: { varintLength: 0x41n, fixedLength: 0x21n },
};

/** Reads the versions from the first bytes of a bidirectional control stream. Undefined if more are needed. */
export function readSetupVersions(bytes: Uint8Array, from: "client" | "server"): SetupVersions | undefined {
  const silent: SetupVersions = { drafts: [], foreign: false };
  const types = SETUP_TYPES[from];
  const header = new QuicVarints(bytes);
  const type = header.next();
  if (type === undefined) return undefined;
  if (type !== types.varintLength && type !== types.fixedLength) return silent;
  const fixedLength = type === types.fixedLength;
  const length = fixedLength ? header.nextUint16() : header.next();
  if (length === undefined) return undefined;

  const end = header.offset + Number(length);
  const body = new QuicVarints(bytes.subarray(header.offset, end));
  const ranOut = bytes.length >= end ? silent : undefined;
  const count = from === "client" ? body.next() : 1n;
  if (count === undefined) return ranOut;
  if (count > MAX_OFFERED_VERSIONS) return silent;

  const drafts: number[] = [];
  let foreign = false;
  for (let index = 0n; index < count; index++) {
    const version = body.next();
    if (version === undefined) return ranOut;
    const draft = Number(version - DRAFT_VERSION_BASE);
    if (draft >= 0 && draft <= 0xff) drafts.push(draft);
    else if (draft > 0) foreign = true;
  }
  // An offer can only be decoded by a draft that frames SETUP as this one is framed.
  const [oldest, next] = fixedLength
    ? [FIRST_WITH_FIXED_LENGTH, FIRST_WITH_OWN_TOKEN]
    : [FIRST_DRAFT, FIRST_WITH_FIXED_LENGTH];
  const framedAlike = drafts.filter((draft) => draft >= oldest && draft < next);
  return { drafts: (framedAlike.length > 0 ? framedAlike : drafts).sort((a, b) => b - a), foreign };
}

/** Each read gives undefined once the bytes run out. */
class QuicVarints {
  offset = 0;

  constructor(private readonly bytes: Uint8Array) {}

  next(): bigint | undefined {
    const varint = quicVarint.peek(this.bytes, this.offset);
    this.offset += varint?.size ?? 0;
    return varint?.value;
  }

  nextUint16(): number | undefined {
    const [high, low] = this.bytes.subarray(this.offset, this.offset + 2);
    this.offset += 2;
    return high === undefined || low === undefined ? undefined : high * 256 + low;
  }
}
