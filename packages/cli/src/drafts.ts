import { type DraftId, defaultDraft, loadInstalledDrafts } from "@moqtap/capability";
import { codecFor } from "@moqtap/capability/internal";
import { OptionError } from "@moqtap/proxy/internal";
import type { Codec } from "@moqtap/wire";
import { InvalidArgumentError } from "commander";

const FIRST_DRAFT = 7;

/** Reads "7", "07", "draft-07" or "moqt-16". */
export function parseDraft(text: string): number {
  const draft = Number(/^(?:draft-?|moqt-)?(\d{1,2})$/i.exec(text.trim())?.[1]);
  if (!(draft >= FIRST_DRAFT))
    throw new InvalidArgumentError(`A draft is a number from ${FIRST_DRAFT} to 99, such as 14.`);
  return draft;
}

export function draftLabel(draft: DraftId): string {
  return String(draft).padStart(2, "0");
}

/** The codec of `draft`, or of the default draft. Throws if it is not installed. */
export async function requireCodec(draft: DraftId | undefined): Promise<Codec> {
  const installed = await loadInstalledDrafts();
  const wanted = draft ?? defaultDraft();
  const codec = codecFor(wanted);
  if (codec) return codec;
  const have = installed.length === 0 ? "none is" : `these are: ${installed.map(draftLabel).join(", ")}`;
  throw new OptionError(`Draft ${wanted} (@moqtap/draft-${draftLabel(wanted)}) is not installed; ${have}.`);
}
