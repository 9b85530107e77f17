// Remembers secrets and finds them again. Strings here have one character per byte, so any bytes can be a secret.

import { LRUCache } from "lru-cache";

/** Anything shorter turns up by chance, and hiding it would wreck the text around it. */
const SHORTEST = 4;
/** A peer may cut a token short when it repeats it. This much of its start is taken for the token. */
const TELLING_START = 16;
const MAX_BYTES = 4 * 1024 * 1024;
const LEAST_WEIGHT = 256;

function startOf(text: string, at: number): number {
  let start = 0;
  for (let index = at; index < at + SHORTEST; index++) start = (start << 8) | text.charCodeAt(index);
  return start;
}

function commonLength(secret: string, text: string, at: number): number {
  let length = 0;
  while (length < secret.length && secret.charCodeAt(length) === text.charCodeAt(at + length)) length++;
  return length;
}

/** Past its size, it forgets the secret that was added or added again longest ago. */
export class KnownSecrets {
  readonly #byStart = new Map<number, Set<string>>();
  readonly #recent = new LRUCache<string, true>({
    maxSize: MAX_BYTES,
    sizeCalculation: (_, secret): number => Math.max(secret.length, LEAST_WEIGHT),
    dispose: (_, secret): void => this.#forget(secret),
  });

  get empty(): boolean {
    return this.#byStart.size === 0;
  }

  /** Returns whether the secret is new. */
  add(secret: string): boolean {
    if (secret.length < SHORTEST || secret.length > MAX_BYTES || this.#recent.get(secret)) return false;
    this.#recent.set(secret, true);
    const start = startOf(secret, 0);
    this.#byStart.set(start, (this.#byStart.get(start) ?? new Set<string>()).add(secret));
    return true;
  }

  /** `text` with `marker` in place of each secret. */
  hide(text: string, marker: string): string {
    if (this.empty) return text;
    let shown = "";
    let copied = 0;
    for (let at = 0; at + SHORTEST <= text.length; ) {
      const length = this.#lengthAt(text, at);
      if (length > 0) {
        shown += text.slice(copied, at) + marker;
        copied = at + length;
      }
      at += length || 1;
    }
    return shown + text.slice(copied);
  }

  #lengthAt(text: string, at: number): number {
    let longest = 0;
    for (const secret of this.#byStart.get(startOf(text, at)) ?? []) {
      const length = commonLength(secret, text, at);
      if (length >= Math.min(secret.length, TELLING_START)) longest = Math.max(longest, length);
    }
    return longest;
  }

  #forget(secret: string): void {
    const start = startOf(secret, 0);
    const alike = this.#byStart.get(start);
    alike?.delete(secret);
    if (alike?.size === 0) this.#byStart.delete(start);
  }
}
