import type { BidiStreamKind, Codec, DraftId, UniStreamKind } from "@moqtap/wire";
import { bidiRoleByPlace } from "@moqtap/wire/internal";
import { Capabilities } from "./capabilities.js";
import { definesResetCodes, outlineOf, startsWithSetup } from "./draft-outline.js";
import { codecFor } from "./registry.js";

/** No codec has this number, so the capability table answers for it as for any draft that is not installed. */
const NO_DRAFT = 0;
/** All that is assumed of a protocol that nothing names. */
const UNKNOWN_OUTLINE = { controlStreams: "bidirectional", requestStreams: "none" } as const;

/** What a session speaks. Its codec answers where one is installed, and what little is known without one otherwise. */
export interface Protocol {
  /** Undefined where nothing names it. */
  readonly draft: DraftId | undefined;
  readonly codec: Codec | undefined;
  readonly capabilities: Capabilities;
  readonly hasUniControlStreams: boolean;
  readonly definesResetCodes: boolean;
  /** Undefined if more bytes are needed. */
  uniStreamKind(firstBytes: Uint8Array): UniStreamKind | undefined;
  /** With no codec, there is a role and no framer. Undefined if more bytes are needed. */
  bidiStreamKind(
    firstBytes: Uint8Array,
    isClientsFirst: boolean,
  ): BidiStreamKind | Pick<BidiStreamKind, "role"> | undefined;
}

export function protocolOf(draft: DraftId | undefined): Protocol {
  const codec = draft === undefined ? undefined : codecFor(draft);
  const outline = draft === undefined ? UNKNOWN_OUTLINE : outlineOf(draft);
  const hasUniControlStreams = outline.controlStreams === "unidirectional" || outline.controlStreams === "setup-only";
  return {
    draft,
    codec,
    capabilities: Capabilities.forDraft(draft ?? NO_DRAFT),
    hasUniControlStreams,
    definesResetCodes: draft !== undefined && definesResetCodes(draft),
    uniStreamKind(firstBytes): UniStreamKind | undefined {
      if (codec) return codec.uniStreamKind(firstBytes);
      const isSetup = hasUniControlStreams && startsWithSetup(firstBytes);
      return isSetup === false ? "unknown" : isSetup && "control";
    },
    bidiStreamKind: (firstBytes, isClientsFirst) =>
      codec ? codec.bidiStreamKind(firstBytes, isClientsFirst) : { role: bidiRoleByPlace(outline, isClientsFirst) },
  };
}
