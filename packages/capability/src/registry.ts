import type { Codec, DraftId } from "@moqtap/wire";

// Kept on the global object so that two copies of this package in one process agree.
const REGISTRY_KEY = Symbol.for("@moqtap/capability/registry");
const holder = globalThis as { [REGISTRY_KEY]?: Map<DraftId, Codec> };
holder[REGISTRY_KEY] ??= new Map();
const codecs = holder[REGISTRY_KEY];

const PREFERRED_DEFAULT_DRAFT = 14;

/** Called by a draft package when it is imported. */
export function registerDraft<Message extends { readonly type: string }>(codec: Codec<Message>): void {
  codecs.set(codec.draft, codec as unknown as Codec);
}

export function codecFor(draft: DraftId): Codec | undefined {
  return codecs.get(draft);
}

/** Whether this process has a codec for `draft`. */
export function draftIsCompiled(draft: DraftId): boolean {
  return codecs.has(draft);
}

/** The registered drafts: the IETF's, oldest first, and then the others by name. */
export function installedDrafts(): DraftId[] {
  const drafts = [...codecs.keys()];
  const numbered = drafts.filter((draft) => typeof draft === "number").sort((a, b) => a - b);
  return [...numbered, ...drafts.filter((draft) => typeof draft === "string").sort()];
}

/** Draft 14 if it is installed, else the newest IETF draft that is, else any other. With none installed, still 14. */
export function defaultDraft(): DraftId {
  if (codecs.has(PREFERRED_DEFAULT_DRAFT)) return PREFERRED_DEFAULT_DRAFT;
  const drafts = installedDrafts();
  return drafts.findLast((draft) => typeof draft === "number") ?? drafts.at(-1) ?? PREFERRED_DEFAULT_DRAFT;
}
