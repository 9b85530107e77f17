// How codecs are named: by people, and as packages.

import type { DraftId } from "@moqtap/wire";
import { FIRST_DRAFT, NAMED_DRAFTS } from "./draft-outline.js";

/** What `draftNamed` takes, for an error message. */
export const DRAFT_FORMS: string = `a number from ${FIRST_DRAFT} to 99, such as 14, or one of ${NAMED_DRAFTS.join(", ")}`;

/** Reads "7", "07", "draft-07", "moqt-16", "lite-05" or "moq-lite-05". */
export function draftNamed(text: string): DraftId | undefined {
  const name = text.trim().toLowerCase();
  const number = Number(/^(?:draft-?|moqt-)?(\d{1,2})$/.exec(name)?.[1]);
  return number >= FIRST_DRAFT ? number : NAMED_DRAFTS.find((draft) => name === draft || name === `moq-${draft}`);
}

export function packageOf(draft: DraftId): string {
  return typeof draft === "number" ? `@moqtap/draft-${String(draft).padStart(2, "0")}` : `@moqtap/${draft}`;
}

export function draftOfPackage(name: string): DraftId | undefined {
  const digits = /^@moqtap\/draft-(\d\d)$/.exec(name)?.[1];
  return digits ? Number(digits) : NAMED_DRAFTS.find((draft) => packageOf(draft) === name);
}
