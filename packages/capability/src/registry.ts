import type { Codec } from "@moqtap/wire";

// Kept on the global object so that two copies of this package in one process agree.
const REGISTRY_KEY = Symbol.for("@moqtap/capability/registry");
const holder = globalThis as { [REGISTRY_KEY]?: Map<number, Codec> };
holder[REGISTRY_KEY] ??= new Map();
const codecs = holder[REGISTRY_KEY];

const PREFERRED_DEFAULT_DRAFT = 14;

/** Called by a draft package when it is imported. */
export function registerDraft<Message extends { readonly type: string }>(codec: Codec<Message>): void {
  codecs.set(codec.draft, codec as unknown as Codec);
}

export function codecFor(draft: number): Codec | undefined {
  return codecs.get(draft);
}

/** Whether this process has a codec for `draft`. */
export function draftIsCompiled(draft: number): boolean {
  return codecs.has(draft);
}

/** The registered drafts, oldest first. */
export function installedDrafts(): number[] {
  return [...codecs.keys()].sort((a, b) => a - b);
}

/** Draft 14 if it is installed, else the newest that is. With none installed, still 14. */
export function defaultDraft(): number {
  if (codecs.has(PREFERRED_DEFAULT_DRAFT)) return PREFERRED_DEFAULT_DRAFT;
  return installedDrafts().at(-1) ?? PREFERRED_DEFAULT_DRAFT;
}
