import { type DraftId, defaultDraft, loadInstalledDrafts } from "@moqtap/capability";
import { codecFor, DRAFT_FORMS, draftNamed, packageOf } from "@moqtap/capability/internal";
import { OptionError } from "@moqtap/proxy/internal";
import type { Codec } from "@moqtap/wire";
import { InvalidArgumentError } from "commander";

export function parseDraft(text: string): DraftId {
  const draft = draftNamed(text);
  if (draft === undefined) throw new InvalidArgumentError(`A draft is ${DRAFT_FORMS}.`);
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
  throw new OptionError(`Draft ${wanted} (${packageOf(wanted)}) is not installed; ${have}.`);
}
